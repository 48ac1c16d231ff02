"""How a slot is put to a small model as a question, and which text could answer it."""

from autoagent.core.language import coverage
from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import quantities
from autoagent.fill.check import type_fault
from autoagent.templates.slots import Slot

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
