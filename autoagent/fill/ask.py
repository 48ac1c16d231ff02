"""Drafts one slot at a time, as a small model needs it: a focused excerpt, one plain question, and no way out offered.

The model names no passage. Code finds the excerpt that its answer came from, and an answer from none is no answer.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from autoagent.core.command import Schema, choice, list_of, object_of, text_of
from autoagent.core.language import coverage, sentences, word_count
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line, some
from autoagent.evidence.dates import dates
from autoagent.evidence.results import Queries
from autoagent.fill.answers import Answer, Piece
from autoagent.fill.ask_across import by_source, disagreement, leads, pool
from autoagent.fill.ask_figures import FigureAsker
from autoagent.fill.ask_sheets import ask_for_query
from autoagent.fill.gather import Gatherer, as_text, places
from autoagent.fill.job import Job
from autoagent.fill.judge import CLEAR, LIKELY, POSSIBLE, SURE, Judge
from autoagent.fill.locate import located, resting_on
from autoagent.fill.questions import could_hold, is_field, with_label, wordings
from autoagent.fill.rows import RowFinder
from autoagent.fill.subjects import names
from autoagent.fill.tasks import Absent, Draft, Excerpt, Group, Look, Task, Value
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.sources.passages import row_text
from autoagent.templates.slots import Slot

QUOTATIONS = 3  # that are put before the model for a slot, beside the opening
SHORT_SOURCES = 80_000  # characters
SHORT = 160  # characters, at which a short answer is cut off
PLAIN = 0.95  # odds at which no other quotation is tried
UNRELATED = 0.1
FEW_WORDS = 6  # a longer answer is a sentence of the model's own
REPEATED = 0.7  # the share of its words in an earlier sentence at which one adds nothing
LONG = 300  # characters, at which a sentence is cut off
ANSWERED = 0.33  # the same for several passages, of which the model is never as sure
DOUBT = "the model is not sure that its passage says this"
GROUNDED = 0.75  # the share of a short answer's words that its excerpts must have
REWORDED = 0.4  # the same for a sentence in the model's own words


def _distinct(items: list[str]) -> list[str]:
    """Without those that repeat an earlier one with more words."""
    kept: list[str] = []
    for item in items:
        kept += [] if any(names(item, other) for other in kept) else [item]
    return kept


def _whole_sentences(text: str) -> list[str]:
    found = sentences(text)
    return found[:-1] if len(text) >= LONG - 1 and len(found) > 1 else found


class SlotAsker:
    def __init__(
        self, model: Model, sources: Sources, gatherer: Gatherer, queries: Queries, judge: Judge, job: Job
    ) -> None:
        self._model, self._archive, self._gatherer, self._job = model, sources.archive, gatherer, job
        self._judge, self._queries = judge, queries
        self._told: list[str] = []  # the sentences of a report so far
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
        if sheet := self._sheet_for(group, task):
            rows = [one for one in self._gatherer.best_by_words(group, []) if one.location == sheet]
            if len(rows) != 1:  # a subject with one row is simply read
                task.seen += self._gatherer.opening(sheet, 1)
                return ask_for_query(self._model, self._queries, sheet, task.slot)
        return self._read(group, asked)

    def _read(self, group: Group, task: Task) -> Draft:
        slot = task.slot
        if (pooled := self._pooled(group, task)) is not None:
            return pooled
        if slot.kind == "text" and self._job.is_research and self._job.web:
            return self._section(group, task)
        if slot.kind == "number":
            return self._figures.draft(group, task)
        if slot.kind in ("list", "text"):
            return self._sentences(group, task)
        return self._chosen(group, task) if slot.choices or slot.kind == "yes/no" else self._short(group, task)

    def _ask(self, excerpts: list[Excerpt], question: str, schema: Schema, cap: int) -> dict[str, Any]:
        question = f"{self._job.wishes}{question} Reply in JSON on one line."
        return self._model.ask_json(
            conversation("ask", text=as_text(excerpts), question=question), "answer", schema, cap
        )

    def _best(self, group: Group, task: Task, question: str, search: list[str]) -> list[Excerpt]:
        """Those that could hold a value of the slot's kind, and were not seen before."""
        slot, seen = task.slot, set(task.seen)
        return self._gatherer.ranked(
            group, question, [*task.search, *search], lambda one: one not in seen and could_hold(slot, one.text)
        )

    def _pooled(self, group: Group, task: Task) -> Draft | None:
        """A question about no one source in particular is put to the best passages of several. None if it is not."""
        slot = task.slot
        is_short = slot.kind not in ("list", "text") or (slot.kind == "text" and slot.most_sentences == 1)
        is_open = not (slot.document or slot.choices) and (self._job.web or not (slot.subject or is_field(slot)))
        if not (is_short and is_open) or len(self._gatherer.library.sources()) < 2:
            return None
        ranked = self._gatherer.ranked(group, slot.question, slot.search)
        excerpts = pool(ranked, slot.question, leads(self._gatherer, group, task))
        if not excerpts or (slot.kind == "number" and any(one.passage.cells for one in excerpts)):
            return None
        if set(excerpts) <= set(task.seen):
            return Absent()
        if slot.kind == "yes/no":
            return self._reasoned_yes_or_no(task, excerpts) if self._job.request else self._yes_or_no(task, excerpts)
        # Where one sentence says it outright, that is quicker. A lone question is worth the longer way.
        for one in ranked[:2] if not (task.tries or self._job.request) else ():
            is_plain = could_hold(slot, one.text) and self._judge.answers(as_text([one]), slot.full_question) >= PLAIN
            if is_plain and (piece := self._in_a_few_words(slot, [one])):
                task.seen.append(one)
                return Value([piece], "")
        task.seen += excerpts
        return self._from_several(task, excerpts)

    def _reasoned(self, question: str, excerpts: list[Excerpt], answer: Schema) -> str:
        schema = object_of({"facts": list_of(text_of(SHORT), 1, 2), "answer": answer})
        asked = f"{question}\nFirst give the two short facts that lead to the answer, then the answer in a few words."
        return one_line(self._ask(excerpts, asked, schema, 160)["answer"])

    def _reasoned_yes_or_no(self, task: Task, excerpts: list[Excerpt]) -> Draft:
        """It stands where two ways of asking agree, and the sources speak to the question."""
        task.seen += excerpts
        text, question = as_text(excerpts), task.slot.full_question
        if coverage(question, text) < POSSIBLE:
            return Absent()
        said, yes = self._reasoned(question, excerpts, choice("Yes", "No")), self._judge.affirms(text, question)
        is_sure = (yes if said == "Yes" else 1 - yes) >= CLEAR and self._judge.answers(text, question) >= ANSWERED
        return Value([resting_on(said, excerpts, question)], "" if is_sure else DOUBT)

    def _in_a_few_words(self, slot: Slot, excerpts: list[Excerpt]) -> Piece | None:
        key, question = slot.label if is_field(slot) else "answer", slot.full_question
        if self._job.request:
            said = self._reasoned(question, excerpts, text_of(SHORT))
        else:
            schema = object_of({key: text_of(SHORT)})
            said = one_line(self._ask(excerpts, f"{question} Answer in a few words.", schema, 60)[key])
        least = GROUNDED if word_count(said) <= FEW_WORDS else REWORDED
        return located(said, excerpts, least, question) if len(said) < SHORT - 1 else None

    def _from_several(self, task: Task, excerpts: list[Excerpt]) -> Draft | None:
        slot, text, question = task.slot, as_text(excerpts), task.slot.full_question
        piece = self._in_a_few_words(slot, excerpts)
        odds = self._judge.answers(text, question) if piece else 0.0
        confirmed = self._judge.confirms(text, question, piece.text) if piece else 0.0
        if piece and confirmed >= POSSIBLE:
            used = [one for one in excerpts if one.passage.id in piece.cites and one.text in piece.quote]
            alone = self._judge.answers(as_text(used), question) if odds < ANSWERED else 0.0
            if confirmed >= CLEAR and (odds >= ANSWERED or alone >= SURE):
                return Value([piece], "")
            if self._job.request or max(odds, alone) >= LIKELY:
                return Value([piece], DOUBT, look_up=piece.text)  # often only the first step, such as the town's name
        return None if slot.kind == "number" and not self._job.web else Absent()

    def _section(self, group: Group, task: Task) -> Draft:
        """Each source is read by itself, so that several have their say and none is mistaken for another."""
        findings = []
        for excerpts in by_source(self._gatherer, self._judge, group, task, self._job.topic):
            self._model.budget.check_time()
            self._job.reading(places(excerpts), task.slot.name)
            task.seen += excerpts
            findings.append(self._written_from(replace(task.slot, most_sentences=3), excerpts))
        at_odds = disagreement(self._judge, findings)
        pieces = []
        for one in (one for found in findings for one in found if one not in at_odds):
            if not any(coverage(one.text, earlier) >= REPEATED for earlier in (*self._told, task.slot.question)):
                pieces.append(one)
                self._told.append(one.text)
        pieces = pieces or [one for found in findings for one in found if one not in at_odds][:1]
        pieces += [one._replace(is_disputed=True) for one in at_odds]
        return Value(pieces) if pieces else Absent()

    def _short(self, group: Group, task: Task) -> Draft:
        """Each quotation is weighed by itself, and the answer is read off the best."""
        slot = task.slot
        if (everything := self._gatherer.everything(group)) is not None:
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
        odds, best = self._best_quotation(group, task)
        if odds < PLAIN and slot.kind == "date":
            task.seen += closing
            if frame := next((one for one in (opening, closing) if dates(as_text(one))), None):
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
            if piece := self._read_off(slot, question, excerpts):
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
        said = self._ask(excerpts, f"{question}{form}", object_of({key: value}), 120)[key]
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

    def _sentences(self, group: Group, task: Task) -> Draft:
        parts = self._gatherer.read_through(group, task)
        task.saw_all |= parts is not None
        if not parts and (brief := self._one_sentence(group, task)):
            return brief
        found: list[Piece] = []
        for number, excerpts in enumerate(parts or [self._gatherer.gather(group, [task], False).excerpts], 1):
            self._model.budget.check_time()
            self._job.reading(places(excerpts) + (f", part {number} of {len(parts)}" if parts else ""), task.slot.name)
            task.seen += excerpts
            found += self._written_from(task.slot, excerpts)
        if not (found or parts or task.saw_all):  # among many sentences, the model overlooks the one that answers
            odds, best = self._best_quotation(group, replace(task, seen=[]))
            found = self._written_from(task.slot, best) if odds >= POSSIBLE else []
        return Value(list({piece.text: piece for piece in found}.values())) if found else Absent()

    def _one_sentence(self, group: Group, task: Task) -> Value | None:
        """Given many sentences, the model copies the last. So a short answer is written from the best one alone."""
        slot = task.slot
        if slot.kind != "text" or slot.most_sentences != 1 or task.saw_all:
            return None
        odds, best = self._best_quotation(group, replace(task, seen=list(task.seen)))
        if odds < SURE or not (pieces := self._written_from(slot, best)):
            return None
        task.seen += best
        return Value(pieces)

    def _bears_on(self, slot: Slot, text: str) -> bool:
        """No short text answers the broad question of a report's section, so it need only be about that."""
        if self._job.is_research:
            return self._judge.asks(text, f"Yes or No: does this quotation mention the {slot.label}?") >= POSSIBLE
        return self._judge.answers(text, slot.full_question) >= UNRELATED

    def _written_from(self, slot: Slot, excerpts: list[Excerpt]) -> list[Piece]:
        if not excerpts or not (slot.is_summing_up or self._bears_on(slot, as_text(excerpts))):
            return []
        is_a_box = slot.place == "cell" or (slot.place == "inline" and is_field(slot))
        if slot.kind == "list":
            key, how, usual = "items", "List each as an item.", min(slot.repeat or 8, 8)
        else:
            key, how, usual = (
                "sentences",
                "Answer in plain sentences, with the details."
                if self._job.is_research
                else "Answer in plain sentences.",
                1 if is_a_box else 6 if slot.is_summing_up else 4,
            )
        how += "" if self._job.in_english or not self._job.language else f" Write in {self._job.language}."
        schema = object_of({key: list_of(text_of(LONG), 1, slot.most_sentences or usual)})
        said = self._ask(excerpts, f"{slot.full_question} {how}", schema, self._model.profile.prose_reply)[key]
        if slot.kind == "text" and not is_a_box:
            said = [one for text in said for one in _whole_sentences(text)]
        pieces = [located(one_line(text), excerpts, REWORDED) for text in dict.fromkeys(said)]
        return [piece._replace(quote="") for piece in pieces if piece]  # its own words pick the sentences to quote

    def may_have_missed(self, group: Group, task: Task) -> bool:
        """In short sources the ranker has weighed every passage, so other words would find nothing new."""
        locations = self._gatherer.library.ties(group).locations
        is_long = self._job.web or not self._job.in_english or not self._archive.is_shorter(locations, SHORT_SOURCES)
        return bool(task.seen) and not task.saw_all and is_long and (task.slot.kind != "number" or self._job.web)

    def look_further(self, task: Task) -> Look:
        """Other words to search for, after the first ones led to nothing."""
        messages = conversation("more", text=as_text(task.seen[:6]), question=task.slot.full_question)
        return Look([self._model.ask_json(messages, "more", object_of({"search": text_of(100)}), 50)["search"]], [])
