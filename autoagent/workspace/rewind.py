"""Puts the files of the latest run back as they were after a step."""

import json
from pathlib import Path

from autoagent.core import events
from autoagent.core.errors import UsageError
from autoagent.core.text import some
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal
from autoagent.workspace.paths import Workspace
from autoagent.workspace.versions import write_atomically


def rewind(files: Files, journal: Journal, step: int, force: bool = False) -> list[str]:
    """Returns the files that changed. What they held is kept among the versions."""
    cut, last = 0, 0
    wanted: dict[str, events.FileChanged] = {}
    left: dict[str, set[str | None]] = {}  # what a file may hold without the user having touched it
    edited = set()
    for number, event in journal.replay():
        if isinstance(event, events.Replied):
            last = max(last, event.step)
            cut = cut or (number if event.step > step else 0)
        elif cut and isinstance(event, events.FileChanged):
            if event.path in left and event.before not in left[event.path]:
                edited.add(event.path)
            wanted.setdefault(event.path, event)
            left[event.path] = {event.after, wanted[event.path].before}
    if not 0 <= step <= last:
        raise UsageError(f"The latest run has steps 1 to {last}. Give one of them, or 0 for its start.")
    now = {path: files.version(path) for path in wanted}
    edited |= {path for path in wanted if now[path] not in left[path]}
    if edited and not force:
        raise UsageError(
            f"You changed these since: {some(sorted(edited))}. Add --force to replace them; they are kept."
        )
    lost = [path for path, one in wanted.items() if one.before and not files.versions.has(one.before)]
    if lost:
        raise UsageError(f"The earlier versions of {some(lost)} were pruned, so nothing was rewound.")
    restored = [path for path in wanted if now[path] != wanted[path].before]
    write_atomically(intent := _intent(files), json.dumps([journal.run, step, force]).encode())
    for path in restored:
        files.undo(wanted[path])
    if cut:
        journal.open()
        journal.append(events.Rewound(cut))
        journal.close()
    intent.unlink()
    return restored


class ExtraStep:
    """Adds changes that are made between runs to the latest journal, as one more step, so that they can be rewound."""

    def __init__(self, workspace: Workspace, purpose: str) -> None:
        self._journal, self._purpose = Journal.latest(workspace), purpose
        self.undo_step: int | None = None

    def record(self, event: events.Event) -> None:
        if not isinstance(event, events.FileChanged) or event.before == event.after:
            return
        if self.undo_step is None:
            self.undo_step = max((one.step for _, one in self._journal.replay((events.Replied,))), default=0)
            self._journal.open()
            self._journal.append(events.Replied([], essence=self._purpose, step=self.undo_step + 1))
        event.step = self.undo_step + 1
        self._journal.append(event)

    def close(self) -> None:
        self._journal.close()


def _intent(files: Files) -> Path:
    return files.workspace.private / "rewinding"


def finish_rewind(files: Files, emit: events.Emit) -> None:
    """Completes a rewind that was cut short, before anything builds on the files."""
    if _intent(files).exists():
        run, step, force = json.loads(_intent(files).read_bytes())
        try:
            rewind(files, Journal(files.workspace, Path(run).name), step, force)
        except UsageError as error:
            raise UsageError(f"`autoagent rewind {step}` was interrupted, and must be run again. {error}") from None
        emit(events.Notice(f"The rewind to step {step} had been interrupted, and is now finished."))
