"""Takes the latest run back to an earlier step."""

from pathlib import Path

from autoagent.api.workspaces import open_files
from autoagent.workspace import rewind as rewinding
from autoagent.workspace.journal import Journal
from autoagent.workspace.paths import Workspace


def rewind(step: int, *, workspace: Path | str = "workspace", force: bool = False) -> list[str]:
    """Put the latest run's files back as they were after a step, and return those that changed."""
    journal = Journal.latest(Workspace(workspace))
    with open_files(workspace) as files:
        return rewinding.rewind(files, journal, step, force)
