"""Knows the agent's own text by its content, so that renaming or copying it makes no source of it."""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from autoagent.core.errors import AgentError
from autoagent.core.events import FileChanged
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import Workspace
from autoagent.workspace.versions import Versions

MARK_BYTES = 8
MOST_READ = 500_000  # bytes of a file whose lines the model may be repeating


def _mark(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=MARK_BYTES).digest()


def _lines(data: bytes) -> Iterator[bytes]:
    return filter(None, map(bytes.strip, data.removeprefix(b"\xef\xbb\xbf").splitlines()))


def _new_marks(data: bytes, known: Iterable[bytes]) -> set[bytes]:
    return set(map(_mark, set(_lines(data)).difference(known)))


class Authorship:
    """A hash of each line that the agent wrote, in a file of its own, so that it outlasts the index and `prune`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, workspace.private / "written"
        self._lock = threading.RLock()
        self._loaded: set[bytes] | None = None
        self._read: set[int] = set()

    @property
    def _marks(self) -> set[bytes]:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._stored() if self._path.exists() else self._from_journals()
            return self._loaded

    def _stored(self) -> set[bytes]:
        data = self._path.read_bytes()
        return {data[at : at + MARK_BYTES] for at in range(0, len(data), MARK_BYTES)}

    def _from_journals(self) -> set[bytes]:
        """For a workspace from before this file was kept. A file that was only moved stays the user's."""
        versions, written, users = Versions(self._workspace), set[bytes](), set[bytes]()
        for run in run_ids(self._workspace):
            with suppress(AgentError, OSError):
                for _, change in Journal(self._workspace, run).replay((FileChanged,)):
                    assert isinstance(change, FileChanged)
                    if change.before and not change.was_ours and versions.has(change.before):
                        users |= _new_marks(versions.read(change.before), ())
                    if change.after and versions.has(change.after):
                        written |= _new_marks(versions.read(change.after), ())
        return written - users

    def note_read(self, data: bytes) -> None:
        """Lines that the model may copy, without making them its own."""
        self._read.update(map(hash, _lines(data[:MOST_READ])))

    def note_written(self, data: bytes, old: bytes = b"") -> None:
        lines = set(_lines(data)).difference(_lines(old))
        self._add({_mark(line) for line in lines if hash(line) not in self._read})

    def note_export(self, data: bytes) -> None:
        self._add({_mark(data)})

    def _add(self, marks: set[bytes]) -> None:
        with self._lock:
            new = marks - self._marks if self._path.exists() else marks | self._marks
            if (new or not self._path.exists()) and self._workspace.exists:
                with self._path.open("ab") as file:
                    file.write(bytes(-file.tell() % MARK_BYTES) + b"".join(new))  # a full disk may have torn the last
            self._marks.update(marks)

    def exported(self, data: bytes) -> bool:
        return _mark(data) in self._marks

    def wrote_line(self, line: str) -> bool:
        return _mark(line.strip().encode(errors="replace")) in self._marks

    def wrote(self, data: bytes) -> bool:
        """Whether it is an export, or at least half of its text is the agent's."""
        if not self._marks or self.exported(data):
            return bool(self._marks)
        own = other = 0
        for line in _lines(data):
            if _mark(line) in self._marks:
                own += len(line)
            elif (other := other + len(line)) > len(data) / 2:
                return False
        return own >= max(other, 1)
