"""Notices steps that bring nothing new: repeats, cycles, idling, failures and invalid replies."""

import json
from contextlib import suppress

from autoagent.agent.history import History
from autoagent.agent.reply import Call
from autoagent.core import events as e
from autoagent.core.errors import Halt, Refused
from autoagent.core.prompts import prompt
from autoagent.core.text import digest, one_line
from autoagent.model.client import Model

WARN_AT = 2
REFLECT_AT = 3
STUCK_AT = 6
MOST_REFUSALS = 3
MOST_REREADS = 3  # of a result that has been folded away


def key_of(call: Call) -> str:
    return digest(json.dumps(call, sort_keys=True))


class Stalls:
    def __init__(self) -> None:
        self.idle = 0  # steps in a row
        self.refusals = 0  # of the finish, since the last progress
        self.tried: set[str] = set()  # the calls that have had their result in this stall
        self.failed: dict[str, Call] = {}  # since the last progress
        self.done: set[str] = set()  # every call that has succeeded
        self._seen: dict[str, tuple[int, int]] = {}  # how often a result came, and at which step last
        self._calls: list[Call] = []
        self._folded = 0

    def apply(self, event: e.Event) -> None:
        match event:
            case e.Replied():
                self.idle += 1
                self._calls = event.commands
            case e.Folded():
                self._folded = event.through
            case e.CommandDone():
                call = self._calls[event.call]
                if event.ok:
                    self.done.add(key_of(call))
                times, last = self._seen.get(event.news, (0, 0))
                self._seen[event.news] = times + 1, event.step
                if event.news and (not times or (last <= self._folded and times < MOST_REREADS)):
                    self._reset()
                    return
                self.tried.add(key_of(call))
                if not (event.ok):
                    self.failed |= {key_of(call): call}
                self.refusals += event.name == "task_complete" and not event.ok
            case e.Noted(by_user=True) | e.RunEnded(status="stuck" | "incomplete"):
                self._reset()

    def _reset(self) -> None:
        self.idle = self.refusals = 0
        self.tried, self.failed = set(), {}

    def forbids(self, call: Call) -> bool:
        return self.idle > REFLECT_AT and call["name"] != "task_complete" and key_of(call) in self.tried


def answer_a_stall(stalls: Stalls, history: History, goal: str, lessons: int, model: Model, emit: e.Emit) -> None:
    """Warn, then reflect and refuse the repeat, then stop. `lessons` is how many the run has drawn so far."""
    if stalls.refusals >= MOST_REFUSALS:
        raise Halt("incomplete", "The finish was refused three times, with no progress in between.")
    if stalls.idle >= STUCK_AT:
        fault = history.turn.reply.fault if history.turn else ""
        last = f" The last reply: {fault}." if fault else ""
        raise Halt("stuck", f"{stalls.idle} steps in a row brought nothing new.{last}")
    if not history.turn or history.entries[-1] is not history.turn:
        return
    if stalls.idle == WARN_AT:
        emit(e.Noted(prompt("stalled")))
    elif stalls.idle == REFLECT_AT:
        steps = []
        for turn in history.turns[-stalls.idle :]:
            outcome = turn.reply.fault or " ".join(one.text for one in turn.results.values())
            steps.append(f"{turn.note} {one_line(outcome, 200)}")
        with suppress(Refused):
            lesson = model.ask(prompt("reflect", goal=goal, steps="\n".join(steps)), 80, fast=True)
            emit(e.Noted(f"Lesson: {one_line(lesson, 400)}", f"lesson:{lessons % 3}"))
