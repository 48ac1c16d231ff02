"""Asks the model for the next step."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from autoagent.agent.choices import choices
from autoagent.agent.finish import Finish
from autoagent.agent.history import size_of, squeezed
from autoagent.agent.recorder import Track
from autoagent.agent.reply import read_reply
from autoagent.agent.schema import Choices, step_schema
from autoagent.agent.steering import Steering
from autoagent.core.command import Command, Schema
from autoagent.core.errors import Halt
from autoagent.core.events import Emit, Folded, Replied
from autoagent.core.prompts import prompt
from autoagent.model.client import Filtered, Model, Overflow
from autoagent.model.dialect import Message
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState

MOST_OVERFLOWS = 8


@dataclass(frozen=True)
class Decider:
    """`name` is empty for the main agent."""

    name: str
    track: Track
    commands: Mapping[str, Command]
    model: Model
    files: Files
    state: RunState
    steering: Steering
    finish: Finish
    emit: Emit

    def next_step(self) -> Replied:
        model, history = self.model, self.track.history
        if not self.name and model.budget.nearly_spent(steps=False) and self.finish.open_templates():
            raise Halt("limit", "The budget was nearly spent, so the rest went to writing up. Raise it to go on.")
        schema = step_schema(self.commands, self._choices(), model.profile.led) if model.guided else self._full_schema
        for _ in range(MOST_OVERFLOWS):
            try:
                reply = model.chat(self._messages(), "step", schema, model.profile.step_reply)
            except Overflow:
                continue
            except Filtered as error:
                if not (history.turn and history.turns):
                    raise Halt("failed", f"The goal cannot be sent: {error}. Word it differently.") from None
                self.emit(Folded(history.turn.reply.step))  # the results that it objects to leave the prompt
                continue
            return read_reply(reply, self.commands)
        raise Halt("failed", f"The goal does not fit the model's window of {model.window:,} tokens. Use a larger one.")

    def _messages(self) -> list[Message]:
        model, history = self.model, self.track.history
        # Near the end of a token budget, a smaller prompt buys the steps that writing up needs.
        limit = min(model.settings.fold_at or model.room, model.room, max(2000, model.budget.tokens_left / 4))
        messages = history.messages(self._system_prompt)
        through = history.fold_point(int(limit)) if size_of(messages) > limit else 0
        if through:
            self.emit(Folded(through))
            messages = history.messages(self._system_prompt)
        return squeezed(messages, model.room)

    def _choices(self) -> Choices:
        is_led, closed = self.model.profile.led, []
        if not self.steering.may_use_web:
            closed.append("google")
        if self.model.settings.offline:
            closed.append("browse_website")
        if is_led and not self.name and (self.finish.absent_files() or self.finish.open_templates()):
            closed.append("task_complete")
        return choices(self.commands, self.files, self.state, self.track.history, self.track.stalls, closed, is_led)

    @cached_property
    def _full_schema(self) -> Schema:
        return step_schema(self.commands)

    @cached_property
    def _system_prompt(self) -> str:
        settings = self.model.settings
        identity = ", ".join(filter(None, [settings.ai_name, settings.ai_role.rstrip(".")])) or "an autonomous agent"
        lines = [f"{one.signature}: {one.summary[:200]}" for one in self.commands.values() if one.listed]
        hidden = len(self.commands) - len(lines)
        if hidden:
            lines.append(f"{hidden} more tools: find one with help(topic), and give its args as JSON in a string.")
        return prompt(
            "system",
            identity=f"the sub-agent {self.name}" if self.name else identity,
            today=time.strftime("%Y-%m-%d"),
            commands="\n".join(lines),
            goal=self.track.goal,
        )
