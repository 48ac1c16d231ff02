"""CSV files for a spreadsheet program."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autoagent.core.errors import UsageError
from autoagent.core.text import plain

if TYPE_CHECKING:
    from autoagent.documents.export.report import Report, Table


def _as_text(cell: str) -> str:
    could_be_a_formula = re.match(r"\s*[=+@\-＝＋＠－\t]", cell) and not re.fullmatch(r"[-+]?[\d.,]+%?", cell)
    return f"'{cell}" if could_be_a_formula else cell


def csv_bytes(rows: Sequence[Sequence[str]]) -> bytes:
    """UTF-8 with a BOM, and an apostrophe before whatever would be taken for a formula."""
    out = io.StringIO()
    csv.writer(out).writerows([_as_text(plain(cell)) for cell in row] for row in rows)
    return out.getvalue().encode("utf-8-sig")


def _with_sources(table: "Table", report: "Report") -> list[list[str]]:
    """The table's own columns keep their places, and a column of sources follows for each that cites any."""
    cited = [n for n in range(len(table.header)) if any(row[n].labels for row in table.rows)]
    header = table.header + [f"{table.header[n]} (source)" for n in cited]
    return [header, *([one.text for one in row] + [report.sources_of(row[n]) for n in cited] for row in table.rows)]


def to_csv(report: "Report") -> list[bytes]:
    """A file for each table."""
    if not report.tables:
        raise UsageError("That document has no table. Export it with --to html, pdf, docx or xlsx.")
    return [csv_bytes(_with_sources(table, report)) for table in report.tables.values()]
