"""Fills a template's tree of slots: plan the repeats, answer from evidence, compose, then render."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cached_property, partial

from autoagent.core.errors import Halt, Refused
from autoagent.core.language import stems
from autoagent.core.text import digest, one_line
from autoagent.core.threads import side_by_side
from autoagent.documents.answers import FILLED, NOT_CHECKED, NOT_FOUND, Answer, Brief, Piece, written
from autoagent.documents.cache import SlotCache
from autoagent.documents.composer import compose
from autoagent.documents.guided import GuidedWriter
from autoagent.documents.markdown import LIST_ITEM
from autoagent.documents.planner import plan
from autoagent.documents.research import Researcher
from autoagent.documents.slots import COMPOSED, Slot
from autoagent.documents.subjects import Subject
from autoagent.documents.template import Part, Repeat, Template
from autoagent.documents.writer import Task, Writer
from autoagent.model.client import Model, Overflow
from autoagent.sources.collection import Sources

MOST_SLOTS = 2000  # after the repeats are expanded
Report = Callable[[Slot, Answer, int, int], None]


class Filler:
    """After `fill`, `halt` holds what ended the run meanwhile, if anything did."""

    def __init__(self, model: Model, sources: Sources, brief: Brief, report: Report, refreshing: bool = False) -> None:
        self._model, self._archive, self._brief, self._report = model, sources.archive, brief, report
        self.researcher = Researcher(sources, brief)
        self.cache = SlotCache(sources.archive, brief, lambda: digest(model.name + brief.guidance()), not refreshing)
        self.answers: dict[Slot, Answer] = {}
        self.slots: list[Slot] = []  # those that are researched or composed
        self.halt: Halt | None = None

    @cached_property
    def _writer(self) -> Writer | GuidedWriter:
        if self._model.small:
            return GuidedWriter(self._model, self.researcher, self.slots)
        return Writer(self._model, self._archive, self._brief)

    def fill(self, template: Template) -> str:
        """The document, without its footnotes. Whatever happens, it has the template's structure."""
        goal = self._brief.goal
        if self._brief.web and not self._brief.closing:
            self.researcher.open_named_pages()
            if goal.wants_web and self._archive.sources("file"):
                self.researcher.search(self._brief.topic)
        parts = list(self._expand(template.parts, ""))
        self.slots = list(dict.fromkeys(part for part in parts if isinstance(part, Slot) and part not in self.answers))
        researched = [slot for slot in self.slots if slot.kind not in COMPOSED]
        self._research(researched)
        for slot in sorted((slot for slot in self.slots if slot.kind in COMPOSED), key=lambda one: one.kind == "title"):
            self._compose(slot, researched)
        return _render(parts, self.answers)

    def _expand(self, parts: tuple[Part, ...], subject: str, depth: int = 0) -> Iterator[str | Slot]:
        for part in parts:
            if isinstance(part, str):
                yield part
            elif isinstance(part, Slot):
                if part.subject:
                    self.researcher.know([Subject(part.subject)])
                yield replace(part, subject=subject or part.subject)
            else:
                yield from self._repeat(part, subject, depth)

    def _repeat(self, repeat: Repeat, outer: str, depth: int) -> Iterator[str | Slot]:
        slot = replace(repeat.subject, subject=outer)
        subjects, missing = self._subjects(slot) if depth < 2 else ([], Answer(NOT_FOUND))
        size = sum(not isinstance(part, str) for part in repeat.parts)
        subjects = subjects[: max(1, MOST_SLOTS // size // (100 if depth else 1))]
        self.researcher.know(subjects)
        for number, subject in enumerate(subjects or [Subject("")], 1):
            for part in self._expand(repeat.parts, subject.name, depth + 1) if subjects else _flat(repeat.parts):
                if isinstance(part, str):
                    yield re.sub(r"^(\s*)1(?=[.)] )", rf"\g<1>{number}", part)
                    continue
                names_it = part.words == slot.words or bool(part.ask and stems(part.ask) == stems(slot.ask))
                if not subjects:
                    self.answers[part] = missing
                elif names_it and part.subject == subject.name:
                    self.answers[part] = Answer(FILLED, [Piece(subject.name, [])])
                yield part

    def _subjects(self, slot: Slot) -> tuple[list[Subject], Answer]:
        """The subjects, and what to write if there are none."""
        evidence = partial(self.researcher.evidence, slot)
        cause = self._search(slot) if self.researcher.is_thin(slot) or not self._archive.sources("file") else ""
        if entry := self.cache.get(slot, evidence):
            found = [Subject(*one) for one in entry["value"]]
        else:
            passages = evidence(True)
            try:
                self._check_halt()
                found = plan(slot, self._model, self.researcher, passages)
                self.cache.put(slot, found, [one.id for one in passages], wide=True)
            except (Halt, Refused) as error:
                found, cause = (
                    [Subject(*one) for one in (self.cache.last(slot) or {}).get("value", [])],
                    self._cause(error),
                )
        return found, Answer(NOT_CHECKED, cause=cause) if cause else Answer(NOT_FOUND)

    def _search(self, slot: Slot) -> str:
        if not self._brief.web or not (query := self.researcher.query_for(slot)):
            return ""
        if self.halt or self._brief.closing or self._model.budget.nearly_spent(steps=False):
            return "the budget ran out"
        return self.researcher.search(query, about="" if self._brief.terse else slot.subject or self._brief.topic)

    def _research(self, slots: list[Slot]) -> None:
        """First from what is stored. Slots that are still open then get a search, and a wider look."""
        earlier = {slot: self.cache.last(slot) for slot in slots}
        self._pass([slot for slot in slots if not self.researcher.is_thin(slot)], wide=False)
        causes = {}
        for slot in (slot for slot in slots if slot not in self.answers):
            causes[slot] = self._search(slot)
        self._pass(list(causes), wide=True)
        for slot in (slot for slot in causes if slot not in self.answers):
            old = Answer.load(entry["value"]) if (entry := earlier[slot]) else Answer(NOT_FOUND)
            cited = self._archive.passages(number for piece in old.pieces for number in piece.cites)
            lost = next((one for one in cited if one.kind == "web" and one.fetched < self._brief.newer_than), None)
            if lost and entry:
                why = self.researcher.failures.get(lost.location) or causes[slot] or "it was not fetched again"
                when = time.strftime("%Y-%m-%d", time.localtime(lost.fetched))
                self.cache.put(slot, entry["value"], entry["evidence"])
                self._done(slot, Answer(NOT_CHECKED, old.pieces, f"last read on {when}; {why}"))
            else:
                self._done(slot, Answer(NOT_CHECKED, cause=causes[slot]) if causes[slot] else Answer(NOT_FOUND))

    def _pass(self, slots: list[Slot], wide: bool) -> None:
        tasks = []
        for slot in slots:
            entry = self.cache.get(slot, partial(self.researcher.evidence, slot))
            if entry and entry["value"]["status"] == FILLED:
                self._done(slot, Answer.load(entry["value"]))
            elif not entry or (wide and not entry["wide"]):
                evidence = self.researcher.evidence(slot, wide)
                if entry and {one.id for one in evidence} <= set(entry["evidence"]):
                    self.cache.put(slot, entry["value"], entry["evidence"], wide)
                elif evidence:
                    tasks.append(Task(slot, evidence, self.cache.example(slot)))
        if tasks:
            side_by_side(partial(self._write, wide=wide), self._writer.groups(tasks), self._writer.workers)

    def _write(self, group: list[Task], wide: bool, tries: int = 3) -> None:
        try:
            self._check_halt()
            answers = self._writer.write(group)
        except (Halt, Refused) as error:
            # One at a time may still fit the budget, and a window that was just learned is kept to.
            if not self.halt and (len(group) > 1 or (isinstance(error, Overflow) and tries)):
                for task in group:
                    self._write([task], wide, tries - 1)
            else:
                for task in group:
                    self._done(task.slot, Answer(NOT_CHECKED, cause=self._cause(error)))
            return
        for task, answer in zip(group, answers, strict=True):
            cited = [number for piece in answer.pieces for number in piece.cites]
            # A fact that was found does not depend on passages that only share its topic.
            narrow = answer.status == FILLED and task.slot.kind == "fact" and not self._brief.terse
            weighed = self.researcher.with_own_words(task.slot, task.evidence) if narrow else task.evidence
            self.cache.put(task.slot, asdict(answer), [one.id for one in weighed] + cited, wide and not narrow)
            if answer.status == FILLED:
                self.cache.remember_example(task.slot, answer.plain)
                self._done(task.slot, answer)

    def _compose(self, slot: Slot, researched: list[Slot]) -> None:
        findings = [(one, self.answers[one]) for one in researched if slot.subject in ("", one.subject)]
        if slot.kind == "summary" and not findings and self.researcher.evidence(slot, wide=True):
            self._research([section := replace(slot, kind="section")])  # nothing else to sum up but the sources
            self.answers[slot] = self.answers.pop(section)
            return
        basis = repr([(one.name, answer.pieces) for one, answer in findings]) * (slot.kind != "title")
        if slot.kind == "summary" and findings and not any(answer.status == FILLED for _, answer in findings):
            answer = next((replace(one, pieces=[]) for _, one in findings if one.cause), Answer(NOT_FOUND))
        elif slot.kind != "today" and (entry := self.cache.get(slot, lambda _: [], basis)):
            answer = Answer.load(entry["value"])
        else:
            try:
                answer = compose(slot, findings, self._model, self._archive, self._brief)
                if slot.kind != "today":
                    self.cache.put(slot, asdict(answer), [], basis=basis)
            except (Halt, Refused) as error:
                answer = Answer(NOT_CHECKED, cause=self._cause(error))
        self._done(slot, answer)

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
        return "the budget ran out" if error.status == "limit" else "the model could not be reached"

    def _done(self, slot: Slot, answer: Answer) -> None:
        self.answers[slot] = answer
        self._report(slot, answer, sum(one in self.answers for one in self.slots), len(self.slots))


def _flat(parts: tuple[Part, ...]) -> Iterator[str | Slot]:
    for part in parts:
        yield from _flat(part.parts) if isinstance(part, Repeat) else [part]


def _render(parts: list[str | Slot], answers: dict[Slot, Answer]) -> str:
    texts: list[str] = []
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        if isinstance(part, str):
            texts.append(part)
            continue
        answer, lead = answers[part], LIST_ITEM.match(texts[-1] if texts else "")
        if part.place == "heading" or (isinstance(following, str) and following.strip(" |")):
            last = [piece._replace(text=piece.text.rstrip(".")) for piece in answer.pieces[-1:]]
            answer = replace(answer, pieces=answer.pieces[:-1] + last)  # the template's own words go on
        texts.append(written(part, answer, lead[0] if lead else "- "))
    return "".join(texts).rstrip() + "\n"
