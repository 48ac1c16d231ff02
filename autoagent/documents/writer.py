"""Fills slots with a capable model: many in one call, each reviewed against its evidence and revised."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from autoagent.core.command import Schema, object_of
from autoagent.core.prompts import prompt, section
from autoagent.core.threads import side_by_side
from autoagent.documents.answers import NOT_FOUND, Answer, Brief, Piece, fitted, form_fault, piece_fault
from autoagent.documents.citations import OUR_MARKER
from autoagent.documents.slots import Slot
from autoagent.model.client import Model, estimate
from autoagent.sources.archive import Archive
from autoagent.sources.passages import Passage

REVISIONS = 2
SLOTS_A_CALL = 8
NOTES_ABOVE = 14  # sources; with more, a note is taken on each first
NOTES_A_CALL = 10


@dataclass
class Task:
    """`example` is a like slot's earlier value. `problem` is why the last try failed."""

    slot: Slot
    evidence: list[Passage]
    example: str = ""
    problem: str = ""
    shown: list[Passage] = field(default_factory=list)


def _value_schema(task: Task, bounded: bool) -> Schema:
    """`bounded` is for a server that decodes by grammar, where a model may repeat a list's items without end."""
    choices = task.slot.choices or (("Yes", "No") if task.slot.type == "yes/no" else ())
    text: Schema = {"type": "string", "enum": list(choices)} if choices else {"type": "string"}
    cites = {"type": "array", "items": {"type": "string", "enum": [f"p{one.id}" for one in task.shown]}, "minItems": 1}
    piece = {"text": text, "passages": cites}
    piece |= {"new_paragraph": {"type": "boolean"}} if task.slot.kind == "section" else {}
    parts = {"type": "array", "items": object_of(piece), "minItems": 1}
    if bounded:
        cites["maxItems"], parts["maxItems"] = 3, 1 if task.slot.kind == "fact" else max(12, len(task.shown))
    return object_of({"found": {"type": "boolean"}, "parts": parts})


def _pieces(value: dict[str, Any]) -> list[Piece]:
    return [
        Piece(
            OUR_MARKER.sub("", part["text"]).strip(),
            [int(label[1:]) for label in dict.fromkeys(part["passages"])],
            part.get("new_paragraph", False),
        )
        for part in (value["parts"] if value["found"] else [])
    ]


def _listed(passages: Sequence[Passage]) -> str:
    return "\n".join(f"p{one.id} ({one.context}): {one.text}" for one in passages)


class Writer:
    workers = 4

    def __init__(self, model: Model, archive: Archive, brief: Brief) -> None:
        self._model, self._archive, self._brief = model, archive, brief

    def groups(self, tasks: list[Task]) -> list[list[Task]]:
        """Short slots share a call, as far as the window goes."""
        groups: list[list[Task]] = []
        size, room = 0, min(self._model.room // 2, 8000)
        for task in tasks:
            needs = estimate(_listed(task.evidence)) if task.slot.kind == "fact" else room + 1
            if not groups or size + needs > room or len(groups[-1]) == SLOTS_A_CALL:
                groups.append([])
                size = 0
            groups[-1].append(task)
            size += needs
        return groups

    def _ask(self, name: str, schema: Schema, cap: int, fast: bool = False, **values: str) -> dict[str, Any]:
        brief = self._brief
        context = section("Instructions from the user", brief.guidance()) + section("Earlier attempts", brief.hindsight)
        text = prompt(name, goal=brief.goal.text, context=context, **values)
        return self._model.ask_json(text, name, schema, cap, fast)

    def _notes(self, task: Task) -> list[Passage]:
        """A short note on each source, which stands in for its passage."""

        def take(batch: list[Passage]) -> list[Passage]:
            schema = object_of({f"p{one.id}": {"type": "string"} for one in batch})
            notes = self._ask(
                "notes", schema, 90 * len(batch), True, slot=task.slot.instruction, passages=_listed(batch)
            )
            return [replace(one, text=note) for one in batch if (note := notes[f"p{one.id}"].strip())]

        size = min(NOTES_A_CALL, max(2, self._model.room // 500))
        batches = [task.evidence[n : n + size] for n in range(0, len(task.evidence), size)]
        return [note for notes in side_by_side(take, batches, self.workers) for note in notes]

    def _show(self, task: Task) -> None:
        many = len({one.location for one in task.evidence}) > NOTES_ABOVE
        task.shown = (self._notes(task) if many else task.evidence)[:]
        while len(task.shown) > 1 and estimate(_listed(task.shown)) > self._model.room * 0.6:
            task.shown.pop()

    def _draft(self, tasks: dict[str, Task]) -> dict[str, list[Piece]]:
        slots = "\n\n".join(
            f"## {key} ({task.slot.kind}): {task.slot.instruction}\n"
            + section("A like slot was once filled in this style (not a fact)", task.example)
            + section("Your last value failed", task.problem)
            + _listed(task.shown)
            for key, task in tasks.items()
        )
        schema = object_of({key: _value_schema(task, self._model.guided) for key, task in tasks.items()})
        cap = sum(200 if task.slot.kind == "fact" else 1500 + 30 * len(task.shown) for task in tasks.values())
        values = self._ask("fill", schema, cap, slots=slots)
        return {key: _pieces(values[key]) for key in tasks}

    def _review(self, tasks: dict[str, Task], drafts: dict[str, list[Piece]]) -> dict[str, dict[int, str]]:
        """The model's judgement: for each slot, the pieces that their passages do not support, and why."""
        numbered = [(key, n, piece) for key, pieces in drafts.items() for n, piece in enumerate(pieces)]
        entries = [
            f"## v{number}: {tasks[key].slot.instruction}\nValue: {piece.text}\n"
            + _listed([one for one in tasks[key].evidence if one.id in piece.cites])
            for number, (key, _, piece) in enumerate(numbered, 1)
        ]
        verdict = object_of({"supported": {"type": "boolean"}, "problem": {"type": "string"}})
        failed: dict[str, dict[int, str]] = {key: {} for key in drafts}
        size = max(1, int(self._model.room * 0.6) // max([1, *map(estimate, entries)]))
        for first in range(0, len(entries), size):
            numbers = range(first, min(first + size, len(entries)))
            schema = object_of({f"v{number + 1}": verdict for number in numbers})
            verdicts = self._ask(
                "review", schema, 80 * len(numbers), True, values="\n\n".join(entries[first : first + size])
            )
            for number in numbers:
                if not (one := verdicts[f"v{number + 1}"])["supported"]:
                    failed[numbered[number][0]][numbered[number][1]] = one["problem"] or "its passage does not say so"
        return failed

    def write(self, group: list[Task]) -> list[Answer]:
        """What still fails after the revisions is dropped, never kept as a guess."""
        for task in group:
            self._show(task)
        tasks = {f"s{n}": task for n, task in enumerate(group, 1)}
        answers = dict.fromkeys(tasks, Answer(NOT_FOUND))
        pending = {key: task for key, task in tasks.items() if task.shown}
        for _ in range(REVISIONS + 1):
            if not pending:
                break
            drafts, faults = self._draft(pending), {}
            for key, pieces in drafts.items():
                evidence = {one.id: one for one in tasks[key].evidence}
                found = [piece_fault(piece, evidence, self._archive) for piece in pieces]
                faults[key] = [f'"{p.text}": {why}' for p, why in zip(pieces, found, strict=True) if why]
                faults[key] += filter(None, [form_fault(tasks[key].slot, pieces) if pieces else ""])
                drafts[key] = fitted(tasks[key].slot, [p for p, why in zip(pieces, found, strict=True) if not why])
            for key, failed in self._review(tasks, drafts).items():
                faults[key] += [f'"{drafts[key][n].text}": {why}' for n, why in failed.items()]
                if sound := [piece for n, piece in enumerate(drafts[key]) if n not in failed]:
                    answers[key] = Answer.of(sound)
                tasks[key].problem = "\n".join(faults[key])
            hurry = self._model.budget.nearly_spent(steps=False)
            pending = {key: task for key, task in pending.items() if faults[key] and not hurry}
        return list(answers.values())
