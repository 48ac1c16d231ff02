"""What is told of a filling: its values, its gaps, and what changed since the last."""

from typing import TYPE_CHECKING, NamedTuple

from autoagent.core.errors import Halt
from autoagent.core.events import DocumentFilled
from autoagent.core.language import sentences
from autoagent.core.markdown import bare
from autoagent.fill.answers import Status
from autoagent.templates.slots import COMPOSED
from autoagent.templates.template import Template

if TYPE_CHECKING:
    from autoagent.fill.pipeline import Filler


class Outcome(NamedTuple):
    filled: DocumentFilled
    changes: list[str]  # against the document's last filling
    conflicts: list[str]
    halt: Halt | None


def _difference(old: str, new: str) -> str:
    """Without the sentences that both have."""
    before, after = sentences(old), sentences(new)
    sides = ([one for one in before if one not in after], [one for one in after if one not in before])
    return " → ".join(" ".join(side) or "nothing" for side in sides)


def changes_between(old: dict[str, str], new: dict[str, str]) -> list[str]:
    names = (name for name in dict.fromkeys([*new, *old]) if old.get(name) != new.get(name))
    return [f"{name}: {_difference(old.get(name, ''), new.get(name, ''))}" for name in names]


def summary_of(template: Template, path: str, filler: "Filler") -> DocumentFilled:
    """A document with nothing to research has found what it needed if any of it could be written."""
    answers = {slot: one for slot, one in filler.answers.items() if slot in filler.slots or one.status != Status.FILLED}
    researched = [
        one for slot, one in answers.items() if slot.kind not in COMPOSED and not (slot.repeat and slot.document)
    ]
    counted = researched or list(answers.values())
    filled = DocumentFilled(template.name, path, "", {}, 1, [], [], left_out=filler.cut_short)
    filled.found = sum(answer.status == Status.FILLED for answer in counted) if counted else 1
    for slot, answer in answers.items():
        name = bare(
            slot.name if slot.name not in filled.values else f"{slot.name} ({slot.words or len(filled.values) + 1})"
        )
        filled.values[name] = answer.plain
        if answer.status == Status.NOT_CHECKED:
            filled.not_checked.append(f"{name} ({answer.cause})")
            filled.out_of_budget |= answer.is_out_of_budget
        elif answer.status == Status.NOT_FOUND:
            filled.not_found.append(name)
            looked = f"Read: {answer.looked}." if answer.looked else "No source bears on it."
            filled.remarks[name] = f"{looked} {answer.cause}".strip()
        elif answer.status == Status.UNSURE:
            filled.unsure.append(name)
            filled.remarks[name] = answer.cause
        elif answer.cause:
            filled.remarks[name] = f"Left out: {answer.cause}"
    return filled
