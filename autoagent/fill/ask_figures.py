"""Gets a number from a small model: first the formula, from the question alone, then each figure among those shown."""

import re
from collections.abc import Iterable
from dataclasses import replace
from string import ascii_lowercase

from autoagent.core.command import choice, object_of
from autoagent.core.errors import Mistake
from autoagent.core.language import stems
from autoagent.core.prompts import conversation
from autoagent.evidence.arithmetic import evaluate
from autoagent.evidence.quantities import quantities
from autoagent.fill.figures import SCALE_WORDS, Figure, Mention, mentions
from autoagent.fill.gather import Gatherer, as_text, within
from autoagent.fill.job import Job
from autoagent.fill.tasks import Absent, Draft, Excerpt, Formula, Group, Task
from autoagent.model.client import Model
from autoagent.sources.passages import row_text
from autoagent.templates.slots import Slot

MOST_OPERANDS = 8
NONE = "not shown"
_OPERAND = re.compile(r"\[([^\]]+)\]")
_FORMULA = {
    "type": "string",
    "pattern": r'^\(*\[[^\]\["\\\n]{2,70}\]([0-9.+*/() -]{1,14}(\[[^\]\["\\\n]{2,70}\])?){0,9}$',
}
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def _for_years(excerpt: Excerpt, years: set[str]) -> Excerpt:
    """A row without the columns that are headed by another year."""
    cells = excerpt.passage.cells
    kept = [one for one in cells if not years or not _YEAR.search(one.head) or years & set(_YEAR.findall(one.head))]
    return Excerpt(replace(excerpt.passage, cells=tuple(kept)), row_text(kept)) if cells else excerpt


def _candidates(excerpt: Excerpt, years: set[str]) -> list[Mention]:
    cells = excerpt.passage.cells
    if excerpt.passage.cells and not (cells := _for_years(excerpt, years).passage.cells):
        return []
    found = mentions(replace(excerpt.passage, cells=cells), excerpt.text)
    return [one for one in found if one.quantity.written not in years and not one.quantity.identifier]


class FigureAsker:
    def __init__(self, model: Model, gatherer: Gatherer, job: Job) -> None:
        self._model, self._gatherer, self._job = model, gatherer, job
        self._plans: dict[str, str] = {}

    def _plan(self, group: Group, slot: Slot) -> str:
        """A formula over names in brackets. The same column has the same one in every row."""
        others = [one.label for one in group.slots if one.kind == "number" and one != slot and one.label != slot.label]
        asked = self._job.request or slot.question
        text = f"Other columns: {', '.join(f'[{one}]' for one in others)}\n{asked}" if others and slot.label else asked
        text += f" ({slot.words})" if slot.label and slot.words and slot.words != asked else ""
        if text not in self._plans:
            said = self._model.ask_json(
                conversation("formula", question=text), "formula", object_of({"formula": _FORMULA}), 150
            )
            self._plans[text] = said["formula"]
        plan = _balanced(self._plans[text])
        try:
            evaluate(_OPERAND.sub(lambda found: str(2 + found.start()), plan))
        except Mistake:
            return f"[{slot.question}]"
        return plan if len(_OPERAND.findall(plan)) <= MOST_OPERANDS else f"[{slot.question}]"

    def _over(self, plan: str, operands: dict[str, Figure | Slot], slot: Slot) -> Formula:
        letters = dict(zip(operands, ascii_lowercase, strict=False))
        expression = _OPERAND.sub(lambda found: letters[found[1]], plan)
        if len(operands) == 1 and len(_OPERAND.findall(plan)) == 1 and not quantities(slot.words):
            expression = "a"  # changing a unit is the business of code
        return Formula(expression, {letters[name]: one for name, one in operands.items()})

    def _slots_in(self, plan: str, group: Group, slot: Slot) -> dict[str, Slot]:
        numbers = [one for one in group.slots if one.kind == "number" and one.label and one.label != slot.label]
        named = {name: [one for one in numbers if stems(one.label) == stems(name)] for name in _OPERAND.findall(plan)}
        return {name: found[0] for name, found in named.items() if len(found) == 1}

    def over_other_slots(self, group: Group, slot: Slot) -> Formula | None:
        if not any(one.kind == "number" and one.label != slot.label for one in group.slots):
            return None
        plan = self._plan(group, slot)
        others = self._slots_in(plan, group, slot)
        is_all = len(others) == len(set(_OPERAND.findall(plan))) and not _OPERAND.fullmatch(plan)
        return self._over(plan, dict(others), slot) if is_all else None

    def draft(self, group: Group, task: Task) -> Draft:
        slot, plan = task.slot, self._plan(group, task.slot)
        names = list(dict.fromkeys(_OPERAND.findall(plan)))
        operands: dict[str, Figure | Slot] = dict(self._slots_in(plan, group, slot)) if len(names) > 1 else {}
        for name in (name for name in names if name not in operands):
            if not (figure := self._figure(group, task, name, alone=len(names) == 1)):
                return Absent(f"no figure was found for {name}")
            operands[name] = figure
        return self._over(plan, operands, slot)

    def _figure(self, group: Group, task: Task, name: str, alone: bool) -> Figure | None:
        slot = task.slot
        years = set(_YEAR.findall(name) or _YEAR.findall(slot.question if alone else ""))
        question = (
            slot.full_question
            if alone and not self._job.request
            else replace(slot, question=f"What is the {name}?").full_question
        )
        seen = {one.passage.id for one in task.seen} if task.tries and alone else set()

        def has_figure(excerpt: Excerpt) -> bool:
            return excerpt.passage.id not in seen and bool(_candidates(excerpt, years))

        excerpts = self._gatherer.everything(group)
        task.saw_all = excerpts is not None
        if excerpts is None:
            search = [name, *task.search, *(slot.search if alone else [])]
            ranked = self._gatherer.ranked(group, question, search, has_figure)
            excerpts = within((_for_years(one, years) for one in ranked), self._model.profile.reading * 2 // 3)
        task.seen += excerpts
        offered = _by_spelling(mention for one in excerpts for mention in _candidates(one, years))
        if not offered:
            return None
        messages = conversation("ask", text=as_text(excerpts), question=question, how="Give the figure.", wishes="")
        said = self._model.ask_json(messages, "figure", object_of({"answer": choice(*offered, NONE)}), 40)["answer"]
        return self._as_meant(offered[said], excerpts, name) if said in offered else None

    def _as_meant(self, mention: Mention, excerpts: list[Excerpt], name: str) -> Figure:
        """Brackets may mark a loss or only an outflow, and a caption's scale need not hold for every row."""
        figure, written = mention.figure, mention.quantity.written
        text = as_text([one for one in excerpts if one.passage.id == figure.passage][:1])

        def pick(question: str, *choices: str) -> str:
            messages = conversation(
                "ask", text=text, question=question, how=f"Choose: {' / '.join(choices)}", wishes=""
            )
            return str(self._model.ask_json(messages, "figure", object_of({"answer": choice(*choices)}), 30)["answer"])

        if (
            mention.quantity.bracketed
            and pick(f"What is {written} here?", "an amount paid or spent", "a loss") == "a loss"
        ):
            figure = figure._replace(value=-figure.value)
        scale = SCALE_WORDS.get(figure.unit.scale)
        if scale and not mention.quantity.unit.scale and re.search(r"[.,]\d\d\D*$", written):
            plain = (
                pick(f"Is the {name} an amount per unit, or a total in {scale}s?", "per unit", "a total") == "per unit"
            )
            figure = figure._replace(unit=replace(figure.unit, scale=0)) if plain else figure
        return figure


def _by_spelling(found: Iterable[Mention]) -> dict[str, Mention]:
    """Where a figure stands twice, the better excerpt is the one cited."""
    offered: dict[str, Mention] = {}
    for one in found:
        offered.setdefault(one.quantity.written.strip("()$ ") if one.quantity.bracketed else one.quantity.written, one)
    return offered


def _balanced(plan: str) -> str:
    bare = _OPERAND.sub("x", plan)
    return plan.strip(" +-*/") + ")" * (bare.count("(") - bare.count(")"))
