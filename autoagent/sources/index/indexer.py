"""Keeps the archive in step with the user's own files."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from autoagent.core.errors import AgentError, Halt, Mistake, Refused
from autoagent.core.events import Emit, Notice, Progress, SourceFailed
from autoagent.core.threads import background
from autoagent.model.budget import OUT_OF_BUDGET, Budget
from autoagent.sources.document import Document
from autoagent.sources.formats.readers import BINARY, read_document
from autoagent.sources.formats.workers import Runner, Workers
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import OWN_TEXT, Files
from autoagent.workspace.paths import CONTEXT_TEMPLATE, INSTRUCTIONS, OWN_FOLDERS
from autoagent.workspace.stores.passages import Source

LONG = 3_000_000  # characters, from which indexing shows its progress


class Indexer:
    """A file is indexed once, and again only when it has changed. Indexing stops when the `budget` has no time left."""

    def __init__(self, files: Files, archive: Archive, emit: Emit, budget: Budget, workers: Workers) -> None:
        self._files, self._archive, self._emit, self._budget = files, archive, emit, budget
        self._unreadable: dict[str, tuple[str, str]] = {}
        self._unread: set[str] = set()  # for want of time
        self._told: set[str] = set()
        self._own: dict[tuple[str, str], bool] = {}
        self._workers, self._ahead = workers, dict[tuple[str, str], Future[Document]]()
        self._lock = threading.Lock()

    def is_source(self, path: str) -> bool:
        """The user's documents are. Templates, instructions and whatever the agent wrote, under any name, are not."""
        steering = path.casefold().startswith(("templates/", CONTEXT_TEMPLATE, INSTRUCTIONS, *OWN_FOLDERS))
        if steering or self._files.last_written(path) is not None:
            return False
        stamp, known = self.stamp(path), self._archive.source(path)
        if (path, stamp) not in self._own and not (known and known.stamp == stamp):
            with suppress(AgentError, PermissionError):  # reading it will tell why
                self._own[path, stamp] = self._files.authorship.wrote(self._files.require(path))
            if self._own.get((path, stamp)) and path.startswith("sources/"):
                self._emit(SourceFailed(path, OWN_TEXT))
        return not self._own.get((path, stamp))

    def stamp(self, path: str) -> str:
        status = (self._files.workspace.root / path).stat()
        changed = status.st_ctime_ns if status.st_nlink == 1 else status.st_ino  # each new link resets the change time
        return f"{status.st_mtime_ns}:{changed}:{status.st_size}"

    def add(self, path: str) -> Source:
        """Raises Refused, with the cause, for a file that cannot be read."""
        stamp, known = self.stamp(path), self._archive.source(path)
        cause = self._files.workspace.unreadable.get(path)
        if cause:
            self._unreadable[path] = stamp, cause
            self._archive.retire(path)
        elif known and known.stamp == stamp and known.kind == "file":
            self._tell_gaps(path)
            return known
        if self._unreadable.get(path, ("", ""))[0] != stamp:
            try:
                return self._read(path, stamp)
            except (Mistake, Refused, PermissionError) as error:
                self._unreadable[path] = stamp, str(getattr(error, "strerror", None) or error)
                self._archive.retire(path)
                self._emit(SourceFailed(path, self._unreadable[path][1]))
        raise Refused(f"Cannot read {path}: {self._unreadable[path][1]}.")

    def _read_document(self, path: str) -> Document:
        def report(what: str, done: int, total: int) -> None:
            self._budget.check_time()
            self._emit(Progress(f"{what} {path}", done, total))

        is_editable = path.lower().endswith(".json") and not path.startswith("sources/")  # so it is shown to the letter
        return read_document(
            self._files.require(path), "" if is_editable else path, runner=Runner(self._workers, report)
        )

    def _read(self, path: str, stamp: str) -> Source:
        def check(done: int, total: int) -> None:
            self._budget.check_time()
            if total > LONG:
                self._emit(Progress(f"Indexing {path}", done, total))

        self._unread.add(path)
        ahead = self._ahead.pop((path, stamp), None)
        try:
            document = self._budget.in_time(ahead.result if ahead else lambda: self._read_document(path))
            source = self._archive.store(path, "file", document, stamp, check)
        except (Mistake, Refused, OSError):
            self._unread.discard(path)
            raise
        self._unread.discard(path)
        self._unreadable.pop(path, None)
        if document.gaps or self._archive.kept.unread_parts(path).get():
            self._archive.kept.unread_parts(path).set(document.gaps)
        self._told.discard(path)
        self._tell_gaps(path)
        return source

    def _tell_gaps(self, path: str) -> None:
        """Once in each run, whether or not this run read the file."""
        if path not in self._told:
            self._told.add(path)
            for gap in self._archive.kept.unread_parts(path).get() or []:
                self._emit(Notice(f"{path}: {gap}."))

    def _read_ahead(self, paths: list[str]) -> None:
        """Other cores parse the next files while this one is indexed."""
        for path in paths:
            with suppress(OSError):
                stamp, known = self.stamp(path), self._archive.source(path)
                is_new = not (known and known.stamp == stamp) and path not in self._unreadable
                if is_new and path.lower().endswith(BINARY) and (path, stamp) not in self._ahead:
                    self._ahead[path, stamp] = background(partial(self._read_document, path))

    @property
    def ran_out_of_time(self) -> bool:
        return bool(self._unread)

    def unreadable(self) -> dict[str, str]:
        """The files that are there but cannot be read now, and why."""
        causes = {path: cause for path, (_, cause) in list(self._unreadable.items()) if self._files.exists(path)}
        return causes | dict.fromkeys(list(self._unread), OUT_OF_BUDGET)

    def add_note(self, path: str, kind: str = "note") -> str:
        """Index a file that is no source, for finding but never for citing. Gives its location in the archive."""
        stamp, known = self.stamp(path), self._archive.source(location := f"{kind}:{path}")
        if not known or known.stamp != stamp:
            text = re.sub(r"(?m)^\[\^.*$|^(?=- )", "\n", self._files.text(path))
            self._archive.store(location, kind, Document.of_text(text, path), stamp)
        return location

    def _report_links(self, listed: set[str]) -> None:
        folder = self._files.workspace.root / "sources"
        for link in (path for path in [folder, *folder.glob("[!.]*")] if path.is_symlink()):
            path = link.relative_to(folder.parent).as_posix()
            if path not in listed and path not in self._unreadable:
                self._unreadable[path] = "", "it is a link to a folder, or out of the workspace (copy it in with -s)"
                self._emit(SourceFailed(path, self._unreadable[path][1]))

    def sync(self, also: list[str] | None = None, until: Callable[[], bool] = lambda: False) -> None:
        """Index sources/ and the other files that were read. An unreadable one is reported, and the rest go on."""
        with self._lock:
            known = [source.location for source in self._archive.sources("file")]
            present = self._files.workspace.files("sources")
            listed = set(present)
            self._report_links(listed)
            paths = list(dict.fromkeys([*present, *known, *(also or [])]))
            for number, path in enumerate(paths):
                if until():
                    return
                self._read_ahead(present[number + 1 : number + self._workers.size])
                try:
                    if (path in listed or self._files.exists(path)) and self.is_source(path):
                        self.add(path)
                    else:
                        self._archive.retire(path)
                except (Refused, FileNotFoundError):
                    continue
                except Halt as halt:
                    if halt.status != "limit":
                        raise
            self._ahead.clear()
            self._workers.close()  # their memory is the model's now
