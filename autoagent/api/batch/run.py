"""One run for each row of a table, under one budget."""

import hashlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoagent.agent.run import Shared
from autoagent.api.batch.rows import (
    Row,
    Turn,
    documents_of,
    furnish_row,
    read_rows,
    results_csv,
    run_row,
    status_of,
    templates_of,
)
from autoagent.api.runs import open_commands, parse_options
from autoagent.api.template_files import add_template
from autoagent.api.workspaces import open_files, open_model
from autoagent.core import events
from autoagent.core.environment import load_settings
from autoagent.core.errors import Interrupted, UsageError
from autoagent.core.events import Emit, RunEnded
from autoagent.core.settings import DEFAULT_STEPS, Settings
from autoagent.core.text import digest, one_line, slug
from autoagent.core.threads import side_by_side
from autoagent.model.budget import Budget
from autoagent.sources.originals import Originals
from autoagent.sources.web.client import Pace
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState, Usage
from autoagent.workspace.stores.kept import KeptValues

RESULTS = "results.csv"
Work = Callable[[Row, Turn], str]
FAIR_SHARES = 3  # what a row may spend before the others have had their turn
LEAST_TURN = Usage(steps=20, tokens=50_000, cost=0.25)


def _total(states: list[RunState]) -> Usage:
    total = Usage()
    for state in states:
        total.add(events.Spent(state.usage.tokens, state.usage.cost, state.usage.steps))
    return total


def _content(file: Path) -> str:
    with suppress(OSError), file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
    return ""


def _share(left: float, waiting: int, least: float) -> float:
    """Never more than half, while another row waits."""
    return left if waiting < 2 else min(left / 2, max(FAIR_SHARES * left / waiting, least))


class _Batch:
    def __init__(self, rows: list[Row], files: Files, settings: Settings, emit: Emit, has_step_limit: bool) -> None:
        self.rows, self.files, self._emit = rows, files, emit
        self.states = {row.folder: row.state() for row in rows}
        self.causes: dict[Path, str] = {}
        self._documents = documents_of(files)
        self._version = digest(repr([(path, _content(files.workspace.root / path)) for path in self._documents]))
        self._has_step_limit = has_step_limit
        settings = settings if has_step_limit else replace(settings, continuous_limit=0)
        self.budget = Budget(settings, _total(list(self.states.values())))
        self.open = [row for row in rows if row.goal and self.status(row) != "complete"]
        self.open.sort(key=lambda row: self.states[row.folder].usage.steps)
        self._ended, self._lock, self._began = set[Path](), threading.Lock(), time.monotonic()

    def _inputs(self, row: Row) -> str:
        return digest(repr((self._version, row.templates)))

    def outcome(self, row: Row) -> tuple[str, str]:
        state = self.states[row.folder]
        is_stale = state.inputs != self._inputs(row) if state.inputs else not row.has_templates_in(row.folder)
        if row.goal and state.ended and is_stale and not self.causes.get(row.folder):
            return "not started", "Its documents or templates have changed since it ran."
        return status_of(row, state, self.causes.get(row.folder, ""))

    def status(self, row: Row) -> str:
        return self.outcome(row)[0]

    def _turn(self, row: Row, waiting: int) -> Turn:
        budget, state = self.budget, self.states[row.folder]
        steps = _share(budget.steps - budget.used.steps, waiting, LEAST_TURN.steps)
        tokens = _share(budget.tokens_left, waiting, LEAST_TURN.tokens)
        cost = _share(budget.cost - (budget.used.cost or 0), waiting, LEAST_TURN.cost or 0)
        if self._has_step_limit:
            steps = steps if math.isinf(steps) else math.ceil(steps)
        else:
            steps = DEFAULT_STEPS - (state.usage.steps if self.status(row) == "limit" else 0)
        return Turn(steps, tokens, cost, self._inputs(row))

    def work_through(self, work: Work, jobs: int) -> None:
        """Each row first has a share of what is left. Those that need more go on once all have had their turn."""
        settled = len(self.rows) - len(self.open)

        def one(row: Row, waiting: int) -> None:
            turn = self._turn(row, waiting)
            if self.budget.is_spent() or turn.steps <= 0:
                return
            furnish_row(row, self.files, self._documents)
            self.causes[row.folder] = work(row, turn)
            self.states[row.folder] = row.state()
            with self._lock:
                self._ended.add(row.folder)
                self._emit(events.RowDone(one_line(row.goal, 200), self.status(row)))
                self._emit(events.Progress("Rows", settled + len(self._ended), len(self.rows)))

        self._emit(events.Progress("Rows", settled, len(self.rows)))
        side_by_side(lambda row: one(row, len(self.open) - len(self._ended)), self.open, jobs)
        if len(self.open) > 1:
            side_by_side(lambda row: one(row, 1), [row for row in self.open if self.status(row) == "limit"], jobs)

    def end(self, interrupted: int = 0) -> RunEnded:
        self.budget.close()
        states, files = [self.states[row.folder] for row in self.rows], self.files
        old = files.peek(RESULTS)
        if old is not None and files.last_written(RESULTS) != (kept := files.versions.keep(old)):
            self._emit(events.Notice(f"Your own {RESULTS} is kept at {files.versions.whole(kept)}"))
        files.put(RESULTS, results_csv(self.rows, states, self.causes, files.workspace.root))
        tally = Counter(self.status(row) for row in self.rows)
        if set(tally) - {"skipped"} == {"complete"}:
            status = "complete"
        else:
            status = "limit" if {"limit", "not started"} & set(tally) else "incomplete"
        unfinished = [row for row in self.rows if self.status(row) != "complete"]
        gaps = [": ".join([row.folder.name, *self.outcome(row)]) for row in unfinished]
        ended = RunEnded(
            "interrupted" if interrupted else status,
            "Rows: " + ", ".join(f"{number} {name}" for name, number in tally.most_common()) + ".",
            [RESULTS],
            gaps,
            vars(_total(states)) | {"seconds": round(time.monotonic() - self._began, 1)},
            exit_code=interrupted or (0 if status == "complete" else 3),
        )
        self._emit(ended)
        return ended


def batch(
    file: Path | str,
    goal: str,
    *,
    workspace: Path | str = "workspace",
    jobs: int = 4,
    scheduler: str = "",
    on_event: Emit = events.ignore,
    **options: Any,
) -> RunEnded:
    """Run the goal for each row, with {Column} filled in, and write results.csv. Finished rows are not run again."""
    options = parse_options(options) | {"continuous": True}
    settings = load_settings(options)
    with open_files(workspace) as files:
        path = next((one for one in (Path(file).expanduser(), files.workspace.root / file) if one.is_file()), None)
        if not path:
            raise UsageError(f"There is no file {file}, here or in {files.workspace.root}.")
        for warning in settings.warnings:
            on_event(events.Notice(warning))
        options |= {"source": [], "template": [add_template(files, typed) for typed in settings.template]}
        home = files.workspace.root / "batch" / (slug(path.stem) or "rows")
        rows = read_rows(path, goal, home, templates_of(files))
        originals = Originals(files, on_event)
        originals.follow(originals.choose(settings.source))
        job = _Batch(rows, files, settings, on_event, "continuous_limit" in options | dict(settings.origins))
        try:
            if job.open and scheduler:
                from autoagent.api.batch.cluster import open_cluster

                with open_cluster(scheduler, options, job.budget) as work:
                    job.work_through(work, jobs)
            elif job.open:
                with (
                    open_model(settings, files, on_event) as model,
                    open_commands(settings, files.workspace, on_event) as commands,
                ):
                    model.connect()
                    model.remember_choice(KeptValues(files.db))
                    shared = Shared(job.budget, model.connection, commands, Pace())
                    job.work_through(lambda row, turn: run_row(row.goal, row.folder, options, shared, turn), jobs)
        except (KeyboardInterrupt, Interrupted) as stop:
            job.end(143 if isinstance(stop, Interrupted) else 130)
            raise
        return job.end()
