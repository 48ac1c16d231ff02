"""How well texts bear on a question, for a led model: by the helper models where they apply, else by shared words."""

from typing import TYPE_CHECKING

from autoagent.core.language import coverage, is_english
from autoagent.sources.collection import Sources
from autoagent.sources.passages import Passage

if TYPE_CHECKING:
    from autoagent.sources.reader import Reader


class Relevance:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._scores: dict[tuple[str, str], float] = {}

    def reader_for(self, *texts: str) -> "Reader | None":
        return self._sources.reader if all(map(is_english, texts)) else None

    def of_texts(self, question: str, texts: list[str]) -> list[float]:
        """The ranker's logits. Without it, the share of the question's words that a text has, on the same scale."""
        if not texts or not (reader := self.reader_for(question, " ".join(texts[:3]))):
            return [20 * coverage(question, text) - 10 for text in texts]
        new = [text for text in dict.fromkeys(texts) if (question, text) not in self._scores]
        self._scores.update(zip([(question, text) for text in new], reader.relevance(question, new), strict=True))
        return [self._scores[question, text] for text in texts]

    def of_passages(self, question: str, passages: list[Passage]) -> list[float]:
        return self.of_texts(question, [f"{one.context}: {one.text}" for one in passages])

    def likeness(self, theme: str, texts: list[str]) -> list[float]:
        """From 0 to 1: closeness in meaning where there is an embedding model, and shared words in any case."""
        meaning = self._sources.index.meaning
        near = meaning.similarities(theme, texts) if meaning and texts else []
        shared = [coverage(theme, text) for text in texts]
        return [a + b / 4 for a, b in zip(near, shared, strict=True)] if near else shared
