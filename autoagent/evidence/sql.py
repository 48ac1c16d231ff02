"""Read-only SQL over a spreadsheet. The database is a copy in memory, so a query can reach nothing else."""

import re
import sqlite3
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from autoagent.core.errors import Mistake
from autoagent.core.text import one_line
from autoagent.sources.document import Table

SECONDS = 10
MOST_ROWS = 200  # of a result
MOST_CHARACTERS = 20_000  # of a query, or of a value that it makes
ROW = "row_number"
_UNREPEATABLE = ("random", "randomblob", "current_date", "current_time", "current_timestamp", "load_extension")

Value = str | int | float | None


class Column(NamedTuple):
    name: str
    head: str  # as the sheet has it
    type: str  # NUMERIC, DATE or TEXT
    values: Sequence[Value]


@dataclass(frozen=True)
class Relation:
    """A sheet as SQL sees it. `totals` is its last row, where that only sums the others and was left out."""

    name: str
    place: str
    columns: list[Column]
    totals: str = ""

    @property
    def size(self) -> int:
        return len(self.columns[0].values)


class Result(NamedTuple):
    heads: list[str]
    rows: list[tuple[Value, ...]]
    read: list[Relation]
    is_cut: bool  # there were more than MOST_ROWS


def identifier(text: str, taken: Sequence[str], fallback: str) -> str:
    """A name that needs no quotes."""
    stem = "_".join(re.findall(r"[^\W_]+", text.casefold().replace("%", " percent ").replace("#", " no ")))[:60]
    stem = f"{fallback}_{stem}".rstrip("_") if not stem or stem[0].isdigit() else stem
    name, number = stem + "_" if _is_keyword(stem) else stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def _is_keyword(name: str) -> bool:
    probe = sqlite3.connect(":memory:")
    try:
        return bool(probe.execute(f'select {name} from (select 7 as "{name}") as {name}').fetchone()[0] != 7)
    except sqlite3.Error:
        return True
    finally:
        probe.close()


def shown(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.12g}" if abs(value) < 1e12 else f"{value:.0f}"
    return "" if value is None else str(value)


class Sheets:
    def __init__(self, relations: list[Relation]) -> None:
        self.relations = relations
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        for one in relations:
            columns = ", ".join(f'"{column.name}" {column.type} collate nocase' for column in one.columns)
            self._db.execute(f'create table "{one.name}" ({columns.replace(" DATE ", " TEXT ")})')
            marks = ", ".join("?" * len(one.columns))
            rows = zip(*(column.values for column in one.columns), strict=True)
            self._db.executemany(f'insert into "{one.name}" values ({marks})', rows)
        self._db.commit()
        self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1_000_000)
        self._db.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, MOST_CHARACTERS)
        self._read: set[tuple[str, str]] = set()
        self._db.set_authorizer(self._authorize)

    def __del__(self) -> None:
        self._db.close()

    def _authorize(self, action: int, first: str | None, second: str | None, *_: Any) -> int:
        if action == sqlite3.SQLITE_READ:
            self._read.add((first or "", second or ""))
            allowed = not (first or "").startswith(("sqlite_", "pragma_"))
        elif action == sqlite3.SQLITE_FUNCTION:
            self._read.add(("", second or ""))
            allowed = second not in _UNREPEATABLE
        else:
            allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def describe(self, rows: int) -> str:
        """Each table with its columns and first rows, as a model needs them."""
        parts = []
        for one in self.relations:
            columns = ", ".join(f"{column.name} {column.type}" for column in one.columns)
            lines = [f"CREATE TABLE {one.name} ({columns}); -- {one.size:,} rows"]
            for number in range(min(rows, one.size)):
                lines.append(" | ".join(one_line(shown(column.values[number]), 40) for column in one.columns))
            if one.totals:
                lines.append(f"-- Left out, as it sums the others: {one_line(one.totals, 200)}")
            parts.append("\n".join(lines))
        return "\n\n".join(parts)

    def query(self, sql: str) -> Result:
        """Raises Mistake with the cause."""
        deadline = time.monotonic() + SECONDS
        with self._lock:
            self._read.clear()
            self._db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            try:
                cursor = self._db.execute(sql)
                rows = cursor.fetchmany(MOST_ROWS + 1)
                heads = [one[0] for one in cursor.description or ()]
                cursor.close()
            except (sqlite3.Error, ValueError) as error:
                raise Mistake(_explained(str(error))) from None
            read = [one for one in self.relations if any(table == one.name for table, _ in self._read)]
            uses_data = any(table and column for table, column in self._read) or ("", "count") in self._read
        if not read or not uses_data:
            raise Mistake("The query reads nothing from the table.")
        names = {name for one in self.relations for name in (one.name, *(column.name for column in one.columns))}
        # SQLite takes an unknown name in double quotes for a string, and would give it back as the answer.
        unknown = [head for head in heads if re.fullmatch(r'"[^"]*"', head) and head[1:-1] not in names]
        if unknown:
            raise Mistake(f"The query failed: no such column: {unknown[0]}.")
        if any(isinstance(value, bytes) or len(shown(value)) > MOST_CHARACTERS for row in rows for value in row):
            raise Mistake(f"A value of the result is no text, or is longer than {MOST_CHARACTERS:,} characters.")
        return Result(heads, rows[:MOST_ROWS], read, len(rows) > MOST_ROWS)


def _explained(error: str) -> str:
    if error == "interrupted":
        return f"The query took longer than the limit of {SECONDS} seconds."
    if "not authorized" in error or "prohibited" in error:
        return "Only a SELECT over the sheet's own tables is allowed, with a result that can be repeated."
    return f"The query failed: {one_line(error, 200)}."


def table_names(tables: Sequence[Table]) -> list[str]:
    """A lone table is `t`. Several are named after their sheets."""
    if len(tables) == 1:
        return ["t"]
    names: list[str] = []
    for table in tables:
        names.append(identifier(table.name, names, "sheet"))
    return names
