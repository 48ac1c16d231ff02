"""CSV and xlsx files as people save them."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Any

from autoagent.core.errors import Refused
from autoagent.core.text import decode
from autoagent.sources.passages import CAPTION

MAX_CELLS = 5_000_000
MAX_UNPACKED_BYTES = 200_000_000
HeaderTest = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    """`above` is what stood over the header, such as a title."""

    name: str
    above: list[str]
    header: list[str]
    rows: list[list[str]]

    @property
    def place(self) -> str:
        return f"sheet {self.name}" if self.name else ""

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        table = "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
        caption = f"{CAPTION}{' '.join(self.above)[:200]}\n" if self.above else ""
        return "\n\n".join([*self.above, caption + table])


def _table(name: str, raw: Iterable[Sequence[str]], is_header: HeaderTest | None) -> list[Table]:
    """The header is the first row that passes the test, or else the first that is about as wide as the data."""
    rows = [row for row in ([" ".join(cell.split()) for cell in row] for row in raw) if any(row)]
    if not rows:
        return []
    filled = [sum(map(bool, row)) for row in rows[:50]]
    first = next(n for n, count in enumerate(filled) if count > max(filled) / 2 or count >= 3)
    if first + 2 < len(filled) and filled[first + 1] > filled[first]:  # group names, or a line about the file
        second_has_figures, third_has_figures = (
            any(re.match(r"\W?\d", cell) for cell in row) for row in rows[first + 1 : first + 3]
        )
        first += third_has_figures and not second_has_figures
    first = next((n for n, row in enumerate(rows[:50]) if is_header and is_header(row)), first)
    used = sorted({n for row in rows[first:] for n, cell in enumerate(row) if cell})
    header, *body = ([row[n] if n < len(row) else "" for n in used] for row in rows[first:])
    return [Table(name, [" ".join(filter(None, row)) for row in rows[:first]], header, body)]


def read_csv(data: bytes, is_header: HeaderTest | None = None) -> list[Table]:
    text = decode(data)
    declared = re.match(r'"?sep=(.)"?[,;]*\n', text, re.I)
    text = text[declared.end() :] if declared else text

    def rows(delimiter: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)

    def regularity(delimiter: str) -> int:
        widths = Counter(len(row) for row in islice(rows(delimiter), 200) if any(map(str.strip, row)))
        return max((count for width, count in widths.items() if width > 1 and count >= widths[1] / 2), default=0)

    try:
        best = declared[1] if declared else max("\t;,|", key=regularity)
        if is_header and any(is_header([line.strip(' "')]) for line in text.split("\n", 50)[:50]):
            best = "\t"  # one column, whose values may have commas
        return _table("", rows(best if declared or regularity(best) else "\t"), is_header)
    except csv.Error as error:
        raise Refused(f"it is not a readable CSV file ({error}); look for an unclosed quote") from None


def open_office_file(data: bytes) -> io.BytesIO:
    """A docx or xlsx file, once it is known to unpack to a sane size."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refused("it has a password, or is in the old binary Office format (save it again without)")
    with zipfile.ZipFile(file := io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Refused(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
    return file


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, int | float) and not isinstance(value, bool):
        style = cell.number_format or ""
        currency = re.search(r"[€£¥]|(?<!\[)\$", style)
        return f"{value * 100:.12g}%" if "%" in style else f"{currency[0] if currency else ''}{value:.15g}"
    return str(value)


def read_xlsx(data: bytes, is_header: HeaderTest | None = None) -> list[Table]:
    import openpyxl

    tables, cells = [], 0
    for sheet in openpyxl.load_workbook(open_office_file(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()
        rows = []
        for row in sheet.iter_rows():
            if (cells := cells + len(row)) > MAX_CELLS:
                raise Refused(f"it has more than the limit of {MAX_CELLS:,} cells")
            if row:
                rows.append([_shown(cell) for cell in row])
        tables += _table(sheet.title, rows, is_header)
    return tables
