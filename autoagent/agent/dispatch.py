"""Runs a step's commands: intent first, then the effect, then the result. It also finishes a half-done step."""

import json
import threading
from collections.abc import Callable, Mapping
from functools import partial
from itertools import groupby

from autoagent.agent.history import Turn
from autoagent.agent.reply import Call, needed
from autoagent.agent.stalls import Stalls, key_of
from autoagent.commands.session import Session
from autoagent.core.command import Command
from autoagent.core.errors import DISK_FULL, Mistake, Refused
from autoagent.core.events import CommandDone, CommandStarted, FileChanged
from autoagent.core.settings import redact
from autoagent.core.text import digest, plain
from autoagent.core.threads import side_by_side
from autoagent.sources.document import Document

GRACE_SECONDS = 2  # for a document to be rendered with its gaps
RESUME_THEMSELVES = ("fill_template", "answer_question", "make_table", "research")
ALREADY_INDEXED = ("read_file", "browse_website", "recall", "search_files", "help")
UNKNOWN = "The run was interrupted during this command, and its outcome is unknown. It was not repeated."


def _undo(session: Session, changes: list[FileChanged]) -> bool:
    """Take back what an interrupted command wrote. False if the user has changed one of its files since."""
    files = session.files
    first = {change.path: change for change in reversed(changes)}
    known = {(change.path, version) for change in changes for version in (change.before, change.after)}
    if any((path, files.version(path)) not in known for path in first):
        return False
    for change in first.values():
        files.undo(change)
    return True


class Dispatcher:
    def __init__(
        self, turn: Turn, commands: Mapping[str, Command], stalls: Stalls, session: Callable[[int], Session]
    ) -> None:
        self._turn, self._commands, self._stalls, self._session = turn, commands, stalls, session
        self._calls = turn.reply.commands
        self._ended = {number: threading.Event() for number, _ in turn.open}

    def _effect(self, call: Call) -> str:
        return self._commands[call["name"]].effect if call["name"] in self._commands else "outside"

    def _lane(self, item: tuple[int, Call]) -> object:
        """Neighbours in one lane run side by side."""
        number, call = item
        if call["name"] == "start_agent":
            return "agents"
        return "reads" if self._effect(call) in ("read", "fetch") and call["name"] != "task_complete" else number

    def run(self) -> None:
        for _, group in groupby(self._turn.open, self._lane):
            items, results = list(group), self._turn.results
            if any(not one.ok and self._effect(self._calls[n]) in ("write", "outside") for n, one in results.items()):
                self.decline(items, "Skipped, because an earlier command failed.")
            else:
                side_by_side(self._one, items)

    def decline(self, items: list[tuple[int, Call]], why: str) -> None:
        for number, call in items:
            self._session(number).emit(CommandDone(call["name"], False, why))

    def _one(self, item: tuple[int, Call]) -> None:
        number, call = item
        try:
            for earlier, other in enumerate(self._calls[:number]):
                if other["name"] == "start_agent" and other["args"]["name"].strip().casefold() in needed(call):
                    if earlier in self._ended:
                        self._ended[earlier].wait()
                    if earlier not in self._turn.results:
                        return  # the run is ending
            session = self._session(number)
            try:
                ok, text = True, self._attempt(number, call, session)
            except (Mistake, Refused) as error:
                ok, text = False, str(error)
            except OSError as error:
                if error.errno in DISK_FULL:
                    raise
                ok, text = False, f"The system refused: {error.strerror or error}."
            self._record(call, session, ok, plain(redact(text, session.settings.keys())))
        finally:
            self._ended[number].set()

    def _attempt(self, number: int, call: Call, session: Session) -> str:
        command = self._commands.get(call["name"])
        if not command:
            raise Mistake("That command is no longer available.")
        if number in self._turn.started:
            changes = [change for change in self._turn.changes if change.call == number]
            if not command.repeatable or not (command.name in RESUME_THEMSELVES or _undo(session, changes)):
                raise Refused(UNKNOWN)
        elif self._stalls.forbids(call):
            raise Mistake("Refused: you have just tried exactly this, and it brought nothing. Do something else.")
        session.model.budget.check_time()
        session.emit(CommandStarted(command.name))
        leading = [session] if command.wants_session else []
        work = partial(command.function, *leading, **call["args"])
        result = session.model.budget.in_time(work, GRACE_SECONDS)
        return result if isinstance(result, str) else "Done." if result is None else json.dumps(result, default=str)

    def _record(self, call: Call, session: Session, ok: bool, text: str) -> None:
        name, effect = call["name"], self._effect(call)
        # A read is new by what it brought; a write by what it asked for.
        news = digest(text) if effect in ("read", "fetch") else digest(key_of(call) + text * (effect == "outside"))
        stored = name in ALREADY_INDEXED or (effect != "write" and "[^p" in text)
        if ok and not stored and len(text) > (40 if effect != "write" or "agent" in name else 600):  # for `recall`
            location = f"result:{session.state.run}:{session.caller.step}:{session.caller.call}"
            session.sources.archive.store(
                location, "note", Document.of_text(text[:1_000_000], f"{name}, step {session.caller.step}")
            )
        if len(text) > session.page:
            text = f"{text[: session.page - 80]}\n(Cut at {session.page - 80} of {len(text)} characters. Use recall.)"
        session.emit(CommandDone(name, ok, text, news if ok and name not in ("do_nothing", "task_complete") else ""))
