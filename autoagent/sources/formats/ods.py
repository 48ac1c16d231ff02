"""OpenDocument workbooks. They store each cell's text as it is displayed, beside its value."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from autoagent.sources.document import Document
from autoagent.sources.formats.grids import HeaderTest, Span
from autoagent.sources.formats.marks import raised
from autoagent.sources.formats.number_formats import in_full
from autoagent.sources.formats.office import is_raised
from autoagent.sources.formats.packages import Package, attribute
from autoagent.sources.formats.sheets import Sheet, Style, check_size, workbook

OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
MOST_COLUMNS = 16_384


def _is_hidden(row_or_column: Any) -> bool:
    return row_or_column.get(f"{TABLE}visibility") in ("collapse", "filter")


class _Reader:
    """Takes the file's elements as they are parsed, so that a large sheet is never in memory as XML."""

    def __init__(self) -> None:
        self.styles: dict[str, Style] = {}
        self.raised_styles: set[str] = set()
        self.hiding_styles: set[str] = set()
        self.cells_before = 0  # in earlier sheets
        self._begin_sheet()

    def _begin_sheet(self) -> None:
        self.sheet = Sheet("", False)
        self.values: list[list[Any]] = []
        self.column_styles: list[str] = []
        self.row = self.width = 0

    def style(self, style: Any) -> None:
        name, type_ = style.get(f"{STYLE}name"), style.find(f"{STYLE}text-properties")
        if any(one.get(f"{TABLE}display") == "false" for one in style):
            self.hiding_styles.add(name)
        if type_ is not None:
            is_struck = attribute(type_, "text-line-through-style") not in ("", "none")
            self.styles[name] = Style("", attribute(type_, "font-weight") == "bold", is_struck)
            if is_raised(type_):
                self.raised_styles.add(name)

    def column(self, column: Any) -> None:
        first = len(self.column_styles)
        times = min(int(column.get(f"{TABLE}number-columns-repeated", 1)), MOST_COLUMNS - first)
        self.column_styles += [column.get(f"{TABLE}default-cell-style-name", "")] * times
        if _is_hidden(column):
            self.sheet.grid.hidden_columns.update(range(first, first + times))

    def _text(self, node: Any) -> str:
        if node.tag in (f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break"):
            return " "
        text = (node.text or "") + "".join(self._text(child) + (child.tail or "") for child in node)
        return raised(text) if node.get(f"{TEXT}style-name") in self.raised_styles else text

    def _paragraphs(self, holder: Any) -> str:
        return " ".join(self._text(one) for one in holder if one.tag == f"{TEXT}p")

    def _value(self, cell: Any, column: int) -> Any:
        """Also notes the cell's looks."""
        place, text, number = (self.row, column), self._paragraphs(cell), cell.get(f"{OFFICE}value")
        name = cell.get(f"{TABLE}style-name") or "".join(self.column_styles[column : column + 1])
        self.sheet.set_style(place, self.styles.get(name, Style()))
        if len(cell) and cell[0].tag == f"{OFFICE}annotation":
            self.sheet.comments[place] = self._paragraphs(cell[0])
        down, across = (int(cell.get(f"{TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if down + across > 2:
            self.sheet.grid.spans.append(Span(*place, self.row + down - 1, min(column + across, MOST_COLUMNS) - 1))
        day = cell.get(f"{OFFICE}date-value")
        if day:
            return datetime.fromisoformat(day)
        if number and text and (exact := in_full(text, float(number))):
            self.sheet.grid.exact[place] = exact
        return text or (float(number) if number else "")

    def rows(self, row: Any) -> None:
        """One element stands for a run of equal rows, as one does for equal cells. Empty runs can be vast."""
        filled, column = [], 0
        for cell in row:
            times = int(cell.get(f"{TABLE}number-columns-repeated", 1))
            if cell.tag == f"{TABLE}table-cell" and (len(cell) or cell.get(f"{OFFICE}value-type")):
                filled += [(one, cell) for one in range(column, min(column + times, MOST_COLUMNS))]
            column += times
        end = self.row + int(row.get(f"{TABLE}number-rows-repeated", 1))
        if filled:
            self.width = max(self.width, filled[-1][0] + 1)
            check_size(self.cells_before + end * self.width)
            self.values += [[] for _ in range(self.row - len(self.values))]
        while filled and self.row < end:
            values = [""] * (filled[-1][0] + 1)
            for column, cell in filled:
                values[column] = self._value(cell, column)
            self.values.append(values)
            if _is_hidden(row):
                self.sheet.grid.hidden_rows.add(self.row)
            self.row += 1
        self.row = end

    def end_sheet(self, table: Any) -> Sheet:
        sheet = self.sheet
        sheet.name, sheet.is_hidden = (
            table.get(f"{TABLE}name", ""),
            table.get(f"{TABLE}style-name") in self.hiding_styles,
        )
        sheet.show(self.values)
        self.cells_before += len(self.values) * self.width
        self._begin_sheet()
        return sheet


def _sheets(data: bytes) -> Iterator[Sheet]:
    from lxml import etree

    package, reader = Package(data), _Reader()
    takers = {f"{STYLE}style": reader.style, f"{TABLE}table-column": reader.column, f"{TABLE}table-row": reader.rows}
    for style in package.xml("styles.xml").iter(f"{STYLE}style"):
        reader.style(style)
    content = package.zip.open("content.xml")
    for _, node in etree.iterparse(content, tag=[*takers, f"{TABLE}table"], resolve_entities=False, no_network=True):
        if node.tag in takers:
            takers[node.tag](node)
        else:
            yield reader.end_sheet(node)
        node.clear()


def read_ods(data: bytes, is_header: HeaderTest | None = None) -> Document:
    return workbook(_sheets(data), is_header)
