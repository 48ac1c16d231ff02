"""Deletes what an old workspace no longer needs."""

import time
from contextlib import suppress
from pathlib import Path

from autoagent.api.workspaces import open_files
from autoagent.core import events
from autoagent.core.errors import AgentError
from autoagent.core.text import urls
from autoagent.documents.check import Checker
from autoagent.documents.record import Record
from autoagent.evidence.citations import OUR_MARKER
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import Workspace
from autoagent.workspace.stores.file_marks import FileMarks
from autoagent.workspace.stores.pruning import prune_index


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
        wanted = {version for path, version in FileMarks(files.db).all_written().items() if files.exists(path)}
        wanted |= {record.form for record in Record.all(files.db)}
        wanted |= set(Archive(files.db).calculated_in())
        wanted |= {version for record in Record.all(files.db) for one in record.attempts[-3:] for version in one[:2]}
        for journal in (journal for journal in journals if journal not in old):
            for _, event in journal.replay((events.FileChanged,)):
                wanted |= {vars(event)["before"], vars(event)["after"]}
        counts = {
            "sources": prune_index(Archive(files.db), before, *_cited(files), files.exists),
            "versions": files.versions.prune(wanted, before),
            "runs": len(old),
        }
        for path in [*(journal.path for journal in old), *(place.private / "tmp").iterdir()]:
            path.unlink()
        return counts | {"bytes": max(0, began - size())}
