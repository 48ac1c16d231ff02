"""Every change to a workspace file goes through here: checked, kept, journalled, then made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from autoagent.core.errors import Mistake, Refused
from autoagent.core.events import Emit, FileChanged
from autoagent.core.text import decode, digest, some
from autoagent.workspace.authorship import Authorship
from autoagent.workspace.paths import Workspace
from autoagent.workspace.stores.database import Database
from autoagent.workspace.stores.file_marks import FileMarks
from autoagent.workspace.versions import Versions, write_atomically

MAX_FILE_BYTES = 50_000_000
OWN_TEXT = "the agent wrote this text, so it is no source"


@dataclass(frozen=True)
class Files:
    """Methods take a `path` as `resolve` returns it. `folder` is what a bare name means."""

    workspace: Workspace
    db: Database
    emit: Emit
    authorship: Authorship
    folder: str = ""
    named: Collection[str] = ()
    markdown_only: bool = False
    spare_users: bool = False  # refuses any change to a file that the user wrote

    @property
    def versions(self) -> Versions:
        return Versions(self.workspace)

    @property
    def _marks(self) -> FileMarks:
        return FileMarks(self.db)

    def resolve(self, name: str) -> str:
        """The full relative path for a name that the model gives."""
        name = name.strip()
        path = self.workspace.relative(name)
        if not path:
            raise Mistake("Give the name of a file, such as notes.md.")
        bare = "/" not in name and "\\" not in name
        if bare and self.folder and name not in self.named and not (self.workspace.root / path).exists():
            return self.workspace.relative(f"{self.folder}/{name}")
        return path

    def exists(self, path: str) -> bool:
        return self.workspace.is_file(path)

    def peek(self, path: str) -> bytes | None:
        """The content, or None where there is no such file."""
        file = self.workspace.root / self.workspace.relative(path)
        if not file.is_file():
            return None
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Refused(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it")
        return file.read_bytes()

    def text(self, path: str) -> str:
        """The text, or an empty string where there is no such file."""
        data = self.peek(path) or b""
        self.authorship.note_read(data)
        return decode(data)

    def require(self, path: str) -> bytes:
        data = self.peek(path)
        if data is not None:
            return data
        if (self.workspace.root / path).is_dir():
            raise Mistake(f"{path} is a folder, with: {some(self.workspace.files(path))}.")
        others = self.workspace.listing()
        near = get_close_matches(path, others[:2000], 3)
        raise Mistake(f"There is no file {path}. Files: {some(dict.fromkeys(near + others))}.")

    def read(self, path: str) -> bytes:
        """The content, noting that the agent has seen it."""
        data = self.require(path)
        self.saw(path, data)
        self.authorship.note_read(data)
        return data

    def is_unseen(self, path: str, since: float) -> bool:
        """Whether the user saved this file after that time, and the agent has not read it."""
        if not self.exists(path) or self._marks.knows(path):
            return False
        return (self.workspace.root / path).stat().st_mtime > since

    def saw(self, path: str, data: bytes) -> None:
        self._marks.set_seen(path, digest(data))

    def mark_written(self, path: str, version: str | None) -> None:
        self._marks.set_written(path, version)

    def last_written(self, path: str) -> str | None:
        """The version that the agent last wrote here. Such a file is never a source."""
        return self._marks.written(path)

    def users_lines(self, path: str, text: str) -> str:
        """The lines of a file that the agent did not write."""
        version = self.last_written(path)
        if version is None:
            return text
        if not self.versions.has(version):
            return ""
        written = set(self.versions.read(version).decode(errors="replace").splitlines())
        return "\n".join(line for line in text.splitlines() if line not in written)

    def check(self, path: str, *, deleting: bool = False, seen: bool = True) -> None:
        """Raise unless the model may change this file. With `seen`, it must have seen the user's latest changes."""
        file = self.workspace.root / self.workspace.relative(path)
        why = self.workspace.protection(self.workspace.relative(path))
        if why:
            raise Mistake(f"Cannot change {path}: {why}. Use another name.")
        if self.spare_users and file.is_file() and self.last_written(path) is None:
            raise Mistake(f"Cannot change {path}: it is the user's. Use another name.")
        if self.markdown_only and not deleting and file.suffix.lower() != ".md":
            raise Mistake(f"Cannot write {path}: this run writes only .md files.")
        if (file.exists() and not file.is_file()) or any(parent.is_file() for parent in file.parents):
            raise Mistake(f"Cannot change {path}: it is a folder, or lies under a file. Use another name.")
        if seen and (data := self.peek(path)) is not None:
            last = self._marks.seen(path)
            if last and last != digest(data):
                raise Mistake(f"The user changed {path} since you last saw it. Read it again, and keep their changes.")

    def write(self, path: str, content: str | bytes, *, seen: bool = True) -> None:
        self.change({path: content.encode(errors="replace") if isinstance(content, str) else content}, seen=seen)

    def change(self, changes: Mapping[str, bytes | None], *, seen: bool = True, users: Collection[str] = ()) -> None:
        """Write and delete files for the model, all or nothing. The paths in `users` still hold the user's words."""
        with self.workspace.writing:
            for path, data in changes.items():
                self.check(path, deleting=data is None, seen=seen)
                if data and len(data) > MAX_FILE_BYTES:
                    raise Mistake(f"{path} would be larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
            done: list[FileChanged] = []
            try:
                done.extend(self.put(path, data, authored=path not in users) for path, data in changes.items())
            except OSError:
                for change in done:
                    self.undo(change)
                raise

    def put(self, path: str, data: bytes | None, *, authored: bool = True) -> FileChanged:
        """Make a change without the model's checks. Both versions are kept, and the intent is recorded first."""
        with self.workspace.writing:
            file, old = self.workspace.root / self.workspace.relative(path), self.peek(path)
            before = None if old is None else self.versions.keep(old)
            after = None if data is None else self.versions.keep(data, old)
            self.authorship.note_written(data if authored and data else b"", old or b"")
            self.emit(change := FileChanged(path, before, after, self.last_written(path) is not None))
            last = self._marks.seen(path)
            unread = old is not None and last not in (None, before)
            if authored and after and (after != before or self.last_written(path)):
                self.mark_written(path, after)
            if data is None:
                file.unlink(missing_ok=True)
                self._marks.forget(path)
            elif data != old:
                write_atomically(file, data, self.workspace.private / "tmp")
            if data is not None and not unread:
                self.saw(path, data)
            return change

    def undo(self, change: FileChanged) -> None:
        """Put a file back as it was before a change, and as whose it was."""
        data = self.versions.read(change.before) if change.before else None
        self.put(change.path, data, authored=False)
        if data is not None:
            self.mark_written(change.path, change.before if change.was_ours else None)
            self.saw(change.path, data)

    def version(self, path: str) -> str | None:
        return None if (data := self.peek(path)) is None else digest(data)
