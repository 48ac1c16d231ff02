"""What can be done with a finished document."""

import difflib
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from autoagent.api.workspaces import locate, open_files, open_model, settings_of_last_run
from autoagent.core.environment import read_user_file
from autoagent.core.errors import AgentError, Mistake, Refused, UsageError
from autoagent.core.events import Emit, Notice, ignore
from autoagent.core.markdown import footnotes, without
from autoagent.core.settings import redact
from autoagent.core.stored import Stored, with_stored
from autoagent.core.text import digest, one_line
from autoagent.documents.check import Checker
from autoagent.documents.export import FORMATS
from autoagent.documents.record import Record
from autoagent.evidence.verify import Report
from autoagent.sources.index.archive import Archive
from autoagent.sources.originals import Originals
from autoagent.templates.folder import read_template
from autoagent.workspace.files import MAX_FILE_BYTES, Files
from autoagent.workspace.rewind import ExtraStep, finish_rewind
from autoagent.workspace.stores.kept import KeptValues
from autoagent.workspace.versions import write_atomically

if TYPE_CHECKING:
    from autoagent.documents.make import DocumentMaker
    from autoagent.documents.outcome import Outcome

MAX_REQUEST_CHARACTERS = 2000


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return read_user_file(path)


def verify(
    file: Path | str,
    *,
    workspace: Path | str | None = None,
    support: bool = False,
    on_event: Emit = ignore,
    **options: Any,
) -> Report:
    """Check a document's citations and links against what was read.

    That needs no model and no network. With `support`, a model also judges each cited sentence, under `options`.
    """
    path, home = locate(file, workspace)
    with open_files(home, lock=False) as files:
        report = Checker(files).check(path, _read(path))
        if support:
            from autoagent.documents.support import unsupported_claims

            with open_model(settings_of_last_run(files, options), files, on_event) as model:
                report.faults = sorted(report.faults + unsupported_claims(report.cited, model, on_event))
        return report


def _follow_originals(files: Files, record: Record, typed: list[str], emit: Emit) -> None:
    originals = Originals(files, emit)
    if typed:
        record.sources = originals.give(typed)
    elif record.sources is None:
        record.sources = originals.of([one.location for one in Archive(files.db).passages(record.evidence)])
    originals.follow(record.sources)


@contextmanager
def _opened(
    file: Path | str, workspace: Path | str | None, emit: Emit, options: Mapping[str, Any]
) -> Iterator[tuple["DocumentMaker", Record]]:
    """A filled document, with the model, the network rules and the sources that it was made with."""
    from autoagent.api.batch.rows import update_row
    from autoagent.api.runs import parse_options
    from autoagent.documents.make import DocumentMaker
    from autoagent.memory.instructions import standing
    from autoagent.sources.collection import Sources

    path, home = locate(file, workspace)
    with open_files(home) as files:
        finish_rewind(files, emit)
        if not path.is_relative_to(home) or not (record := Record.find(files, path.relative_to(home).as_posix())):
            raise UsageError(f"{path} was not filled from a template in {home}, so it cannot be refreshed or revised.")
        given = parse_options(options)
        settings = with_stored(given, Stored({}, record.options, record.seals))
        for warning in settings.warnings:
            emit(Notice(warning))
        _follow_originals(files, record, given.get("source", []), emit)
        update_row(files, emit)
        with open_model(settings, files, emit) as model, closing(Sources(settings, files, emit, model)) as sources:
            yield DocumentMaker(settings, files, model, sources, emit, "", time.time(), lambda: standing(files)), record


def refresh(
    file: Path | str, *, workspace: Path | str | None = None, on_event: Emit = ignore, **options: Any
) -> "Outcome":
    """Read a filled document's sources again, and redo the slots whose evidence changed. Hand edits stay."""
    with _opened(file, workspace, on_event, options) as (maker, record):
        with suppress(AgentError):  # the template as it is now, if it is still there and sound
            record.template_text = read_template(maker.files, record.template).text
        return maker.refresh(record)


class Revised(NamedTuple):
    """With no `diff`, nothing was changed, and `reason` says why. `autoagent rewind` to `undo_step` takes it back."""

    file: str
    diff: str
    reason: str = ""
    undo_step: int | None = None


def _diff(path: str, old: str, new: str) -> str:
    """Of the text without its footnotes."""
    before, after = (without(text, footnotes(text)).rstrip().split("\n") for text in (old, new))
    return "\n".join(difflib.unified_diff(before, after, path, path, n=1, lineterm=""))


def revise(
    file: Path | str, request: str, *, workspace: Path | str | None = None, on_event: Emit = ignore, **options: Any
) -> Revised:
    """Change a filled document as `request` says, redoing only the slots concerned. Its template stays as it is."""
    from autoagent.documents.revise import plan_revisions

    if not request.strip() or len(request) > MAX_REQUEST_CHARACTERS:
        raise UsageError(f"Say what to change in up to {MAX_REQUEST_CHARACTERS:,} characters.")
    with _opened(file, workspace, on_event, options) as (maker, record):
        files, request = maker.files, one_line(redact(request, maker.settings.keys()))
        old = files.text(record.path)
        with closing(ExtraStep(files.workspace, f"Revise {record.path}: {request}")) as step:
            try:
                revisions = plan_revisions(request, record, files, maker.model)
                outcome = replace(maker, files=replace(files, emit=step.record)).revise(record, revisions)
            except (Mistake, Refused) as error:
                return Revised(record.path, "", str(error).rstrip("."))
        diff = _diff(record.path, old, files.text(record.path))
        if diff:
            return Revised(record.path, diff, undo_step=step.undo_step)
        return Revised(record.path, "", "; ".join(outcome.conflicts) or "it came out the same as before")


def export(
    file: Path | str, to: str = "html", *, workspace: Path | str | None = None, on_event: Emit = ignore
) -> list[Path]:
    """Write the document beside itself as html, pdf, docx, xlsx or csv. A second table goes to NAME-2.csv."""
    from autoagent.documents.export.files import exported

    if to.lower() not in FORMATS:
        raise UsageError(f"Cannot export to {to}. Choose one of: {', '.join(FORMATS)}.")
    path, root = locate(file, workspace)
    with open_files(root, lock=False) as files:
        written = []
        for number, data in enumerate(exported(files, path, _read(path), to.lower(), on_event), 1):
            stem = path.stem if number == 1 else f"{path.stem}-{number}"
            target = path.with_name(f"{stem}.{to.lower()}")
            inside = target.relative_to(root).as_posix() if target.is_relative_to(root) else ""
            old = target.read_bytes() if target.exists() else data
            known = (digest(data), files.last_written(inside), KeptValues(files.db).exported_version(target).get())
            if digest(old) not in known and not files.authorship.exported(old):
                raise UsageError(f"{target} exists, and is not an untouched export. Move it away first.")
            files.authorship.note_export(data)
            write_atomically(target, data)
            if inside:
                files.mark_written(inside, digest(data))
            written.append(target)
        return written
