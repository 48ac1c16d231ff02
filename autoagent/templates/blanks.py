"""Finds the blanks that people leave in a form, by their shape, and writes each as a slot in braces."""

import re
from dataclasses import dataclass

from autoagent.core.errors import Mistake
from autoagent.core.markdown import LIST_ITEM, bare, cells, headings, is_rule, mask_code

SLOT = re.compile(r"(?<![\\{])\{\{?(?![#.]\w)([^{}]*\w[^{}]*|\s*(?:\.\.\.|…)?\s*)\}\}?")
FOUND = re.compile(r"\x01(\d+)\x01")  # opens the words of a slot that had no braces, and numbers its first form
MAX_SLOTS = 500
LONGEST_LABEL = 100
_LINE = r"(?:\\?_){3,}|\.{5,}|…{2,}\.*|(?:\. ){4,}\.|＿{2,}"
_BLANK = re.compile(
    rf"""(?P<line>(?:__[/.-]){{0,2}}(?:{_LINE}|__(?<=[/.-]__))(?:[ /.-]{{0,3}}(?:(?:\\?_){{2,}}|{_LINE}))*)
    (?:\ ?\((?P<hint>[^()\n]{{1,40}})\))?
    | (?<![\w\\\]!\[])\[(?![\^!\[@]|[ xX✓]?\])(?P<square>[^\[\]{{}}\n|]{{1,200}})\](?![(\[\]]|:\ \S*[/.]\w)
    | (?<![\\<])<<?(?P<angled>[^\W\d][^<>{{}}\n|=/@]{{0,120}}?)(?<!\ )>>?
    | 【(?P<wide>[^【】\n]{{1,60}})】""",
    re.X,
)
_PLACEHOLDER = re.compile(
    r"[*_(\[]*(?:TBD|TBC|TBA|TODO|[Tt]bd|[Tt]bc|[Tt]odo|X{3,}|x{3,}|\?+|\.\.\.|…)[*_)\].]*(?:(?<=O):? (.+))?"
)
_EMPTY_TAGS = ("br", "hr", "wbr", "p", "li", "td", "tr", "img")
_OUTLINE = re.compile(r"\s*\d+(?:\.\d+)+\.?\s+")
_SECTION = re.compile(r"\s*\{\{\s*([#/])\s*(?:each\s+)?([\w .-]*?)\s*\}\}\s*")


@dataclass
class Line:
    text: str
    origin: int  # its number in the template as written, or -1 if it was added


def is_only_a_blank(text: str) -> bool:
    return not text or any(pattern.fullmatch(text) for pattern in (SLOT, _BLANK, _PLACEHOLDER))


def _is_item(text: str) -> bool:
    return bool(LIST_ITEM.match(text) or _OUTLINE.match(text))


def _depth(text: str) -> tuple[int, int]:
    numbered = _OUTLINE.match(text)
    return len(text) - len(text.lstrip()), numbered[0].strip().rstrip(".").count(".") if numbered else 0


def _is_label(text: str) -> bool:
    words = bare(LIST_ITEM.sub("", text))
    return words.endswith(("?", "？")) or (words.endswith((":", "：")) and 1 < len(words) <= LONGEST_LABEL)


def _is_field(text: str) -> bool:
    """A label, with or without its value."""
    return _is_label(SLOT.sub("", text)) or bool(re.match(r"[^:：.]{1,40}(?:: |：)", bare(text)))


class Blanks:
    """`written` has each blank as the template wrote it, for one that turns out to be no blank."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines, self.written = lines, list[str]()
        self._whole = "\n".join(line.text for line in lines).casefold()

    def _slot(self, words: str = "", written: str = "") -> str:
        if len(self.written) > 4 * MAX_SLOTS:  # some will turn out to be further room for another
            raise Mistake(f"it has more than the limit of {MAX_SLOTS} slots")
        self.written.append(written)
        return f"{{\x01{len(self.written) - 1}\x01{' '.join(words.split())}}}"

    def _masks(self) -> list[str]:
        return mask_code("\n".join(line.text for line in self.lines)).split("\n")

    def find(self) -> list[Line]:
        self._sections()
        self._marked()
        self._cells()
        self._labels()
        return self.lines

    def _sections(self) -> None:
        """{{#things}} ... {{/things}} repeats from its first slot."""
        kept, each = [], ""
        for line, masked in zip(self.lines, self._masks(), strict=True):
            tag = _SECTION.fullmatch(masked)
            if tag:
                each = tag[2] if tag[1] == "#" else ""
                continue
            if each and SLOT.search(masked):
                line.text, each = SLOT.sub(f"{{one entry for each {each}}}", line.text, count=1), ""
            kept.append(line)
        self.lines = kept

    def _is_markup(self, found: re.Match[str]) -> bool:
        """A link, a reference or an HTML tag."""
        words = found["square"]
        if words:
            return f"[{words.casefold()}]: " in self._whole or not re.search(r"[^\W\d]|_{3}|\.{3}|…|●", words)
        words = found["angled"]
        if words:
            tag = words.split()[0].lower()
            return tag in _EMPTY_TAGS or f"</{tag}" in self._whole or bool(re.match(r"\w+:\S", words))
        return False

    def _in_line(self, text: str, masked: str) -> str:
        masked = re.sub(r"\{[^{}]*\}|https?://\S+", lambda one: " " * len(one[0]), masked)
        for found in reversed(list(_BLANK.finditer(masked))):
            if not self._is_markup(found):
                words = next(filter(None, found.group("square", "angled", "wide", "hint")), "")
                words = "" if _PLACEHOLDER.fullmatch(words) else re.sub(r"_+|●", " ", words)
                text = text[: found.start()] + self._slot(words, found[0]) + text[found.end() :]
        return text

    def _placeholder(self, text: str) -> str:
        """One that is a whole line, or all that follows a label."""
        lead = re.match(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?", text)
        starts = [lead.end() if lead else 0, *(one.end() for one in re.finditer(r"[:：?][*_]*\s*| [-–] ", text))]
        for start in starts:
            found = _PLACEHOLDER.fullmatch(text[start:].rstrip())
            if found:
                return text[:start] + self._slot(found[1] or "", found[0])
        return text

    def _marked(self) -> None:
        kept: list[Line] = []
        last = ""  # the last line that has text
        for line, masked in zip(self.lines, self._masks(), strict=True):
            if re.fullmatch(rf"\s*(?:{_LINE})\s*", masked):
                if SLOT.search(last) and re.search(r"\x01\d+\x01\}\s*$", last):
                    continue  # more room for the same answer
                if not (_is_label(last) or last.startswith("#")):
                    kept.append(line)  # a rule
                    continue
            if masked.strip() and not is_rule(masked):
                line.text = self._in_line(line.text, masked)
                line.text = line.text if "|" in masked or masked != line.text else self._placeholder(line.text)
            kept.append(line)
            last = line.text if line.text.strip() else last
        self.lines = kept

    def _cells(self) -> None:
        """An empty cell is a blank. Rows with nothing in them stand for one row for each thing in the first column."""
        kept: list[Line] = []
        header: list[str] = []
        has_open_row = False
        for number, (line, masked) in enumerate(zip(self.lines, self._masks(), strict=True)):
            if is_rule(masked) and number and not header:
                header, has_open_row = cells(self.lines[number - 1].text), False
            elif "|" not in masked:
                header = []
            elif header:
                row = [*cells(line.text), *[""] * len(header)][: len(header)]
                is_blank = [not bare(cell) or bool(_PLACEHOLDER.fullmatch(cell)) for cell in row]
                is_unnamed = [
                    blank or bool(re.fullmatch(r"\{\x01.*\}|\d+\.?", cell))
                    for blank, cell in zip(is_blank, row, strict=True)
                ]
                is_open = all(is_unnamed) and any(header) and not all(cell.rstrip(".").isdigit() for cell in row[1:])
                if (
                    is_open
                    and has_open_row
                    and (any(is_blank) or FOUND.sub("", line.text) == FOUND.sub("", kept[-1].text))
                ):
                    continue
                if is_open and not has_open_row and (any(is_blank) or self._is_repeated(number)):
                    line.text, has_open_row = self._open_row(header, row, is_blank), True
                elif any(is_blank) and not _is_a_subheading(row):
                    slots = [
                        self._slot("", cell) if blank and (head or n == 1) else cell
                        for n, (cell, blank, head) in enumerate(zip(row, is_blank, header, strict=True))
                    ]
                    line.text = _row(slots)
            kept.append(line)
        self.lines = kept

    def _is_repeated(self, number: int) -> bool:
        this, *following = (FOUND.sub("", line.text) for line in self.lines[number : number + 2])
        return following == [this]

    def _open_row(self, header: list[str], row: list[str], is_blank: list[bool]) -> str:
        first = next((n for n, head in enumerate(header) if len(bare(head).rstrip(".")) > 2), 0)  # past # or No.
        slots = [self._slot() if blank else cell for cell, blank in zip(row, is_blank, strict=True)]
        return _row([*["1"] * first, f"{{one row per {bare(header[first]).lower() or 'item'}}}", *slots[first + 1 :]])

    def _labels(self) -> None:
        """A label or question is a blank where nothing after it answers it."""
        masks = self._masks()
        starts = {one.line for one in headings("\n".join(line.text for line in self.lines))}
        filled = [n for n, line in enumerate(self.lines) if line.text.strip()]
        for number, after in zip(filled, [*filled[1:], None], strict=False):
            text, following = self.lines[number].text, "" if after is None else self.lines[after].text
            if number in starts or "|" in text or masks[number] != text or not _is_label(text):
                continue
            if _is_item(text) and _is_item(following):
                is_open = _depth(following) <= _depth(text)
            elif after is None or after in starts or re.fullmatch(r"\s*([-*_=])(?:\s*\1){2,}\s*", following):
                is_open = True
            else:
                is_field = _is_field(following) and not following.lstrip().startswith(("|", "{"))
                is_open = (is_field and not _is_item(following)) or (
                    _is_item(text) and _depth(following) <= _depth(text) and not SLOT.match(following)
                )
            is_lead_in = (
                len(text.split()) > 6 and bare(text).endswith(":") and after is not None and after not in starts
            )
            if is_open and not is_lead_in:
                self.lines[
                    number
                ].text = f"{text.rstrip()} {self._slot('', '' if bare(text).endswith(('?', '？')) else ' ')}"


def _is_a_subheading(row: list[str]) -> bool:
    return len(row) > 2 and bool(re.fullmatch(r"\*\*.*[^:]\*\*", row[0])) and not any(row[1:])


def _row(texts: list[str]) -> str:
    return "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |"


def _outline_items(lines: list[Line]) -> None:
    """In a template that is only a list, each item with no items under it is a slot."""
    text = "\n".join(line.text for line in lines)
    outline = headings(text)
    items = [
        line for n, line in enumerate(lines) if line.text and not any(one.line <= n < one.end for one in outline[:2])
    ]
    items = items[1:] if len(items) > 2 and not outline and not _is_item(items[0].text) else items  # a plain title
    if len(outline) > 1 or not all(_is_item(line.text) for line in items):
        return
    for line, following in zip(items, [*(_depth(one.text) for one in items[1:]), (0, 0)], strict=False):
        if following <= _depth(line.text):
            line.text = line.text.rstrip() + (" {}" if line.text.rstrip("*_ ")[-1] in "?:.？：" else ": {}")


def _empty_sections(lines: list[Line]) -> None:
    """A heading with no text and no subheadings is a slot. Every heading also gets the # form."""
    outline = headings("\n".join(line.text for line in lines))
    for heading, after in reversed(list(zip(outline, [*outline[1:], None], strict=False))):
        end = after.line if after else len(lines)
        below = "\n".join(line.text for line in lines[heading.end : end])
        hint = re.fullmatch(r"\s*<!--([^{}]*?)-->\s*", below)
        if (hint or not below.strip(" \n-*_")) and not (after and after.level > heading.level):
            slot = "{" + " ".join((hint[1] if hint else "").split()) + "}"
            rule = ["---", ""] if not hint and below.strip() else []
            lines[heading.end : end] = [Line(text, -1) for text in ("", slot, "", *rule)]
        if not lines[heading.line].text.lstrip().startswith((">", "- ", "* ")):
            lines[heading.line : heading.end] = [
                Line(f"{'#' * heading.level} {heading.text}", lines[heading.line].origin)
            ]


def with_slots(body: str, braces_only: bool) -> tuple[list[Line], list[str]]:
    """The template's lines with every slot in braces and on one line, and its other blanks as they were written."""
    body = body.replace("\x01", "")
    for found in reversed([one for one in SLOT.finditer(mask_code(body)) if "\n" in one[0] and "\n\n" not in one[0]]):
        body = body[: found.start()] + " ".join(body[found.start() : found.end()].split()) + body[found.end() :]
    lines = []
    for number, text in enumerate(body.split("\n")):
        has_break = text.endswith("  ") and "{" not in text and text.strip()
        lines.append(Line(text.rstrip() + ("  " if has_break else ""), number))
    if (
        not SLOT.search(mask_code(body))
        and not _BLANK.search(re.sub(r"\[[ xX]\]", "", body))
        and not re.search("TBD|TODO", body)
    ):
        _outline_items(lines)
    blanks = Blanks(lines)
    lines = lines if braces_only else blanks.find()
    _empty_sections(lines)
    filled = [number for number, line in enumerate(lines) if line.text]
    return lines[filled[0] : filled[-1] + 1] if filled else [], blanks.written
