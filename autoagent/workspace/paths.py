"""The workspace's layout, and the rules that keep every path inside it."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from autoagent.core.errors import Mistake, UsageError

CONTEXT_TEMPLATE = "contexts/context_template.md"
INSTRUCTIONS = "instructions.md"
OWN_FOLDERS = ("runs/", "memory/", "batch/")  # written by the runtime, and left out of listings
_ODD = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


def is_litter(name: str) -> bool:
    """Dot-files, and what editors and file managers leave behind."""
    return name.startswith((".", "~")) or name.endswith("~") or name.lower() in ("thumbs.db", "desktop.ini")


class Workspace:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().resolve()
        self.private = self.root / ".autoagent"
        self.writing = threading.RLock()
        self.given: list[str] = []  # the originals whose copies are in use
        self.set_aside: set[str] = set()  # the copies of others, which no command can see
        self.unreadable: dict[str, str] = {}  # copies that may be out of date, and why

    @property
    def exists(self) -> bool:
        return self.private.is_dir()

    def create(self) -> None:
        try:
            for name in ("templates", "sources", "contexts", ".autoagent/tmp"):
                (self.root / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot use {self.root} as a workspace: {error.strerror}. Choose one with -w.") from None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """One run at a time. The system releases the lock when its holder dies."""
        from filelock import FileLock, Timeout

        self.create()
        lock = FileLock(self.private / "lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(
                f"Another run is using {self.root}. Watch it with `autoagent status`, or choose a workspace with -w."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def relative(self, name: str) -> str:
        """The workspace path that `name` really points at, with links resolved."""
        if len(name) > 1000 or _ODD.search(name):
            raise Mistake("That path is too long or has control characters. Use a short, plain name.")
        typed = name.strip().replace("\\", "/")
        real = Path(os.path.realpath(self.root / typed))
        if not real.is_relative_to(self.root) or (os.name != "nt" and re.match(r"~/|[A-Za-z]:/", typed)):
            raise Mistake(f"{name} is outside the workspace. Use a relative path, such as notes.md.")
        parts = real.relative_to(self.root).parts
        if any(part.startswith(".") for part in (*parts, *self._typed_parts(typed))):
            raise Mistake(f"{name} is hidden. Names that start with a dot are off limits.")
        if any(len(part.encode()) > 255 for part in parts):
            raise Mistake("That name is too long. Use a shorter one.")
        if "/".join(parts) in self.set_aside:
            raise Mistake(f"{name} was given to an earlier run, and is not among this run's documents.")
        return "/".join(parts)

    @staticmethod
    def _typed_parts(typed: str) -> list[str]:
        return [] if Path(typed).is_absolute() else [part for part in typed.split("/") if part not in (".", "..")]

    def protection(self, path: str) -> str:
        """Why the model may not change this path, or an empty string."""
        lower = path.casefold()
        folder = lower.partition("/")[0]
        if folder == "sources":
            return "sources/ holds the user's documents, and is read-only"
        if folder == INSTRUCTIONS or lower == CONTEXT_TEMPLATE:
            return f"{path} is the user's to edit"
        if folder == "templates" and (self.root / path).exists():
            return "existing templates cannot be changed"
        return ""

    def files(self, folder: str = "", skip: tuple[str, ...] = ()) -> list[str]:
        """The visible files under a folder, sorted. Links that lead out are left out."""
        if folder and not os.path.realpath(self.root / folder).startswith(f"{self.root}{os.sep}"):
            return []
        found, waiting = [], [f"{folder}/" if folder else ""]
        while waiting:
            prefix = waiting.pop()
            with suppress(OSError), os.scandir(self.root / prefix) as entries:
                for entry in (entry for entry in entries if not is_litter(entry.name) and not _ODD.search(entry.name)):
                    path = prefix + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        if f"{path}/" not in skip:
                            waiting.append(f"{path}/")
                    elif self.is_file(path) if entry.is_symlink() else entry.is_file():
                        found.append(path)
        return sorted(set(found) - self.set_aside)

    def is_file(self, path: str) -> bool:
        try:
            return (self.root / self.relative(path)).is_file()
        except (Mistake, OSError):
            return False

    def listing(self) -> list[str]:
        """The files worth naming to the model, nearest first."""
        shown = (path for path in self.files(skip=OWN_FOLDERS) if path != CONTEXT_TEMPLATE)
        return sorted(shown, key=lambda path: path.count("/"))

    def in_sources(self, name: str) -> str:
        """The one document whose path ends in this name, or nothing."""
        if self.is_file(f"sources/{name}"):
            return self.relative(f"sources/{name}")
        ending = "/" + name.removeprefix("sources/")
        found = [path for path in self.files("sources") if path.endswith(ending)]
        return found[0] if len(found) == 1 else ""


def workspace_above(file: Path) -> Workspace | None:
    """The nearest workspace that a file lies in."""
    return next((Workspace(parent) for parent in file.parents if (parent / ".autoagent").is_dir()), None)


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    """The path itself, or else with a number."""
    path, number = wanted, 1
    while is_taken(path):
        number += 1
        path = str(PurePosixPath(wanted).with_stem(f"{PurePosixPath(wanted).stem} ({number})"))
    return path
