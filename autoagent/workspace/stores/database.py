"""The workspace's SQLite index: snapshots, passages, caches, and who wrote which file."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from autoagent.core.errors import StorageError, UsageError
from autoagent.workspace.paths import Workspace

VERSION = 2
READ_AGAIN = "read again"  # the stamp of a file that an earlier version's readers indexed
FIRST = """
create table if not exists files(path text primary key, seen text, written text);
create table if not exists shown(url text primary key) without rowid;
create table if not exists calculated(value text primary key) without rowid;
create table if not exists cache(key text primary key, value text not null, at real not null);
create table if not exists documents(path text primary key, record text not null);
create table if not exists sources(
    id integer primary key, location text unique not null, kind text not null, title text not null,
    published text not null, fetched real not null, stamp text not null, version text not null);
create table if not exists snapshots(
    source integer not null, version text not null, text blob not null, primary key(source, version));
create table if not exists passages(
    id integer primary key autoincrement, source integer not null, position integer not null, live integer not null,
    place text not null, heading text not null, text text not null);
create index if not exists passages_by_source on passages(source, live, position);
create table if not exists vectors(passage integer not null, model text not null, vector blob not null,
    primary key(model, passage));
create virtual table if not exists words using fts5(
    heading, text, content='', tokenize='porter unicode61 remove_diacritics 2');
"""
SECOND = f"""
alter table passages add column cells text not null default '';
create table sheets(source integer not null, version text not null, tables blob not null, primary key(source, version));
create table copies(path text primary key, origin text not null, version text not null, stamp text not null);
create table given(origin text primary key, folder text not null, seal text not null);
insert into copies select substr(key, 6), json_extract(value, '$[0]'), json_extract(value, '$[1]'),
    coalesce((select 'indexed as ' || stamp from sources where location = substr(key, 6)), '')
    from cache where key like 'copy:%';
update sources set stamp = '{READ_AGAIN}' where kind = 'file' and stamp != '';
delete from cache where key like 'copy:%';
create table calculated_in as select written from files where written is not null and exists (select * from calculated);
"""
MIGRATIONS = (FIRST, SECOND)  # each leads from the version before it
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


class Database:
    """One connection, shared by threads under a lock. A fault of the disk or the file is a StorageError."""

    def __init__(self, workspace: Workspace) -> None:
        self._path, self._lock = workspace.private / "index.db", threading.RLock()
        with self._explained():
            self._db = sqlite3.connect(
                self._path if workspace.exists else ":memory:", 30, check_same_thread=False, isolation_level=None
            )
        version = self.value("pragma user_version")
        if version > VERSION:
            raise UsageError(f"{self._path} was written by a newer autoagent. Upgrade to open it.")
        if version < VERSION:
            self.rows("pragma journal_mode = wal")
            self._migrate()
        self.rows("pragma synchronous = normal")

    def damaged(self, cause: object) -> StorageError:
        return StorageError(
            f"{self._path} is damaged ({cause}). Restore it from a backup. Failing that, move index.db* away: your "
            "documents and runs stay, but a citation verifies only once its source is read again, and `refresh` "
            "knows only documents that are filled after that."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in DAMAGED or "vtable constructor failed" in str(error) or "Could not decode" in str(error):
                raise self.damaged(error) from None
            if code in NO_ROOM:
                advice = "Free some space on its disk, or mend its permissions, and try again. Nothing is lost."
                raise StorageError(f"Cannot write to {self._path} ({error}). {advice}") from None
            if code == sqlite3.SQLITE_BUSY:
                raise StorageError(f"Another program holds {self._path}. Close it, and try again.") from None
            raise

    def _migrate(self) -> None:
        with self.transaction():  # another process may be doing the same
            for script in MIGRATIONS[self.value("pragma user_version") :]:
                for statement in script.split(";"):
                    self._db.execute(statement)
            self._db.execute(f"pragma user_version = {VERSION}")

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self.transaction():
                self._db.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield
                return
            with self._db:
                self._db.execute("begin immediate")
                yield

    def close(self) -> None:
        self._db.interrupt()
        with self._lock:
            self._db.close()
