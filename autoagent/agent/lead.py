"""Leads a small model: where the next move is obvious, the runtime makes it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from autoagent.agent.chores import HANDIWORK, Chores
from autoagent.agent.ruts import key_of
from autoagent.core.errors import Refused
from autoagent.core.events import Replied
from autoagent.core.goal import files_to_write
from autoagent.core.language import coverage
from autoagent.core.text import slug, some
from autoagent.documents.survey import aspect

if TYPE_CHECKING:
    from autoagent.agent.loop import Agent

PROSE = (".md", ".txt")
_SUM = re.compile(
    r"(?:what is|what's|calculate|compute|work out) ([\d(][\d\s.,()]*(?:[-+*/×^][\d\s.,()]+)+)(?:[?.]|$| and )", re.I
)


def _step(essence: str, name: str, /, **args: Any) -> Replied:
    return Replied([{"name": name, "args": args}], essence=essence)


def file_for(agent: "Agent", name: str) -> str:
    """Where a template's document belongs."""
    run, state = agent.run, agent.run.state
    if output := run.templates.get(name).output:
        return output
    if earlier := [path for path, filled in state.filled.items() if filled.template == name]:
        return f"./{earlier[-1]}"
    if wanted := [path for path in state.outputs if path.lower().endswith(PROSE) and path not in state.changed]:
        return max(wanted, key=lambda path: coverage(name[:-3], path))
    stem, number = slug(re.sub(r"(?i)^use_|[ _-]?template", "", name[:-3])) or "report", 1
    while run.files.exists(path := f"{stem}{f'-{number}' * (number > 1)}.md"):
        number += 1
    return f"./{path}"


class Lead:
    """Each method offers the moves of one kind of work, and the first that has not been made is taken."""

    def __init__(self, agent: "Agent") -> None:
        self._agent, self._run, self._state, self._goal = agent, agent.run, agent.run.state, agent.goal
        self._chores = Chores(agent)
        self._made: set[str] = set()  # no move is made twice, until the user says something new
        self._heard = 0.0

    def next(self) -> Replied | None:
        """None leaves the step to the model."""
        heard = max((note.at for note in self._agent.history.notes.values() if note.by_user), default=0.0)
        if heard != self._heard:
            self._made, self._heard = set(), heard
        with suppress(Refused):
            for moves in (self._templates, self._research, self._files, self._finish):
                for step in moves():
                    if self._is_new(key_of(step.commands[0])):
                        return step
        return None

    def _is_new(self, move: str) -> bool:
        known = move in self._made
        self._made.add(move)
        return not known

    def _is_due(self, path: str) -> bool:
        """Whether a filled document has gaps from an earlier sitting, or predates something that the user said."""
        filled, notes = self._state.filled[path], self._agent.history.notes
        bearing = ("told", "instructions", f"template:{filled.template}")
        changed = max((note.at for key, note in notes.items() if key.startswith(bearing)), default=0.0)
        return bool(filled.not_checked and filled.at < self._run.began) or filled.at < changed

    def _documents(self, from_template: bool) -> list[str]:
        """What this agent has filled, from the user's templates or from its own research."""
        mine = (
            one
            for one in self._state.filled.values()
            if one.agent == self._agent.name and self._run.files.exists(one.file)
        )
        return [one.file for one in mine if (one.template in self._state.templates) == from_template]

    def _templates(self) -> Iterator[Replied]:
        if self._agent.name:
            return
        due = [self._state.filled[path].template for path in self._documents(True) if self._is_due(path)]
        for name in [*self._run.finish.open_templates(), *due] or self._suited():
            if name in self._run.templates.names:
                yield _step(f"Fill {name}", "fill_template", name=name, file=file_for(self._agent, name))

    def _suited(self) -> list[str]:
        """The template on offer that the goal seems to mean: by its name, or as the only one there is."""
        text, offered = self._goal.text, self._run.templates.names
        declined = re.search(r"\b(?:no|without|not|don['’]t)\b[^.]{0,20}template", text, re.I)
        if self._state.required or self._state.filled or declined or HANDIWORK.match(text):
            return []
        named = [name for name in offered if coverage(name[:-3], self._goal.prose) == 1 and not self._goal.question]
        return named[:1] or offered * ("template" in text.lower() and len(offered) == 1)

    def _research(self) -> Iterator[Replied]:
        goal, own, inputs = self._goal, self._documents(False), self._chores.inputs()
        outputs = [
            name for name in files_to_write(goal.text, self._run.files.exists) if name not in self._documents(True)
        ]
        prose = [name for name in outputs if name.lower().endswith(PROSE)]
        if self._documents(True) and not (outputs or (goal.parts and self._run.checklist.open)):
            return
        is_chore = (inputs and None not in inputs.values()) or HANDIWORK.match(goal.text) or _SUM.search(goal.text)
        if is_chore or (own and not any(map(self._is_due, own))) or (outputs and not prose):
            return
        if goal.question:
            yield _step("Answer the question", "answer_question", question=goal.question, file="".join(prose[:1]))
        elif (goal.wants_research or inputs) and goal.topic:
            folders = bool(re.search(r"\bfolders\b|\bdirectories\b", goal.text, re.I))
            file = prose[-1] if prose else f"{slug(goal.topic) or 'research'}{'/synthesis' * folders}.md"
            yield _step(f"Research {goal.topic}", "research", topic=goal.topic, file=file, folders=folders)

    def _files(self) -> Iterator[Replied]:
        orders = self._chores.orders(self._heard)
        if self._state.filled and not orders and not self._chores.exact_moves():
            return
        for path in self._chores.inputs():
            yield _step(f"Read {path}", "read_file", file=path)
        if found := _SUM.search(self._goal.text):
            yield _step("Calculate", "calculate", expression=found[1].strip(" .,"))
        for order in [] if self._chores.needs_choices() else orders:
            if self._is_new(order.file):
                text = f"{self._sum()}\n" if self._sum() else self._chores.text_for(order)
                yield _step(f"Write {order.file}", "write_to_file", file=order.file, text=text)
        for call in self._chores.exact_moves():
            if key_of(call) not in self._agent.ruts.done:  # not even after a resume, or a new note
                yield Replied([call], essence="As told")

    def _sum(self) -> str:
        results = (one for turn in self._agent.history.turns for one in turn.results.values())
        return next((one.text for one in results if one.name == "calculate" and one.ok), "")

    def _finish(self) -> Iterator[Replied]:
        state, agent = self._state, self._agent
        if self._chores.needs_choices() and not state.filled:
            return
        for item in self._run.checklist.undelivered("", self._run.model) if state.filled and not agent.name else []:
            if wanted := aspect(item, self._goal.topic):
                yield _step(
                    item, "research", topic=f"{self._goal.topic}: {wanted}", file=f"{slug(wanted)}.md", folders=False
                )
        written = [path for path, change in state.changed.items() if change.agent == agent.name]
        if any(key_of(call) not in agent.ruts.done for call in self._chores.exact_moves()):
            return
        if answers := [path for path in self._documents(False) if path.startswith("answers/")]:
            yield _step("Finish", "task_complete", reason=self._run.files.text(answers[-1]).strip())
        elif written:
            yield _step(
                "Finish",
                "task_complete",
                reason=f"{'Wrote' if written == state.files else 'Changed'} {some(written, 3)}.",
            )
        elif not agent.ruts.failed and self._is_new("answer"):
            yield _step(
                "Finish", "task_complete", reason=self._sum() or self._chores.words(self._goal.text, "your answer")
            )
