"""Opens a workspace, and a model outside any run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from autoagent.core.errors import UsageError
from autoagent.core.events import Emit, ModelChosen, ignore
from autoagent.core.settings import Settings
from autoagent.model.budget import Budget
from autoagent.model.client import Model
from autoagent.model.connection import Connection
from autoagent.sources.library import Library
from autoagent.workspace.database import Database
from autoagent.workspace.files import Files
from autoagent.workspace.paths import Workspace


@contextmanager
def open_files(workspace: Path | str, lock: bool = True) -> Iterator[Files]:
    """Changes made through these files keep their versions, but belong to no run."""
    place = Workspace(workspace)
    with place.lock() if lock else nullcontext(), closing(Database(place)) as db:
        yield Files(place, db, ignore)


def last_model(files: Files) -> ModelChosen | None:
    stored = Library(files.db).cached("model")
    return ModelChosen(stored["model"], stored["why"], stored["embedded"]) if stored else None


@contextmanager
def open_model(settings: Settings, files: Files, emit: Emit, budget: Budget | None = None) -> Iterator[Model]:
    with closing(Connection(settings, emit, last_model(files))) as connection:
        yield Model(connection, settings, budget or Budget(settings), emit)


def inside(files: Files, typed: Path | str) -> str:
    """The workspace path of a file that the user names."""
    path = files.workspace.find(str(typed))
    if not path.is_relative_to(files.workspace.root):
        raise UsageError(f"{typed} is not in the workspace {files.workspace.root}. Name its workspace with -w.")
    return path.relative_to(files.workspace.root).as_posix()
