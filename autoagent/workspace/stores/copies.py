"""Which files of the workspace are copies of the user's files elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

from autoagent.workspace.stores.database import Database
from autoagent.workspace.stores.kept import KeptValues


class Copy(NamedTuple):
    path: str
    origin: str
    version: str  # as it was copied
    stamp: str  # tells cheaply that the original is unchanged


class Given(NamedTuple):
    """A file or folder that the user named with -s, and the folder of sources/ that stands for it."""

    origin: str
    folder: str
    seal: str


class Copies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def under(self, folder: str) -> list[Copy]:
        rows = self._db.rows("select * from copies where substr(path, 1, ?) = ?", len(folder) + 1, f"{folder}/")
        return [Copy(*row) for row in rows]

    def keep(self, copy: Copy) -> None:
        self._db.rows("insert or replace into copies values (?, ?, ?, ?)", *copy)

    def forget(self, path: str) -> None:
        self._db.rows("delete from copies where path = ?", path)

    def given(self) -> dict[str, Given]:
        return {row[0]: Given(*row) for row in self._db.rows("select * from given")}

    def keep_given(self, given: Given) -> None:
        self._db.rows("insert or replace into given values (?, ?, ?)", *given)

    def latest(self) -> list[str]:
        """What the last run with -s was given. Where that is not known, every original."""
        stored = KeptValues(self._db).last_originals().get()
        return [one.origin for one in self.under("sources")] if stored is None else stored

    def set_latest(self, origins: Sequence[str]) -> None:
        KeptValues(self._db).last_originals().set(list(origins))
