"""Excel workbooks, as they are displayed. calamine gives the values, and the sheets' XML how they look."""

import io
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple
from xml.parsers import expat

from autoagent.core.errors import Refused
from autoagent.core.text import count, some
from autoagent.sources.document import Block, Document, Heading, Paragraph, Part
from autoagent.sources.formats.grids import LOOKED_AT, Grid, HeaderTest, Span, sheet_blocks
from autoagent.sources.formats.marks import struck, tidy
from autoagent.sources.formats.number_formats import formatted, in_full
from autoagent.sources.formats.packages import ROOT_LINKS, Package

MAX_CELLS = 5_000_000
Place = tuple[int, int]


class Style(NamedTuple):
    code: str = ""  # empty for General, and for dates
    bold: bool = False
    struck: bool = False


def _styles(package: Package) -> list[Style]:
    from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

    root = package.xml("xl/styles.xml")
    own = {int(one.get("numFmtId")): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/{*}numFmt")}
    fonts, styles = root.findall("{*}fonts/{*}font"), []

    def is_on(font: int, tag: str) -> bool:
        found = fonts[font].find(f"{{*}}{tag}") if font < len(fonts) else None
        return found is not None and found.get("val", "1") not in ("0", "false")

    for one in root.iterfind("{*}cellXfs/{*}xf"):
        number, font = int(one.get("numFmtId", 0)), int(one.get("fontId", 0))
        code = own.get(number) or BUILTIN_FORMATS.get(number, "")
        code = "" if code.lower() in ("general", "@") or is_date_format(code) else code
        styles.append(Style(code, is_on(font, "b"), is_on(font, "strike")))
    return styles


@cache
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _place(reference: str) -> Place:
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]) - 1, _column(letters)


@dataclass
class _Looks:
    """What a sheet's XML says beside the values."""

    styles: list[Style]
    grid: Grid = field(default_factory=lambda: Grid([]))
    coded: dict[str, list[Place]] = field(default_factory=lambda: defaultdict(list))
    struck: list[Place] = field(default_factory=list)
    unworked: list[Place] = field(default_factory=list)  # formulas with no stored result
    row: int = -1
    column: int = -1
    is_text_result: bool = False
    height: int = 0
    width: int = 0

    def start(self, tag: str, given: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self.column = _column(given["r"].rstrip("0123456789")) if "r" in given else self.column + 1
            self.is_text_result = given.get("t") == "str"
            number = int(given.get("s", 0))
            if number < len(self.styles) and any(style := self.styles[number]):
                self._note(style, (self.row, self.column))
        elif tag in ("v", "is"):
            self.height, self.width = self.row + 1, max(self.width, self.column + 1)
        elif tag == "row":
            self.row, self.column = int(given["r"]) - 1 if "r" in given else self.row + 1, -1
            if given.get("hidden") in ("1", "true"):
                self.grid.hidden_rows.add(self.row)
        elif tag == "f" and not self.is_text_result:
            self.unworked.append((self.row, self.column))
        elif tag == "col" and given.get("hidden") in ("1", "true"):
            self.grid.hidden_columns.update(range(int(given["min"]) - 1, min(int(given["max"]), 16_384)))
        elif tag == "mergeCell" and ":" in given.get("ref", ""):
            first, last = map(_place, given["ref"].split(":"))
            self.grid.spans.append(Span(*first, *last))

    def _note(self, style: Style, place: Place) -> None:
        if style.code:
            self.coded[style.code].append(place)
        if style.bold and len(self.grid.bold) < LOOKED_AT * 2000:
            self.grid.bold.add(place)
        if style.struck:
            self.struck.append(place)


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


def _show(values: list[list[Any]], looks: _Looks) -> None:
    """Puts the text of each cell in place of its value."""

    def has(place: Place) -> bool:
        return place[0] < len(values) and place[1] < len(values[place[0]])

    for code, places in looks.coded.items():
        numbers = [(row, column) for row, column in filter(has, places) if type(values[row][column]) in (int, float)]
        shown = formatted(code, {values[row][column] for row, column in numbers})
        full = {value: in_full(text, value) for value, text in shown.items()}
        for row, column in numbers:
            if exact := full[values[row][column]]:
                looks.grid.exact[row, column] = exact
            values[row][column] = shown[values[row][column]]
    for cells in values:
        cells[:] = map(_plain, cells)
    for row, column in filter(has, looks.struck):
        values[row][column] = tidy(struck(values[row][column]))
    looks.unworked = [place for place in looks.unworked if not has(place) or not values[place[0]][place[1]]]


def _comments(package: Package, sheet: str) -> list[Block]:
    parts = (name for kind, name in package.related(sheet).values() if kind == "comments")
    found = (one for name in parts for one in package.xml(name).iter("{*}comment"))
    return [Paragraph(f"Comment on cell {one.get('ref')}: {tidy(' '.join(one.itertext()))}") for one in found]


def _cell_names(places: list[Place]) -> str:
    from openpyxl.utils import get_column_letter

    return some((f"{get_column_letter(column + 1)}{row + 1}" for row, column in places), 5)


def read_xlsx(data: bytes, is_header: HeaderTest | None = None) -> Document:
    from python_calamine import CalamineWorkbook

    package, document, cells = Package(data), Document([], is_spreadsheet=True), 0
    main = package.main_part("xl/workbook.xml")
    data = data if ROOT_LINKS in package.names else package.with_root_link(main)
    styles, parts, book = _styles(package), package.related(main), CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = package.xml(main).findall("{*}sheets/{*}sheet")
    for sheet in sheets:
        kind, part = parts[next(value for key, value in sheet.items() if key.endswith("}id"))]
        if kind != "worksheet":
            continue
        looks, parser = _Looks(styles), expat.ParserCreate()
        parser.StartElementHandler = looks.start
        parser.ParseFile(package.zip.open(part))
        if (cells := cells + looks.height * looks.width) > MAX_CELLS:
            raise Refused(f"it has more than the limit of {MAX_CELLS:,} cells, counting the empty ones between others")
        values = book.get_sheet_by_name(sheet.get("name"), load_merged_cells=False).to_python(skip_empty_area=False)
        _show(values, looks)
        looks.grid.rows = values  # type: ignore[assignment]  # they are text now
        name = sheet.get("name") + (" (hidden)" if sheet.get("state", "visible") != "visible" else "")
        blocks = sheet_blocks(looks.grid, name, is_header) + _comments(package, part)
        document.parts.append(
            Part(f"sheet {name}", [Heading(1, name), *blocks] if len(sheets) > 1 and blocks else blocks)
        )
        if looks.unworked:
            missing = f"{count(len(looks.unworked), 'formula')} in sheet {name} ({_cell_names(looks.unworked)})"
            document.gaps.append(f"no result is stored for {missing}; open and save it in a spreadsheet program")
    return document
