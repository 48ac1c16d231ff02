"""Drafts one slot at a time, as a small model needs it: a focused excerpt, one plain question, and no way out offered.

The model names no passage. Code finds the excerpt that its answer came from, and an answer from none is no answer.
"""

from collections.abc import Mapping
from dataclasses import replace

from autoagent.core.command import list_of, object_of, text_of
from autoagent.core.passage import row_text
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line, some
from autoagent.evidence.dates import dates
from autoagent.evidence.results import Queries
from autoagent.fill.answers import Answer, Piece
from autoagent.fill.gather import Gatherer, as_text
from autoagent.fill.job import Job
from autoagent.fill.judge import CLEAR, LIKELY, POSSIBLE, SURE, Judge
from autoagent.fill.rows import RowFinder
from autoagent.fill.small.across_sources import PoolAsker
from autoagent.fill.small.figures import FigureAsker
from autoagent.fill.small.locate import located, resting_on
from autoagent.fill.small.prose import ProseAsker
from autoagent.fill.small.questions import (
    DOUBT,
    GROUNDED,
    PLAIN,
    SHORT,
    UNRELATED,
    ask_about,
    could_hold,
    is_field,
    with_label,
    wordings,
)
from autoagent.fill.small.sections import SectionAsker
from autoagent.fill.small.sheets import ask_for_query
from autoagent.fill.subjects import names
from autoagent.fill.tasks import Absent, Draft, Excerpt, Group, Look, Task, Value
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.templates.slots import Slot

QUOTATIONS = 3  # that are put before the model for a slot, beside the opening
SHORT_SOURCES = 80_000  # characters


def _distinct(items: list[str]) -> list[str]:
    """Without those that repeat an earlier one with more words."""
    kept: list[str] = []
    for item in items:
        if not (any(names(item, other) for other in kept)):
            kept.append(item)
    return kept


class SlotAsker:
    def __init__(
        self, model: Model, sources: Sources, gatherer: Gatherer, queries: Queries, judge: Judge, job: Job
    ) -> None:
        self._model, self._archive, self._gatherer, self._job = model, sources.archive, gatherer, job
        self._judge, self._queries = judge, queries
        self._pool = PoolAsker(model, gatherer, judge, job)
        self._prose = ProseAsker(model, gatherer, judge, job, self._best_quotation)
        self._sections = SectionAsker(model, gatherer, judge, job, self._prose)
        self._figures = FigureAsker(model, gatherer, RowFinder(sources, job.in_english), judge, job)

    def draft(self, group: Group, tasks: list[Task], done: Mapping[Slot, Answer]) -> list[Draft]:
        return [self._draft(group, task) for task in tasks]

    def _sheet_for(self, group: Group, task: Task) -> str:
        """The spreadsheet that the best evidence lies in, if it lies in one."""
        locations = self._gatherer.library.ties(group).locations
        sheets = self._archive.spreadsheets() & set(locations)
        query_failed = bool(task.problem)
        if not sheets or query_failed or task.slot.kind in ("text", "yes/no", "choice"):
            return ""
        if len(locations) == 1:
            return locations[0]
        best = self._gatherer.ranked(group, task.slot.question, task.slot.search)[:1]
        found = best[0].passage.location if best else min(sheets) if len(sheets) == len(locations) else ""
        return found if found in sheets else ""

    def _own_cell(self, group: Group, slot: Slot) -> Piece | None:
        """Where the subject has one row in the sources, under the very head that the slot has."""
        if not slot.subject or slot.document or slot.words or not slot.label:
            return None
        found = [
            Piece(cell.value, [row.id])
            for row in self._gatherer.best_by_words(group, [])
            if any(one.value.casefold() == slot.subject.casefold() for one in row.cells)
            for cell in row.cells
            if cell.head.casefold() == slot.label.casefold()
        ]
        return found[0] if len(found) == 1 else None

    def _draft(self, group: Group, task: Task) -> Draft:
        everything, own = self._gatherer.everything(group), self._gatherer.library.ties(group).own
        task.saw_all = everything is not None
        self._job.reading(some(own or ["the sources"], 2), task.slot.name)
        if not task.tries and (cell := self._own_cell(group, task.slot)):
            return Value([cell], "")
        # A document that is all about the subject seldom repeats its name, so the question leaves that out.
        if everything and group.subject and all(one.passage.location in own for one in everything):
            asked = replace(task, slot=replace(task.slot, document=own[0]))
        else:
            asked = task
        is_prose = everything and not self._archive.spreadsheets() >= {one.passage.location for one in everything}
        reads_first = task.slot.kind == "number" and is_prose and not self._job.request
        if reads_first and (stated := self._figures.stated(asked, everything or [])):
            return stated
        sheet = self._sheet_for(group, task)
        if sheet:
            rows = [one for one in self._gatherer.best_by_words(group, []) if one.location == sheet]
            if len(rows) != 1:  # a subject with one row is simply read
                task.seen += self._gatherer.opening(sheet, 1)
                return ask_for_query(self._model, self._queries, sheet, task.slot)
        return self._read(group, asked)

    def _read(self, group: Group, task: Task) -> Draft:
        slot = task.slot
        pooled = self._pool.draft(group, task)
        if pooled is not None:
            return pooled
        if slot.kind == "text" and self._job.is_research and self._job.web:
            return self._sections.draft(group, task)
        if slot.kind == "number":
            return self._figures.draft(group, task)
        if slot.kind in ("list", "text"):
            return self._prose.draft(group, task)
        return self._chosen(group, task) if slot.choices or slot.kind == "yes/no" else self._short(group, task)

    def _best(self, group: Group, task: Task, question: str, search: list[str]) -> list[Excerpt]:
        """Those that could hold a value of the slot's kind, and were not seen before."""
        slot, seen = task.slot, set(task.seen)
        return self._gatherer.ranked(
            group, question, [*task.search, *search], lambda one: one not in seen and could_hold(slot, one.text)
        )

    def _short(self, group: Group, task: Task) -> Draft:
        """Each quotation is weighed by itself, and the answer is read off the best."""
        slot = task.slot
        everything = self._gatherer.everything(group)
        if everything is not None:
            task.seen += everything
            odds = self._odds(slot, everything)
            return self._answer(slot, everything, odds) if odds >= UNRELATED else Absent()
        # A document's opening and its end say what it is, who made it and when, though seldom in so many words.
        own, size = self._gatherer.library.ties(group).own, self._model.profile.opening
        is_framed = len(own) == 1 and slot.kind != "period" and not task.tries
        opening = self._gatherer.opening(own[0], size) if is_framed else []
        closing = [one for one in self._gatherer.closing(own[0], size // 2) if one not in opening] if is_framed else []
        task.seen += opening
        odds = self._odds(slot, opening)
        if odds >= SURE:
            return self._answer(slot, opening, odds)
        if slot.kind == "name" and odds >= LIKELY and is_field(slot):
            task.seen += closing
            return self._answer(slot, opening + closing, None)
        in_opening = odds
        odds, best = self._best_quotation(group, task)
        if in_opening > odds and not is_field(slot):  # its sentences were seen, so they are not among the quotations
            odds, best = in_opening, opening
        if odds < PLAIN and slot.kind == "date":
            task.seen += closing
            frame = next((one for one in (opening, closing) if dates(as_text(one))), None)
            if frame:
                return self._answer(slot, frame, None)
        least = SURE if slot.kind == "period" else POSSIBLE  # a doubtful period is nearly always another thing's
        return self._answer(slot, best, odds) if odds >= least else Absent()

    def _best_quotation(self, group: Group, task: Task) -> tuple[float, list[Excerpt]]:
        slot, judged = task.slot, list[tuple[float, list[Excerpt]]]()
        found = self._best(group, task, slot.question, [*slot.search, f"{slot.lead} {slot.label}"])[:QUOTATIONS]
        for one in found:
            task.seen.append(one)
            judged.append((self._odds(slot, [one]), [one]))
            if judged[-1][0] >= PLAIN:
                return judged[-1]
        if len(found) > 1 and slot.kind == "name":  # it may take two places to say it
            judged.append((self._odds(slot, found), found))
        return max(judged, key=lambda pair: pair[0], default=(0.0, []))

    def _odds(self, slot: Slot, excerpts: list[Excerpt]) -> float:
        if not excerpts or not could_hold(slot, text := as_text(excerpts)):
            return 0.0
        if slot.kind == "period" and is_field(slot):  # documents are full of periods, so it must be the very one
            return self._judge.states(text, slot.label, slot.full_question)
        odds = self._judge.answers(text, with_label(slot))
        # A label alone does not say whose it is, so among several sources the question must fit a little too.
        is_its_own = slot.document or (
            not slot.subject and (odds >= UNRELATED or len(self._gatherer.library.sources()) == 1)
        )
        if odds < PLAIN and slot.kind == "name" and is_field(slot) and is_its_own:
            return max(odds, self._judge.states(text, slot.label))  # the user's own word may be the clearer one
        return odds

    def _answer(self, slot: Slot, excerpts: list[Excerpt], odds: float | None) -> Draft:
        """Without `odds` that the quotation answers the question, the answer itself is put to the model."""
        for question in wordings(slot):
            piece = self._read_off(slot, question, excerpts)
            if piece:
                break
        else:
            return Absent()
        is_sure = odds is not None and odds >= SURE
        if odds is None or odds < POSSIBLE:
            confirmed = self._judge.confirms(as_text(excerpts), question, piece.text)
            if confirmed < POSSIBLE:
                return Absent()
            is_sure = odds is None and confirmed >= CLEAR
        if slot.kind != "name" and len(piece.text) >= SHORT - 1:
            return Value([piece], "the answer was cut off")
        return Value([piece], "" if is_sure else DOUBT)

    def _read_off(self, slot: Slot, question: str, excerpts: list[Excerpt]) -> Piece | None:
        key = slot.label if is_field(slot) else "answer"
        value = {"anyOf": [text_of(SHORT), list_of(text_of(100), 1, 6)]} if slot.kind == "name" else text_of(SHORT)
        form = f" Write it like: {slot.example}." if slot.example else ""
        said = ask_about(self._model, self._job, excerpts, f"{question}{form}", object_of({key: value}), 120)[key]
        text = one_line(said if isinstance(said, str) else "; ".join(_distinct(said)))
        return located(text, excerpts, GROUNDED, question) if could_hold(slot, text) and "__" not in text else None

    def _chosen(self, group: Group, task: Task) -> Draft:
        """The quotation is found by the row's own words, and widened once if no choice stands out."""
        slot = task.slot
        focus = f"{slot.lead}: {', '.join(slot.choices)}" if slot.lead and slot.choices else slot.question
        everything = self._gatherer.everything(group)
        best = everything or self._best(
            group, task, focus, [slot.lead, row_text(slot.row)] if slot.lead else [*slot.search]
        )
        tries = [best] if everything else [best[:2], best[:1] + best[2:4]]
        if not best:
            return Absent()
        if not slot.choices:
            return self._yes_or_no(task, tries[0])
        in_row = slot.row and slot.label and len(slot.label) <= 30
        context, label = (row_text(slot.row), slot.label.lower()) if in_row else (slot.full_question, "answer")
        totals = [0.0] * len(slot.choices)
        for excerpts in tries:
            task.seen += excerpts
            odds = self._judge.weighs(as_text(excerpts), context, label, slot.choices)
            totals = [total + one for total, one in zip(totals, odds, strict=True)]
            if max(totals) > SURE * sum(totals):
                break
        if not max(totals):
            return Absent()
        said = slot.choices[totals.index(max(totals))]
        return Value([resting_on(said, tries[0], focus)], "" if max(totals) >= CLEAR * sum(totals) else DOUBT)

    def _yes_or_no(self, task: Task, excerpts: list[Excerpt]) -> Draft:
        """Silence is no "No"."""
        task.seen += excerpts
        text, question = as_text(excerpts), task.slot.full_question
        yes = self._judge.affirms(text, question)
        if yes < SURE and self._judge.answers(text, question) < POSSIBLE:
            return Absent()
        piece = resting_on("Yes" if yes >= 0.5 else "No", excerpts, question)
        return Value([piece], "" if max(yes, 1 - yes) >= CLEAR else DOUBT)

    def may_have_missed(self, group: Group, task: Task) -> bool:
        """In short sources the ranker has weighed every passage, so other words would find nothing new."""
        locations = self._gatherer.library.ties(group).locations
        is_long = self._job.web or not self._job.in_english or not self._archive.is_shorter(locations, SHORT_SOURCES)
        return bool(task.seen) and not task.saw_all and is_long and (task.slot.kind != "number" or self._job.web)

    def look_further(self, task: Task) -> Look:
        """Other words to search for, after the first ones led to nothing."""
        messages = conversation("more", text=as_text(task.seen[:6]), question=task.slot.full_question)
        return Look([self._model.ask_json(messages, "more", object_of({"search": text_of(100)}), 50)["search"]], [])
