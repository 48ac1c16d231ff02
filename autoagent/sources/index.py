"""Finds passages by their words (BM25), and by meaning where an embedding model is at hand."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from autoagent.core.language import keywords
from autoagent.sources.archive import Archive
from autoagent.sources.meaning import Meaning
from autoagent.sources.passages import CITABLE, Passage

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


def fuse(*rankings: Sequence[int]) -> list[int]:
    """Reciprocal rank fusion."""
    scores: Counter[int] = Counter()
    for ranking in rankings:
        scores.update({number: 1_000_000 // (10 + rank) for rank, number in enumerate(ranking)})
    return [number for number, _ in scores.most_common()]


class Index:
    def __init__(self, archive: Archive, meaning: Meaning | None = None) -> None:
        self.archive, self.meaning, self._db = archive, meaning, archive.db

    def _match(self, terms: list[str]) -> tuple[str, int]:
        """A query that stays quick in a large index, and the lowest passage id to look at."""
        if self.archive.newest() <= MOST_ROWS:
            return " OR ".join(terms), 0
        sql = "select count(*) from (select 1 from words where words match ? limit ?)"
        counts = {term: self._db.value(sql, term, MOST_ROWS + 1) for term in terms}
        rare, rows = [], 0
        for term in sorted(filter(counts.get, terms), key=counts.__getitem__):
            if (rows := rows + counts[term]) <= MOST_ROWS:
                rare.append(term)
        if rare or not rows:
            return " OR ".join(rare or terms), 0
        common = [term for term in terms if counts[term]][:4]
        sql = "select rowid from words where words match ? order by rowid desc limit 1 offset ?"
        query = " AND ".join(common) if self._db.value(sql, " AND ".join(common), 0) else common[0]
        return query, self._db.value(sql, query, MOST_ROWS // 4) or 0

    def by_words(self, query: str, scope: Scope, limit: int) -> list[int]:
        # A lone CJK character is indexed only as the start of a pair.
        terms = [f'"{w}"' + "*" * (len(w) == 1 and not w.isascii()) for w in keywords(query[:2000])[:MOST_TERMS]]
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

    def by_meaning(self, query: str, scope: Scope, limit: int) -> list[int]:
        if not self.meaning or not (near := self.meaning.nearest(query, limit * 20)):
            return []
        clause, values = scope.clause()
        sql = "select p.id from passages p join sources s on s.id = p.source"
        sql += f" where p.id in (select value from json_each(?)) and {clause}"
        allowed = {row[0] for row in self._db.rows(sql, json.dumps(near), *values)}
        return [number for number in near if number in allowed][:limit]

    def find(self, query: str, scope: Scope, limit: int = 8) -> list[Passage]:
        ranked = fuse(self.by_words(query, scope, limit), self.by_meaning(query, scope, limit))
        return self.archive.passages(ranked[:limit])
