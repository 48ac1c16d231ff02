"""What can be done with a finished document."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoagent.api.opening import locate, open_files, open_model
from autoagent.core.environment import load_settings, read_user_file
from autoagent.core.errors import AgentError, UsageError
from autoagent.core.events import Emit, ignore
from autoagent.core.text import digest
from autoagent.documents.check import Checker
from autoagent.documents.record import Record
from autoagent.evidence.verify import Report
from autoagent.sources.archive import Archive
from autoagent.templates.template import parse
from autoagent.workspace.files import MAX_FILE_BYTES
from autoagent.workspace.versions import write_atomically

if TYPE_CHECKING:
    from autoagent.documents.make import Outcome


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return read_user_file(path)


def verify(file: Path | str, *, workspace: Path | str = "workspace") -> Report:
    """Check a document's citations and links against what was read. It needs no model and no network."""
    path, home = locate(file, workspace)
    with open_files(home, lock=False) as files:
        return Checker(files).check(path, _read(path))


def refresh(
    file: Path | str, *, workspace: Path | str = "workspace", on_event: Emit = ignore, **options: Any
) -> "Outcome":
    """Fetch a filled document's sources again, and redo the slots whose evidence changed. Hand edits stay."""
    from autoagent.api.runs import parse_options
    from autoagent.documents.make import DocumentMaker
    from autoagent.memory.instructions import standing
    from autoagent.sources.collection import Sources

    path, home = locate(file, workspace)
    with open_files(home) as files:
        if not path.is_relative_to(home) or not (record := Record.load(files.db, path.relative_to(home).as_posix())):
            raise UsageError(f"{file} was not filled from a template in this workspace, so it cannot be refreshed.")
        with suppress(AgentError):  # the template as it is now, if it is still there and sound
            record.template_text = parse(record.template, files.text(f"templates/{record.template}")).text
        settings = load_settings(parse_options(options), record.options)
        with open_model(settings, files, on_event) as model:
            sources = Sources(settings, files, on_event, lambda: model.profile.helpers)
            return DocumentMaker(
                settings, files, model, sources, on_event, "", time.time(), lambda: standing(files)
            ).refresh(record)


def export(file: Path | str, to: str = "html", *, workspace: Path | str = "workspace") -> list[Path]:
    """Write the document beside itself as html, docx or csv. A second table goes to NAME-2.csv."""
    from autoagent.documents.export import FORMATS

    if to.lower() not in FORMATS:
        raise UsageError(f"Cannot export to {to}. Choose one of: {', '.join(FORMATS)}.")
    path, root = locate(file, workspace)
    with open_files(root, lock=False) as files:
        archive, written = Archive(files.db), []
        for number, data in enumerate(FORMATS[to.lower()](_read(path)), 1):
            target = path.with_name(f"{path.stem}{f'-{number}' * (number > 1)}.{to.lower()}")
            if target.exists() and digest(target.read_bytes()) not in (
                digest(data),
                archive.cached(f"export:{target}"),
            ):
                raise UsageError(f"{target} exists, and is not an untouched export. Move it away first.")
            write_atomically(target, data)
            archive.cache(f"export:{target}", digest(data))
            if target.is_relative_to(root):
                files.mark_written(target.relative_to(root).as_posix(), digest(data))
            written.append(target)
        return written
