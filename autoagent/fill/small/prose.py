"""Gets sentences and lists from a small model."""

from collections.abc import Callable
from dataclasses import replace

from autoagent.core.command import list_of, object_of, text_of
from autoagent.core.language import sentences
from autoagent.core.text import one_line
from autoagent.fill.answers import Piece
from autoagent.fill.gather import Gatherer, as_text, places
from autoagent.fill.job import Job
from autoagent.fill.judge import POSSIBLE, SURE, Judge
from autoagent.fill.small.locate import located, sentences_behind, unembellished
from autoagent.fill.small.questions import REWORDED, UNRELATED, ask_about, is_field
from autoagent.fill.tasks import Absent, Draft, Excerpt, Group, Task, Value
from autoagent.model.client import Model
from autoagent.templates.slots import Slot

LONG = 300  # characters, at which a sentence is cut off
BestQuotation = Callable[[Group, Task], tuple[float, list[Excerpt]]]  # with the odds that it answers


def _whole_sentences(text: str) -> list[str]:
    found = sentences(text)
    return found[:-1] if len(text) >= LONG - 1 and len(found) > 1 else found


class ProseAsker:
    def __init__(self, model: Model, gatherer: Gatherer, judge: Judge, job: Job, best_quotation: BestQuotation) -> None:
        self._model, self._gatherer, self._judge, self._job = model, gatherer, judge, job
        self._best_quotation = best_quotation

    def draft(self, group: Group, task: Task) -> Draft:
        parts = self._gatherer.read_through(group, task)
        task.saw_all |= parts is not None
        if not parts and (brief := self._one_sentence(group, task)):
            return brief
        found: list[Piece] = []
        for number, excerpts in enumerate(parts or [self._gatherer.gather(group, [task], False).excerpts], 1):
            self._model.budget.check_time()
            self._job.reading(places(excerpts) + (f", part {number} of {len(parts)}" if parts else ""), task.slot.name)
            task.seen += excerpts
            found += self._answer_from(task.slot, excerpts)
        if not (found or parts or task.saw_all):  # among many sentences, the model overlooks the one that answers
            odds, best = self._best_quotation(group, replace(task, seen=[]))
            found = self._answer_from(task.slot, best) if odds >= POSSIBLE else []
        return Value(list({piece.text: piece for piece in found}.values())) if found else Absent()

    def _one_sentence(self, group: Group, task: Task) -> Value | None:
        """Given many sentences, the model copies the last. So a short answer is written from the best one alone."""
        slot = task.slot
        if slot.kind != "text" or slot.most_sentences != 1 or task.saw_all:
            return None
        odds, best = self._best_quotation(group, replace(task, seen=list(task.seen)))
        if odds < SURE or not (pieces := self._answer_from(slot, best)):
            return None
        task.seen += best
        return Value(pieces)

    def _answer_from(self, slot: Slot, excerpts: list[Excerpt]) -> list[Piece]:
        """A search also finds pages on other matters, which the model would make fit the question."""
        pieces = self.written_from(slot, excerpts)
        if slot.kind != "text" or not any(one.passage.kind == "web" for one in excerpts):
            return pieces
        behind = dict.fromkeys(one for piece in pieces for one in sentences_behind(piece, excerpts))
        if not behind or not (slot.is_summing_up or self._bears_on(slot, as_text(list(behind)))):
            return []
        return unembellished(pieces, excerpts, f"{self._job.topic} {slot.subject}")

    def _bears_on(self, slot: Slot, text: str) -> bool:
        """No short text answers the broad question of a report's section, so it need only be about that."""
        if self._job.is_research:
            return self._judge.belongs_under(text, slot.label) >= POSSIBLE
        return self._judge.answers(text, slot.full_question) >= UNRELATED

    def written_from(self, slot: Slot, excerpts: list[Excerpt]) -> list[Piece]:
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
        if not (self._job.in_english or not self._job.language):
            how += f" Write in {self._job.language}."
        schema = object_of({key: list_of(text_of(LONG), 1, slot.most_sentences or usual)})
        said = ask_about(
            self._model, self._job, excerpts, f"{slot.full_question} {how}", schema, self._model.profile.prose_reply
        )[key]
        if slot.kind == "text" and not is_a_box:
            said = [one for text in said for one in _whole_sentences(text)]
        pieces = [located(one_line(text), excerpts, REWORDED) for text in dict.fromkeys(said)]
        return [piece._replace(quote="") for piece in pieces if piece]  # its own words pick the sentences to quote
