"""Leads a small model: where the next move is obvious, the runtime makes it and asks only for the words."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from autoagent.agent.reply import Call
from autoagent.agent.ruts import key_of
from autoagent.core.errors import AgentError
from autoagent.core.events import Replied
from autoagent.core.goal import files_in, files_to_write
from autoagent.core.language import coverage, sentences
from autoagent.core.prompts import conversation
from autoagent.core.text import slug, some
from autoagent.documents.survey import aspect
from autoagent.memory.instructions import standing

if TYPE_CHECKING:
    from autoagent.agent.loop import Agent

MOST_FOLLOWED = 30  # files, each named by the goal or by one before it
SHORT_TEXT = 12_000  # characters that the model can be handed whole
# Work that needs a choice among commands, which is left to the model.
HANDIWORK = re.compile(
    r"\b(?:delete|remove|rename|move|append|calculate|compute|edit|replace|reorgani[sz]e|tidy|contexts?|sub-?agents?)\b",
    re.I,
)
_COPY = re.compile(r"\bcopy\b|\b(?:its|the|their)(?: \w+)? contents?\b", re.I)
_REWORK = re.compile(r"\b(?:summar|translat|only|first|last|sort|count|upper|lower|revers|extract|list)", re.I)


def _call(name: str, /, **args: Any) -> Call:
    return {"name": name, "args": args}


def file_for(agent: "Agent", name: str) -> str:
    """Where a required template's document belongs."""
    run, state = agent.run, agent.run.state
    if output := run.templates.get(name).output:
        return output
    if earlier := [path for path, filled in state.filled.items() if filled.template == name]:
        return f"./{earlier[-1]}"
    wanted = [path for path in state.outputs if path.lower().endswith((".md", ".txt")) and path not in state.changed]
    if wanted:
        return max(wanted, key=lambda path: coverage(name[:-3], path))
    stem, number = slug(re.sub(r"(?i)^use_|[ _-]?template", "", name[:-3])) or "report", 1
    while run.files.exists(path := f"{stem}{f'-{number}' * (number > 1)}.md"):
        number += 1
    return f"./{path}"


class Lead:
    def __init__(self, agent: "Agent") -> None:
        self._agent, self._run, self._goal = agent, agent.run, agent.goal
        self._made: set[str] = set()  # no move is made twice, until the user says something new
        self._heard = 0.0

    def _news(self) -> float:
        """When the user last spoke."""
        return max((note.at for note in self._agent.history.notes.values() if note.by_user), default=0.0)

    def next(self) -> Replied | None:
        """None leaves the step to the model."""
        if self._news() != self._heard:
            self._made, self._heard = set(), self._news()
        for find in (self._templates, self._research, self._chores, self._finish):
            for essence, call in find():
                if key_of(call) not in self._made:
                    self._made.add(key_of(call))
                    return Replied([call], essence=essence)
        return None

    def _due(self, path: str) -> bool:
        """Whether a filled document has gaps from an earlier sitting, or predates something that the user said."""
        filled, notes = self._run.state.filled[path], self._agent.history.notes
        changed = [
            note.at
            for key, note in notes.items()
            if key.startswith(("told", "instructions", f"template:{filled.template}"))
        ]
        return bool(filled.not_checked and filled.at < self._run.began) or filled.at < max(changed, default=0.0)

    def _templates(self) -> list[tuple[str, Call]]:
        state = self._run.state
        if self._agent.name:
            return []
        live = self._run.templates.names
        due = [one.template for path, one in state.filled.items() if one.template in live and self._due(path)]
        names = dict.fromkeys([*self._run.finish.open_templates(), *due] or self._suited())
        return [(f"Fill {name}", _call("fill_template", name=name, file=file_for(self._agent, name))) for name in names]

    def _suited(self) -> list[str]:
        """The template on offer that the goal seems to mean: by its name, or as the only one there is."""
        state, goal, offered = self._run.state, self._goal, self._run.templates.names
        if (
            state.required
            or state.filled
            or re.search(r"\b(?:no|without|not|don['’]t)\b[^.]{0,20}template", goal.text, re.I)
        ):
            return []
        named = [name for name in offered if coverage(name[:-3], goal.text) == 1 and not goal.question]
        pointed = "template" in goal.text.lower() and len(offered) == 1
        return named[:1] or offered * pointed

    @property
    def _own(self) -> list[str]:
        """The documents of this agent's own research."""
        state = self._run.state
        return [
            path
            for path, one in state.filled.items()
            if one.agent == self._agent.name and one.template not in state.templates
        ]

    def _inputs(self) -> dict[str, str]:
        """The user's files that the goal names, and those that they name in turn."""
        files, texts = self._run.files, dict[str, str]()
        waiting = [name for name in self._goal.files if name not in self._run.state.outputs]
        while waiting and len(texts) < MOST_FOLLOWED:
            with suppress(AgentError, OSError):
                path = files.workspace.relative(waiting.pop(0))
                if (
                    path not in texts
                    and files.exists(path)
                    and path not in self._run.state.changed
                    and not path.startswith("templates/")
                ):
                    texts[path] = " " * SHORT_TEXT  # stands if it is no text file
                    texts[path] = re.sub(r"\S{80,}", "", files.text(path)).strip()
                    named = [] if path.startswith("sources/") else files_in(texts[path])
                    waiting += [name for name in named if name not in files_to_write(texts[path], files.exists)]
        return texts

    def _research(self) -> list[tuple[str, Call]]:
        goal, state = self._goal, self._run.state
        outputs = files_to_write(goal.text, self._run.files.exists)
        by_template = not self._agent.name and any(one.template in state.templates for one in state.filled.values())
        if (state.required and not self._agent.name) or (by_template and not goal.deliverables):
            outputs = [name for name in outputs if name not in state.changed]
            if not outputs and not (goal.parts and self._run.checklist.open):
                return []
        inputs = self._inputs()
        if (inputs and sum(map(len, inputs.values())) < SHORT_TEXT) or (
            self._own and not any(map(self._due, self._own))
        ):
            return []
        prose = [name for name in outputs if name.lower().endswith((".md", ".txt"))]
        if goal.question and not re.search(r"\d\s*[-+*/×^]\s*\(?\d+\)?\s*[?+*/]", goal.question):
            return [("Answer the question", _call("answer_question", question=goal.question, file="".join(prose[:1])))]
        if not (goal.wants_research or inputs) or not goal.topic or (outputs and not prose):
            return []
        folders = bool(re.search(r"\bfolders\b|\bdirectories\b", goal.text, re.I))
        file = prose[-1] if prose else f"{slug(goal.topic) or 'research'}{'/synthesis' * folders}.md"
        return [(f"Research {goal.topic}", _call("research", topic=goal.topic, file=file, folders=folders))]

    def _chores(self) -> list[tuple[str, Call]]:
        state, files = self._run.state, self._run.files
        inputs = {path: text for path, text in self._inputs().items() if len(text) < SHORT_TEXT}
        if self._free() or (state.filled and not self._run.finish.absent_files()):
            return []
        reads = [(f"Read {path}", _call("read_file", file=path)) for path in inputs]
        if any(key_of(call) not in self._made for _, call in reads):
            return reads
        orders = [text for path, text in inputs.items() if not path.startswith("sources/")]
        for text in [self._goal.text, *orders]:
            for name in files_to_write(text, files.exists):
                if (
                    name not in state.changed
                    and name not in self._made
                    and (text is self._goal.text or not files.exists(name))
                ):
                    self._made.add(name)
                    task = next((one for one in sentences(text) if name in one), text)
                    words = self._copied(task, inputs) or self._words(task, f"the text for {name}", inputs) + "\n"
                    return [(f"Write {name}", _call("write_to_file", file=name, text=words))]
        return []

    def _free(self) -> bool:
        return self._run.has_packs or bool(HANDIWORK.search(self._goal.prose) and not self._goal.question)

    def _copied(self, task: str, inputs: dict[str, str]) -> str:
        """A plain copy is made by code, which drops nothing."""
        named = [path for path in inputs if path in task] or list(inputs)
        plain_copy = _COPY.search(task) and not _REWORK.search(re.sub(r"\S+\.\w+", "", task)) and len(named) == 1
        return self._run.files.text(named[0]) if plain_copy else ""

    def _words(self, task: str, what: str, inputs: dict[str, str]) -> str:
        shown = "\n\n".join(f"{path}:\n{re.sub(chr(10) + '+', chr(10), text)}" for path, text in inputs.items())
        wishes = " ".join(filter(None, [standing(self._run.files), *self._run.state.told.values()]))
        messages = conversation("chore", goal=self._goal.text, files=shown, task=f"{task} {wishes}".strip(), what=what)
        return re.sub(r"^```\w*\n|\n```$", "", self._run.model.chat(messages, cap=600).text.strip())

    def _finish(self) -> list[tuple[str, Call]]:
        state, agent = self._run.state, self._agent
        written = [path for path in state.files if state.changed[path].agent == agent.name]
        answers = [path for path in self._own if path.startswith("answers/")]
        if self._free() and not (self._own or state.filled):
            return []
        if state.filled and not agent.name:
            for item in self._run.checklist.undelivered("", self._run.model):
                if (wanted := aspect(item, self._goal.topic)) and item not in self._made:
                    self._made.add(item)
                    topic = f"{self._goal.topic}: {wanted}"
                    return [(item, _call("research", topic=topic, file=f"{slug(wanted)}.md", folders=False))]
        if answers or written:
            reason = self._run.files.text(answers[-1]).strip() if answers else f"Wrote {some(written, 3)}."
        elif "reason" in self._made or agent.ruts.failed:
            return []
        else:
            self._made.add("reason")
            reason = self._words(self._goal.text, "your answer", self._inputs())
        return [("Finish", _call("task_complete", reason=reason))]
