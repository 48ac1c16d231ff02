"""Calculations and queries as evidence: code makes each, shows its working in the footnote, and can redo it."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal
from typing import NamedTuple

from autoagent.core.errors import Mistake
from autoagent.core.passage import Cell, Passage, row_text
from autoagent.core.text import one_line, some
from autoagent.evidence.arithmetic import evaluate
from autoagent.evidence.columns import open_sheets
from autoagent.evidence.quantities import quantities
from autoagent.evidence.sql import MOST_ROWS, Result, Sheets, shown
from autoagent.sources.index.archive import Archive

# Beside powers of ten, the numbers that a formula may use without a source: small counts, and units of time.
CONSTANTS = {*range(13), 24, 52, 60, 360, 365, 3600}
DIGITS = 10  # of a result, as its footnote shows it

_OPERAND = re.compile(r"(?<![\w.])(\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d*\.?\d+)(?:\s*\[\^([^\]\s]+)\])?")


class Operand(NamedTuple):
    value: Decimal
    label: str  # of the footnote that it cites, if any


def operands(working: str) -> list[Operand]:
    return [Operand(Decimal(number.replace(",", "")), label) for number, label in _OPERAND.findall(working)]


def work_out(working: str) -> Decimal:
    """The result of an expression whose numbers may carry markers."""
    result = evaluate(_OPERAND.sub(lambda found: found[1].replace(",", ""), working))
    return result if result == result.to_integral_value() else Context(prec=DIGITS).normalize(result)


def is_constant(value: Decimal) -> bool:
    return value in CONSTANTS or value.normalize().as_tuple().digits == (1,)


def states(text: str, value: Decimal) -> bool:
    """Whether the text has this figure, as written or multiplied out. Its sign is the formula's business."""
    return any(
        abs(one.value).scaleb(scale) == value for one in quantities(text, words=True) for scale in (0, one.unit.scale)
    )


def keep_calculation(working: str, archive: Archive, users_words: str, unit: str = "") -> Passage:
    """Raises Mistake unless every number is cited, the user's own or a constant, and not all are constants."""
    working = one_line(working).replace("**", "^").replace("*", "×")
    result, numbers = work_out(working), operands(working)
    for value, label in (one for one in numbers if one.label):
        cited = archive.passages([int(label[1:])]) if re.fullmatch(r"p\d{1,15}", label) else []
        if not (cited and cited[0].citable and states(cited[0].text, value)):
            raise Mistake(f"{value:f} is not in [^{label}].")
    loose = [value for value, label in numbers if not label and not states(users_words, value)]
    unknown = [value for value in loose if not is_constant(value) or len(loose) == len(numbers)]
    if unknown:
        raise Mistake(f"No source or word of the user's gives {some(f'{value:f}' for value in unknown)}.")
    return archive.store_result("calculation", working, f"{result:f}{unit}")


def result_text(result: Result) -> str:
    if len(result.heads) == 1:
        return "; ".join(shown(row[0]) for row in result.rows)
    rows = ([Cell(head, shown(value)) for head, value in zip(result.heads, row, strict=True)] for row in result.rows)
    return " / ".join(map(row_text, rows))


class Queries:
    """Each spreadsheet is loaded once, for as long as it is unchanged."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._open: dict[str, tuple[str, Sheets]] = {}

    def sheets(self, location: str) -> Sheets:
        source = self._archive.source(location)
        if not source or self._open.get(location, ("",))[0] != source.version:
            tables = next(self._archive.sheets(location), None)
            if not source or not tables:
                raise Mistake(f"{location} is no spreadsheet or CSV file of the user's.")
            self._open[location] = source.version, open_sheets(tables)
        return self._open[location][1]

    def run(self, location: str, sql: str) -> tuple[Result, Passage]:
        """The result, and the passage that cites it. Raises Mistake with the cause."""
        sql = re.sub(r"('[^']*')|--[^\n]*", lambda found: found[1] or "", sql)  # it must stand on one line
        sql = one_line(sql).replace("`", '"').rstrip("; ")
        result = self.sheets(location).query(sql)
        if result.is_cut:
            raise Mistake(f"The result has more than {MOST_ROWS} rows. Narrow it, or count or sum them.")
        if all(value is None for row in result.rows for value in row):
            raise Mistake("The query found nothing. Check the spelling of its values, or match them with LIKE.")
        places = [one.place for one in result.read]
        places += ["without its row of totals" for one in result.read if one.totals]
        place = ", ".join(dict.fromkeys(filter(None, places)))
        return result, self._archive.store_result(
            "query", sql, self._archive.clean(result_text(result)), location, place
        )

    def redone(self, location: str, sql: str) -> Iterator[str]:
        """The result on the spreadsheet as it is now, and then as it was at each earlier reading."""
        yield result_text(self.sheets(location).query(sql))
        for number, tables in enumerate(self._archive.sheets(location, current=False)):
            if number:
                yield result_text(open_sheets(tables).query(sql))
