"""Small values that a workspace keeps between runs. Each is declared here, with its key and its type."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

from autoagent.core.text import digest
from autoagent.workspace.stores.database import Database

T = TypeVar("T")


class LastModel(TypedDict):
    model: str
    why: str
    embedded: bool


class FetchedPage(TypedDict):
    url: str  # where it led
    links: NotRequired[dict[str, str]]  # with their words


class WorkedOut(TypedDict):
    """What the model made of a slot, and digests of what that depends on."""

    value: Any
    basis: str
    conditions: str
    newest: int  # the highest passage id at the time


@dataclass(frozen=True)
class KeptValue(Generic[T]):
    db: Database
    key: str

    def get(self, newer_than: float = 0.0) -> T | None:
        stored = self.db.value("select value from cache where key = ? and at >= ?", self.key, newer_than)
        value: T | None = None if stored is None else json.loads(stored)
        return value

    def set(self, value: T | None) -> None:
        self.db.rows("insert or replace into cache values (?, ?, ?)", self.key, json.dumps(value), time.time())


class KeptValues:
    def __init__(self, db: Database) -> None:
        self._db = db

    def last_model(self) -> KeptValue[LastModel]:
        return KeptValue(self._db, "model")

    def last_originals(self) -> KeptValue[list[str]]:
        """What the last run with -s was given."""
        return KeptValue(self._db, "given")

    def originals_by_run(self) -> KeptValue[dict[str, list[str]]]:
        return KeptValue(self._db, "memory:given")

    def search_results(self, service: str, query: str) -> KeptValue[list[list[str]]]:
        return KeptValue(self._db, "search:" + digest(f"{service}\n{query.casefold()}"))

    def page(self, url: str) -> KeptValue[FetchedPage]:
        return KeptValue(self._db, f"page:{url}")

    def final_url(self, url: str) -> str:
        page = self.page(url).get()
        return page["url"] if page else url

    def unread_parts(self, path: str) -> KeptValue[list[str]]:
        return KeptValue(self._db, f"gaps:{path}")

    def worked_out(self, what: str, slot: str) -> KeptValue[WorkedOut]:
        return KeptValue(self._db, f"fill:{what}:{digest(slot)}")

    def themes(self, run: str, path: str, topic: str) -> KeptValue[tuple[dict[str, str], bool]]:
        """A report's question under each heading, and whether they came from the user's documents."""
        return KeptValue(self._db, f"report:{run}:{path}:{topic}:questions")

    def users_words(self, path: str) -> KeptValue[tuple[str, str]]:
        """The goal and the notes, as they were when the agent wrote this file."""
        return KeptValue(self._db, f"words:{path}")

    def exported_version(self, file: Path) -> KeptValue[str]:
        """As version 0.1.0 noted it."""
        return KeptValue(self._db, f"export:{file}")

    def learned_instructions(self) -> KeptValue[list[str]]:
        return KeptValue(self._db, "instructions")

    def runs_by_finding(self) -> KeptValue[dict[str, str]]:
        """The run that first cited each passage."""
        return KeptValue(self._db, "memory:findings")

    def pending_findings(self) -> KeptValue[dict[str, str]]:
        """Quotations by passage, since the last reflection."""
        return KeptValue(self._db, "memory:pending")

    def insights(self, run: str) -> KeptValue[list[str]]:
        return KeptValue(self._db, f"memory:insights:{run}")

    def of_a_pack(self, key: str) -> KeptValue[str]:
        return KeptValue(self._db, key)
