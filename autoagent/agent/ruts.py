"""Notices steps that bring nothing new: repeats, cycles, idling, failures and invalid replies."""

import json

from autoagent.agent.reply import Call
from autoagent.core import events as e
from autoagent.core.text import digest

WARN_AT = 2
REFLECT_AT = 3
STUCK_AT = 6
MOST_REFUSALS = 3
MOST_REREADS = 3  # of a result that has been folded away


def key_of(call: Call) -> str:
    return digest(json.dumps(call, sort_keys=True))


class Ruts:
    def __init__(self) -> None:
        self.idle = 0  # steps in a row
        self.refusals = 0  # of the finish, since the last progress
        self.tried: set[str] = set()  # the calls that have had their result in this rut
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
                self.done.update([key_of(call)] * event.ok)
                times, last = self._seen.get(event.news, (0, 0))
                self._seen[event.news] = times + 1, event.step
                if event.news and (not times or (last <= self._folded and times < MOST_REREADS)):
                    self._reset()
                    return
                self.tried.add(key_of(call))
                self.failed |= {} if event.ok else {key_of(call): call}
                self.refusals += event.name == "task_complete" and not event.ok
            case e.Noted(by_user=True) | e.RunEnded(status="stuck" | "incomplete"):
                self._reset()

    def _reset(self) -> None:
        self.idle = self.refusals = 0
        self.tried, self.failed = set(), {}

    def forbids(self, call: Call) -> bool:
        return self.idle > REFLECT_AT and call["name"] != "task_complete" and key_of(call) in self.tried
