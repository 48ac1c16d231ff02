"""What the readers of xlsx, xls and ods share: from a sheet's values and their looks to a part of the document."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from autoagent.core.errors import Refused
from autoagent.sources.document import Document, Heading, Paragraph, Part
from autoagent.sources.formats.grids import LOOKED_AT, Grid, HeaderTest, sheet_blocks
from autoagent.sources.formats.marks import struck, tidy
from autoagent.sources.formats.number_formats import formatted, in_full

MAX_CELLS = 5_000_000
MOST_BOLD = LOOKED_AT * 2000  # cells; bold only helps to find headers
Place = tuple[int, int]


class Style(NamedTuple):
    code: str = ""  # empty for General, and for dates
    bold: bool = False
    struck: bool = False


def number_code(code: str) -> str:
    from openpyxl.styles.numbers import is_date_format

    return "" if code.lower() in ("general", "@") or is_date_format(code) else code


def cell_name(place: Place) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(place[1] + 1)}{place[0] + 1}"


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Refused(f"it has more than the limit of {MAX_CELLS:,} cells, counting the empty ones between others")


def _plain(value: Any) -> str:
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


@dataclass
class Sheet:
    name: str
    is_hidden: bool
    grid: Grid = field(default_factory=lambda: Grid([]))
    comments: dict[Place, str] = field(default_factory=dict)
    _coded: dict[str, list[Place]] = field(default_factory=lambda: defaultdict(list))
    _struck: list[Place] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.name} (hidden)" if self.is_hidden else self.name

    def set_style(self, place: Place, style: Style) -> None:
        if style.code:
            self._coded[style.code].append(place)
        if style.bold and len(self.grid.bold) < MOST_BOLD:
            self.grid.bold.add(place)
        if style.struck:
            self._struck.append(place)

    def show(self, values: list[list[Any]]) -> None:
        """Fills the grid with the text of each value. To save memory, `values` becomes the grid's rows."""

        def present(places: Iterable[Place]) -> list[Place]:
            return [(row, column) for row, column in places if row < len(values) and column < len(values[row])]

        for code, places in self._coded.items():
            numbers = [(row, column) for row, column in present(places) if type(values[row][column]) in (int, float)]
            shown = formatted(code, {values[row][column] for row, column in numbers})
            full = {value: in_full(text, value) for value, text in shown.items()}
            for row, column in numbers:
                exact = full[values[row][column]]
                if exact:
                    self.grid.exact[row, column] = exact
                values[row][column] = shown[values[row][column]]
        for cells in values:
            cells[:] = map(_plain, cells)
        for row, column in present(self._struck):
            values[row][column] = tidy(struck(values[row][column]))
        self.grid.rows = values


def workbook(sheets: Iterable[Sheet], is_header: HeaderTest | None) -> Document:
    named = []
    for sheet in sheets:
        comments = [Paragraph(f"Comment on cell {cell_name(at)}: {tidy(text)}") for at, text in sheet.comments.items()]
        named.append((sheet.label, [*sheet_blocks(sheet.grid, sheet.label, is_header), *comments]))
    parts = [
        Part(f"sheet {name}", [Heading(1, name), *blocks] if len(named) > 1 and blocks else blocks)
        for name, blocks in named
    ]
    return Document(parts, is_spreadsheet=True)
