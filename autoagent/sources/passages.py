"""Cuts text into passages: the unit that is indexed, shown and cited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from autoagent.core.language import sentence_spans

LONGEST = 800  # characters
SHORTEST = 60  # a shorter paragraph joins the next
CITABLE = ("file", "web", "tool")
_BLOCK = re.compile(r"^ {0,3}(#{1,6}) +(.+)|(?:^ *\|.*\n?){2,}|(?:^(?! {0,3}#{1,6} ) *\S.*\n?(?! *\|))+|^ *\S.*", re.M)


class Cut(NamedTuple):
    """`text` is the span itself, but for a table row, which carries its column headers."""

    start: int
    end: int
    text: str
    heading: str


@dataclass(frozen=True)
class Passage:
    id: int
    text: str
    place: str  # page or sheet
    heading: str
    location: str  # URL or workspace path
    title: str
    published: str
    kind: str
    fetched: float

    @property
    def marker(self) -> str:
        return f"[^p{self.id}]"

    @property
    def citable(self) -> bool:
        return self.kind in CITABLE

    @property
    def context(self) -> str:
        """The title and headings that it stands under."""
        return " > ".join(dict.fromkeys(part for part in (self.title, *self.heading.split(" > ")) if part))

    def __str__(self) -> str:
        return f"{self.marker} ({self.context}) {self.text}" if self.citable else self.text


def cells(row: str) -> list[str]:
    inner = re.sub(r"^\s*\||(?<!\\)\|\s*$", "", row)
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


def is_rule(row: str) -> bool:
    return "|" in row and not row.strip(" \t\n|:-") and "-" in row


def _rows(table: str, at: int, heading: str) -> Iterator[Cut]:
    header: list[str] = []
    for line in table.splitlines(keepends=True):
        values = cells(line)
        if any(values) and not is_rule(line):
            if header:
                names = header + [""] * len(values)
                text = "; ".join(f"{name}: {v}" if name else v for name, v in zip(names, values, strict=False) if v)
                for start, end in _pack(text, 4 * LONGEST):
                    yield Cut(at, at + len(line.rstrip()), text[start:end], heading)
            else:
                header = [value.strip("*") for value in values]
        at += len(line)


def _pack(text: str, longest: int) -> Iterator[tuple[int, int]]:
    """Whole sentences where they fit; else lines, words, or any characters."""
    if len(text) <= longest:
        yield 0, len(text)
        return
    first = last = 0
    for start, end in sentence_spans(text):
        if end - first > longest and last > first:
            yield first, last
            first = start
        while end - first > longest:
            gaps = (text.rfind(gap, first + longest // 2, first + longest) for gap in ("\n", ". ", " "))
            split = next((gap + 1 for gap in gaps if gap > 0), first + longest)
            yield first, split
            first = split
        last = end
    if last > first:
        yield first, last


def cut(text: str) -> list[Cut]:
    cuts: list[Cut] = []
    path: dict[int, str] = {}
    heading, joinable = "", False
    for block in _BLOCK.finditer(text):
        at, body = block.start(), block[0].rstrip()
        if block[1]:
            level = len(block[1])
            path = {depth: name for depth, name in path.items() if depth < level} | {level: block[2].strip(" #*")[:120]}
            heading, joinable = " > ".join(path.values()), False
        elif body.lstrip().startswith("|") and (rows := list(_rows(body, at, heading))):
            cuts += rows
            joinable = False
        else:
            if joinable and at - cuts[-1].end < SHORTEST:
                body, at = text[cuts[-1].start : at + len(body)], cuts.pop().start
            cuts += [Cut(at + a, at + b, body[a:b].strip(), heading) for a, b in _pack(body, LONGEST)]
            joinable = len(body) < SHORTEST and not body.endswith((".", "。", "!", "?"))
    return cuts
