"""How a slot is put to a small model as a question, and which text could answer it."""

from typing import Any

from autoagent.core.command import Schema
from autoagent.core.language import coverage
from autoagent.core.prompts import conversation
from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import quantities
from autoagent.fill.check import type_fault
from autoagent.fill.gather import as_text
from autoagent.fill.job import Job
from autoagent.fill.tasks import Excerpt
from autoagent.model.client import Model
from autoagent.templates.slots import Slot

SHORT = 160  # characters, at which a short answer is cut off
PLAIN = 0.95  # odds at which no other quotation is tried
UNRELATED = 0.1
DOUBT = "the model is not sure that its passage says this"
GROUNDED = 0.75  # the share of a short answer's words that its excerpts must have
REWORDED = 0.4  # the same for a sentence in the model's own words
TIME_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")


def could_hold(slot: Slot, text: str) -> bool:
    if slot.kind == "period":
        return bool(dates(text)) or any(one.unit.name in TIME_UNITS for one in quantities(text, words=True))
    return slot.kind != "date" or not type_fault(slot, text)


def is_field(slot: Slot) -> bool:
    """Whether its label names what it holds, as on a form."""
    return 0 < len(slot.label) <= 30 and not slot.label.endswith(("?", "？")) and not slot.row


def with_label(slot: Slot) -> str:
    """The label often says more exactly what is meant."""
    is_in_it = not slot.label or slot.row or coverage(slot.label, slot.question) == 1 or slot.kind == "period"
    return slot.full_question if is_in_it else f"{slot.full_question} ({slot.label})"


def wordings(slot: Slot) -> list[str]:
    """A second one is tried where the answer to the first is not in the quotation."""
    asked = f"{with_label(slot)} Answer in a few words."
    if slot.kind != "name":
        return [asked]
    words = f" ({slot.words})" if slot.words else ""
    whose = "" if slot.document or not slot.subject else f" of {slot.subject}"
    first = f"Name the {slot.label}{words}{whose}, in full." if is_field(slot) else asked
    return [first, f"{slot.full_question} Copy the few words that say so."]


def ask_about(
    model: Model, job: Job, excerpts: list[Excerpt], question: str, schema: Schema, cap: int
) -> dict[str, Any]:
    question = f"{job.wishes}{question} Reply in JSON on one line."
    return model.ask_json(conversation("ask", text=as_text(excerpts), question=question), "answer", schema, cap)
