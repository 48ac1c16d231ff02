"""Keeps the copies in sources/ in step with the files and folders that were named with -s."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from autoagent.core.errors import Mistake, Refused, UsageError
from autoagent.core.events import Emit, Notice, SourceFailed
from autoagent.core.seal import seal
from autoagent.core.text import count, digest, some
from autoagent.sources.index.archive import Archive
from autoagent.workspace.authorship import Authorship
from autoagent.workspace.files import MAX_FILE_BYTES, OWN_TEXT, Files
from autoagent.workspace.paths import INSTRUCTIONS, OWN_FOLDERS, Workspace, free_name, is_litter, workspace_above
from autoagent.workspace.stores.copies import Copies, Copy, Given
from autoagent.workspace.versions import write_atomically

NO_DOCUMENTS = (*(name.rstrip("/") for name in OWN_FOLDERS), "templates", "contexts", INSTRUCTIONS)


def _lies_in(origin: str, given: str) -> bool:
    return origin == given or origin.startswith(given.rstrip(os.sep) + os.sep)


def _stamp(origin: Path) -> str:
    status = origin.stat()
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


class Originals:
    """After `follow`, the workspace shows only the copies of those originals, and knows which could not be read."""

    def __init__(self, files: Files, emit: Emit) -> None:
        self._files, self._emit, self._copies = files, emit, Copies(files.db)
        self._workspace, self._root = files.workspace, files.workspace.root
        self._by_origin = {one.origin: one for one in self._copies.under("sources")}
        self._authors = {self._root: files.authorship}

    def give(self, typed_paths: Sequence[str]) -> list[str]:
        """Takes the paths that the user names now, and gives them in full."""
        paths = [Path(typed).expanduser().resolve() for typed in typed_paths]
        for typed, path in zip(typed_paths, paths, strict=True):
            if not path.exists():
                raise UsageError(f"There is no file or folder {typed} to copy into sources/.")
        origins = []
        for path in paths:
            if path.is_relative_to(self._root / "sources"):  # copies that are named stand for their originals
                inside = (one for one in self._by_origin.values() if (self._root / one.path).is_relative_to(path))
                origins += [one.origin for one in inside]
                continue
            known = self._copies.given()
            folder = known[str(path)].folder if str(path) in known else "sources"
            if path.is_dir() and str(path) not in known:
                wanted = f"sources/{path.name.lstrip('.~') or 'documents'}"
                present = (f"sources/{one.name}" for one in (self._root / "sources").glob("*"))
                folder = free_name(wanted, {*(one.folder for one in known.values()), *present}.__contains__)
            self._copies.keep_given(Given(str(path), folder, seal("source", str(path))))
            origins.append(str(path))
        return list(dict.fromkeys(origins))

    def choose(self, typed_paths: Sequence[str]) -> list[str]:
        """The originals for a new run: those that it names, or else the last run's."""
        if typed_paths:
            origins = self.give(typed_paths)
            self._copies.set_latest(origins)
            return origins
        origins = self._copies.latest()
        others = self._others(origins)
        if others:
            left_out = f"{count(len(others), 'file')} that earlier runs were given"
            self._emit(Notice(f"This run reads {some(origins, 3)}, and not {left_out}. Name those with -s."))
        return origins

    def of(self, paths: Collection[str]) -> list[str]:
        """The originals behind these copies, with the copies that nobody has named since version 0.1.0."""
        given = self._copies.given()
        cited = [one.origin for one in self._by_origin.values() if one.path in paths]
        loose = [origin for origin in self._by_origin if not any(_lies_in(origin, one) for one in given)]
        return [one for one in given if any(_lies_in(origin, one) for origin in cited)] + loose

    def _others(self, origins: Sequence[str]) -> set[str]:
        named, folders = set(origins), tuple(origin.rstrip(os.sep) + os.sep for origin in origins)
        copies = self._by_origin.values()
        return {one.path for one in copies if one.origin not in named and not one.origin.startswith(folders)}

    def follow(self, origins: Sequence[str]) -> None:
        self._workspace.set_aside, self._workspace.unreadable = set(), {}
        sealed = {path: one for path, one in self._copies.given().items() if one.seal == seal("source", path)}
        for origin in origins:
            if origin in sealed:
                self._mirror(sealed[origin])
                continue
            for copy in self._copies_of(origin):
                if any(_lies_in(copy.origin, one) for one in sealed) or self._was_made_here(copy):
                    self._copies.keep_given(given := Given(copy.origin, "sources", seal("source", copy.origin)))
                    self._mirror(given)
                else:
                    self._compare(copy)
        self._workspace.given, self._workspace.set_aside = list(origins), self._others(origins)
        archive = Archive(self._files.db)
        for path in (*self._workspace.set_aside, *self._workspace.unreadable):
            archive.retire(path)

    def _copies_of(self, origin: str) -> list[Copy]:
        if origin in self._by_origin:
            return [self._by_origin[origin]]
        return [one for one in self._by_origin.values() if _lies_in(one.origin, origin)]

    def _was_made_here(self, copy: Copy) -> bool:
        """Version 0.1.0 sealed nothing, but noted the copy's change time, which no download can set."""
        file = self._root / copy.path
        return file.is_file() and copy.stamp == f"indexed as {_stamp(file)}"

    def _compare(self, copy: Copy) -> None:
        """A path that this user did not name may be anything of theirs, so nothing is taken from it."""
        origin = Path(copy.origin)
        try:
            is_readable = origin.is_file() and origin.stat().st_size <= MAX_FILE_BYTES
            has_changed = digest(origin.read_bytes()) != copy.version if is_readable else origin.parent.is_dir()
        except OSError:
            return
        if has_changed:
            self._fail(copy.origin, f"its original, {origin}, has changed; name it with -s again")

    def _fail(self, origin: str, cause: str) -> None:
        """What was copied earlier stays, but is not read."""
        paths = [one.path for one in self._copies_of(origin)]
        self._workspace.unreadable |= dict.fromkeys(paths, cause)
        self._emit(SourceFailed(paths[0] if origin in self._by_origin else origin, cause))

    def _mirror(self, given: Given) -> None:
        top = Path(given.origin)
        if not top.exists():
            self._fail(given.origin, f"{top} is gone; put it back, or name its new place with -s")
            return
        found = set()
        for origin in self._walk(top) if top.is_dir() else [top]:
            name = origin.relative_to(top).as_posix() if origin != top else top.name.lstrip(".~")
            try:
                if self._take(origin, f"{given.folder}/{name}", is_named=origin == top):
                    found.add(str(origin))
            except (Mistake, Refused, PermissionError, FileNotFoundError) as error:
                self._fail(str(origin), str(getattr(error, "strerror", None) or error))
        for copy in self._copies_of(given.origin):
            if copy.origin not in found and copy.path not in self._workspace.unreadable:
                self._replace(copy, None)
                self._copies.forget(copy.path)
                del self._by_origin[copy.origin]

    def _walk(self, top: Path) -> Iterator[Path]:
        def refused(error: OSError) -> None:
            self._fail(error.filename, error.strerror or "it cannot be listed")

        for parent, folders, names in os.walk(top, onerror=refused):
            here = Path(parent)
            skipped = NO_DOCUMENTS if Workspace(here).exists else ()
            if here == self._root:
                skipped += ("sources",)
            entries = [here / name for name in sorted(folders + names) if not is_litter(name) and name not in skipped]
            folders.clear()
            for path in (path for path in entries if path != self._root):
                if not path.resolve().is_relative_to(top):
                    self._fail(str(path), f"it is a link out of {top}; name its target with -s")
                elif (path / ".autoagent").is_dir():
                    self._emit(Notice(f"{path} is a workspace, so it is left out. Name it with -s to read it."))
                elif path.is_dir():
                    folders.append(path.name)
                elif path.is_file() or path.is_symlink():
                    yield path

    def _is_agents(self, origin: Path, data: bytes) -> bool:
        home = workspace_above(origin)
        if home and home.root not in self._authors:
            self._authors[home.root] = Authorship(home)
        return any(authorship.wrote(data) for authorship in self._authors.values())

    def _take(self, origin: Path, wanted: str, is_named: bool) -> bool:
        """False for a file that is no document of the user's."""
        copy, stamp = self._by_origin.get(str(origin)), _stamp(origin)
        if copy and copy.stamp == stamp and (self._root / copy.path).is_file():
            return True
        if origin.stat().st_size > MAX_FILE_BYTES:
            raise Refused(f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        data = origin.read_bytes()
        if self._is_agents(origin, data):
            self._emit(SourceFailed(str(origin), OWN_TEXT) if is_named else Notice(f"{origin}: {OWN_TEXT}."))
            return False
        path = copy.path if copy else self._workspace.relative(wanted)
        if not copy and not self._is_twin(path, data):
            path = free_name(path, lambda name: (self._root / name).exists())
        if not (self._root / path).exists():
            write_atomically(self._root / path, data)
        elif copy and copy.version != digest(data):
            self._replace(copy, data)
        self._by_origin[str(origin)] = Copy(path, str(origin), digest(data), stamp)
        self._copies.keep(self._by_origin[str(origin)])
        return True

    def _is_twin(self, path: str, data: bytes) -> bool:
        """Whether the same file lies there already, and stands for no other."""
        return self._files.peek(path) == data and all(one.path != path for one in self._by_origin.values())

    def _replace(self, copy: Copy, data: bytes | None) -> None:
        change = self._files.put(copy.path, data, authored=False)
        if change.before not in (None, copy.version, change.after):
            kept = self._files.versions.whole(change.before or "")
            self._emit(Notice(f"{copy.path} follows its original. Your edited copy is kept at {kept}"))
