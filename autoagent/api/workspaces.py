"""Opens a workspace, and a model outside any run."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from autoagent.core.environment import default_workspace
from autoagent.core.errors import UsageError
from autoagent.core.events import Emit, ModelChosen, RunResumed, RunStarted, ignore
from autoagent.core.settings import Settings
from autoagent.core.stored import Stored, with_stored
from autoagent.model.budget import Budget
from autoagent.model.client import Model
from autoagent.model.connection import Connection
from autoagent.workspace.authorship import Authorship
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import Workspace, workspace_above
from autoagent.workspace.state import RunState
from autoagent.workspace.stores.database import Database
from autoagent.workspace.stores.kept import KeptValues

MODEL_OPTIONS = ("model", "base_url", "fast_model", "context_window", "lead")


@contextmanager
def open_files(workspace: Path | str, lock: bool = True) -> Iterator[Files]:
    """Changes made through these files keep their versions, but belong to no run."""
    place = Workspace(workspace)
    with place.lock() if lock else nullcontext(), closing(Database(place)) as db:
        yield Files(place, db, ignore, Authorship(place))


def settings_of_last_run(files: Files, options: Mapping[str, Any]) -> Settings:
    """Its model, unless the user now names another."""
    starts = (RunStarted, RunResumed)
    last = RunState.of(Journal.latest(files.workspace), starts) if run_ids(files.workspace) else RunState()
    used = {name: value for name, value in (last.inherited | last.options).items() if name in MODEL_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None}
    return with_stored(given, Stored({}, used, last.seals))


def last_model(files: Files) -> ModelChosen | None:
    stored = KeptValues(files.db).last_model().get()
    return ModelChosen(stored["model"], stored["why"], stored["embedded"]) if stored else None


@contextmanager
def open_model(settings: Settings, files: Files, emit: Emit, budget: Budget | None = None) -> Iterator[Model]:
    with closing(Connection(settings, emit, last_model(files))) as connection:
        yield Model(connection, settings, budget or Budget(settings), emit)


def _is_a_template(file: Path, place: Workspace) -> bool:
    twin = place.root / "templates" / file.name
    return twin.is_file() and twin.read_bytes() == file.read_bytes()


def locate(file: Path | str, workspace: Path | str | None) -> tuple[Path, Path]:
    """A document that the user names, and the root of the workspace that holds its evidence.

    A workspace that is named is looked in first. The template that a document was filled from is never meant.
    """
    place, typed = Workspace(workspace or default_workspace()), Path(file).expanduser()
    candidates = [place.root / typed, typed] if workspace else [typed, place.root / typed]
    present = [path.resolve() for path in candidates if path.is_file()]
    documents = [path for path in present if path.is_relative_to(place.root) or not _is_a_template(path, place)]
    if present and not documents:
        raise UsageError(f"{present[0]} is a template, and {place.root} has no document {file}.")
    if not documents:
        raise UsageError(f"There is no file {file}, here or in {place.root}.")
    home = workspace_above(documents[0])
    if home and (not workspace or home.root.is_relative_to(place.root) or not place.exists):
        return documents[0], home.root
    return documents[0], place.root
