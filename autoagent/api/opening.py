"""Opens a workspace, and a model outside any run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from autoagent.core.events import Emit, ModelChosen, ignore
from autoagent.core.settings import Settings
from autoagent.model.budget import Budget
from autoagent.model.client import Model
from autoagent.model.connection import Connection
from autoagent.sources.archive import Archive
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
    stored = Archive(files.db).cached("model")
    return ModelChosen(stored["model"], stored["why"], stored["embedded"]) if stored else None


@contextmanager
def open_model(settings: Settings, files: Files, emit: Emit, budget: Budget | None = None) -> Iterator[Model]:
    with closing(Connection(settings, emit, last_model(files))) as connection:
        yield Model(connection, settings, budget or Budget(settings), emit)


def locate(file: Path | str, workspace: Path | str) -> tuple[Path, Path]:
    """A file that the user names, and the root of the workspace that holds its evidence."""
    place = Workspace(workspace)
    path = place.find(str(file))
    return path, place.holding(path).root
