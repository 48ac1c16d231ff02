"""Notes from `tell`, which wait in files until the run has journalled them."""

import os
import time
from collections.abc import Collection

from autoagent.core.events import Emit, Noted
from autoagent.workspace.paths import Workspace
from autoagent.workspace.versions import write_atomically


def leave(workspace: Workspace, text: str) -> None:
    write_atomically(workspace.private / "inbox" / f"{time.time_ns()}-{os.getpid()}.txt", text.encode(errors="replace"))


def collect(workspace: Workspace, journalled: Collection[str], emit: Emit) -> None:
    with workspace.writing:
        for path in sorted((workspace.private / "inbox").glob("*.txt")):
            key = f"told:{path.stem}"
            if key not in journalled:
                emit(Noted(path.read_text(encoding="utf-8"), key, by_user=True))
            path.unlink()
