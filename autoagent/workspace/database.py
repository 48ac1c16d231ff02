"""The workspace's SQLite index: snapshots, passages, caches, and who wrote which file."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from autoagent.core.errors import UsageError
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
update sources set stamp = '{READ_AGAIN}' where kind = 'file' and stamp != '';
"""
MIGRATIONS = (FIRST, SECOND)  # each leads from the version before it


class Database:
    """One connection, shared by threads under a lock."""

    def __init__(self, workspace: Workspace) -> None:
        path = workspace.private / "index.db"
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(
                path if workspace.private.is_dir() else ":memory:", 30, check_same_thread=False, isolation_level=None
            )
            version = self._db.execute("pragma user_version").fetchone()[0]
            if version > VERSION:
                raise UsageError(f"{path} was written by a newer autoagent. Upgrade to open it.")
            if version < VERSION:
                self._db.execute("pragma journal_mode = wal")
                self._migrate()
            self._db.execute("pragma synchronous = normal")
        except sqlite3.DatabaseError as error:
            raise UsageError(f"Cannot open {path}: {error}. Restore it, or move it away to start a new one.") from None

    def _migrate(self) -> None:
        with self.transaction():  # another process may be doing the same
            for script in MIGRATIONS[self.value("pragma user_version") :]:
                for statement in script.split(";"):
                    self._db.execute(statement)
            self._db.execute(f"pragma user_version = {VERSION}")

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._lock:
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
        with self._lock:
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
