"""Finds passages by their words (BM25), and by meaning where an embedding model is at hand."""

from collections import Counter
from collections.abc import Sequence

from autoagent.core.passage import Passage
from autoagent.sources.index.archive import Archive
from autoagent.sources.index.meaning import Meaning
from autoagent.workspace.stores.words import Scope, WordIndex


def fuse(*rankings: Sequence[int]) -> list[int]:
    """Reciprocal rank fusion."""
    scores: Counter[int] = Counter()
    for ranking in rankings:
        scores.update({number: 1_000_000 // (10 + rank) for rank, number in enumerate(ranking)})
    return [number for number, _ in scores.most_common()]


class Index:
    def __init__(self, archive: Archive, meaning: Meaning | None = None) -> None:
        self.archive, self.meaning, self.words = archive, meaning, WordIndex(archive)

    def by_meaning(self, query: str, scope: Scope, limit: int) -> list[int]:
        near = self.meaning.nearest(query, limit * 20) if self.meaning else []
        return self.words.within(near, scope)[:limit] if near else []

    def find(self, query: str, scope: Scope, limit: int = 8) -> list[Passage]:
        ranked = fuse(self.words.search(query, scope, limit), self.by_meaning(query, scope, limit))
        return self.archive.passages(ranked[:limit])
