"""An Excel workbook: a sheet for each table, with typed numbers and dates, and each cell's sources."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from markdown_it.tree import SyntaxTreeNode

from autoagent.documents.export.charts import Chart
from autoagent.documents.export.layout import letters
from autoagent.documents.export.report import HIGHLIGHTS, Report, Table, Value
from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import quantities

LONGEST_CELL = 32_000  # characters
_DECIMAL_POINT = re.compile(r"\d,\d{3}\.\d|(?<![\d.])\d+\.\d\d?(?![\d.])")
_AMOUNT = re.compile(r'(?P<before>[^\d"]{0,6}?)(?P<digits>\d[\d,]*(?:\.\d+)?)(?P<after>[^\d"]{0,24})')


def _date(text: str) -> date | None:
    """Not one such as 01/02/2024, which has two readings."""
    found = dates(text)
    if len(found) != 1 or found[0].written != text or len(found[0].readings) != 1 or not all(found[0].readings[0]):
        return None
    try:
        day = date(*found[0].readings[0])
    except ValueError:
        return None
    return day if day.year >= 1900 else None


def _number(text: str, has_decimal_point: bool) -> tuple[Decimal, str] | None:
    """Its value in full, and a format that shows it as it was written. A code such as 007 is no number."""
    shape, found = _AMOUNT.fullmatch(text), quantities(text)
    if not shape or len(found) != 1 or found[0].identifier or found[0].prefix or found[0].start > 1:
        return None
    figure, digits = found[0], shape["digits"]
    is_as_written = digits in (f"{abs(figure.value):,f}", f"{abs(figure.value):f}")
    may_be_thousands = not has_decimal_point and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits)
    is_in_doubt = may_be_thousands or figure.unit.scale % 3 or figure.bracketed
    if not is_as_written or is_in_doubt or len(figure.value.as_tuple().digits) > 15 or shape["after"][:1] == "-":
        return None
    decimals = "." + "0" * len(digits.partition(".")[2]) if "." in digits else ""
    pattern = ("#,##0" if "," in digits else "0") + decimals + "," * (figure.unit.scale // 3)
    before, after = (f'"{words}"' if words else "" for words in (shape["before"].strip("-−+"), shape["after"]))
    if shape["after"].strip() == "%":
        return figure.value / 100, f"{before}{pattern}%"
    return figure.value.scaleb(figure.unit.scale), f"{before}{pattern}{after}"


def _put(sheet: Any, row: int, column: int, text: str, is_figure: bool) -> Any:
    """As text, whatever it starts with."""
    from openpyxl.styles import Alignment

    cell = sheet.cell(row, column, text[:LONGEST_CELL] or None)
    if text:
        cell.data_type = "s"
    cell.alignment = Alignment("right" if is_figure else "left", "top", wrap_text=True, indent=1)
    cell.quotePrefix = text.startswith(("=", "+", "-", "@"))
    return cell


class _Book:
    def __init__(self, report: Report) -> None:
        import openpyxl

        self.book: Any = openpyxl.Workbook()
        self.book.remove(self.book.worksheets[0])
        self._report = report
        # Whether 1.200 is plainly less than two, as other figures of the document show.
        self._has_decimal_point = any(_DECIMAL_POINT.search(one.text) for one in report.values.values())
        self._cited: list[list[str]] = []

    def _sheet(self, name: str, header: list[str], rows: list[list[str]], figures: Collection[int] = ()) -> Any:
        """`figures` are the columns to align right, counted from 0."""
        from openpyxl.styles import Font, PatternFill

        sheet = self.book.create_sheet(re.sub(r"[\\/*?:\[\]']", " ", name)[:28].strip() or "Table")
        widths = [max(12, min(60, 5 + max(map(letters, texts)))) for texts in zip(header, *rows, strict=True)]
        for number, row in enumerate([header, *rows], 1):
            cells = [_put(sheet, number, n + 1, text, n in figures) for n, text in enumerate(row)]
            lines = max(letters(text) // (width - 4) + 1 for text, width in zip(row, widths, strict=True))
            sheet.row_dimensions[number].height = min(400, 15 * lines + 3)
            if number == 1:
                for cell, width in zip(cells, widths, strict=True):
                    cell.font, cell.fill = Font("Calibri", bold=True), PatternFill("solid", fgColor="EEF1F4")
                    sheet.column_dimensions[cell.column_letter].width = width
        sheet.freeze_panes = "A2"
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
        sheet.page_setup.orientation = "landscape"
        return sheet

    def _describe(self, cell: Any, value: Value) -> None:
        from openpyxl.comments import Comment
        from openpyxl.styles import PatternFill

        day = _date(value.text)
        if day:
            cell.value, cell.number_format = day, "yyyy-mm-dd"
        elif number := _number(value.text, self._has_decimal_point):
            cell.value, cell.number_format = number
        if value.flag:
            cell.fill = PatternFill("solid", fgColor=HIGHLIGHTS[value.flag])
        sources = self._report.sources_of(value)
        if sources:
            cell.comment = Comment(sources[:LONGEST_CELL], "Source", height=160, width=460)
        for note in (self._report.notes[label] for label in value.labels if label in self._report.notes):
            self._cited.append(
                [cell.parent.title, cell.coordinate, value.place, value.text, note.source, note.quotation]
            )

    def add_table(self, table: Table) -> None:
        figures = list(filter(table.holds_figures, range(len(table.header))))
        sheet = self._sheet(table.title, table.header, [[one.text for one in row] for row in table.rows], figures)
        sheet.auto_filter.ref = sheet.dimensions
        for number, row in enumerate(table.rows, 2):
            for column, value in enumerate(row, 1):
                self._describe(sheet.cell(number, column), value)

    def add_text(self, values: Sequence[Value]) -> None:
        """What stands outside the tables. A labelled value has its label beside it."""
        values = [
            Value(
                one.text.removeprefix(f"{one.place}: ") + "".join(f"[^{label}]" for label in one.labels),
                one.line,
                one.place,
                "",
                one.flag,
            )
            for one in values
        ]
        sheet = self._sheet("Text", ["Under", "Text"], [[one.place, one.text] for one in values])
        for number, value in enumerate(values, 2):
            self._describe(sheet.cell(number, 2), value)

    def add_chart(self, chart: Chart) -> None:
        """On a sheet that has only the figures which may be drawn."""
        from openpyxl.chart import BarChart, Reference

        for series in chart.series:
            sheet = self._sheet("Chart", ["Name", series.name], [[bar.label, bar.text] for bar in series.bars], [1])
            for number, bar in enumerate(series.bars, 2):
                typed = _number(bar.text, True) if bar.size is not None else None
                cell = sheet.cell(number, 2)
                cell.value, cell.number_format = typed or (cell.value if bar.size is None else bar.size, "General")
            drawn, last = BarChart(barDir="bar", varyColors=False), len(series.bars) + 1
            drawn.add_data(Reference(sheet, 2, 1, 2, last), titles_from_data=True)
            drawn.set_categories(Reference(sheet, 1, 2, 1, last))
            drawn.title, drawn.legend, drawn.x_axis.scaling.orientation = series.name, None, "maxMin"
            drawn.x_axis.delete = drawn.y_axis.delete = False
            if all(bar.size is None or bar.size >= 0 for bar in series.bars):
                drawn.y_axis.scaling.min = 0
            sheet.add_chart(drawn, "D2")

    def add_sources(self) -> None:
        if self._cited or not self.book.worksheets:
            self._sheet("Sources", ["Sheet", "Cell", "What", "Value", "Source", "Quotation"], self._cited)


def to_xlsx(report: Report, charts: Mapping[SyntaxTreeNode, Chart]) -> bytes:
    book = _Book(report)
    for table in report.tables.values():
        book.add_table(table)
    drawn = {image.parent for image in charts}
    in_text = (node for node in report.values if node.parent and node.parent.type == "paragraph" and node not in drawn)
    values = [report.values[node] for node in in_text]
    if values:
        book.add_text(values)
    for chart in charts.values():
        book.add_chart(chart)
    book.add_sources()
    book.book.properties.creator = None
    book.book.save(file := io.BytesIO())
    return file.getvalue()
