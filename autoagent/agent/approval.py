"""Asks the user before a step does more than read the workspace."""

import re
import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

from autoagent.agent.preview import preview
from autoagent.agent.reply import Call
from autoagent.core.command import Command
from autoagent.core.errors import Halt
from autoagent.workspace.files import Files

Ask = Callable[[str], str | None]  # None is the end of input
QUESTION = "y to run, y -N for N steps, s for self-critique, n to stop, or type feedback: "


class Verdict(NamedTuple):
    action: str  # run, approved (by the user, for this very step), critique, feedback or stop
    text: str = ""


class Approver:
    def __init__(self, ask: Ask | None) -> None:
        self._ask = ask
        self._ahead = 0
        self._lock = threading.Lock()

    def decide(self, calls: list[Call], commands: Mapping[str, Command], files: Files) -> Verdict:
        if not self._ask or all(call["name"] in commands and commands[call["name"]].effect == "read" for call in calls):
            return Verdict("run")
        with self._lock:
            if self._ahead:
                self._ahead -= 1
                return Verdict("run")
            shown = "".join(f"{preview(call, files)}\n" for call in calls)
            while (
                not (answer := self._ask(shown + QUESTION))
                or not answer.strip()
                or re.match(r"[yY] *-(?! *0*[1-9]\d{0,8} *$)", answer)
            ):
                shown = ""
                if answer is None:
                    raise Halt("stopped", "The input ended, so the step was not approved. Use -c to run unattended.")
            word = answer.strip().lower()
            many = re.fullmatch(r"y(?:es)?(?: *-? *(\d{1,9}))?", word)
            if many:
                self._ahead = max(0, int(many[1] or 1) - 1)
                return Verdict("approved")
            return Verdict({"s": "critique", "n": "stop", "no": "stop"}.get(word, "feedback"), answer.strip())
