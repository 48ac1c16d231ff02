"""Each passage's vector, by one embedding model."""

from collections.abc import Mapping

from autoagent.workspace.stores.database import Database


class VectorStore:
    def __init__(self, db: Database, model: str) -> None:
        self._db, self._model = db, model

    def last_passage(self) -> int:
        return int(self._db.value("select max(passage) from vectors where model = ?", self._model) or 0)

    def keep(self, vectors: Mapping[int, bytes]) -> None:
        rows = [(passage, self._model, vector) for passage, vector in vectors.items()]
        self._db.many("insert or replace into vectors values (?, ?, ?)", rows)

    def after(self, passage: int, limit: int) -> dict[int, bytes]:
        sql = "select passage, vector from vectors where model = ? and passage > ? order by passage limit ?"
        return dict(self._db.rows(sql, self._model, passage, limit))
