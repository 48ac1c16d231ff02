"""Turns what the user says of a run into standing instructions."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from autoagent.api.workspaces import open_files, open_model, settings_of_last_run
from autoagent.core import events
from autoagent.core.errors import Refused, UsageError
from autoagent.core.prompts import prompt
from autoagent.core.settings import redact
from autoagent.core.text import one_line
from autoagent.memory import instructions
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
