"""For each file of the workspace, the version that the agent last saw, and the one that it last wrote."""

from autoagent.workspace.stores.database import Database


class FileMarks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def knows(self, path: str) -> bool:
        return bool(self._db.value("select 1 from files where path = ?", path))

    def seen(self, path: str) -> str | None:
        version: str | None = self._db.value("select seen from files where path = ?", path)
        return version

    def written(self, path: str) -> str | None:
        version: str | None = self._db.value("select written from files where path = ?", path)
        return version

    def all_written(self) -> dict[str, str]:
        return dict(self._db.rows("select path, written from files where written is not null"))

    def set_seen(self, path: str, version: str) -> None:
        sql = "insert into files(path, seen) values (?, ?) on conflict(path) do update set seen = excluded.seen"
        self._db.rows(sql, path, version)

    def set_written(self, path: str, version: str | None) -> None:
        sql = (
            "insert into files(path, written) values (?, ?) on conflict(path) do update set written = excluded.written"
        )
        self._db.rows(sql, path, version)

    def forget(self, path: str) -> None:
        self._db.rows("delete from files where path = ?", path)
