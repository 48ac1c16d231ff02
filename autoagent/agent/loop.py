"""The loop: notice changes, decide, validate, approve, dispatch, record. It emits events and never prints."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from autoagent.agent.approval import Approver
from autoagent.agent.decide import Decider
from autoagent.agent.dispatch import Dispatcher
from autoagent.agent.history import Turn
from autoagent.agent.led.lead import Lead
from autoagent.agent.recorder import Recorder, Track
from autoagent.agent.sessions import Sessions
from autoagent.agent.stalls import answer_a_stall
from autoagent.agent.updates import Updates
from autoagent.commands.session import Session
from autoagent.core.command import Command
from autoagent.core.errors import Halt
from autoagent.core.events import Event, Noted, Replied, Spent
from autoagent.core.prompts import prompt
from autoagent.model.budget import Request
from autoagent.model.client import Model


@dataclass
class Agent:
    """The main agent has no name. A sub-agent is the same loop with a name, a folder and no sub-agents."""

    name: str
    recorder: Recorder
    commands: Mapping[str, Command]
    model: Model
    updates: Updates
    lead: Lead
    decider: Decider
    approver: Approver
    sessions: Sessions
    _last_led: int = 0  # the latest step that the runtime took

    @property
    def _track(self) -> Track:
        return self.recorder.tracks[self.name]

    def _emit(self, event: Event) -> None:
        self.recorder.record_for(self.name, event)

    def work(self) -> str:
        """Take steps until the finish is accepted, and give the closing words. Raises Halt on any other ending."""
        track, history = self._track, self._track.history
        while True:
            if history.turn and history.turn.open:
                self._carry_out(history.turn)
            self.updates.announce()
            if history.finished is not None:
                return history.finished
            answer_a_stall(track.stalls, history, track.goal, len(self.recorder.state.lessons), self.model, self._emit)
            self.recorder.record_step(self.name, self._obvious_step() or self.decider.next_step())

    def _obvious_step(self) -> Replied | None:
        if not self.model.profile.led:
            return None
        step = self.lead.for_sub_agent(self._track.goal) if self.name else self.lead.next()
        if not step:
            return None
        if step.commands[0]["name"] != "task_complete":  # finishing is never what the limit is for
            with self.model.budget.hold(Request(steps=1)):
                self.model.spend(Spent(0, None, 1))
        self._last_led = self.recorder.state.step + 1
        return step

    def _session(self, step: int, is_attended: bool, call: int) -> Session:
        """A step that a led model chose by itself may change no file of the user's."""
        spares_users = self.model.profile.led and not is_attended and step > self._last_led
        return self.sessions.open(self.name, self.commands, step, call, is_attended, spares_users)

    def _carry_out(self, turn: Turn) -> None:
        step, calls = turn.reply.step, turn.reply.commands
        verdict = self.approver.decide(
            [] if turn.started else calls, self.commands, self._session(step, False, 0).files
        )
        session_for = partial(self._session, step, verdict.action == "approved")
        dispatcher = Dispatcher(turn, self.commands, self._track.stalls, session_for)
        if verdict.action in ("run", "approved"):
            dispatcher.run()
            return
        dispatcher.decline(turn.open, "Not run: the user declined it.")
        if verdict.action == "stop":
            raise Halt("stopped", "You stopped the run.")
        if verdict.action == "feedback":
            self._emit(Noted(verdict.text, f"told:feedback:{step}", by_user=True))
        else:
            subject = f"It proposes: {json.dumps(calls, ensure_ascii=False)[:3000]}"
            critique = self.model.ask(prompt("critique", goal=self._track.goal, subject=subject), 150, fast=True)
            self._emit(Noted(f"Self-critique: {critique}", by_user=True))
