"""Workbooks in Excel's old binary format. calamine gives the values, and xlrd how they look."""

import io
from collections.abc import Iterator
from typing import Any

from autoagent.sources.document import Document
from autoagent.sources.formats.grids import HeaderTest, Span
from autoagent.sources.formats.sheets import Sheet, Style, check_size, number_code, workbook


def _style(book: Any, look: Any) -> Style:
    font, number_format = book.font_list[look.font_index], book.format_map.get(look.format_key)
    code = number_format.format_str if number_format else ""
    return Style(number_code(code or ""), font.weight >= 600, bool(font.struck_out))


def _sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd
    from python_calamine import CalamineWorkbook

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    styles, values = [_style(book, look) for look in book.xf_list], CalamineWorkbook.from_filelike(io.BytesIO(data))
    check_size(sum(found.nrows * found.ncols for found in book.sheets()))
    for found in book.sheets():
        sheet = Sheet(found.name, bool(found.visibility))
        sheet.comments = {place: note.text for place, note in found.cell_note_map.items()}
        sheet.grid.hidden_rows = {number for number, row in found.rowinfo_map.items() if row.hidden}
        sheet.grid.hidden_columns = {number for number, column in found.colinfo_map.items() if column.hidden}
        sheet.grid.spans = [Span(top, left, end - 1, right - 1) for top, end, left, right in found.merged_cells]
        for row in range(found.nrows):
            for column in range(found.row_len(row)):
                sheet.set_style((row, column), styles[found.cell_xf_index(row, column)])
        sheet.show(values.get_sheet_by_name(found.name, load_merged_cells=False).to_python(skip_empty_area=False))
        yield sheet


def read_xls(data: bytes, is_header: HeaderTest | None = None) -> Document:
    return workbook(_sheets(data), is_header)
