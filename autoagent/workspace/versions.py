"""Atomic writes, and the store that keeps every version of a file."""

import os
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

from autoagent.core.text import digest
from autoagent.workspace.paths import Workspace


def write_atomically(path: Path, data: bytes, scratch: Path | None = None) -> None:
    """Readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    same_disk = scratch is not None and scratch.is_dir() and scratch.stat().st_dev == path.parent.stat().st_dev
    temporary = (scratch if scratch and same_disk else path.parent) / f".{uuid.uuid4().hex}.tmp"
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class Versions:
    """Contents by digest. A version that only adds to another is stored as that addition."""

    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.private / "versions"

    def has(self, version: str) -> bool:
        return (self.folder / version).exists() or (self.folder / f"{version}.add").exists()

    def keep(self, data: bytes, earlier: bytes | None = None) -> str:
        """`earlier` must be kept already."""
        version = digest(data)
        if not self.has(version):
            if earlier and data.startswith(earlier):
                write_atomically(self.folder / f"{version}.add", f"{digest(earlier)}\n".encode() + data[len(earlier) :])
            else:
                write_atomically(self.folder / version, data)
        return version

    def read(self, version: str) -> bytes:
        additions = []
        while not (self.folder / version).exists():
            earlier, _, added = (self.folder / f"{version}.add").read_bytes().partition(b"\n")
            additions.append(added)
            version = earlier.decode()
        return (self.folder / version).read_bytes() + b"".join(reversed(additions))

    def whole(self, version: str) -> Path:
        """A file with all of a version's content."""
        addition = self.folder / f"{version}.add"
        if addition.exists():
            write_atomically(self.folder / version, self.read(version))
            addition.unlink()
        return self.folder / version

    def prune(self, wanted: Collection[str | None], before: float) -> int:
        """Delete the other versions that were kept before that time, and return how many."""
        gone = {
            path.stem: path
            for path in self.folder.glob("*")
            if path.stem not in wanted and path.stat().st_mtime < before
        }
        for path in list(self.folder.glob("*.add")):
            if path.stem not in gone and path.read_bytes().partition(b"\n")[0].decode() in gone:
                self.whole(path.stem)
        for path in gone.values():
            path.unlink()
        return len(gone)
