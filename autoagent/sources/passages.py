"""Cuts text into passages: the unit that is indexed, shown and cited."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from autoagent.core.language import sentence_spans
from autoagent.core.markdown import cells, is_rule

LONGEST = 800  # characters
SHORTEST = 60  # a shorter paragraph joins the next
CITABLE = ("file", "web", "tool")
RESULTS = ("calculation", "query")  # made by code from what is citable, and cited with their working
CAPTION = "Table: "  # starts the line above a table that gives its title and unit

_BLOCK = re.compile(
    rf"^ {{0,3}}(?P<level>#{{1,6}}) +(?P<heading>.+)"
    rf"|(?:^{CAPTION}(?P<caption>.*)\n)?(?P<table>(?:^ *\|.*\n?){{2,}})"
    r"|(?:^(?! {0,3}#{1,6} ) *\S.*\n?(?! *\|))+|^ *\S.*",
    re.M,
)


class Cell(NamedTuple):
    head: str
    value: str

    def __str__(self) -> str:
        return f"{self.head}: {self.value}" if self.head else self.value


class Cut(NamedTuple):
    """`text` is the span itself, but for a table row, which carries its column headers."""

    start: int
    end: int
    text: str
    heading: str
    cells: tuple[Cell, ...] = ()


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
    cells: tuple[Cell, ...] = ()  # for a table's row

    @property
    def marker(self) -> str:
        return f"[^p{self.id}]"

    @property
    def citable(self) -> bool:
        return self.kind in CITABLE or self.kind in RESULTS

    @property
    def context(self) -> str:
        """The title and headings that it stands under."""
        return " > ".join(dict.fromkeys(part for part in (self.title, *self.heading.split(" > ")) if part))

    def __str__(self) -> str:
        return f"{self.marker} ({self.context}) {self.text}" if self.citable else self.text


def row_text(row: Iterable[Cell]) -> str:
    return "; ".join(map(str, row))


def _rows(table: str, at: int, heading: str) -> Iterator[Cut]:
    """A row with only its first cell filled may name the rows below, so it joins their heading."""
    header: list[str] = []
    group = ""
    for line in table.splitlines(keepends=True):
        values = cells(line)
        if not header:
            header = [value.strip("*") for value in values]
        elif any(values) and not is_rule(line):
            row = tuple(Cell(head, value) for head, value in zip_longest(header, values, fillvalue="") if value)
            is_label = not header[0] and not any(values[1:])
            under = " > ".join(filter(None, [heading, "" if is_label else group]))
            group = values[0].rstrip(":")[:80] if is_label else group
            text = row_text(row)
            whole = len(text) <= 4 * LONGEST
            for start, end in _pack(text, 4 * LONGEST):
                yield Cut(at, at + len(line.rstrip()), text[start:end], under, row if whole else ())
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
        if block["level"]:
            level = len(block["level"])
            path = {depth: name for depth, name in path.items() if depth < level}
            path[level] = block["heading"].strip(" #*")[:120]
            heading, joinable = " > ".join(path.values()), False
        elif block["table"] and (
            rows := list(_rows(block["table"], block.start("table"), block["caption"] or heading))
        ):
            cuts += rows
            joinable = False
        else:
            if joinable and at - cuts[-1].end < SHORTEST:
                body, at = text[cuts[-1].start : at + len(body)], cuts.pop().start
            cuts += [Cut(at + a, at + b, body[a:b].strip(), heading) for a, b in _pack(body, LONGEST)]
            joinable = len(body) < SHORTEST and not body.endswith((".", "。", "!", "?"))
    return cuts
