"""Lines into paragraphs and headings."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from autoagent.sources import document
from autoagent.sources.formats.pdf.lines import CJK, MARKER, Line, join_wrapped, step
from autoagent.sources.formats.pdf.words import SOFT_HYPHEN

SENTENCE_END = re.compile(r"[.!?:;。！？：；][\"”’)]?$")


class Style(NamedTuple):
    """The type of a document's running text."""

    size: float
    bold: bool


@dataclass
class Paragraph:
    text: str
    is_heading: bool
    lines: list[Line]

    def typed(self, settle: Callable[[str], str]) -> document.Block:
        return document.Heading(2, settle(self.text)) if self.is_heading else document.Paragraph(settle(self.text))

    @property
    def texts(self) -> list[str]:
        return [self.text]


def style_of(lines: list[Line]) -> Style:
    letters: Counter[Style] = Counter()
    for line in lines:
        letters[Style(round(line.size, 1), line.bold)] += len(line.text)
    return letters.most_common(1)[0][0] if letters else Style(10, False)


def paragraphs(lines: list[Line], column: list[Line], style: Style) -> list[Paragraph]:
    """`lines` is a stretch of `column`, which gives the margins and the spacing."""
    left, right = min(line.left for line in column), max(line.right for line in column)
    right = max(right, left + 12 * style.size)
    spacing = _line_spacing(column, right)
    groups = [[lines[0]]]
    for line in lines[1:]:
        if _goes_on(groups[-1], line, left, right, spacing):
            groups[-1].append(line)
        else:
            groups.append([line])
    # A document of several parts has several sizes of running text.
    local = style_of(column)
    if sum(len(line.text) for line in column) > 1000 and local.size > style.size:
        style = local
    found = []
    for group in groups:
        text = ""
        for line in group:
            text = join_wrapped(text, line.text)
        found.append(Paragraph(text, _is_heading(text, group, left, right, style), group))
    return found


def _line_spacing(column: list[Line], right: float) -> float:
    """The usual step inside a paragraph: that after a full line which ends no sentence."""
    steps = sorted(
        step(above, line)
        for above, line in pairwise(column)
        if len(above.cells) == 1 and above.right > right - 6 * above.size and not SENTENCE_END.search(above.text)
    )
    return min(max(steps[len(steps) // 2], 1.1), 2.6) if len(steps) >= 2 else 1.3


def _goes_on(group: list[Line], line: Line, left: float, right: float, spacing: float) -> bool:
    above = group[-1]
    before, text = above.text, line.text
    ended = SENTENCE_END.search(before) is not None
    runs_on = not ended and text[0].islower() and not MARKER.fullmatch(text.split()[0])
    if CJK.match(before[-1]) and CJK.match(text):  # no lower case tells here
        runs_on = not ended and len(before) >= 20 and above.bold == line.bold and line.left < above.left + 1
    if step(above, line) > max(1.22 * spacing, 1.6 if runs_on else 0) or not 0.85 < line.size / above.size < 1.18:
        return False
    if before.endswith(SOFT_HYPHEN) or (len(group) == 1 and MARKER.fullmatch(before) and line.left > above.right):
        return True
    opener = text.split()[0]
    if MARKER.fullmatch(opener) and ((len(line.cells) > 1 and line.left <= group[0].left + 1) or opener in "•●▪◦·"):
        return False
    if MARKER.fullmatch(opener) and not opener.isdigit() and (ended or len(line.cells) > 1):
        return False
    room = right - above.right
    if runs_on:
        return room < 0.6 * (right - left) or above.bold == line.bold
    if above.bold != line.bold and (ended or (len(group) == 1 and room > 3 * line.size)):
        return False
    if ended and len(group) > 1 and line.left > above.left + line.size:  # an indented first line
        return False
    slack = line.size if ended or CJK.match(text) else 0.12 * (right - left)
    indent = min(above.left, line.left) - left  # a quotation may be set in on both sides
    if not ended and indent < 0.15 * (right - left):
        slack += indent
    return room < line.cells[0].first_word_width + slack and line.left < above.left + 0.4 * (right - left)


def _is_heading(text: str, lines: list[Line], left: float, right: float, style: Style) -> bool:
    first = lines[0]
    if len(text) > 150 or len(lines) > 3 or len(first.cells) > 2 or sum(map(str.isalpha, text)) < 2:
        return False
    if (text[0] in "(（" and text[-1] in ")）") or text.endswith((",", ";")):
        return False
    if first.size > 1.15 * style.size:
        return not text.endswith(".") or len(text) < 60
    if all(line.cells[-1].bold for line in lines) and not style.bold:
        return not text.endswith(".") or len(text) < 70
    centred = abs(first.left + first.right - left - right) < 2 * first.size and first.left > left + 3 * first.size
    return centred and text.isupper() and len(lines) == 1


def hyphen_settler(texts: list[str]) -> Callable[[str], str]:
    """Keeps a hyphen that ended a line where it belongs to the word, going by how the document spells it elsewhere."""
    whole = " ".join(texts).lower()
    if SOFT_HYPHEN not in whole:
        return str
    known = set(re.findall(r"[\w\xad-]+", whole))
    breaks = re.findall(r"\b(\w+)\xad(\w+)", whole)
    mended = sum(start + rest in known for start, rest in breaks)
    compounds = sum(f"{start}-{rest}" in known for start, rest in breaks)

    def settle(found: re.Match[str]) -> str:
        start, rest = found[1].lower(), found[2].lower()
        if start + rest in known and f"{start}-{rest}" not in known:
            return found[1]
        is_compound = f"{start}-{rest}" in known or (start in known and rest in known) or compounds > 2 * mended + 1
        if is_compound or not (start + rest).isalpha() or found[1][-1].islower() != found[2][0].islower():
            return found[1] + "-"
        return found[1]

    def settled(text: str) -> str:
        return re.sub(r"\b(\w+)\xad(?=(\w+))", settle, text).replace(SOFT_HYPHEN, "-") if SOFT_HYPHEN in text else text

    return settled
