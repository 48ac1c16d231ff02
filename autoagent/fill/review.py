"""The model judges whether the evidence says what a value says, about its subject."""

from collections.abc import Sequence
from typing import NamedTuple

from autoagent.core.command import keyed, object_of, text_of
from autoagent.core.language import sentences
from autoagent.core.passage import Passage
from autoagent.core.prompts import prompt
from autoagent.evidence.citations import quotation
from autoagent.fill.answers import Piece
from autoagent.fill.gather import as_text
from autoagent.fill.job import Job
from autoagent.fill.judge import POSSIBLE, Judge
from autoagent.fill.tasks import Excerpt
from autoagent.model.client import Model, estimate
from autoagent.sources.index.archive import Archive
from autoagent.templates.slots import PROSE, Slot

NOT_SAID = "its passage does not say so"


class Entry(NamedTuple):
    slot: Slot
    piece: Piece


def _shown(passage: Passage, text: str) -> str:
    if passage.kind == "calculation":
        return f"p{passage.id}, worked out by code: {passage.heading} = {passage.text}"
    if passage.kind == "query":
        return f"p{passage.id}, run by code on {passage.title}: {passage.heading} gives {passage.text}"
    return f"p{passage.id} ({', '.join(filter(None, [passage.location, passage.place, passage.heading]))}): {text}"


class Reviewer:
    def __init__(self, model: Model, archive: Archive, job: Job) -> None:
        self._model, self._archive, self._job = model, archive, job
        self.judge = Judge(model)

    def review(self, entries: Sequence[Entry], document: str = "") -> list[str]:
        """What is wrong with each, or nothing. With `document`, they are held to that in place of their passages."""
        if not entries:
            return []
        if self._model.profile.slots_a_call == 1:
            return [self._one(entry, document) for entry in entries]
        size = 1
        while size < len(entries) and estimate(self._text(entries[: size + 1], document)) < self._model.room * 0.6:
            size += 1
        return self._many(entries[:size], document) + self.review(entries[size:], document)

    def _text(self, entries: Sequence[Entry], document: str) -> str:
        cited = self._archive.passages(dict.fromkeys(number for one in entries for number in one.piece.cites))
        values = [
            f"v{n}: {slot.instruction}\nValue: {piece.text}\nCites: {', '.join(f'p{one}' for one in piece.cites)}"
            for n, (slot, piece) in enumerate(entries, 1)
        ]
        return prompt(
            "review_summary" if document else "review",
            goal=self._job.goal,
            context=self._job.wishes,
            evidence=document or "\n".join(_shown(one, one.text) for one in cited),
            values="\n\n".join(values),
        )

    def _many(self, entries: Sequence[Entry], document: str) -> list[str]:
        verdict = object_of({"supported": {"type": "boolean"}, "problem": text_of()})
        keys = [f"v{n}" for n in range(1, len(entries) + 1)]
        schema = keyed(keys, verdict)
        said = self._model.ask_json(self._text(entries, document), "review", schema, 80 * len(entries), fast=True)
        return ["" if said[key]["supported"] else said[key]["problem"] or NOT_SAID for key in keys]

    def _one(self, entry: Entry, document: str) -> str:
        slot, piece = entry
        cited = self._archive.passages(piece.cites)
        if slot.kind in PROSE and not document and any(piece.text in sentences(one.text) for one in cited):
            return ""  # the source's own sentence
        text = document or as_text([Excerpt(one, quotation(one, [piece.quote or piece.text])) for one in cited])
        if slot.kind in PROSE:
            odds = self.judge.supports(text, piece.text)
        else:
            odds = self.judge.confirms(text, slot.full_question, piece.text)
        return "" if odds >= POSSIBLE else NOT_SAID
