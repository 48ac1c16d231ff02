"""Between runs: feedback, rewinding and pruning."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from autoagent.api.opening import open_files, open_model, settings_of_last_run
from autoagent.core import events
from autoagent.core.errors import AgentError, Refused, UsageError
from autoagent.core.prompts import prompt
from autoagent.core.settings import redact
from autoagent.core.text import one_line, urls
from autoagent.documents.check import Checker
from autoagent.documents.record import Record
from autoagent.evidence.citations import OUR_MARKER
from autoagent.memory import instructions
from autoagent.sources.archive import Archive
from autoagent.workspace import rewind as rewinding
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import Workspace
from autoagent.workspace.state import RunState


class Learned(NamedTuple):
    critique: str
    diff: str
    earlier: Path | None  # where the earlier instructions are kept


def feedback(
    text: str, *, workspace: Path | str = "workspace", on_event: events.Emit = events.ignore, **options: Any
) -> Learned:
    """Critique the last run, and revise instructions.md. The critique sees the run's files, so it revises nothing."""
    if not text.strip() or len(text) > 5000:
        raise UsageError('Give feedback of up to 5,000 characters, as in: autoagent feedback "Give prices in euros".')
    Workspace(workspace).create()
    with open_files(workspace, lock=False) as files:
        last = RunState.of(Journal.latest(files.workspace)) if run_ids(files.workspace) else RunState()
        settings = settings_of_last_run(files, options)
        text = redact(text, settings.keys())
        with open_model(settings, files, on_event) as model:
            critique = ""
            with suppress(Refused):
                if last.run:
                    work = " ".join(files.text(path) for path in last.files[:5] if path.endswith(".md"))
                    work = work or (last.ended.reason if last.ended else "")
                    subject = f"Its result: {one_line(work, 1500)}\nThe user says: {text}"
                    critique = model.ask(
                        prompt("critique", goal=one_line(last.goal, 1000), subject=subject), 120, fast=True
                    )
            revision = instructions.learn(text, files, model)
        instructions.attach(text, last.run, files)
        return Learned(critique, revision.diff, files.versions.whole(revision.earlier) if revision.earlier else None)


def rewind(step: int, *, workspace: Path | str = "workspace", force: bool = False) -> list[str]:
    """Put the latest run's files back as they were after a step, and return those that changed."""
    journal = Journal.latest(Workspace(workspace))
    with open_files(workspace) as files:
        return rewinding.rewind(files, journal, step, force)


def _cited(files: Files) -> tuple[set[str], set[int]]:
    """The sources and passages that the workspace's documents cite, or that `refresh` will compare."""
    checker, locations, passages = Checker(files), set[str](), set[int]()
    for path in files.workspace.files():
        if path.lower().endswith((".md", ".markdown", ".txt")) and not path.startswith("sources/"):
            with suppress(AgentError, OSError):
                if "[^" in (text := files.text(path)):
                    locations |= checker.check(files.workspace.root / path, text).sources | set(urls(text))
                    passages.update(map(int, OUR_MARKER.findall(text)))
    for record in (record for record in Record.all(files.db) if files.exists(record.path)):
        passages.update(record.evidence)
    return locations | {one.location for one in Archive(files.db).passages(passages)}, passages


def _prune_index(files: Files, before: float) -> int:
    db, archive = files.db, Archive(files.db)
    locations, passages = _cited(files)
    sql = "select id, location, kind, stamp from sources where fetched < ? and kind != 'memory'"
    old = [
        row
        for row in db.rows(sql, before)
        if row[1] not in locations and not (row[2] == "file" and row[3] and files.exists(row[1]))
    ]
    with db.transaction():
        for number, location, *_ in old:
            archive.retire(location)
            for table, column in (("passages", "source"), ("snapshots", "source"), ("sources", "id")):
                db.rows(f"delete from {table} where {column} = ?", number)
        # Of a source that stays, earlier snapshots stay only if a document cites it.
        kept = "select id from sources where location in (select value from json_each(?))"
        db.rows(
            f"delete from snapshots where source not in ({kept})"
            " and (source, version) not in (select id, version from sources)",
            json.dumps(list(locations)),
        )
        db.rows("delete from sheets where (source, version) not in (select source, version from snapshots)")
        db.rows(
            "delete from passages where not live and id not in (select value from json_each(?))",
            json.dumps(list(passages)),
        )
        db.rows("delete from vectors where passage not in (select id from passages where live)")
        db.rows("delete from cache where at < ? and (key like 'search:%' or key like 'report:%')", before)
        db.rows(
            "delete from cache where key like 'page:%'"
            " and json_extract(value, '$.url') not in (select location from sources)"
        )
        db.rows("insert into words(words) values ('optimize')")
    db.rows("vacuum")
    db.rows("pragma wal_checkpoint(truncate)")
    return len(old)


def prune(*, workspace: Path | str = "workspace", days: float = 30) -> dict[str, int]:
    """Delete journals, versions and snapshots older than `days`, but for what documents and the latest run need."""
    place = Workspace(workspace)
    rows = [private.parent for private in sorted(place.root.glob("batch/*/*/.autoagent"))]
    if not rows:
        Journal.latest(place)
    gone = [_prune(one, days) for one in (place.root, *rows)]
    return {name: sum(one[name] for one in gone) for name in gone[0]}


def _prune(workspace: Path, days: float) -> dict[str, int]:
    with open_files(workspace) as files:
        place, before = files.workspace, time.time() - days * 86400

        def size() -> int:
            return sum(path.stat().st_size for path in place.private.rglob("*") if path.is_file())

        began, journals = size(), [Journal(place, run) for run in run_ids(place)]
        old = [journal for journal in journals[:-1] if journal.path.stat().st_mtime < before]
        wanted = {version for path, version in files.db.rows("select path, written from files") if files.exists(path)}
        wanted |= {record.form for record in Record.all(files.db)}
        wanted |= set(Archive(files.db).calculated_in())
        wanted |= {version for record in Record.all(files.db) for one in record.attempts[-3:] for version in one[:2]}
        for journal in (journal for journal in journals if journal not in old):
            for _, event in journal.replay((events.FileChanged,)):
                wanted |= {vars(event)["before"], vars(event)["after"]}
        counts = {
            "sources": _prune_index(files, before),
            "versions": files.versions.prune(wanted, before),
            "runs": len(old),
        }
        for path in [*(journal.path for journal in old), *(place.private / "tmp").iterdir()]:
            path.unlink()
        return counts | {"bytes": max(0, began - size())}
