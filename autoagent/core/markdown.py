"""The few things that we need to know about markdown text."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MARKER = re.compile(r"\[\^([^\]\s]{1,60})\]")
LIST_ITEM = re.compile(r"^\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_DEFINITION = re.compile(r" {0,3}\[\^([^\]\s]{1,60})\]:[ \t]*(.*)")
_CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)[^\n]{1,2000}?(?<!`)\1(?!`)|<!--(?:(?!<!--).){0,5000}?-->", re.S)
_TIMES = re.compile(r"(?<=[0-9A-Za-z])\*(?=[0-9A-Za-z(])|(?<=[0-9])\*\*(?=[0-9(])")  # 2*15*3 is no emphasis
_UNPAIRED = re.compile(r"`|(?<![0-9*])\*\*+|(?<=[0-9])\*\*+(?![0-9(])|(?<![^\W_])__+|__+(?![^\W_])")


class Heading(NamedTuple):
    line: int  # counted from 0
    end: int  # the line after it
    level: int
    text: str


@cache
def _parser(*disabled: str) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(list(disabled))


def _blocks(text: str) -> list[tuple[str, str, list[int], str]]:
    tokens = _parser("inline").parse(text)
    after = [*tokens[1:], *tokens[:1]]
    return [(one.type, one.tag, one.map, inner.content) for one, inner in zip(tokens, after, strict=True) if one.map]


def headings(text: str) -> list[Heading]:
    masked = mask_code(text).split("\n")
    found = [(tag, lines, content) for kind, tag, lines, content in _blocks(text) if kind == "heading_open"]
    return [
        Heading(a, b, int(tag[1]), " ".join(content.split())) for tag, (a, b), content in found if masked[a].strip()
    ]


def mask_code(text: str, spans: bool = True) -> str:
    """The same text, offset for offset, with code and comments blanked. Without `spans`, code within a line stays."""
    if re.search(r"```|~~~|^(?: {4}|\t)", text, re.M):
        lines = text.split("\n")
        for kind, _, (start, end), _ in _blocks(text):
            # Indented lines under a footnote continue it.
            if kind == "fence" or (kind == "code_block" and "[^" not in "".join(lines[max(0, start - 2) : end])):
                lines[start:end] = [" " * len(line) for line in lines[start:end]]
        text = "\n".join(lines)

    def masked(code: re.Match[str]) -> str:
        return re.sub(r"[^\n]" if spans or not code[1] else r"[\[\]|]", " ", code[0])

    return _CODE_SPAN.sub(masked, text)


def _words_of(token: "Token") -> str:
    if token.children:
        return "".join(map(_words_of, token.children))
    return _UNPAIRED.sub("", token.content) if token.type == "text" else token.content


def bare(text: str) -> str:
    """The words alone, on one line, without links, emphasis, markers or escapes."""
    text = " ".join(MARKER.sub("", text).split())
    if not any(sign in text for sign in ("*", "_", "`", "\\", "](")):
        return text
    text = _TIMES.sub(lambda stars: "\\*" * len(stars[0]), text)
    return "".join(map(_words_of, _parser("entity", "autolink", "text_join").parseInline(text))).strip()


def inert(text: str) -> str:
    """Text from a source or a model, on one line, made unable to open a link, a tag, a marker or a block."""
    text = re.sub(r"<(?=[A-Za-z/!?])|(?<=\[)\^|(?<=\])(?=\()\(|\{", r"\\\g<0>", " ".join(text.split()))
    if len(re.findall(r"(?<!\\)\*", text)) > 1:  # 2*15*3 would be shown as 2153
        text = re.sub(r"(?<=[^\W_])\*(?=[^\W_])", r"\\*", text)
    text = re.sub(r"^(?:[#>|]|[-+*](?= )|[-=~]{3})", r"\\\g<0>", text)
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", text)


class Footnote(NamedTuple):
    label: str
    text: str
    line: int  # counted from 0
    end: int


def footnotes(text: str) -> list[Footnote]:
    """Each definition, with its indented continuation."""
    if "]:" not in text:
        return []
    lines, found = text.split("\n"), []
    for number, masked in enumerate(mask_code(text).split("\n")):
        if _DEFINITION.match(masked) and (match := _DEFINITION.match(lines[number])):
            end = number + 1
            while end < len(lines) and re.match(r"(?: {2,}|\t)(?!\[\^)\S", lines[end]):
                end += 1
            found.append(
                Footnote(match[1], " ".join([match[2], *map(str.strip, lines[number + 1 : end])]), number, end)
            )
    return found


def without(text: str, notes: list[Footnote]) -> str:
    dropped = {number for note in notes for number in range(note.line, note.end)}
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in dropped)


def definitions_for(labels: Iterable[str], notes: Mapping[str, str]) -> str:
    """The footnotes with these labels, and those that they cite in turn, as a calculation does its figures."""
    wanted = [label for label in dict.fromkeys(labels) if label in notes]
    for label in wanted:  # grows meanwhile
        wanted += [one for one in dict.fromkeys(MARKER.findall(notes[label])) if one in notes and one not in wanted]
    return "".join(f"[^{label}]: {notes[label]}\n" for label in wanted)


def raw_cells(row: str) -> list[str]:
    """With their spaces and escapes."""
    return re.split(r"(?<!\\)\|", re.sub(r"^\s*\||(?<!\\)\|\s*$", "", row))


def cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in raw_cells(row)]


def is_rule(row: str) -> bool:
    return "|" in row and not row.strip(" \t\n|:-") and "-" in row
