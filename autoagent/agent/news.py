"""Notices what changed outside the loop since the last step, and appends it to the prompt."""

from contextlib import suppress
from typing import TYPE_CHECKING

from autoagent.agent import ruts
from autoagent.commands.contexts import context_template
from autoagent.core.errors import AgentError, Halt, Refused
from autoagent.core.events import Noted, Notice
from autoagent.core.prompts import prompt, section
from autoagent.core.text import one_line, some, urls
from autoagent.memory.instructions import standing
from autoagent.memory.recall import bearing_on
from autoagent.templates.template import parse
from autoagent.workspace.contexts import context_names

if TYPE_CHECKING:
    from autoagent.agent.loop import Agent

TOKENS_A_SLOT = 700  # a low estimate, for the early warning


class News:
    def __init__(self, agent: "Agent") -> None:
        self._agent, self._run, self._history = agent, agent.run, agent.history

    def _tell(self, key: str, text: str, gone: str = "", by_user: bool = False) -> bool:
        """Append the text if it differs from what was last said under this key."""
        last = self._history.notes.get(key)
        if (text or gone) == (last.text if last else gone) or not (text or gone):
            return False
        self._agent.emit(Noted(text or gone, key, by_user))
        return True

    def look(self) -> None:
        run, history = self._run, self._history
        run.poll()
        if "opening" not in history.notes:
            self._tell("opening", self._opening())
        instructions = standing(run.files)
        if self._tell(
            "instructions",
            section("Standing instructions", instructions).strip(),
            "There are no standing instructions now.",
        ):
            run.sources.archive.show(urls(instructions))
        if history.context:
            with suppress(AgentError, OSError):
                text = run.files.text(path := f"contexts/{history.context}/context.md")
                if self._tell("context", f"The current context, {path}:\n{text}"):
                    run.sources.archive.show(urls(run.files.users_lines(path, text)))
        if self._agent.name:
            for key, text in run.state.told.items():
                self._tell(key, text)
        else:
            self._templates()
            if history.finished is None:
                self._tell("plan", section(f"The checklist in {run.checklist.path}", run.checklist.text).strip())
        if history.finished is None and history.turn and run.model.budget.nearly_spent():
            self._tell("budget", prompt("wrap_up"))
        else:
            self._tell("budget", "", "The budget was raised. Go on." * (history.finished is None))

    def _opening(self) -> str:
        run = self._run
        listing = [path for path in run.files.workspace.listing() if not path.startswith(("templates/", "contexts/"))]
        contexts = context_names(run.files.workspace)
        memories = bearing_on(run.state.brief.topic or self._agent.goal, run.files, run.sources)
        return (
            f"Files: {some(listing, 30)}."
            + f"\nContexts: {some(contexts)}." * bool(contexts)
            + f"\nThe `data` of create_context has these headings, each with text under it: {self._context_headings()}"
            + "".join(f"\nFrom an earlier run: {one_line(memory, 700)}" for memory in memories)
        )

    def _context_headings(self) -> str:
        lines = context_template(self._run.files).text.split("\n")
        return " / ".join(
            line for line in lines if line.startswith("#") or (line.strip() and not line.startswith("{"))
        )[:600]

    def _templates(self) -> None:
        run = self._run
        required = run.state.required
        for name in run.state.templates:
            text = prompt("required", name=name, text=required[name]) if name in required else ""
            withdrawn = f"The template {name} is no longer required."
            if self._tell(f"template:{name}", text, withdrawn, by_user=bool(text)) and text:
                slots = len(parse(name, required[name]).slots)
                if slots * TOKENS_A_SLOT > run.model.budget.tokens_left:
                    self._agent.emit(Notice(f"The {slots} slots of {name} will not fit the token budget. Expect gaps."))
                elif self._over_time_or_cost(slots):
                    self._agent.emit(Notice(f"The {slots} slots of {name} will not fit the budget. Expect gaps."))
        offered = [name for name in run.templates.names if name not in required]
        self._tell(
            "templates", f"Templates on offer: {some(offered)}." * bool(offered), "No templates are on offer now."
        )

    def _over_time_or_cost(self, slots: int) -> bool:
        model = self._run.model
        prices = model.connection.prices(model.name)
        cost = (prices.cost(slots * TOKENS_A_SLOT, slots * 50) if prices else None) or 0.0
        return cost > model.budget.cost - (model.budget.used.cost or 0) or slots / 4 > model.budget.seconds_left

    def mind_the_rut(self) -> None:
        """Warn, then reflect and refuse the repeat, then stop."""
        agent, history = self._agent, self._history
        idle = agent.ruts.idle
        if agent.ruts.refusals >= ruts.MOST_REFUSALS:
            raise Halt("incomplete", "The finish was refused three times, with no progress in between.")
        if idle >= ruts.STUCK_AT:
            last = history.turn.reply.fault if history.turn else ""
            raise Halt(
                "stuck", f"{idle} steps in a row brought nothing new." + f" The last reply: {last}." * bool(last)
            )
        if not history.turn or history.entries[-1] is not history.turn:
            return
        if idle == ruts.WARN_AT:
            agent.emit(Noted(prompt("rut")))
        elif idle == ruts.REFLECT_AT:
            steps = "\n".join(
                f"{turn.note} {one_line(turn.reply.fault or ' '.join(one.text for one in turn.results.values()), 200)}"
                for turn in history.turns[-idle:]
            )
            with suppress(Refused):
                lesson = self._run.model.ask(prompt("reflect", goal=agent.goal, steps=steps), 80, fast=True)
                agent.emit(Noted(f"Lesson: {one_line(lesson, 400)}", f"lesson:{len(self._run.state.lessons) % 3}"))
