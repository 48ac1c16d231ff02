"""Turns a grid of cells, as a sheet or a page shows it, into tables whose every value has its row and its heads."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from autoagent.sources.document import Block, Paragraph, Table

HeaderTest = Callable[[list[str]], bool]
Rows = list[list[str]]
LOOKED_AT = 50  # rows, for a table's shape
MOST_GAPS = 8  # empty columns; with more, they only space one table out
MOST_PAIRS = 40  # rows of a form; a longer table has a header
_FIGURE = re.compile(r"(?:[A-Z]{1,3}\W{0,2}|\W{0,3})\d")
_YEAR = re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}")


class Span(NamedTuple):
    top: int
    left: int
    bottom: int  # the last row and column that it covers
    right: int


@dataclass
class Grid:
    """A merged cell has its text at its top left. `header_rows` is 0 where the file does not say."""

    rows: Rows
    spans: list[Span] = field(default_factory=list)
    bold: set[tuple[int, int]] = field(default_factory=set)
    header_rows: int = 0
    exact: dict[tuple[int, int], str] = field(default_factory=dict)  # the figures that are shown rounded
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)

    def at(self, row: int, column: int) -> str:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""


class _Region(NamedTuple):
    rows: list[int]
    columns: list[int]


def _is_figure(text: str) -> bool:
    return bool(_FIGURE.match(text))


class _Reader:
    def __init__(self, grid: Grid, name: str, is_header: HeaderTest | None, has_header: bool) -> None:
        self.grid, self.name, self.is_header, self.has_header = grid, name, is_header, has_header
        self.spans: dict[int, list[Span]] = {}
        for span in grid.spans:
            for row in range(span.top, min(span.bottom + 1, len(grid.rows))):
                self.spans.setdefault(row, []).append(span)

    def cells(self, row: int, columns: Sequence[int]) -> list[str]:
        return [self.grid.at(row, column) for column in columns]

    def spread(self, row: int, columns: Sequence[int], across: bool) -> list[str]:
        """With each merged cell in every row that it covers, and with `across`, in every column."""
        cells = dict(zip(columns, self.cells(row, columns), strict=True))
        for span in self.spans.get(row, ()):
            is_value = span.left > columns[0]  # one that spans from the first column is a label
            for column in range(span.left, (span.right if across or is_value else span.left) + 1):
                if column in cells:
                    cells[column] = self.grid.at(span.top, span.left)
        return list(cells.values())

    def is_bold(self, row: int, columns: Sequence[int]) -> bool:
        filled = [column for column in columns if self.grid.at(row, column)]
        return bool(filled) and all((row, column) in self.grid.bold for column in filled)

    def region(self, rows: Sequence[int], columns: Sequence[int] | None = None) -> _Region:
        grid = self.grid
        within = range(max(len(grid.rows[row]) for row in rows)) if columns is None else columns
        filled = rows if columns is None else [row for row in rows if any(self.cells(row, columns))]
        return _Region(list(filled), [one for one in within if any(grid.at(row, one) for row in filled)])

    def stacked(self, region: _Region) -> Iterator[_Region]:
        """After empty rows, a new table begins if its first wide row is a header. A mere gap does not part it."""
        rows, start = region.rows, 0
        for at in (at for at in range(1, len(rows)) if rows[at] - rows[at - 1] > 1):
            if self._begins_a_table(rows[max(start, at - LOOKED_AT) : at], rows[at : at + 5], region.columns):
                yield self.region(rows[start:at], region.columns)
                start = at
        yield self.region(rows[start:], region.columns) if start else region

    def _begins_a_table(self, before: list[int], after: list[int], columns: list[int]) -> bool:
        wide = [row for row in after if sum(map(bool, self.cells(row, columns))) > 1]
        if len(wide) < 2 or wide[1] - wide[0] > 1:
            return False
        head, below = self.cells(wide[0], columns), self.cells(wide[1], columns)
        if any(_is_figure(cell) and not _YEAR.fullmatch(cell) for cell in head):
            return False
        body = [self.cells(row, columns) for row in before[-10:] if sum(map(bool, self.cells(row, columns))) > 1]
        if len(body) < 2:
            return False
        if (
            self.is_bold(wide[0], columns)
            and not self.is_bold(wide[1], columns)
            and not self.is_bold(before[-1], columns)
        ):
            return True
        turns = [n for n, cell in enumerate(head) if cell and _is_figure(below[n]) and not _YEAR.fullmatch(below[n])]
        figures = [n for n, cell in enumerate(below) if _is_figure(cell) and not _YEAR.fullmatch(cell)]
        is_wider = sum(map(bool, head)) > max(sum(map(bool, row)) for row in body)
        is_placeholder = len(turns) > 1 and len({head[n] for n in turns}) == 1  # such as n/a, n/a
        if len(turns) == 1 and after[0] - before[-1] == 2 and after[0] == wide[0]:
            is_placeholder = not head[turns[0]].istitle() or len(head[turns[0]]) < 3 or "/" in head[turns[0]]
        return (is_wider or (bool(turns) and turns == figures)) and not is_placeholder

    def side_by_side(self, region: _Region) -> list[_Region]:
        """An empty column parts two tables that differ in length, or have the same heads."""
        columns = region.columns
        gaps = [at for at in range(2, len(columns) - 1) if columns[at] - columns[at - 1] > 1]
        if len(gaps) <= MOST_GAPS:
            for at in gaps:
                left, right = self.region(region.rows, columns[:at]), self.region(region.rows, columns[at:])
                heads = [self.cells(one.rows[self._header_at(one)], one.columns) for one in (left, right)]
                has_labels = not any(_is_figure(self.grid.at(row, columns[at])) for row in right.rows[:LOOKED_AT])
                is_apart = (
                    left.rows[-1] != right.rows[-1] or heads[0][0] == heads[1][0] or columns[at] - columns[at - 1] > 2
                )
                if is_apart and has_labels and min(len(left.rows), len(right.rows)) > 1:
                    return [left, *self.side_by_side(right)]
        return [region]

    def _header_at(self, region: _Region) -> int:
        """The first row that passes the test, or else the first that is about as wide as the data."""
        rows = [self.cells(row, region.columns) for row in region.rows[:LOOKED_AT]]
        passing = [n for n, row in enumerate(rows) if self.is_header and self.is_header(row)]
        if passing:
            return passing[0]
        filled = [sum(map(bool, row)) for row in rows]
        usual = sorted(filled)[-2] if len(filled) > 3 else max(filled)  # one row may have remarks past the header
        usual = min(usual, filled[0]) if filled.count(filled[0]) > len(filled) / 2 and filled[0] > 1 else usual
        first = next(n for n, count in enumerate(filled) if count > usual / 2 or count >= 3)
        if first + 2 < len(filled) and filled[first + 1] > filled[first]:  # group names, or a line about the file
            second, third = (any(re.match(r"\W?\d", cell) for cell in row) for row in rows[first + 1 : first + 3])
            first += third and not second
        return first

    def _groups(self, row: int, columns: list[int]) -> bool:
        """Whether the row has a cell merged over some of the columns, but not over all."""
        wide = [one for one in self.spans.get(row, ()) if one.right > one.left and self.grid.at(one.top, one.left)]
        return any(one.left > columns[0] or one.right < columns[-1] for one in wide)

    def _header_span(self, region: _Region) -> tuple[int, int]:
        rows, columns = region
        if self.grid.header_rows:
            titles = next((n for n, row in enumerate(rows) if not self._is_title(row, columns)), 0)
            return titles, max(titles + 1, min(sum(row < self.grid.header_rows for row in rows), len(rows) - 1))
        first = self._header_at(region)
        end = first + 1
        while first and self._groups(rows[first - 1], columns) and rows[first] - rows[first - 1] == 1:
            first -= 1
        while end < min(len(rows) - 1, first + 4) and self._groups(rows[end - 1], columns):
            if any(
                _is_figure(cell) and not _YEAR.fullmatch(cell) and not re.match(r"[QH]\d", cell)
                for cell in self.cells(rows[end], columns)
            ):
                break
            end += 1
        return first, end + self._is_units(rows[end : end + 3], columns)

    def _is_units(self, rows: list[int], columns: list[int]) -> bool:
        """Whether the first row has nothing but a short word over some columns of figures."""
        if len(rows) < 2 or self.is_header or self.grid.at(rows[0], columns[0]):
            return False
        top, *below = (self.cells(row, columns) for row in rows)
        units = [n for n, cell in enumerate(top) if cell]
        return all(
            len(top[n]) < 16 and not _is_figure(top[n]) and all(_is_figure(row[n]) for row in below) for n in units
        )

    def _is_title(self, row: int, columns: list[int]) -> bool:
        return len(columns) > 1 and any(
            one.left <= columns[0] and one.right >= columns[-1] for one in self.spans.get(row, ())
        )

    def _header(self, region: _Region, first: int, end: int, columns: list[int]) -> tuple[list[str], int]:
        """The heads, and the first row that they come from."""
        levels = [self.spread(row, columns, across=True) for row in region.rows[first:end]]
        named = list(filter(None, levels[0]))
        if first and len(levels) == 1 and len(set(named)) < len(named):  # names over repeated heads, never merged
            groups = self.cells(region.rows[first - 1], columns)
            if sum(map(bool, groups)) > 1:
                for n in range(1, len(groups)):
                    groups[n] = groups[n] or groups[n - 1]
                levels, first = [groups, *levels], first - 1
        heads = [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]
        hidden = self.grid.hidden_columns
        return [
            f"{head} (hidden column)" if one in hidden else head for head, one in zip(heads, columns, strict=True)
        ], first

    def _is_a_form(self, rows: list[int], columns: list[int]) -> bool:
        """Whether labels stand beside their values, with no header over them."""
        if self.is_header or self.grid.header_rows or len(columns) not in (2, 4, 6) or len(rows) > MOST_PAIRS:
            return False
        labels, values = columns[::2], columns[1::2]
        texts = [cell for row in rows for cell in self.cells(row, labels) if cell]
        if all(cell.endswith((":", "：")) for cell in texts):
            return True
        if self.is_bold(rows[0], columns) and not all(self.is_bold(row, columns) for row in rows):
            return False
        if all(self.is_bold(row, labels) for row in rows) and not self.is_bold(rows[0], values):
            return True
        if len(columns) > 2 or any(map(_is_figure, texts)) or len(set(texts)) < len(texts):
            return False
        top, *rest = (_is_figure(self.grid.at(row, columns[1])) for row in rows)
        if top:
            return not _YEAR.fullmatch(self.grid.at(rows[0], columns[1])) or not all(rest)
        if self.has_header:  # as a sheet mostly has, so only values of mixed kinds tell a form
            return 0 < sum(rest) <= len(rest) / 2 and bool(self.grid.bold or self.name)
        return not rest or sum(rest) <= len(rest) / 2

    def _pairs(self, rows: list[int], columns: list[int]) -> list[Block]:
        blocks: list[Block] = []
        for row in rows:
            cells = self.spread(row, columns, across=False)
            for label, value in zip(cells[::2], cells[1::2], strict=True):
                pair = ": ".join(filter(None, [label.rstrip(":： "), value]))
                if pair:
                    blocks.append(Paragraph(pair + (" (hidden row)" if row in self.grid.hidden_rows else "")))
        return blocks

    def blocks(self, region: _Region) -> list[Block]:
        grid, (first, end) = self.grid, self._header_span(region)
        columns = self.region(region.rows[first:], region.columns).columns if first else region.columns
        is_form = end == first + 1 and self._is_a_form(region.rows[first:], columns)
        header, first = ([], first) if is_form else self._header(region, first, end, columns)
        above = [" ".join(filter(None, self.cells(row, region.columns))) for row in region.rows[:first]]
        lead: list[Block] = [Paragraph(text) for text in above]
        if is_form:
            return lead + self._pairs(region.rows[first:], columns)
        heads = self.cells(region.rows[end - 1], columns)
        is_whole = columns == list(range(len(columns)))
        numbers, body = [], []
        for row in region.rows[end:]:
            is_plain = is_whole and len(grid.rows[row]) == len(columns) and row not in self.spans
            cells = grid.rows[row] if is_plain else self.spread(row, columns, across=False)
            if cells != heads or len(columns) < 2:  # the header again, as on a printed page
                numbers.append(row)
                body.append(cells)
        rounded = {column for _, column in grid.exact}
        exact = {
            str(n): [grid.exact.get((row, column), cells[n]) for row, cells in zip(numbers, body, strict=True)]
            for n, column in enumerate(columns)
            if column in rounded
        }
        if not grid.hidden_rows.isdisjoint(numbers):
            header = [*header, "Hidden row"]
            body = [
                [*cells, "yes" if row in grid.hidden_rows else ""] for row, cells in zip(numbers, body, strict=True)
            ]
        return [*lead, Table(self.name, [" ".join(above)[:200]] if above else [], header, body, exact)]


def sheet_blocks(grid: Grid, name: str = "", is_header: HeaderTest | None = None) -> list[Block]:
    """A sheet may hold several tables, and text above each."""
    reader = _Reader(grid, name, is_header, has_header=True)
    rows = [number for number, cells in enumerate(grid.rows) if any(cells)]
    if not rows:
        return []
    regions = [one for stack in reader.stacked(reader.region(rows)) for one in reader.side_by_side(stack)]
    return [block for region in regions for block in reader.blocks(region)]


def table_blocks(grid: Grid, caption: str = "") -> list[Block]:
    """For one table in a document. One with a single row or column only lays text out."""
    reader = _Reader(grid, "", None, has_header=False)
    rows = [number for number, cells in enumerate(grid.rows) if any(cells)]
    if not rows:
        return []
    region = reader.region(rows)
    if len(region.columns) < 2 or (len(rows) < 2 and len(region.columns) > 2):
        return [Paragraph(" | ".join(filter(None, reader.cells(row, region.columns)))) for row in rows]
    blocks = reader.blocks(region)
    if caption and isinstance(table := blocks[-1], Table):
        blocks[-1] = Table("", [caption, *table.above], table.header, table.rows)
    return [Paragraph(caption), *blocks] if caption else blocks
