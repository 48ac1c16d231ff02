"""The subjects of each repeating part: as they were last found while the sources are the same, and else anew."""

from dataclasses import dataclass, field

from autoagent.core.errors import Halt, Refused
from autoagent.fill.answers import Answer, Status
from autoagent.fill.cache import Cache
from autoagent.fill.expand import Subject, SubjectFinder, revised_subjects
from autoagent.fill.job import Job
from autoagent.fill.setbacks import Setbacks
from autoagent.fill.subjects import Library, names
from autoagent.fill.tasks import Group
from autoagent.fill.web import WebReader
from autoagent.sources.index.archive import Archive
from autoagent.templates.slots import Slot


@dataclass
class Repeats:
    finder: SubjectFinder
    cache: Cache
    library: Library
    archive: Archive
    web: WebReader
    setbacks: Setbacks
    job: Job
    _found: list[Slot] = field(default_factory=list)

    def _basis(self, slot: Slot) -> str:
        return self.library.versions(Group((), document=slot.document))

    def _last(self, slot: Slot) -> list[Subject]:
        return [Subject(*one) for one in self.cache.last("subjects", slot) or []]

    def _known(self, slot: Slot) -> list[Subject] | None:
        """A revision keeps the document's rows, whatever has changed in the sources."""
        stored = self.cache.get("subjects", slot, self._basis(slot))
        if stored is not None:
            return [Subject(*one) for one in stored]
        in_document = {name.partition(": ")[0] for name in self.job.kept or ()}
        last = self._last(slot)
        return last if any(one.name in in_document for one in last) else None

    def subjects(self, slot: Slot) -> tuple[list[Subject], Answer]:
        """Also what to write if there are none."""
        subjects = self._known(slot)
        if subjects is None:
            basis = self._basis(slot)
            try:
                self.setbacks.check()
                subjects = self._with_unreadable(slot, self.finder.find(slot))
            except (Halt, Refused) as error:
                return revised_subjects(self._last(slot), self.job.revisions), self.setbacks.answer_for(error)
            self.cache.put("subjects", slot, subjects, basis)
        self._found.append(slot)
        failure = next(filter(None, self.web.queries.values()), "")
        missing = Answer(Status.NOT_CHECKED if failure else Status.NOT_FOUND, cause=failure)
        return revised_subjects(subjects, self.job.revisions), missing

    def _with_unreadable(self, slot: Slot, found: list[Subject]) -> list[Subject]:
        """A subject is not dropped while a source that named it cannot be read."""
        last = self._last(slot)
        gone = [one for one in last if one not in found]
        if not gone:
            return found
        lost = [*self.setbacks.unreadable, *self.web.failures]
        texts = " ".join(text for location in lost for text in self.archive.texts(location))
        kept = [one for one in gone if one.location in lost or (not one.location and names(texts, one.name))]
        if not kept:
            return found
        return [one for one in last if one in found or one in kept] + [one for one in found if one not in last]

    def settle(self) -> None:
        """Accepts the pages that were fetched since as already weighed."""
        for slot in self._found:
            self.cache.settle("subjects", slot, self._basis(slot))
