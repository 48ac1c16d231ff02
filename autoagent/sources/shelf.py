"""Keeps the archive in step with the user's own files."""

import re
import threading

from autoagent.core.errors import AgentError, Refused
from autoagent.core.events import Emit, SourceFailed
from autoagent.sources.archive import Archive, Source
from autoagent.sources.formats.extract import Document, extract
from autoagent.workspace.files import Files
from autoagent.workspace.paths import CONTEXT_TEMPLATE, INSTRUCTIONS, OWN_FOLDERS


class Shelf:
    """A file is indexed once, and again only when it has changed."""

    def __init__(self, files: Files, archive: Archive, emit: Emit) -> None:
        self._files, self._archive, self._emit = files, archive, emit
        self._unreadable: dict[str, tuple[str, str]] = {}
        self._lock = threading.Lock()

    def is_source(self, path: str) -> bool:
        """The user's documents are. Templates, instructions and whatever the agent wrote are not."""
        steering = path.casefold().startswith(("templates/", CONTEXT_TEMPLATE, INSTRUCTIONS, *OWN_FOLDERS))
        return not steering and self._files.last_written(path) is None

    def stamp(self, path: str) -> str:
        status = (self._files.workspace.root / path).stat()
        changed = status.st_ctime_ns if status.st_nlink == 1 else status.st_ino  # each new link resets the change time
        return f"{status.st_mtime_ns}:{changed}:{status.st_size}"

    def add(self, path: str) -> Source:
        """Raises Refused, with the cause, for a file that cannot be read."""
        stamp, known = self.stamp(path), self._archive.source(path)
        if known and known.stamp == stamp and known.kind == "file":
            return known
        if self._unreadable.get(path, ("", ""))[0] != stamp:
            try:
                return self._archive.store(path, "file", extract(self._files.require(path), path), stamp)
            except (AgentError, PermissionError) as error:
                self._unreadable[path] = stamp, str(getattr(error, "strerror", None) or error)
                self._archive.retire(path)
                self._emit(SourceFailed(path, self._unreadable[path][1]))
        raise Refused(f"Cannot read {path}: {self._unreadable[path][1]}.")

    def unreadable(self, path: str) -> str:
        """Why a file that is there cannot be read, or nothing."""
        known = self._archive.source(path)
        return "" if known and known.stamp else self._unreadable.get(path, ("", ""))[1]

    def add_note(self, path: str, kind: str = "note") -> str:
        """Index a file that is no source, for finding but never for citing. Gives its location in the archive."""
        stamp, known = self.stamp(path), self._archive.source(location := f"{kind}:{path}")
        if not known or known.stamp != stamp:
            text = re.sub(r"(?m)^\[\^.*$|^(?=- )", "\n", self._files.text(path))
            self._archive.store(location, kind, Document([("", text)], path), stamp)
        return location

    def _report_links(self, listed: set[str]) -> None:
        folder = self._files.workspace.root / "sources"
        for link in (path for path in [folder, *folder.glob("[!.]*")] if path.is_symlink()):
            path = link.relative_to(folder.parent).as_posix()
            if path not in listed and path not in self._unreadable:
                self._unreadable[path] = "", "it is a link to a folder, or out of the workspace (copy it in with -s)"
                self._emit(SourceFailed(path, self._unreadable[path][1]))

    def sync(self, also: list[str] | None = None) -> None:
        """Index sources/ and the other files that were read. An unreadable one is reported, and the rest go on."""
        with self._lock:
            known = [source.location for source in self._archive.sources("file")]
            present = self._files.workspace.files("sources")
            listed = set(present)
            self._report_links(listed)
            for path in dict.fromkeys([*present, *known, *(also or [])]):
                try:
                    if (path in listed or self._files.exists(path)) and self.is_source(path):
                        self.add(path)
                    else:
                        self._archive.retire(path)
                except (Refused, FileNotFoundError):
                    continue
