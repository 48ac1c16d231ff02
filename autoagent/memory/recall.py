"""Finds what was read, written or remembered, ranked by relevance, recency and importance."""

import re
import time
from contextlib import suppress

from autoagent.core.errors import AgentError
from autoagent.core.language import coverage
from autoagent.core.passage import CITABLE, Passage
from autoagent.evidence.citations import OUR_MARKER
from autoagent.sources.collection import Sources
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import Files
from autoagent.workspace.stores.words import Scope, WordIndex

HALF_LIFE_DAYS = 30
IMPORTANCE = {"Insights": 1.0, "Lessons": 0.7}  # by heading; other memories have 0.5, and raw passages none
_POINTER = re.compile(r"\[p(\d{1,15})\]")


def note_documents(run: str, files: Files, archive: Archive) -> None:
    """Keeps what a run was given, and hides the results of runs that were given other documents."""
    given = archive.kept.originals_by_run().get() or {}
    if files.workspace.given and given.get(run) != files.workspace.given:
        archive.kept.originals_by_run().set(given | {run: files.workspace.given})
    others = _runs_on_other_documents(files, archive)
    if others:
        for source in archive.sources("note"):
            if not source.location.startswith("result:") or source.location.split(":")[1] in others:
                archive.retire(source.location)


def _runs_on_other_documents(files: Files, archive: Archive) -> set[str]:
    """What a run learned from one client's documents is not for a run on another's."""
    own = set(files.workspace.given)
    return {
        run for run, given in (archive.kept.originals_by_run().get() or {}).items() if own and own.isdisjoint(given)
    }


def _cites_others(path: str, files: Files, archive: Archive) -> bool:
    cited = archive.passages(map(int, OUR_MARKER.findall(files.text(path)))) if files.workspace.set_aside else []
    return any(one.location in files.workspace.set_aside for one in cited)


def sync_memories(files: Files, sources: Sources) -> bool:
    """Index memory/ and the contexts' summaries as they are now. False if there are none."""
    summaries = [path for path in files.workspace.files("contexts") if path.endswith("/summary.md")]
    present, others = set(), {f"memory/{run}.md" for run in _runs_on_other_documents(files, sources.archive)}
    for path in [*files.workspace.files("memory"), *summaries]:
        with suppress(AgentError, OSError):
            if path not in others and not _cites_others(path, files, sources.archive):
                present.add(sources.indexer.add_note(path, "memory"))
    for source in sources.archive.sources("memory"):
        if source.location not in present:
            sources.archive.retire(source.location)
    return bool(present)


def rank(passages: list[Passage]) -> list[Passage]:
    """`passages` come in order of relevance."""

    def score(place: int, one: Passage) -> float:
        recency: float = 0.5 ** (max(0.0, time.time() - one.fetched) / 86400 / HALF_LIFE_DAYS)
        importance = IMPORTANCE.get(one.heading.rpartition(" > ")[2], 0.5) if one.kind == "memory" else 0.0
        return 1 / (1 + place / 4) + 0.25 * recency + 0.3 * importance

    return [one for _, one in sorted(enumerate(passages), key=lambda pair: -score(*pair))]


def _shown(one: Passage, sources: Sources) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(one.fetched))
    if one.citable:
        return f"{one.marker} ({one.location}, read {day}) {one.text}"
    evidence = (
        sources.archive.passages(map(int, _POINTER.findall(one.text)[:3]), live=True) if one.kind == "memory" else []
    )
    lines = [f"({one.title}, {day}; your own note, not a source) {_POINTER.sub('', one.text)}"]
    return "\n  ".join(lines + [_shown(source, sources) for source in evidence if source.citable])


def recall(query: str, sources: Sources, since: str = "", limit: int = 6) -> list[str]:
    scope = Scope([*CITABLE, "note", "memory"], published_since=since)
    distinct = {one.text: one for one in reversed(sources.index.find(query, scope, limit * 4))}
    return [_shown(one, sources) for one in rank(list(distinct.values())[::-1])[:limit]]


def bearing_on(topic: str, files: Files, sources: Sources) -> list[str]:
    """The few memories for a new run. By words alone, so that nothing holds up its first step."""
    if not sync_memories(files, sources):
        return []
    found = sources.archive.passages(WordIndex(sources.archive).search(topic, Scope(["memory"]), 20))
    return [
        _shown(one, sources)
        for one in rank([one for one in found if coverage(topic, str(one) + one.heading) >= 0.34])[:3]
    ]
