"""Drafts many slots in one call, over their pooled evidence."""

from collections.abc import Mapping
from typing import Any

from autoagent.core.command import Schema, keyed, list_of, object_of, text_of
from autoagent.core.errors import Mistake
from autoagent.core.markdown import MARKER
from autoagent.core.passage import Passage
from autoagent.core.prompts import prompt, section
from autoagent.core.text import some
from autoagent.evidence.results import Queries
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.figures import Figure, figure_for, names_in
from autoagent.fill.gather import Gatherer, Reading, listed, places
from autoagent.fill.job import Job
from autoagent.fill.tasks import Absent, Draft, Excerpt, Faulty, Formula, Group, Look, Page, Query, Task, Value
from autoagent.model.client import Model
from autoagent.sources.index.archive import Archive
from autoagent.templates.slots import PROSE, Slot

MOST_SHEETS = 5
SAMPLE_ROWS = 5
IN_FULL = "These are the sources in full."
IN_PART = "These are only parts of the sources."
IN_TURN = "This is one part of the sources. The others are read in turn, so give only what this part has."


def _moves(most_parts: int, with_sheets: bool) -> Schema:
    """A server that decodes by grammar needs `most_parts`, or a model may repeat a list's items without end."""
    text, number = text_of(), {"type": "integer"}
    part = object_of(
        {"text": text, "passages": list_of(text, 1, min(most_parts, 6)), "new_paragraph": {"type": "boolean"}}
    )
    figure = object_of({"name": text, "figure": text, "passage": text})
    page = object_of({"file": text, "page": number})
    moves = [
        {"absent": text},
        {"parts": list_of(part, 1, most_parts)},
        {"figures": list_of(figure, 0, most_parts), "formula": text, "decimals": number},
        {"search": list_of(text, 0, most_parts), "pages": list_of(page, 0, most_parts)},
    ]
    if with_sheets:
        moves.append({"file": text, "sql": text})
    return {"anyOf": [object_of(move) for move in moves]}


def _passage(label: str, shown: Mapping[int, Passage]) -> Passage:
    digits = label.strip("[]^p ")
    if not digits.isdecimal() or int(digits) not in shown:
        raise Mistake(f"{label} is not among the passages shown")
    return shown[int(digits)]


def _draft(said: dict[str, Any], shown: Mapping[int, Passage], keys: Mapping[str, Slot]) -> Draft:
    if "parts" in said:
        pieces = []
        for part in said["parts"]:
            cites = [_passage(label, shown).id for label in dict.fromkeys(part["passages"])]
            pieces.append(Piece(MARKER.sub("", part["text"]).strip(), cites, part["new_paragraph"]))
        return Value(pieces)
    if "formula" in said:
        expression = said["formula"].lower()
        operands: dict[str, Figure | Slot] = {name: keys[name] for name in names_in(expression) if name in keys}
        for one in said["figures"]:
            operands[one["name"].lower()] = figure_for(one["figure"], "", _passage(one["passage"], shown))
        return Formula(expression, operands, min(max(said["decimals"], 0), 10))
    if "sql" in said:
        return Query(said["file"], said["sql"])
    if "search" in said:
        return Look(said["search"][:5], [Page(one["file"], one["page"]) for one in said["pages"][:5]])
    return Absent(said["absent"])


class GroupDrafter:
    def __init__(self, model: Model, archive: Archive, gatherer: Gatherer, queries: Queries, job: Job) -> None:
        self._model, self._archive, self._gatherer, self._queries, self._job = model, archive, gatherer, queries, job

    def _sheets(self, group: Group) -> str:
        locations = sorted(self._archive.spreadsheets() & set(self._gatherer.library.ties(group).locations))
        described = [f"{one}:\n{self._queries.sheets(one).describe(SAMPLE_ROWS)}" for one in locations[:MOST_SHEETS]]
        return "\n\n".join(described)

    def draft(self, group: Group, tasks: list[Task], done: Mapping[Slot, Answer]) -> list[Draft]:
        """Slots that must miss nothing are drafted on each part of their sources in turn."""
        parts = {task: self._gatherer.read_through(group, task) for task in tasks}
        at_once = [task for task in tasks if not parts[task]]
        in_parts = [task for task in tasks if parts[task]]
        drafts: dict[Task, Draft] = {}
        if at_once:
            drafts.update(
                zip(at_once, self._on(self._gatherer.gather(group, at_once), group, at_once, done), strict=True)
            )
        if in_parts:
            drafts |= self._part_by_part(parts[in_parts[0]] or [], group, in_parts, done)
        return [drafts[task] for task in tasks]

    def _part_by_part(
        self, parts: list[list[Excerpt]], group: Group, tasks: list[Task], done: Mapping[Slot, Answer]
    ) -> dict[Task, Draft]:
        pieces: dict[Task, list[Piece]] = {task: [] for task in tasks}
        for part in parts:
            for task, draft in zip(tasks, self._on(Reading(part, is_one_of_all=True), group, tasks, done), strict=True):
                if isinstance(draft, Value):
                    pieces[task] += draft.pieces
                task.saw_all = task.was_in_parts = True
        return {task: Value(found) if found else Absent() for task, found in pieces.items()}

    def _on(self, reading: Reading, group: Group, tasks: list[Task], done: Mapping[Slot, Answer]) -> list[Draft]:
        sheets = self._sheets(group)
        self._job.reading(places(reading.excerpts), some((task.slot.name for task in tasks), 3))
        if not reading.excerpts and not sheets:
            return [Absent()] * len(tasks)
        for task in tasks:
            task.seen += reading.excerpts
            task.saw_all = reading.whole
        keys = {f"s{n}": slot for n, slot in enumerate(group.slots, 1)}
        key_of = {slot: key for key, slot in keys.items()}
        filled = [slot for slot in group.slots if slot in done and done[slot].status == Status.FILLED]
        lines = []
        for task in tasks:
            slot = task.slot
            lines.append(f"{key_of[slot]} ({slot.kind}): {slot.instruction}")
            if slot.choices and slot.words:
                lines.append(f"  One of: {', '.join(slot.choices)}")
            if task.problem:
                lines.append(f"  Your last try failed: {task.problem}")
        text = prompt(
            "draft",
            goal=self._job.goal,
            passages=listed(reading.excerpts),
            extent=IN_FULL if reading.whole else IN_TURN if reading.is_one_of_all else IN_PART,
            sheets=section("Spreadsheets that SQL can query", sheets),
            context=self._job.wishes + section("Earlier attempts", self._job.hindsight()),
            filled=section(
                "Already filled", "\n".join(f"{key_of[one]}: {one.name}: {done[one].plain[:200]}" for one in filled)
            ),
            slots="\n".join(lines),
        )
        asked = [key_of[task.slot] for task in tasks]
        moves = _moves(30 if self._model.guided else 0, bool(sheets))
        schema = keyed(asked, moves)
        cap = sum(self._model.profile.prose_reply if task.slot.kind in PROSE else 250 for task in tasks)
        said = self._model.ask_json(text, "draft", schema, cap)
        shown = {one.passage.id: one.passage for task in tasks for one in task.seen}
        drafts: list[Draft] = []
        for key in asked:
            try:
                drafts.append(_draft(said[key], shown, keys))
            except Mistake as error:
                drafts.append(Faulty(str(error)))
        return drafts
