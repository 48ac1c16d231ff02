"""One run for each row of a table, under one budget."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoagent.agent.run import Shared
from autoagent.api import intake
from autoagent.api.opening import open_files, open_model
from autoagent.api.rows import Row, furnish_row, inputs_of, read_rows, results_csv, run_row, status_of
from autoagent.api.runs import open_commands, parse_options
from autoagent.core import events
from autoagent.core.environment import load_settings
from autoagent.core.errors import Interrupted
from autoagent.core.events import Emit, RunEnded
from autoagent.core.settings import DEFAULT_STEPS, Settings
from autoagent.core.text import one_line, slug
from autoagent.core.threads import side_by_side
from autoagent.model.budget import Budget
from autoagent.sources.archive import Archive
from autoagent.sources.web import Pace
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState, Usage

RESULTS = "results.csv"
Work = Callable[[Row], str]


def _total(states: list[RunState]) -> Usage:
    total = Usage()
    for state in states:
        total.add(events.Spent(state.usage.tokens, state.usage.cost, state.usage.steps))
    return total


class _Batch:
    def __init__(self, rows: list[Row], files: Files, settings: Settings, emit: Emit) -> None:
        self.rows, self.files, self._emit = rows, files, emit
        self.states = {row.folder: row.state() for row in rows}
        self.causes: dict[Path, str] = {}
        self.budget = Budget(settings, _total(list(self.states.values())))
        self.open = [row for row in rows if row.goal and self.status(row) != "complete"]
        self._done, self._lock, self._began = len(rows) - len(self.open), threading.Lock(), time.monotonic()

    def outcome(self, row: Row) -> tuple[str, str]:
        return status_of(row, self.states[row.folder], self.causes.get(row.folder, ""))

    def status(self, row: Row) -> str:
        return self.outcome(row)[0]

    def work_through(self, work: Work, jobs: int) -> None:
        inputs = inputs_of(self.files)

        def one(row: Row) -> None:
            if self.budget.is_spent():
                return
            furnish_row(row, self.files, inputs)
            self.causes[row.folder] = work(row)
            self.states[row.folder] = row.state()
            with self._lock:
                self._done += 1
                self._emit(events.RowDone(one_line(row.goal, 200), self.status(row)))
                self._emit(events.Progress("Rows", self._done, len(self.rows)))

        self._emit(events.Progress("Rows", self._done, len(self.rows)))
        side_by_side(one, self.open, jobs)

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
            exit_code=interrupted or 3 * (status != "complete"),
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
        path = files.workspace.find(str(file))
        rows = read_rows(path, goal, files.workspace.root / "batch" / (slug(path.stem) or "rows"))
        intake.add_sources(files, settings.source, on_event)
        options |= {"source": [], "template": [intake.add_template(files, typed) for typed in settings.template]}
        if "continuous_limit" not in options | dict(settings.origins):
            settings = replace(settings, continuous_limit=DEFAULT_STEPS * len(rows))
        job = _Batch(rows, files, settings, on_event)
        try:
            if job.open and scheduler:
                from autoagent.api.cluster import open_cluster

                with open_cluster(scheduler, options, job.budget) as work:
                    job.work_through(work, jobs)
            elif job.open:
                with (
                    open_model(settings, files, on_event) as model,
                    open_commands(settings, files.workspace, on_event) as commands,
                ):
                    model.connect()
                    endpoint = model.connection.endpoint
                    Archive(files.db).cache(
                        "model", {"model": endpoint.model, "why": endpoint.why, "embedded": endpoint.embedded}
                    )
                    shared = Shared(job.budget, model.connection, commands, Pace())
                    job.work_through(lambda row: run_row(row.goal, row.folder, options, shared), jobs)
        except (KeyboardInterrupt, Interrupted) as stop:
            job.end(143 if isinstance(stop, Interrupted) else 130)
            raise
        return job.end()
