"""Finds passages by their words, with SQLite's FTS5 and BM25."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from autoagent.core.language import keywords
from autoagent.core.passage import CITABLE
from autoagent.workspace.stores.passages import PassageStore

MOST_TERMS = 32
MOST_ROWS = 8000  # ranking costs by the row, so the commonest words are dropped past this
JOINED = "words join passages p on p.id = words.rowid join sources s on s.id = p.source"


@dataclass(frozen=True)
class Scope:
    """Which passages count. The dates bind web pages only."""

    kinds: Sequence[str] = CITABLE
    fetched_after: float = 0.0
    published_since: str = ""
    locations: Sequence[str] = ()

    def clause(self) -> tuple[str, list[Any]]:
        sql = "p.live and s.kind in (select value from json_each(?))"
        sql += " and (s.kind != 'web' or (s.fetched >= ? and (s.published = '' or s.published >= ?)))"
        values = [json.dumps(list(self.kinds)), self.fetched_after, self.published_since]
        if not self.locations:
            return sql, values
        return f"{sql} and s.location in (select value from json_each(?))", [*values, json.dumps(list(self.locations))]


class WordIndex:
    def __init__(self, passages: PassageStore) -> None:
        self._passages, self._db = passages, passages.db

    def _match(self, terms: list[str]) -> tuple[str, int]:
        """A query that stays quick in a large index, and the lowest passage id to look at."""
        if self._passages.newest() <= MOST_ROWS:
            return " OR ".join(terms), 0
        sql = "select count(*) from (select 1 from words where words match ? limit ?)"
        counts = {term: self._db.value(sql, term, MOST_ROWS + 1) for term in terms}
        rare, rows = [], 0
        for term in sorted(filter(counts.get, terms), key=counts.__getitem__):
            rows += counts[term]
            if rows <= MOST_ROWS:
                rare.append(term)
        if rare or not rows:
            return " OR ".join(rare or terms), 0
        common = [term for term in terms if counts[term]][:4]
        sql = "select rowid from words where words match ? order by rowid desc limit 1 offset ?"
        query = " AND ".join(common) if self._db.value(sql, " AND ".join(common), 0) else common[0]
        return query, self._db.value(sql, query, MOST_ROWS // 4) or 0

    def search(self, query: str, scope: Scope, limit: int) -> list[int]:
        # A lone CJK character is indexed only as the start of a pair.
        terms = [
            f'"{word}"*' if len(word) == 1 and not word.isascii() else f'"{word}"'
            for word in keywords(query[:2000])[:MOST_TERMS]
        ]
        if not terms:
            return []
        clause, values = scope.clause()
        match, lowest = (" OR ".join(terms), 0) if scope.locations else self._match(terms)
        sql = f"select p.id from {JOINED} where words match ? and words.rowid >= ? and {clause}"
        rows = self._db.rows(f"{sql} order by bm25(words, 0.7, 1) limit ?", match, lowest, *values, limit)
        return [row[0] for row in rows]

    def has(self, word: str, scope: Scope) -> bool:
        clause, values = scope.clause()
        return bool(
            self._db.value(f"select 1 from {JOINED} where words match ? and {clause} limit 1", f'"{word}"', *values)
        )

    def locations(self, phrase: str, scope: Scope) -> set[str]:
        clause, values = scope.clause()
        sql = f"select distinct s.location from {JOINED} where words match ? and {clause}"
        return {row[0] for row in self._db.rows(sql, f'"{phrase}"', *values)}

    def within(self, ids: list[int], scope: Scope) -> list[int]:
        """Those of these passages that the scope takes in, in the same order."""
        clause, values = scope.clause()
        sql = "select p.id from passages p join sources s on s.id = p.source"
        sql += f" where p.id in (select value from json_each(?)) and {clause}"
        allowed = {row[0] for row in self._db.rows(sql, json.dumps(ids), *values)}
        return [number for number in ids if number in allowed]
