"""The journal: a versioned, append-only JSONL log that is the only state of a run."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from autoagent.core import events
from autoagent.core.errors import Halt, UsageError
from autoagent.core.events import Event
from autoagent.workspace.paths import Workspace
from autoagent.workspace.versions import write_atomically

if sys.platform != "win32":
    import fcntl

VERSION = 2


def run_ids(workspace: Workspace) -> list[str]:
    """Oldest first."""
    return sorted(path.stem for path in (workspace.private / "runs").glob("*.jsonl"))


class Journal:
    def __init__(self, workspace: Workspace, run: str) -> None:
        self.run = run
        self.path = workspace.private / "runs" / f"{run}.jsonl"
        self._file: int | None = None
        self._lock = threading.Lock()

    @classmethod
    def new(cls, workspace: Workspace) -> "Journal":
        """Ids are numbered, so that their order survives a change of the clock."""
        number = max((int(run.partition("-")[0]) for run in run_ids(workspace)), default=0) + 1
        return cls(workspace, f"{number:05}-{time.strftime('%Y-%m-%d')}")

    @classmethod
    def latest(cls, workspace: Workspace) -> "Journal":
        runs = run_ids(workspace)
        if not runs:
            raise UsageError(f"There is no run in {workspace.root}. Start one with `autoagent run GOAL`.")
        return cls(workspace, runs[-1])

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines with their numbers. A torn last line is left out."""
        with self.path.open("rb") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.endswith(b"\n"))

    def parse(self, number: int, line: bytes) -> Event:
        try:
            record = json.loads(line)
            if number == 1 and record["version"] > VERSION:
                raise UsageError(f"{self.path} was written by a newer autoagent. Upgrade to open it.")
            return events.from_dict(record)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UsageError(f"Line {number} of {self.path} is damaged. Restore it, or start a new run.") from None

    def replay(self, only: tuple[type[Event], ...] = ()) -> Iterator[tuple[int, Event]]:
        """The events that count. What a rewind took back is left out, but for its spending and options."""
        undone = [
            range(json.loads(line)["line"], number)
            for number, line in self.lines()
            if line.startswith(b'{"type": "rewound"')
        ]
        starts = tuple(f'{{"type": "{kind.type}"'.encode() for kind in only)
        for number, line in self.lines():
            if only and not line.startswith(starts):
                continue
            event = self.parse(number, line)
            if isinstance(event, events.Spent | events.RunResumed) or not any(number in span for span in undone):
                yield number, event

    def start(self, first: events.RunStarted) -> None:
        write_atomically(self.path, self._encode(first))

    def open(self) -> None:
        """Get ready to append, dropping a torn last line."""
        whole = sum(len(line) for _, line in self.lines())
        self._file = os.open(self.path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        os.ftruncate(self._file, whole)
        if sys.platform != "win32":
            fcntl.flock(self._file, fcntl.LOCK_EX)

    def is_open(self) -> bool:
        """Whether a live process is writing it. Windows cannot tell, so a killed run there seems to go on."""
        if sys.platform == "win32":
            return True
        with self.path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def append(self, event: Event) -> None:
        data = self._encode(event)
        with self._lock:
            if self._file is None:
                raise Halt("stopped", "The run has ended.")
            size = os.fstat(self._file).st_size
            try:
                while data:
                    data = data[os.write(self._file, data) :]
                if isinstance(event, events.FileChanged):
                    os.fsync(self._file)
            except OSError:
                with suppress(OSError):
                    os.ftruncate(self._file, size)
                raise

    def close(self) -> None:
        with self._lock:
            if self._file is not None:
                os.close(self._file)
                self._file = None

    @staticmethod
    def _encode(event: Event) -> bytes:
        return json.dumps(event.to_dict(), ensure_ascii=False).encode(errors="replace") + b"\n"
