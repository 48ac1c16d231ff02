"""Fills a template: interpret its slots, expand its repeats, then for each group gather, draft, check and review."""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, partial

from autoagent.core.errors import Halt, Mistake, Refused
from autoagent.core.markdown import bare
from autoagent.core.text import digest, one_line, some
from autoagent.core.threads import side_by_side
from autoagent.evidence.citations import with_operands
from autoagent.evidence.results import Queries
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.cache import Cache
from autoagent.fill.check import Checker
from autoagent.fill.compose import Composer
from autoagent.fill.expand import Expansion, Subject, SubjectFinder, revised_subjects
from autoagent.fill.gather import Gatherer
from autoagent.fill.interpret import Interpreter, plainly
from autoagent.fill.job import Job
from autoagent.fill.render import Rendering, render
from autoagent.fill.review import Reviewer
from autoagent.fill.rounds import Rounds
from autoagent.fill.subjects import Library, names
from autoagent.fill.tasks import Group
from autoagent.fill.web import WebReader
from autoagent.model.budget import OUT_OF_BUDGET
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.templates.revisions import revised_slot
from autoagent.templates.slots import COMPOSED, Slot
from autoagent.templates.template import Template

MOST_SEARCHED = 12  # subjects that are searched for at once; the others are when a slot needs it
BEST_PASSAGES = 3  # a new passage among this many makes a slot be filled again

Report = Callable[[Slot, Answer, int, int], None]


def _is_named(slot: Slot, wanted: Collection[str]) -> bool:
    known = {one.casefold() for one in (slot.name, slot.label, slot.words, slot.subject, slot.lead) if one}
    return any(name.strip(" {}").casefold() in known for name in wanted)


class Filler:
    """After `fill`, `halt` holds what ended the run meanwhile, if anything did."""

    def __init__(self, model: Model, sources: Sources, job: Job, report: Report, refreshing: bool = False) -> None:
        self._model, self._sources, self._archive, self._job, self._report = (
            model,
            sources,
            sources.archive,
            job,
            report,
        )
        self.web = WebReader(sources.web, job)
        self._library = Library(sources, job, self.web)
        self._gatherer = Gatherer(sources, self._library, model, job)
        self._cache = Cache(self._archive, job, lambda: digest(model.name + job.guidance()), strict=not refreshing)
        self._reviewer = Reviewer(model, self._archive, job)
        self._queries = Queries(self._archive)
        self._lock = threading.Lock()
        self.given: list[str] = []  # the template's own words and its subjects' names, whose numbers need no source
        self.answers: dict[Slot, Answer] = {}
        self.slots: list[Slot] = []  # those that are researched or composed
        self.revised: list[Slot] = []  # those that a revision has reworded
        self.notices: list[str] = []
        self.cut_short: list[str] = []
        self.halt: Halt | None = None
        self._checker = Checker(self._archive, self._queries, job, self.given)
        self._repeats: list[Slot] = []
        self._unreadable = sources.shelf.unreadable()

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
        self.given += [] if self._job.own_template else template.literals
        self._search_the_topic()
        understood = self.understand(template)
        expansion = Expansion(template.parts(understood), self._subjects)
        self.answers |= expansion.settled
        expansion.parts = [one._replace(part=self._revised(one.part)) for one in expansion.parts]
        if left := [
            slot.label or slot.written for slot, meant in understood.items() if meant.kind == "leave" != slot.kind
        ]:
            self.notices.append(f"left for you, or taken for no blank: {some(left)}")
        self.notices += expansion.left_out
        self.cut_short += expansion.cut_short
        every = list(
            dict.fromkeys(part for part, _ in expansion.parts if isinstance(part, Slot) and part.kind != "leave")
        )
        self.slots = [slot for slot in every if slot not in self.answers]
        self.given += dict.fromkeys(slot.subject for slot in every if slot.subject)
        if unknown := [name for name in redo or () if not any(_is_named(slot, [name]) for slot in every)]:
            raise Mistake(
                f"No slot is called {unknown[0]!r}. Slots: {one_line('; '.join(s.name for s in every), 1500)}"
            )
        again = {slot for slot in self.slots if redo is None or _is_named(slot, redo)}
        self._search_each_section()
        groups = self._groups([slot for slot in self.slots if slot.kind not in COMPOSED], expansion.private)
        open_groups = [(group, slots) for group in groups if (slots := self._replay(group, again))]
        self._search_each_subject([group for group, _ in open_groups])
        if open_groups:
            side_by_side(lambda pair: self._research(*pair), open_groups, self._workers())
        for group in groups if self._job.kept is None else ():
            for slot in (slot for slot in group.slots if self.answers[slot].status != Status.NOT_CHECKED):
                self._cache.settle("answer", slot, self._library.versions(group))
        self._name_the_documents(every)
        for slot in sorted((one for one in self.slots if one.kind in COMPOSED), key=lambda one: one.kind == "title"):
            self._compose(slot, slot in again)
        for slot in self._repeats if self._job.kept is None else ():
            self._cache.settle("subjects", slot, self._library.versions(Group((), document=slot.document)))
        return render(expansion.parts, self.answers, self._job.path)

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
        self.revised += [slot] if slot != part and not dictated else []
        return slot

    def _kept(self, slot: Slot) -> Answer | None:
        """During a revision, what the document has for this slot, whatever has changed in the sources since."""
        last = self._cache.last_answer(slot) if self._job.kept else None
        return last if last and last.plain == (self._job.kept or {}).get(bare(slot.name)) else None

    def _workers(self) -> int:
        try:
            return self._model.profile.workers
        except Halt as halt:
            self._cause(halt)
            return 1

    def _search_the_topic(self) -> None:
        if not self._job.closing and self._job.kept is None:
            self.web.open_named_pages()
            self.web.search(self._job.searched_topic)

    def _search_each_section(self) -> None:
        job = self._job
        if job.is_research and not (job.private or job.closing):
            sections = dict.fromkeys(slot.section for slot in self.slots if slot.kind not in COMPOSED)
            side_by_side(self.web.search, [f"{job.searched_topic} {one}" for one in sections], 4)

    def _search_each_subject(self, groups: list[Group]) -> None:
        """One search for several subjects tends to find only one of them."""
        if not (self._job.private or self._job.closing):
            unread = [one for one in groups if one.subject and one.public and not self._library.ties(one).own]
            side_by_side(self.web.search, [one.subject for one in unread[:MOST_SEARCHED]], 4)

    def understand(self, template: Template) -> dict[Slot, Slot]:
        understood: dict[Slot, Slot] = {}
        try:
            Interpreter(self._model, self._job, self._cache, self._gatherer).interpret(template, understood)
        except Halt as halt:
            self._cause(halt)
        return {slot: understood.get(slot) or plainly(slot) for slot in template.slots}

    def _subjects(self, slot: Slot) -> tuple[list[Subject], Answer]:
        """The subjects, and what to write if there are none."""
        basis, cause = self._library.versions(Group((), document=slot.document)), ""
        stored = self._cache.get("subjects", slot, basis)
        if stored is None and self._job.kept:
            last, named = self._cache.last("subjects", slot), {name.partition(": ")[0] for name in self._job.kept}
            stored = last if last and any(one[0] in named for one in last) else None
        if stored is None:
            try:
                self._check_halt()
                found = SubjectFinder(self._model, self._archive, self._gatherer, self._job).find(slot)
                stored = self._with_unreadable(slot, found)
                self._cache.put("subjects", slot, stored, basis)
            except (Halt, Refused) as error:
                stored, cause = self._cache.last("subjects", slot) or [], self._cause(error)
        self._repeats += [] if cause else [slot]
        cause = cause or next(filter(None, self.web.queries.values()), "")
        subjects = revised_subjects([Subject(*one) for one in stored], self._job.revisions)
        return subjects, Answer(Status.NOT_CHECKED if cause else Status.NOT_FOUND, cause=cause)

    def _with_unreadable(self, slot: Slot, found: list[Subject]) -> list[Subject]:
        """A subject is not dropped while a source that named it cannot be read."""
        last = [Subject(*one) for one in self._cache.last("subjects", slot) or []]
        gone = [one for one in last if one not in found]
        lost = [*self._unreadable, *self.web.failures] if gone else []
        texts = " ".join(text for location in lost for text in self._archive.texts(location))
        kept = [one for one in gone if one.location in lost or (not one.location and names(texts, one.name))]
        return (
            [one for one in last if one in found or one in kept] + [one for one in found if one not in last]
            if kept
            else found
        )

    def _groups(self, slots: list[Slot], private: set[str]) -> list[Group]:
        """Where one text is all there is, subjects need not be kept apart, and it is read once."""
        sources = self._library.sources()
        together = len(sources) == 1 and not self._job.web and not self._archive.spreadsheets()
        grouped: dict[tuple[str, str, str], list[Slot]] = {}
        for slot in slots:
            subject = "" if together and not slot.document and slot.row else slot.subject
            section = slot.section if self._job.is_research and self._job.web else ""
            grouped.setdefault((subject, slot.document, section), []).append(slot)
        rivals = tuple(subject for subject, document, _ in grouped if subject and not document)
        return [
            Group(
                tuple(members),
                subject,
                document,
                tuple(one for one in rivals if one != subject),
                subject not in private,
            )
            for (subject, document, _), members in grouped.items()
        ]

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
        if self._job.kept is not None:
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
                answer = self._with_last_reading(slot, answer)
            if answer.status == Status.NOT_FOUND and OUT_OF_BUDGET in self._unreadable.values():
                answer = Answer(Status.NOT_CHECKED, cause=self._model.budget.cause)
            if answer.status != Status.NOT_CHECKED:
                self._cache.keep_answer(slot, answer, self._library.versions(group))
            self._done(slot, answer)

        try:
            self._check_halt()
            self._rounds.fill(group, slots, self.answers, done)
        except Halt as halt:
            for slot in (slot for slot in slots if slot not in self.answers):
                done(slot, Answer(Status.NOT_CHECKED, cause=self._cause(halt)))

    def _with_last_reading(self, slot: Slot, answer: Answer) -> Answer:
        """A value whose source cannot be read now is kept, marked, and never passed off as current."""
        last = self._cache.last_answer(slot)
        if not last or last.status != Status.FILLED:
            return answer
        for passage in with_operands(last.cites, self._archive):
            why = self._unreadable.get(passage.title if passage.kind == "query" else passage.location, "")
            if passage.kind == "web" and passage.fetched < self._job.newer_than:
                why = self.web.failures.get(passage.location) or answer.cause or "it was not fetched again"
            if why or answer.status == Status.NOT_CHECKED:
                when = time.strftime("%Y-%m-%d", time.localtime(passage.fetched))
                return Answer(Status.NOT_CHECKED, last.pieces, f"last read on {when}; {why or answer.cause}")
        return answer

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
                answer = Answer(Status.NOT_CHECKED, cause=self._cause(error))
        last = self._cache.last("composed", slot) if answer.status == Status.NOT_CHECKED else None
        self._done(slot, replace(answer, pieces=Answer.load(last).pieces) if last else answer)

    def _check_halt(self) -> None:
        if self.halt:
            raise self.halt
        self._model.budget.check_time()

    def _cause(self, error: Halt | Refused) -> str:
        if not isinstance(error, Halt):
            return one_line(str(error), 120)
        if error.status not in ("limit", "failed"):
            raise error
        self.halt = error
        return self._model.budget.cause if error.status == "limit" else "the model could not be reached"

    def _done(self, slot: Slot, answer: Answer) -> None:
        with self._lock:
            self.answers[slot] = answer
            self._report(slot, answer, sum(one in self.answers for one in self.slots), len(self.slots))
