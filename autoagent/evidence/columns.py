"""Gives a sheet's columns their types, so that SQL compares numbers as numbers and dates as dates."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import parse_number
from autoagent.evidence.sql import ROW, Column, Relation, Sheets, Value, identifier, table_names
from autoagent.sources.document import Table

MOST_OF_IT = 0.7  # the share of its cells that gives a column its type
SAMPLE = 200  # distinct values that are looked at before all are parsed
_DECIMAL_COMMA = re.compile(r"\d,(?:\d{1,2}|\d{4,})(?![\d,])|\d\.\d{3}[.,]\d")


def _numbers(distinct: Sequence[str]) -> dict[str, Value]:
    """A column has one way of writing decimals, which any unambiguous cell gives away."""
    if any(re.fullmatch(r"0\d+", cell) for cell in distinct):  # codes, such as 00501
        return {}
    decimal_comma = any(_DECIMAL_COMMA.search(cell) for cell in distinct if "," in cell or cell.count(".") > 1)
    found: dict[str, Value] = {}
    for cell in distinct:
        number = parse_number(cell, decimal_comma)
        if number is not None and abs(number) < 10**18:
            found[cell] = int(number) if number == number.to_integral_value() else float(number)
    return found


def _days(distinct: Sequence[str]) -> dict[str, Value]:
    """As year-month-day. A column that could be read day first or month first stays as it is written."""
    readings = {}
    for cell in distinct:
        found = dates(cell)
        if len(found) == 1 and found[0].written == cell.rstrip(".") and all(found[0].readings[0]):
            readings[cell] = found[0].readings

    def is_month_first(cell: str) -> bool:
        return int(re.findall(r"\d+", cell)[0]) != readings[cell][0][2]

    in_digits = [cell for cell in readings if re.match(r"\d\d?[./-]\d", cell)]
    settled = [cell for cell in in_digits if len(readings[cell]) == 1 and len(set(readings[cell][0][1:])) == 2]
    orders = {is_month_first(cell) for cell in settled}
    days: dict[str, Value] = {}
    for cell, options in readings.items():
        if len(options) > 1:
            if len(orders) != 1:
                return {}
            first = int(re.findall(r"\d+", cell)[0])
            options = tuple(one for one in options if one[1 if True in orders else 2] == first) or options
        days[cell] = "{:04}-{:02}-{:02}".format(*options[0])
    return days


def _columns(head: str, cells: Sequence[str], taken: list[str]) -> list[Column]:
    """One column, and where some of its cells do not fit its type, a second with every cell as it is written."""
    name = identifier(head, taken, "column")
    distinct = [cell for cell in dict.fromkeys(cells) if re.search(r"\w", cell)]
    for kind, parse in (("NUMERIC", _numbers), ("DATE", _days)):
        if not distinct or len(parse(distinct[:SAMPLE])) < len(distinct[:SAMPLE]) / 2:
            continue
        parsed = parse(distinct)
        values = [parsed.get(cell) for cell in cells]
        odd = set(distinct) - set(parsed)
        fitting = sum(value is not None for value in values)
        if fitting >= MOST_OF_IT * (fitting + sum(cell in odd for cell in cells)):
            as_written = Column(identifier(f"{name} text", [*taken, name], ""), head, "TEXT", cells)
            return [Column(name, head, kind, values), *([as_written] if odd else [])]
    return [Column(name, head, "TEXT", [cell or None for cell in cells])]


def _sums_the_rest(column: Column) -> bool:
    *above, last = column.values
    summands = [value for value in above if isinstance(value, int | float) and value]
    return isinstance(last, int | float) and len(summands) > 1 and math.isclose(math.fsum(summands), last, rel_tol=1e-6)


def _ends_in_totals(table: Table, columns: list[Column]) -> bool:
    """By arithmetic, not by a word: one matching sum may be chance, unless it is long and the row looks different."""
    figures = [one for one in columns if one.type == "NUMERIC" and one.values[-1]]
    sums = [one for one in figures if _sums_the_rest(one)]
    if len(sums) > 1 and len(table.rows) > 3:
        return len(sums) >= len(figures) / 2
    has_gaps = sum(map(bool, table.rows[-1])) < min(sum(map(bool, row)) for row in table.rows[-20:-1] or [[]])
    return bool(sums) and (has_gaps or (len(table.rows) > 3 and abs(float(sums[0].values[-1] or 0)) >= 100))


def _relation(table: Table, name: str, find_totals: bool = True) -> Relation:
    columns = [Column(ROW, "", "NUMERIC", range(1, len(table.rows) + 1))]
    for number, head in enumerate(table.header):
        cells = table.exact.get(str(number)) or [row[number] for row in table.rows]
        columns += _columns(head, cells[: len(table.rows)], [one.name for one in columns])
    if not (find_totals and table.rows and _ends_in_totals(table, columns[1:])):
        return Relation(name, table.place, columns)
    rest = _relation(replace(table, rows=table.rows[:-1]), name, find_totals=False)
    return Relation(name, table.place, rest.columns, " | ".join(table.rows[-1]))


def open_sheets(tables: Sequence[Table]) -> Sheets:
    return Sheets([_relation(table, name) for table, name in zip(tables, table_names(tables), strict=True)])
