"""The record of each filled document, as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from autoagent.workspace.stores.database import Database


class RecordStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def paths(self) -> list[str]:
        return [path for (path,) in self._db.rows("select path from documents")]

    def get(self, path: str) -> dict[str, Any] | None:
        stored = self._db.value("select record from documents where path = ?", path)
        return None if stored is None else dict(json.loads(stored))

    def keep(self, path: str, record: Mapping[str, Any]) -> None:
        self._db.rows("insert or replace into documents values (?, ?)", path, json.dumps(record))

    def move(self, new_paths: Mapping[str, str]) -> None:
        moves = [(new, old) for old, new in new_paths.items()]
        self._db.many("update or replace documents set path = ? where path = ?", moves)
