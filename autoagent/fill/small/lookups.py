"""The look-ups that a small model may choose among, and their SQL. Its own SQL fails or invents values too often."""

import re
from collections.abc import Sequence

from autoagent.core.language import keywords, split_cjk, stems
from autoagent.evidence.quantities import quantities
from autoagent.evidence.sql import ROW, Column, Relation, shown

FEW_VALUES = 6  # a column with no more is a category, and each value is offered
MOST_DISTINCT = 50_000  # values of a column that are compared with the question
MOST_COLUMNS = 40
_WORD = re.compile(r"[^\W_]+(?:[.,]\d+)*")
_TOTALS = {"sum": "SUM({})", "average": "AVG({})", "count": "COUNT(*)", "count different": "COUNT(DISTINCT {})"}


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _leading_number(column: str) -> str:
    """A bare CAST would make 0 of "n/a", which would then be the lowest."""
    return f"CASE WHEN ltrim({column}, '-') GLOB '[0-9]*' THEN CAST({column} AS NUMERIC) END"


def _words(text: str) -> str:
    """A number with its separators is one word."""
    return f" {' '.join(_WORD.findall(split_cjk(text.casefold())))} "


def _shared_run(cell: str, asked: str) -> str:
    """The cell's longest run of words that the question has too, as the cell spells it."""
    words, best = list(_WORD.finditer(cell)), ""
    for first, start in enumerate(words):
        for end in words[first:]:
            run = cell[start.start() : end.end()]
            if _words(run) not in asked:
                break
            best = run if len(run) > len(best) and keywords(run) else best
    return best


class Lookups:
    """`filters` map what the model reads to a column and a condition."""

    def __init__(self, table: Relation, question: str) -> None:
        self.table, self.filters = table, dict[str, tuple[str, str]]()
        self.columns = {one.name: one for one in table.columns[1 : MOST_COLUMNS + 1]}
        self.named = self._offer_names(question)  # the filters that repeat words of the question
        for column in self.columns.values():
            if column.type == "TEXT":
                self._offer_categories(column)
            else:
                self._offer_numbers(column, question)

    def _offer(self, column: str, value: str, condition: str) -> str:
        self.filters.setdefault(name := f"{column} has {value.casefold()}", (column, f"{column} {condition}"))
        return name

    def _offer_names(self, question: str) -> list[str]:
        """A few words in a long cell, a column's own name, and part of a longer match are all chance."""
        asked, wanted, heads = (
            _words(question),
            set(keywords(question)),
            stems(" ".join(self.columns).replace("_", " ")),
        )
        found: dict[tuple[str, str], list[str]] = {}
        for column in (one for one in self.columns.values() if one.type == "TEXT"):
            distinct = (str(one) for one in list(dict.fromkeys(column.values))[:MOST_DISTINCT] if one)
            for value in (one for one in distinct if len(one) < 200 and wanted & set(keywords(one))):
                run = _shared_run(value, asked)
                if run == value or (stems(run) - heads and len(_words(run).split()) * 4 >= len(_words(value).split())):
                    found.setdefault((column.name, run), []).append(value)
        named = []
        for (name, run), values in sorted(found.items(), key=lambda pair: -len(pair[0][1]))[:12]:
            if not any(_words(run) in _words(other) and len(other) > len(run) for _, other in found):
                condition = f"= {_literal(run)}" if run in values else f"LIKE {_literal(f'%{run}%')}"
                named.append(self._offer(name, run, condition))
        return list(dict.fromkeys(named))

    def _offer_categories(self, column: Column) -> None:
        values = [str(one) for one in dict.fromkeys(column.values) if one]
        if len(values) <= FEW_VALUES and len(values) <= self.table.size * 2 / 3:
            for value in (one for one in values if len(one) < 40):
                self._offer(column.name, value, f"= {_literal(value)}")

    def _offer_numbers(self, column: Column, question: str) -> None:
        """Only conditions that some row meets, and some other does not."""
        name, is_date = column.name, column.type == "DATE"
        values = {int(str(one)[:4]) if is_date else float(one) for one in set(column.values) if one is not None}
        compared = f"CAST(substr({name}, 1, 4) AS INTEGER)" if is_date else name
        for one in quantities(question)[:4]:
            number = one.value.scaleb(one.unit.scale)
            if float(number) in values:
                self.filters[f"{name} has {number:f}"] = name, f"{compared} = {number:f}"
            if values and min(values) <= number <= max(values):
                for sign in (">", ">=", "<", "<="):
                    self.filters[f"{name} {sign} {number:f}"] = f"{name} {sign}", f"{compared} {sign} {number:f}"

    def answers(self, kind: str) -> list[str]:
        """The columns that can hold a value of this kind."""
        worded = [name for name, one in self.columns.items() if one.type == "TEXT" and not _starts_with_digits(one)]
        return (worded if kind in ("name", "list") else []) or list(self.columns)

    def takes(self, wants_number: bool) -> list[str]:
        """Sums and counts only where a number is asked for."""
        ordered = [name for name, one in self.columns.items() if one.type != "TEXT" or _starts_with_digits(one)]
        takes = ["all", "first", "last", "next row", "previous row", "most common", *(_TOTALS if wants_number else ())]
        takes += [f"{end} {name}" for name in ordered for end in ("highest", "lowest")]
        return takes + [f"same {name}" for name in self.columns]

    def condition(self, filters: Sequence[str]) -> str:
        """Values of one column are alternatives."""
        by_column: dict[str, list[str]] = {}
        for column, condition in dict.fromkeys(self.filters[one] for one in filters):
            by_column.setdefault(column, []).append(condition)
        return " AND ".join(f"({' OR '.join(one)})" if len(one) > 1 else one[0] for one in by_column.values())

    def sql(self, filters: Sequence[str], take: str, column: str) -> str:
        table, condition = self.table.name, self.condition(filters)
        rows = f"FROM {table} WHERE {condition}" if condition else f"FROM {table}"
        how, _, other = take.partition(" ")
        if take in _TOTALS:
            take = "count" if take == "sum" and self.columns[column].type == "TEXT" else take
            return f"SELECT {_TOTALS[take].format(column)} {rows}"
        if take in ("next row", "previous row"):
            beside = f"MAX({ROW}) + 1" if how == "next" else f"MIN({ROW}) - 1"
            return f"SELECT {column} FROM {table} WHERE {ROW} = (SELECT {beside} {rows})"
        if take == "most common":
            return f"SELECT {column} {rows} GROUP BY {column} ORDER BY COUNT({column}) DESC LIMIT 1"
        if how in ("highest", "lowest"):
            compared = [self.filters[one][0] for one in dict.fromkeys(filters) if one in self.named]
            column = next((one for one in compared if compared.count(one) > 1), column)  # one of those that were named
            key = _leading_number(other) if self.columns[other].type == "TEXT" else other
            best = f"(SELECT {'MAX' if how == 'highest' else 'MIN'}({key}) {rows})"
            return f"SELECT {column} {rows} {'AND' if condition else 'WHERE'} {key} = {best}"
        if how == "same":
            key = f"substr({other}, 1, 4)" if self.columns[other].type == "DATE" else other
            return f"SELECT {column} FROM {table} WHERE {key} IN (SELECT {key} {rows}) AND NOT ({condition or 0})"
        order = {"first": f" ORDER BY {self._order()} LIMIT 1", "last": f" ORDER BY {self._order()} DESC LIMIT 1"}
        return f"SELECT {column} {rows}{order.get(take, '')}"

    def _order(self) -> str:
        """The rows' own, unless their dates run backwards."""
        for one in (one for one in self.columns.values() if one.type == "DATE"):
            days = [shown(value) for value in one.values if value]
            return f"-{ROW}" if len(set(days)) > 1 and days == sorted(days, reverse=True) else ROW
        return ROW


def _starts_with_digits(column: Column) -> bool:
    values = [str(one) for one in column.values[:100] if one]
    return bool(values) and sum(one[0].isdigit() for one in values) > len(values) / 2
