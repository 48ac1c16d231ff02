"""What the model has worked out before, replayed with no call while its instruction and evidence are unchanged."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from autoagent.core.text import digest
from autoagent.fill.answers import Answer, Status
from autoagent.fill.job import Job
from autoagent.sources.index.archive import Archive
from autoagent.templates.slots import Slot
from autoagent.workspace.stores.kept import KeptValue, WorkedOut


class Cache:
    """`conditions` names the model and the guidance. Unless `strict`, a change in those alone redoes nothing."""

    def __init__(self, archive: Archive, job: Job, conditions: Callable[[], str], strict: bool) -> None:
        self._archive, self._job, self._conditions, self._strict = archive, job, conditions, strict

    def _stored(self, what: str, slot: Slot) -> KeptValue[WorkedOut]:
        return self._archive.kept.worked_out(what, repr((replace(slot, line=0), self._job.goal, self._job.topic)))

    def _entry(self, what: str, slot: Slot) -> WorkedOut | None:
        entry = self._stored(what, slot).get()
        if entry and self._strict and entry["conditions"] != self._conditions():
            return None
        return entry

    def get(self, what: str, slot: Slot, basis: str = "") -> Any:
        """None unless it was worked out on the same basis."""
        entry = self._entry(what, slot)
        return entry["value"] if entry and entry["basis"] == digest(basis) else None

    def last(self, what: str, slot: Slot) -> Any:
        """The latest, whether or not it still holds."""
        entry = self._stored(what, slot).get()
        return entry["value"] if entry else None

    def put(self, what: str, slot: Slot, value: Any, basis: str = "") -> None:
        entry = WorkedOut(
            value=value, basis=digest(basis), conditions=self._conditions(), newest=self._archive.newest()
        )
        self._stored(what, slot).set(entry)

    def answer(self, slot: Slot, basis: str, best_passages: Callable[[], list[int]]) -> Answer | None:
        """`basis` names the sources' versions. Where they have changed, a value that was read straight from a passage
        still holds if that passage does, and no new one is among the best for the slot."""
        entry = self._entry("answer", slot)
        if not entry:
            return None
        answer = Answer.load(entry["value"])
        if entry["basis"] == digest(basis):
            return answer
        if answer.status != Status.FILLED or len(answer.pieces) > 1 or slot.kind in ("list", "text"):
            return None
        cited = self._archive.passages(answer.cites, live=True)
        stale = any(
            one.kind == "query" or f"{one.location!r}" not in basis for one in cited if one.kind != "calculation"
        )
        if stale or len(cited) < len(answer.cites) or any(number > entry["newest"] for number in best_passages()):
            return None
        return answer

    def keep_answer(self, slot: Slot, answer: Answer, basis: str) -> None:
        self.put("answer", slot, asdict(answer), basis)

    def last_answer(self, slot: Slot) -> Answer | None:
        stored = self.last("answer", slot)
        return Answer.load(stored) if stored else None

    def settle(self, what: str, slot: Slot, basis: str) -> None:
        """Accept the pages that were fetched for later slots as already weighed."""
        stored = self._stored(what, slot)
        entry = stored.get()
        if entry:
            stored.set({**entry, "basis": digest(basis), "newest": self._archive.newest()})
