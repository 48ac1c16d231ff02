"""Cuts text into passages."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from autoagent.core.language import sentence_spans
from autoagent.core.markdown import cells, is_rule
from autoagent.core.passage import Cell, row_text
from autoagent.sources.document import CAPTION, Block, Heading, Markdown, Table, as_markdown, row_line, table_top

LONGEST = 800  # characters
SHORTEST = 60  # a shorter paragraph joins the next

_BLOCK = re.compile(
    rf"^ {{0,3}}(?P<level>#{{1,6}}) +(?P<heading>.+)"
    rf"|(?:^{CAPTION}(?P<caption>.*)\n)?(?P<table>(?:^ *\|.*\n?){{2,}})"
    r"|(?:^(?! {0,3}#{1,6} ) *\S.*\n?(?! *\|))+|^ *\S.*",
    re.M,
)


class Cut(NamedTuple):
    """`text` is the span itself, but for a table row, which carries its column headers."""

    start: int
    end: int
    text: str
    heading: str
    cells: tuple[Cell, ...] = ()


def _rows(header: list[str], rows: Iterable[tuple[list[str], int, int]], heading: str) -> Iterator[Cut]:
    """Each row comes with its span. One with only a first cell may name the rows below, and joins their heading."""
    under = heading
    for values, start, end in rows:
        row = tuple(Cell(head, value) for head, value in zip_longest(header, values, fillvalue="") if value)
        is_label = not header[0] and not any(values[1:])
        text = row_text(row)
        if len(text) > 4 * LONGEST:
            yield from (Cut(start, end, text[a:b], under) for a, b in _pack(text, 4 * LONGEST))
        elif row:
            yield Cut(start, end, text, heading if is_label else under, row)
        if is_label and row:
            under = " > ".join(filter(None, [heading, values[0].rstrip(":")[:80]]))


def _spans(lines: Iterable[str], at: int) -> Iterator[tuple[str, int, int]]:
    for line in lines:
        yield line, at, at + len(line.rstrip())
        at += len(line) + 1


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


class Cutter:
    """Cuts one part of a document. `text` gathers its snapshot, which the passages' offsets point into."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self._length = -2
        self._path: dict[int, str] = {}
        self._open: Cut | None = None  # a short paragraph, which the next may join

    @property
    def _heading(self) -> str:
        return " > ".join(self._path.values())

    def cuts(self, blocks: Iterable[Block]) -> Iterator[Cut]:
        for block in blocks:
            at, text = self._length + 2, as_markdown(block)
            self.text.append(text)
            self._length = at + len(text)
            if isinstance(block, Markdown):
                yield from self._markdown(text, at)
            elif isinstance(block, Heading):
                yield from self._enter(block)
            elif isinstance(block, Table) and block.rows:
                yield from self._close()
                spans = _spans(map(row_line, block.rows), at + len(table_top(block)) + 1)
                rows = ((values, start, end) for values, (_, start, end) in zip(block.rows, spans, strict=True))
                is_under_sheet = block.caption and block.name and self._heading == block.name
                yield from _rows(
                    block.header,
                    rows,
                    f"{block.name} > {block.caption}" if is_under_sheet else block.caption or self._heading,
                )
            else:
                yield from self._paragraph(text, at, "\n\n")
        yield from self._close()

    def _close(self) -> Iterator[Cut]:
        if self._open:
            yield self._open._replace(text=self._open.text.strip())
        self._open = None

    def _enter(self, heading: Heading) -> Iterator[Cut]:
        yield from self._close()
        self._path = {depth: name for depth, name in self._path.items() if depth < heading.level}
        self._path[heading.level] = heading.text.strip(" #*")[:120]

    def _paragraph(self, body: str, at: int, gap: str) -> Iterator[Cut]:
        if self._open and len(gap) < SHORTEST:
            body, at, self._open = self._open.text + gap + body, self._open.start, None
        yield from self._close()
        if len(body) < SHORTEST and not body.endswith((".", "。", "!", "?")):
            self._open = Cut(at, at + len(body), body, self._heading)
        else:
            yield from (Cut(at + a, at + b, body[a:b].strip(), self._heading) for a, b in _pack(body, LONGEST))

    def _markdown(self, text: str, offset: int) -> Iterator[Cut]:
        end = 0
        for block in _BLOCK.finditer(text):
            lines = [one for one in _spans((block["table"] or "").split("\n"), offset + block.start("table")) if one[0]]
            rows = [(cells(line), a, b) for line, a, b in lines[1:] if not is_rule(line) and any(cells(line))]
            if block["level"]:
                yield from self._enter(Heading(len(block["level"]), block["heading"]))
            elif rows:
                yield from self._close()
                yield from _rows(
                    [one.strip("*") for one in cells(lines[0][0])], rows, block["caption"] or self._heading
                )
            else:
                yield from self._paragraph(
                    block[0].rstrip(), offset + block.start(), text[end : block.start()] or "\n\n"
                )
            end = block.start() + len(block[0].rstrip())


def cut(text: str) -> list[Cut]:
    return list(Cutter().cuts([Markdown(text)]))
