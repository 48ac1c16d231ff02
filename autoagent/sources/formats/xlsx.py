"""Excel workbooks, as they are displayed. calamine gives the values, and the sheets' XML how they look."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from xml.parsers import expat

from autoagent.core.text import count, some
from autoagent.sources.document import Document
from autoagent.sources.formats.grids import HeaderTest, Span
from autoagent.sources.formats.packages import ROOT_LINKS, Package, attribute
from autoagent.sources.formats.sheets import Place, Sheet, Style, cell_name, check_size, number_code, workbook


def _styles(package: Package) -> list[Style]:
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    root = package.xml("xl/styles.xml")
    own = {int(one.get("numFmtId")): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/{*}numFmt")}
    fonts, styles = root.findall("{*}fonts/{*}font"), []

    def is_on(font: int, tag: str) -> bool:
        found = fonts[font].find(f"{{*}}{tag}") if font < len(fonts) else None
        return found is not None and found.get("val", "1") not in ("0", "false")

    for one in root.iterfind("{*}cellXfs/{*}xf"):
        number, font = int(one.get("numFmtId", 0)), int(one.get("fontId", 0))
        code = number_code(own.get(number) or BUILTIN_FORMATS.get(number, ""))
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
    sheet: Sheet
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
                self.sheet.set_style((self.row, self.column), style)
        elif tag in ("v", "is"):
            self.height, self.width = self.row + 1, max(self.width, self.column + 1)
        elif tag == "row":
            self.row, self.column = int(given["r"]) - 1 if "r" in given else self.row + 1, -1
            if given.get("hidden") in ("1", "true"):
                self.sheet.grid.hidden_rows.add(self.row)
        elif tag == "f" and not self.is_text_result:
            self.unworked.append((self.row, self.column))
        elif tag == "col" and given.get("hidden") in ("1", "true"):
            self.sheet.grid.hidden_columns.update(range(int(given["min"]) - 1, min(int(given["max"]), 16_384)))
        elif tag == "mergeCell" and ":" in given.get("ref", ""):
            first, last = map(_place, given["ref"].split(":"))
            self.sheet.grid.spans.append(Span(*first, *last))


def _comments(package: Package, sheet: str) -> dict[Place, str]:
    parts = (name for kind, name in package.related(sheet).values() if kind == "comments")
    found = (one for name in parts for one in package.xml(name).iter("{*}comment"))
    return {_place(one.get("ref").partition(":")[0]): " ".join(one.itertext()) for one in found}


def _sheets(data: bytes, gaps: list[str]) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook

    package, cells = Package(data), 0
    main = package.main_part("xl/workbook.xml")
    data = data if ROOT_LINKS in package.names else package.with_root_link(main)
    styles, parts, book = _styles(package), package.related(main), CalamineWorkbook.from_filelike(io.BytesIO(data))
    for entry in package.xml(main).iterfind("{*}sheets/{*}sheet"):
        kind, part = parts[attribute(entry, "id")]
        if kind != "worksheet":
            continue
        sheet = Sheet(entry.get("name"), entry.get("state", "visible") != "visible", comments=_comments(package, part))
        looks, parser = _Looks(styles, sheet), expat.ParserCreate()
        parser.StartElementHandler = looks.start
        parser.ParseFile(package.zip.open(part))
        cells += looks.height * looks.width
        check_size(cells)
        sheet.show(book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False))
        rows = len(sheet.grid.rows)
        unworked = [place for place in looks.unworked if place[0] >= rows or not sheet.grid.at(*place)]
        if unworked:
            missing = f"{count(len(unworked), 'formula')} in sheet {sheet.label} ({some(map(cell_name, unworked), 5)})"
            gaps.append(f"no result is stored for {missing}; open and save it in a spreadsheet program")
        yield sheet


def read_xlsx(data: bytes, is_header: HeaderTest | None = None) -> Document:
    gaps: list[str] = []
    document = workbook(_sheets(data, gaps), is_header)
    document.gaps = gaps
    return document
