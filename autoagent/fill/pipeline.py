"""Fills a template: interpret its slots, expand its repeats, then for each group gather, draft, check and review."""

import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, partial

from autoagent.core.errors import Halt, Mistake, Refused
from autoagent.core.markdown import bare
from autoagent.core.text import digest, one_line, some
from autoagent.core.threads import side_by_side
from autoagent.evidence.results import Queries
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.cache import Cache
from autoagent.fill.check import Checker
from autoagent.fill.compose import Composer
from autoagent.fill.expand import Expansion, SubjectFinder
from autoagent.fill.gather import Gatherer
from autoagent.fill.interpret import Interpreter, plainly
from autoagent.fill.job import Job
from autoagent.fill.render import Rendering, render
from autoagent.fill.repeats import Repeats
from autoagent.fill.review import Reviewer
from autoagent.fill.rounds import Rounds
from autoagent.fill.setbacks import Setbacks
from autoagent.fill.subjects import Library
from autoagent.fill.tasks import Group, group_slots
from autoagent.fill.web import WebReader
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.templates.revisions import revised_slot
from autoagent.templates.slots import COMPOSED, Slot
from autoagent.templates.template import Template

BEST_PASSAGES = 3  # a new passage among this many makes a slot be filled again

Report = Callable[[Slot, Answer, int, int], None]


def _is_named(slot: Slot, wanted: Collection[str]) -> bool:
    known = {one.casefold() for one in (slot.name, slot.label, slot.words, slot.subject, slot.lead) if one}
    return any(name.strip(" {}").casefold() in known for name in wanted)


class Filler:
    def __init__(self, model: Model, sources: Sources, job: Job, report: Report, refreshing: bool = False) -> None:
        self._model, self._sources, self._job, self._report = model, sources, job, report
        self._archive = archive = sources.archive
        self.given: list[str] = []  # the template's own words and its subjects' names, whose numbers need no source
        self.answers: dict[Slot, Answer] = {}
        self.slots: list[Slot] = []  # those that are researched or composed
        self.revised: list[Slot] = []  # those that a revision has reworded
        self.notices: list[str] = []
        self.cut_short: list[str] = []
        self.web = WebReader(sources.web, job)
        self._library = Library(sources, job, self.web)
        self._gatherer = Gatherer(sources, self._library, model, job)
        self._cache = Cache(archive, job, lambda: digest(model.name + job.guidance()), strict=not refreshing)
        self._reviewer = Reviewer(model, archive, job)
        self._queries = Queries(archive)
        self._checker = Checker(archive, self._queries, job, self.given)
        self._setbacks = Setbacks(model.budget, sources, self.web, job)
        finder = SubjectFinder(model, archive, self._gatherer, job)
        self._repeats = Repeats(finder, self._cache, self._library, archive, self.web, self._setbacks, job)
        self._lock = threading.Lock()

    @property
    def halt(self) -> Halt | None:
        """What ended the run during `fill`, if anything did."""
        return self._setbacks.halt

    @cached_property
    def _rounds(self) -> Rounds:
        return Rounds(
            self._model,
            self._sources,
            self._gatherer,
            self._queries,
            self._checker,
            self._reviewer,
            self.web,
            self._job,
        )

    def fill(self, template: Template, redo: Collection[str] | None = ()) -> Rendering:
        """Whatever happens, the document has the template's structure.

        The slots named in `redo` are filled anew even where nothing has changed; with None, all are.
        """
        if not self._job.own_template:
            self.given += template.literals
        self.web.search_the_topic()
        expansion = self._expand(template)
        again = self._named(redo, expansion.slots)
        self._research_all([slot for slot in self.slots if slot.kind not in COMPOSED], expansion.private, again)
        self._name_the_documents(expansion.slots)
        for slot in sorted((one for one in self.slots if one.kind in COMPOSED), key=lambda one: one.kind == "title"):
            self._compose(slot, slot in again)
        if not self._job.is_revision:
            self._repeats.settle()
        return render(expansion.parts, self.answers, self._job.path)

    def _expand(self, template: Template) -> Expansion:
        understood = self.understand(template)
        expansion = Expansion(template.parts(understood), self._repeats.subjects)
        self.answers |= expansion.settled
        expansion.parts = [one._replace(part=self._revised(one.part)) for one in expansion.parts]
        left = [slot for slot, meant in understood.items() if meant.kind == "leave" and slot.kind != "leave"]
        if left:
            self.notices.append(
                f"left for you, or taken for no blank: {some(one.label or one.written for one in left)}"
            )
        self.notices += expansion.left_out
        self.cut_short += expansion.cut_short
        self.slots = [slot for slot in expansion.slots if slot not in self.answers]
        self.given += dict.fromkeys(slot.subject for slot in expansion.slots if slot.subject)
        return expansion

    def _named(self, wanted: Collection[str] | None, every: list[Slot]) -> set[Slot]:
        for name in wanted or ():
            if not any(_is_named(slot, [name]) for slot in every):
                raise Mistake(f"No slot is called {name!r}. Slots: {one_line('; '.join(s.name for s in every), 1500)}")
        return {slot for slot in self.slots if wanted is None or _is_named(slot, wanted)}

    def _research_all(self, slots: list[Slot], private: set[str], again: set[Slot]) -> None:
        self.web.search_sections(slot.section for slot in slots)
        # Where one text is all there is, subjects need not be kept apart, and it is read once.
        is_one_text = len(self._library.sources()) == 1 and not self._job.web and not self._archive.spreadsheets()
        groups = group_slots(slots, private, is_one_text, by_section=self._job.is_research and self._job.web)
        open_slots = {group: self._replay(group, again) for group in groups}
        open_groups = [group for group in groups if open_slots[group]]
        unread = [one for one in open_groups if one.subject and one.public and not self._library.ties(one).own]
        self.web.search_subjects([group.subject for group in unread])
        if open_groups:
            side_by_side(lambda group: self._research(group, open_slots[group]), open_groups, self._workers())
        if self._job.is_revision:
            return
        for group in groups:
            for slot in group.slots:
                if self.answers[slot].status != Status.NOT_CHECKED:
                    self._cache.settle("answer", slot, self._library.versions(group))

    @property
    def quotes(self) -> dict[int, list[str]]:
        """The words that the footnote of each cited passage must have."""
        quotes: dict[int, list[str]] = {}
        for piece in (piece for answer in self.answers.values() for piece in answer.pieces):
            for number in piece.cites:
                quotes.setdefault(number, []).append(piece.quote or piece.text)
        return quotes

    def _revised(self, part: str | Slot) -> str | Slot:
        if isinstance(part, str) or part in self.answers:
            return part
        slot, dictated = revised_slot(part, self._job.revisions)
        if dictated:
            self.answers[slot] = Answer(Status.FILLED, [Piece(dictated, [])])
            self.given.append(dictated)
        if slot != part and not dictated:
            self.revised.append(slot)
        return slot

    def _kept(self, slot: Slot) -> Answer | None:
        """During a revision, what the document has for this slot, whatever has changed in the sources since."""
        last = self._cache.last_answer(slot) if self._job.kept else None
        return last if last and last.plain == (self._job.kept or {}).get(bare(slot.name)) else None

    def _workers(self) -> int:
        try:
            return self._model.profile.workers
        except Halt as halt:
            self._setbacks.answer_for(halt)
            return 1

    def understand(self, template: Template) -> dict[Slot, Slot]:
        understood: dict[Slot, Slot] = {}
        try:
            Interpreter(self._model, self._job, self._cache, self._gatherer).interpret(template, understood)
        except Halt as halt:
            self._setbacks.answer_for(halt)
        return {slot: understood.get(slot) or plainly(slot) for slot in template.slots}

    def _replay(self, group: Group, again: Collection[Slot]) -> list[Slot]:
        """Gives the slots that have no answer that still holds."""
        basis = self._library.versions(group)

        def best(slot: Slot) -> list[int]:
            found = self._gatherer.best_by_words(group, [slot.question, *slot.search])
            return [one.id for one in found[:BEST_PASSAGES]]

        known = {
            slot: self._kept(slot) or self._cache.answer(slot, basis, partial(best, slot))
            for slot in group.slots
            if slot not in again
        }
        changed = len(list(filter(None, known.values()))) < len(group.slots)
        if self._job.is_revision:
            changed = any(slot in self.revised and not known.get(slot) for slot in group.slots)
        for slot, answer in known.items():
            # A formula may stand on a slot that is about to change.
            if answer and not (
                changed and any(one.kind == "calculation" for one in self._archive.passages(answer.cites))
            ):
                self._done(slot, answer)
        return [slot for slot in group.slots if slot not in self.answers]

    def _research(self, group: Group, slots: list[Slot]) -> None:
        def done(slot: Slot, answer: Answer) -> None:
            if answer.status != Status.FILLED:
                answer = self._setbacks.qualified(answer, self._cache.last_answer(slot))
            if answer.status != Status.NOT_CHECKED:
                self._cache.keep_answer(slot, answer, self._library.versions(group))
            self._done(slot, answer)

        try:
            self._setbacks.check()
            self._rounds.fill(group, slots, self.answers, done)
        except Halt as halt:
            for slot in (slot for slot in slots if slot not in self.answers):
                done(slot, self._setbacks.answer_for(halt))

    def _name_the_documents(self, slots: list[Slot]) -> None:
        """A document's row has the name that the model read in it, or else the file's."""
        for slot in (slot for slot in slots if slot.document and slot.repeat):
            if self.answers[slot].pieces and self.answers[slot].status == Status.NOT_CHECKED:  # as it was last read
                self.answers[slot] = Answer(Status.FILLED, self.answers[slot].pieces)
            if self.answers[slot].status == Status.FILLED:
                self.given.append(self.answers[slot].plain)
            else:
                self.answers[slot] = Answer(Status.FILLED, [Piece(slot.subject, [])])

    def _compose(self, slot: Slot, anew: bool) -> None:
        others = [one for one in self.slots if one.kind not in COMPOSED and slot.subject in ("", one.subject)]
        findings = [(one, self.answers[one]) for one in others]
        if slot.kind == "summary" and not findings and self._library.sources():  # only the sources are left to sum up
            section = replace(slot, kind="text", is_summing_up=True)
            group = Group((section,), slot.subject, slot.document)
            if self._replay(group, [section] if anew else []):
                self._research(group, [section])
            self.answers[slot] = self.answers.pop(section)
            return
        basis = repr([(one.name, answer.pieces) for one, answer in findings if slot.kind != "title"])
        stored = None if anew or slot.kind == "today" else self._cache.get("composed", slot, basis)
        if slot.kind == "summary" and findings and not any(one.status == Status.FILLED for _, one in findings):
            unchecked = (replace(one, pieces=[]) for _, one in findings if one.status == Status.NOT_CHECKED)
            answer = next(unchecked, Answer(Status.NOT_FOUND))
        elif stored:
            answer = Answer.load(stored)
        else:
            try:
                answer = Composer(self._model, self._archive, self._checker, self._reviewer, self._job).compose(
                    slot, findings
                )
                if slot.kind != "today":
                    self._cache.put("composed", slot, vars(answer), basis)
            except (Halt, Refused) as error:
                answer = self._setbacks.answer_for(error)
        last = self._cache.last("composed", slot) if answer.status == Status.NOT_CHECKED else None
        self._done(slot, replace(answer, pieces=Answer.load(last).pieces) if last else answer)

    def _done(self, slot: Slot, answer: Answer) -> None:
        with self._lock:
            self.answers[slot] = answer
            self._report(slot, answer, sum(one in self.answers for one in self.slots), len(self.slots))
