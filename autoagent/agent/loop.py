"""The loop: notice changes, ask, validate, approve, dispatch, record. It emits events and never prints."""

import json
import time
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from autoagent.agent import narrow
from autoagent.agent.dispatch import Dispatcher
from autoagent.agent.history import History, Turn, size_of, squeezed
from autoagent.agent.lead import Lead
from autoagent.agent.news import News
from autoagent.agent.reply import read_reply
from autoagent.agent.ruts import Ruts
from autoagent.agent.schema import Choices, step_schema
from autoagent.commands.session import Session
from autoagent.core.command import Schema
from autoagent.core.errors import Halt, Mistake
from autoagent.core.events import Event, Folded, Noted, Replied, Spent
from autoagent.core.mentions import files_in
from autoagent.core.prompts import prompt
from autoagent.model.budget import Request
from autoagent.model.client import Filtered, Overflow

if TYPE_CHECKING:
    from autoagent.agent.run import Run

PAGE = 12_000  # characters of one result
MOST_OVERFLOWS = 8


class Agent:
    """The main agent has no name. A sub-agent is the same loop with a name, a folder and no sub-agents."""

    def __init__(self, run: "Run", name: str, goal: str) -> None:
        self.run, self.name, self.goal = run, name, goal
        self.history, self.ruts = History(), Ruts()
        self._last_led = 0  # the latest step that the runtime took
        self.commands = {key: one for key, one in run.commands.items() if not name or one.family != "agents"}

    def work(self) -> str:
        """Take steps until the finish is accepted, and give the closing words. Raises Halt on any other ending."""
        run, news = self.run, News(self)
        parts = (run.model, run.files, run.state, run.templates, run.finish, self.history, self.ruts)
        lead = Lead(*parts, self.emit, run.began, run.has_packs)
        while True:
            if (turn := self.history.turn) and turn.open:
                self._carry_out(turn)
            news.look()
            if self.history.finished is not None:
                return self.history.finished
            news.mind_the_rut()
            self.run.record_step(self._led(lead) or self._ask(), self.name)

    def _carry_out(self, turn: Turn) -> None:
        files = self.session(turn.reply.step, False, 0).files
        verdict = self.run.approver.decide([] if turn.started else turn.reply.commands, self.commands, files)
        session = partial(self.session, turn.reply.step, verdict.action == "approved")
        dispatcher = Dispatcher(turn, self.commands, self.ruts, session)
        if verdict.action in ("run", "approved"):
            dispatcher.run()
            return
        dispatcher.decline(turn.open, "Not run: the user declined it.")
        if verdict.action == "stop":
            raise Halt("stopped", "You stopped the run.")
        if verdict.action == "feedback":
            self.emit(Noted(verdict.text, f"told:feedback:{turn.reply.step}", by_user=True))
        else:
            subject = f"It proposes: {json.dumps(turn.reply.commands, ensure_ascii=False)[:3000]}"
            critique = self.run.model.ask(prompt("critique", goal=self.goal, subject=subject), 150, fast=True)
            self.emit(Noted(f"Self-critique: {critique}", by_user=True))

    def _led(self, lead: Lead) -> Replied | None:
        model = self.run.model
        if not model.profile.led or not (step := lead.for_sub_agent(self.goal) if self.name else lead.next()):
            return None
        if step.commands[0]["name"] != "task_complete":  # finishing is never what the limit is for
            with model.budget.hold(Request(steps=1)):
                model.spend(Spent(0, None, 1))
        self._last_led = self.run.state.step + 1
        return step

    def _ask(self) -> Replied:
        model = self.run.model
        if not self.name and model.budget.nearly_spent(steps=False) and self.run.finish.open_templates():
            raise Halt("limit", "The budget was nearly spent, so the rest went to writing up. Raise it to go on.")
        schema = step_schema(self.commands, self._choices(), model.profile.led) if model.guided else self._schema
        for _ in range(MOST_OVERFLOWS):
            # Near the end of a token budget, a smaller prompt buys the steps that writing up needs.
            limit = min(self.run.settings.fold_at or model.room, model.room, max(2000, model.budget.tokens_left / 4))
            messages = self.history.messages(self._system)
            if size_of(messages) > limit and (through := self.history.fold_point(int(limit))):
                self.emit(Folded(through))
                messages = self.history.messages(self._system)
            try:
                reply = model.chat(squeezed(messages, model.room), "step", schema, model.profile.step_reply)
            except Overflow:
                continue
            except Filtered as error:
                if not (self.history.turn and self.history.turns):
                    raise Halt("failed", f"The goal cannot be sent: {error}. Word it differently.") from None
                self.emit(Folded(self.history.turn.reply.step))  # the results that it objects to leave the prompt
                continue
            return read_reply(reply, self.commands)
        raise Halt("failed", f"The goal does not fit the model's window of {model.window:,} tokens. Use a larger one.")

    def _choices(self) -> Choices:
        run, led = self.run, self.run.model.profile.led
        closed = ["google", "browse_website"] if run.settings.offline else [] if run.may_use_web else ["google"]
        if led and not self.name and (run.finish.absent_files() or run.finish.open_templates()):
            closed.append("task_complete")
        return narrow.choices(self.commands, run.files, run.state, self.history, self.ruts, closed, led)

    @cached_property
    def _schema(self) -> Schema:
        return step_schema(self.commands)

    @cached_property
    def _system(self) -> str:
        settings = self.run.settings
        identity = ", ".join(filter(None, [settings.ai_name, settings.ai_role.rstrip(".")])) or "an autonomous agent"
        lines = [f"{one.signature}: {one.summary[:200]}" for one in self.commands.values() if one.listed]
        if hidden := len(self.commands) - len(lines):
            lines.append(f"{hidden} more tools: find one with help(topic), and give its args as JSON in a string.")
        identity = f"the sub-agent {self.name}" if self.name else identity
        return prompt(
            "system", identity=identity, today=time.strftime("%Y-%m-%d"), commands="\n".join(lines), goal=self.goal
        )

    def emit(self, event: Event, step: int = 0, call: int = 0) -> None:
        event.agent, event.step, event.call = self.name, step, call
        self.run.record(event)

    def session(self, step: int, attended: bool, call: int) -> Session:
        run, context = self.run, self.history.context
        emit = partial(self.emit, step=step, call=call)
        folder = f"contexts/{context}" if context else f"agents/{self.name}" if self.name else ""
        files = replace(run.files, emit=emit, folder=folder, named=files_in(run.state.goal))
        if run.model.profile.led and not attended and step > self._last_led:
            files = replace(files, spare_users=True)
        return Session(
            settings=run.settings,
            files=files,
            model=run.model,
            sources=run.sources,
            emit=emit,
            state=run.state,
            request=run.request(self.goal),
            context=context,
            attended=attended,
            page=max(1500, min(PAGE, run.model.room * 3 // 2)),
            step=step,
            call=call,
            templates=run.templates,
            maker=replace(run.maker, files=files, emit=emit),
            queries=run.queries,
            commands=self.commands,
            team=run.team,
            finish=self._finish,
        )

    def _finish(self, reason: str, unmet: list[str]) -> str:
        run = self.run
        if not self.name:
            run.poll()
        missing = (
            run.finish.citation_faults(self.name)
            if self.name
            else run.finish.refusals(reason, run.checklist, run.model, owned_up=bool(unmet))
        )
        if missing:
            raise Mistake("Not finished:\n" + "\n".join(f"- {one}" for one in missing[:20]))
        return "Finished."
