"""Watching and steering a run from another terminal. Neither takes the lock, and both start quickly."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autoagent.core.errors import UsageError
from autoagent.core.events import Event, RunEnded
from autoagent.core.text import some
from autoagent.workspace import inbox
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import Workspace
from autoagent.workspace.state import RunState, plan_path

MAX_NOTE_CHARACTERS = 50_000


def _journal(place: Workspace, run: str) -> Journal:
    if not run:
        return Journal.latest(place)
    found = [one for one in run_ids(place) if one == run or one.partition("-")[0] == run.zfill(5)]
    if not found:
        raise UsageError(f"There is no run {run}. Runs: {some(reversed(run_ids(place)))}.")
    return Journal(place, found[0])


def status(*, workspace: Path | str = "workspace", run: str = "") -> dict[str, Any]:
    """The latest run, or the one with this number, as its journal tells it."""
    place = Workspace(workspace)
    journal = _journal(place, run)
    state, checklist = RunState.of(journal), place.root / plan_path(journal.run)
    ended, slot = state.ended, state.slot
    return {
        "run": state.run,
        "status": ended.status if ended else "running" if journal.is_open() else "killed",
        "goal": state.goal,
        "reason": ended.reason if ended else "",
        "model": state.model.model if state.model else "",
        "context": state.context,
        "plan": state.plan,
        "checklist": checklist.read_text("utf-8-sig", "replace").partition("\n")[2].strip()
        if checklist.is_file()
        else "",
        "slots": {"file": slot.file, "done": slot.done, "total": slot.total} if slot else None,
        "usage": vars(state.usage),
        "last_steps": list(state.last_steps),
        "files": state.files,
        "gaps": ended.gaps if ended else [],
        "account": ended.account if ended else "",
    }


def all_runs(workspace: Path | str) -> list[dict[str, Any]]:
    return [status(workspace=workspace, run=run) for run in run_ids(Workspace(workspace))]


def follow(workspace: Path | str) -> Iterator[Event]:
    """The latest run's events from now on, until it ends or dies."""
    journal = Journal.latest(Workspace(workspace))
    with journal.path.open("rb") as file:
        file.seek(sum(len(line) for _, line in journal.lines()))
        while True:
            alive, at, line = journal.is_open(), file.tell(), file.readline()
            if line.endswith(b"\n"):
                yield (event := journal.parse(0, line))
                if isinstance(event, RunEnded):
                    return
            elif not alive:
                return
            else:
                file.seek(at)
                time.sleep(0.2)


def tell(text: str, *, workspace: Path | str = "workspace") -> None:
    """Leave a note for the run's next step or slot. If none is running, it waits for the next `resume` or `run`."""
    place = Workspace(workspace)
    if not text.strip() or len(text) > MAX_NOTE_CHARACTERS:
        raise UsageError(f"Give a note of up to {MAX_NOTE_CHARACTERS:,} characters.")
    Journal.latest(place)
    from autoagent.core.environment import load_settings
    from autoagent.core.settings import redact

    inbox.leave(place, redact(text.strip(), load_settings({}).keys()))
