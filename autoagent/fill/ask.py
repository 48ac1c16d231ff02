"""Drafts one slot at a time, as a small model needs it: a focused excerpt, one plain question, and no way out offered.

The model names no passage. Code finds the excerpt that its answer came from, and an answer from none is no answer.
"""

from collections.abc import Mapping

from autoagent.core.command import Schema, choice, list_of, object_of, text_of
from autoagent.core.language import coverage, stems
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.evidence.citations import as_evidence
from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import quantities
from autoagent.evidence.results import Queries
from autoagent.evidence.support import unsupported
from autoagent.fill.answers import Answer, Piece
from autoagent.fill.ask_figures import FigureAsker
from autoagent.fill.ask_sheets import ask_for_query
from autoagent.fill.check import type_fault
from autoagent.fill.gather import Gatherer, as_text
from autoagent.fill.job import Job
from autoagent.fill.tasks import Absent, Draft, Excerpt, Group, Look, Task, Value
from autoagent.model.client import Model
from autoagent.sources.archive import Archive
from autoagent.templates.slots import Slot

GROUNDED = 0.75  # the share of a short answer's words that its excerpts must have
REWORDED = 0.4  # the same for a sentence in the model's own words


def _words(excerpt: Excerpt) -> str:
    return f"{excerpt.passage.heading} {excerpt.text}"


def located(said: str, excerpts: list[Excerpt], least: float, near: str = "") -> Piece | None:
    """The answer with the one or two excerpts that it came from. `near` settles a tie."""

    def fit(one: Excerpt) -> tuple[int, float, float]:
        missing = unsupported(said, [as_evidence(one.passage, one.text)])
        return -len(missing), round(coverage(said, one.text), 1), coverage(near, one.text)

    used = sorted(excerpts, key=fit, reverse=True)[:1]
    rest = stems(said) - stems(" ".join(map(_words, used)))
    second = max(excerpts, key=lambda one: len(rest & stems(one.text)), default=None)
    if second and len(rest & stems(second.text)) >= max(1, len(stems(said)) / 5):
        used.append(second)
    has_figures = bool(quantities(said) or dates(said))
    backed = has_figures and not unsupported(said, [as_evidence(one.passage, one.text) for one in used])
    if not used or (coverage(said, " ".join(map(_words, used))) < least and not (backed and len(stems(said)) <= 4)):
        return None
    return Piece(said, list(dict.fromkeys(one.passage.id for one in used)), quote=" ".join(one.text for one in used))


class SlotAsker:
    def __init__(self, model: Model, archive: Archive, gatherer: Gatherer, queries: Queries, job: Job) -> None:
        self._model, self._archive, self._gatherer, self._queries, self._job = model, archive, gatherer, queries, job
        self._figures = FigureAsker(model, gatherer, job)

    def draft(self, group: Group, tasks: list[Task], done: Mapping[Slot, Answer]) -> list[Draft]:
        return [self._draft(group, task) for task in tasks]

    def _sheet_for(self, group: Group, task: Task) -> str:
        """The spreadsheet that the best evidence lies in, if it lies in one."""
        locations = self._gatherer.library.ties(group).locations
        sheets = self._archive.spreadsheets() & set(locations)
        if not sheets or task.slot.kind == "text" or task.slot.choices:
            return ""
        if len(locations) == 1:
            return locations[0]
        best = self._gatherer.ranked(group, task.slot.question, task.slot.search)[:1]
        found = best[0].passage.location if best else min(sheets) if len(sheets) == len(locations) else ""
        return found if found in sheets else ""

    def _draft(self, group: Group, task: Task) -> Draft:
        slot = task.slot
        if slot.kind == "number" and (formula := self._figures.over_other_slots(group, slot)):
            return formula
        if sheet := self._sheet_for(group, task):
            rows = [one for one in self._gatherer.best_by_words(group, []) if one.location == sheet]
            if len(rows) != 1:  # a subject with one row is simply read
                task.seen += self._gatherer.opening(sheet, 1)
                return ask_for_query(self._model, self._queries, sheet, task)
        if slot.kind == "number":
            return self._figures.draft(group, task)
        reading = self._gatherer.gather(group, [task], with_opening=slot.kind in ("name", "date"))
        task.seen += reading.excerpts
        task.saw_all = reading.whole
        if not reading.excerpts:
            return Absent()
        if slot.choices or slot.kind == "yes/no":
            return self._chosen(slot, reading.excerpts)
        if slot.kind in ("list", "text"):
            return self._sentences(slot, reading.excerpts)
        return self._short(slot, reading.excerpts)

    def _ask(self, slot: Slot, excerpts: list[Excerpt], how: str, schema: Schema, cap: int) -> dict[str, object]:
        messages = conversation(
            "ask", text=as_text(excerpts), question=slot.full_question, how=how, wishes=self._job.wishes
        )
        return self._model.ask_json(messages, "answer", schema, cap)

    def _short(self, slot: Slot, excerpts: list[Excerpt]) -> Draft:
        how = "Answer in a few words, as the text has them."
        how += f" Write it in the form of: {slot.example}" if slot.example else ""
        said = one_line(str(self._ask(slot, excerpts, how, object_of({"answer": text_of(240)}), 100)["answer"]))
        is_period = dates(said) or quantities(said, words=True)
        if type_fault(slot, said) or (slot.kind == "period" and not is_period):
            return Absent()
        piece = located(said, excerpts, GROUNDED, slot.question)
        return Value([piece]) if piece else Absent()

    def _chosen(self, slot: Slot, excerpts: list[Excerpt]) -> Draft:
        """The quotation comes first and the choices after it, or the model repeats whichever it heard first."""
        how = "Copy the words that say so as quote."
        quote = str(self._ask(slot, excerpts, how, object_of({"quote": text_of(200)}), 100)["quote"])
        piece = located(quote, excerpts, REWORDED, slot.question)
        if not piece:
            return Absent()
        choices = slot.choices or ("Yes", "No")
        messages = conversation("choose", quote=piece.quote, question=slot.full_question, choices=" / ".join(choices))
        said = self._model.ask_json(messages, "choose", object_of({"answer": choice(*choices)}), 60)
        return Value([piece._replace(text=said["answer"])])

    def _sentences(self, slot: Slot, excerpts: list[Excerpt]) -> Draft:
        most = slot.most_sentences or (
            min(slot.repeat or 8, 8) if slot.kind == "list" else 1 if slot.place == "cell" else 4
        )
        how = "List each as an item." if slot.kind == "list" else "Answer in plain sentences, from the text alone."
        key = "items" if slot.kind == "list" else "sentences"
        schema = object_of({key: list_of(text_of(300), 1, most)})
        said = self._ask(slot, excerpts, how, schema, self._model.profile.prose_reply)[key]
        assert isinstance(said, list)
        pieces = [located(one_line(text), excerpts, REWORDED) for text in dict.fromkeys(said)]
        found = [piece for piece in pieces if piece]
        return Value(found) if found else Absent()

    def look_further(self, task: Task) -> Look:
        """Other words to search for, after the first ones led to nothing."""
        messages = conversation("more", text=as_text(task.seen[:6]), question=task.slot.full_question)
        return Look([self._model.ask_json(messages, "more", object_of({"search": text_of(100)}), 50)["search"]], [])
