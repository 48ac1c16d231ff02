"""Notices what changed outside the loop since the last step, and appends it to the prompt."""

from contextlib import suppress
from dataclasses import dataclass

from autoagent.agent.checklist import Checklist
from autoagent.agent.history import History
from autoagent.agent.steering import Steering
from autoagent.commands.contexts import context_template
from autoagent.core.errors import AgentError
from autoagent.core.events import Emit, Noted, Notice
from autoagent.core.prompts import prompt, section
from autoagent.core.text import one_line, some, urls
from autoagent.memory.instructions import standing
from autoagent.memory.recall import bearing_on
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.templates.template import parse
from autoagent.workspace.contexts import context_names
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState

TOKENS_A_SLOT = 700  # a low estimate, for the early warning


@dataclass(frozen=True)
class Updates:
    goal: str
    is_sub_agent: bool
    history: History
    steering: Steering
    checklist: Checklist
    files: Files
    state: RunState
    model: Model
    sources: Sources
    emit: Emit

    def announce(self) -> None:
        self.steering.poll()
        if "opening" not in self.history.notes:
            self._tell("opening", self._first_note())
        self._instructions()
        self._context()
        if self.is_sub_agent:
            for key, text in self.state.told.items():
                self._tell(key, text)
        else:
            self._templates()
            if self.history.finished is None:
                self._tell("plan", section(f"The checklist in {self.checklist.path}", self.checklist.text).strip())
        self._budget()

    def _tell(self, key: str, text: str, gone: str = "", by_user: bool = False) -> bool:
        """Appends the text if it differs from what was last said under this key. Where it is now empty, says `gone`."""
        last, now = self.history.notes.get(key), text or gone
        if not now or now == (last.text if last else gone):
            return False
        self.emit(Noted(now, key, by_user))
        return True

    def _first_note(self) -> str:
        workspace = self.files.workspace
        listing = [path for path in workspace.listing() if not path.startswith(("templates/", "contexts/"))]
        lines = [f"Files: {some(listing, 30)}."]
        contexts = context_names(workspace)
        if contexts:
            lines.append(f"Contexts: {some(contexts)}.")
        lines.append(f"The `data` of create_context has these headings, each with text under it: {self._headings()}")
        for memory in bearing_on(self.state.brief.topic or self.goal, self.files, self.sources):
            lines.append(f"From an earlier run: {one_line(memory, 700)}")
        return "\n".join(lines)

    def _headings(self) -> str:
        lines = context_template(self.files).text.split("\n")
        return " / ".join(line for line in lines if line.strip() and not line.startswith("{"))[:600]

    def _instructions(self) -> None:
        instructions = standing(self.files)
        text = section("Standing instructions", instructions).strip()
        if self._tell("instructions", text, "There are no standing instructions now."):
            self.sources.archive.show(urls(instructions))

    def _context(self) -> None:
        if not self.history.context:
            return
        path = f"contexts/{self.history.context}/context.md"
        with suppress(AgentError, OSError):
            text = self.files.text(path)
            if self._tell("context", f"The current context, {path}:\n{text}"):
                self.sources.archive.show(urls(self.files.users_lines(path, text)))

    def _templates(self) -> None:
        required = self.state.required
        for name in self.state.templates:
            text = prompt("required", name=name, text=required[name]) if name in required else ""
            withdrawn = f"The template {name} is no longer required."
            if self._tell(f"template:{name}", text, withdrawn, by_user=bool(text)) and text:
                self._warn_of_gaps(name, len(parse(name, required[name]).slots))
        offered = [name for name in self.steering.templates.names if name not in required]
        text = f"Templates on offer: {some(offered)}." if offered else ""
        self._tell("templates", text, "No templates are on offer now.")

    def _warn_of_gaps(self, template: str, slots: int) -> None:
        budget, prices = self.model.budget, self.model.connection.prices(self.model.name)
        cost = (prices.cost(slots * TOKENS_A_SLOT, slots * 50) if prices else None) or 0.0
        if slots * TOKENS_A_SLOT > budget.tokens_left:
            self.emit(Notice(f"The {slots} slots of {template} will not fit the token budget. Expect gaps."))
        elif cost > budget.cost - (budget.used.cost or 0) or slots / 4 > budget.seconds_left:
            self.emit(Notice(f"The {slots} slots of {template} will not fit the budget. Expect gaps."))

    def _budget(self) -> None:
        if self.history.finished is not None:
            return
        if self.history.turn and self.model.budget.nearly_spent():
            self._tell("budget", prompt("wrap_up"))
        else:
            self._tell("budget", "", "The budget was raised. Go on.")
