"""Answers that passed review, replayed with no model call while their instruction and evidence are unchanged."""

import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from autoagent.core.text import digest
from autoagent.documents.answers import Brief
from autoagent.documents.slots import Slot
from autoagent.sources.archive import Archive
from autoagent.sources.passages import Passage


class SlotCache:
    """`conditions` names the model and the guidance. Unless `strict`, a change in those alone redoes nothing."""

    def __init__(self, archive: Archive, brief: Brief, conditions: Callable[[], str], strict: bool = True) -> None:
        self._archive, self._brief, self._conditions, self._strict = archive, brief, conditions, strict
        self._used: set[str] = set()

    def _key(self, slot: Slot) -> str:
        about = asdict(slot) | {"line": 0, "goal": self._brief.goal.prose, "topic": self._brief.topic}
        return f"slot:{digest(repr(about))}"

    def last(self, slot: Slot) -> dict[str, Any] | None:
        """The latest entry, whether or not it still holds."""
        entry: dict[str, Any] | None = self._archive.cached(self._key(slot))
        return entry

    def get(self, slot: Slot, evidence: Callable[[bool], list[Passage]], basis: str = "") -> dict[str, Any] | None:
        """An entry holds while its passages are current and no passage stored since ranks among them."""
        entry = self.last(slot)
        if not entry or entry["basis"] != digest(basis) or (self._strict and entry["conditions"] != self._conditions()):
            return None
        passages = self._archive.passages(entry["evidence"], live=True)
        pages = [one for one in passages if one.kind == "web"]
        stale = any(one.fetched < self._brief.newer_than or "" < one.published < self._brief.since for one in pages)
        if stale or len(passages) < len(entry["evidence"]):
            return None
        if self._archive.newest() > entry["newest"] and any(
            one.id > entry["newest"] for one in evidence(entry["wide"])
        ):
            return None
        self._used.add(self._key(slot))
        return entry

    def put(self, slot: Slot, value: Any, evidence: list[int], wide: bool = False, basis: str = "") -> None:
        entry = {"value": value, "evidence": sorted(set(evidence)), "wide": wide, "basis": digest(basis)}
        entry |= {"conditions": self._conditions(), "newest": self._archive.newest()}
        self._archive.cache(self._key(slot), entry)
        self._used.add(self._key(slot))

    def settle(self) -> list[int]:
        """Accept the pages that were fetched for later slots as already weighed. Gives all the evidence used."""
        evidence = []
        for key in self._used:
            entry = self._archive.cached(key)
            self._archive.cache(key, entry | {"newest": self._archive.newest()})
            evidence += entry["evidence"]
        return sorted(set(evidence))

    def example(self, slot: Slot) -> str:
        """An earlier value of a like slot, with its numbers masked so that it cannot pass for a fact."""
        found = self._archive.cached(f"example:{digest(slot.label + slot.words)}")
        return re.sub(r"\d", "#", found[1])[:300] if found and found[0] != (slot.subject or self._brief.topic) else ""

    def remember_example(self, slot: Slot, value: str) -> None:
        self._archive.cache(f"example:{digest(slot.label + slot.words)}", [slot.subject or self._brief.topic, value])
