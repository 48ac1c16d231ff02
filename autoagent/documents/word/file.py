"""Writes the Word document that stands beside a filled markdown twin."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from autoagent.core.errors import AgentError
from autoagent.documents.record import Record
from autoagent.templates.folder import template_text
from autoagent.templates.template import Template
from autoagent.workspace.files import Files
from autoagent.workspace.paths import free_name

if TYPE_CHECKING:
    from autoagent.documents.export.charts import Chart
    from autoagent.fill.render import Rendering


def _form(files: Files, record: Record, template: Template) -> bytes | None:
    """The user's file as it is now, unless its words have changed since it was read, or it is gone."""
    with suppress(AgentError):
        data = files.require(f"templates/{template.name}")
        if template_text(template.name, data) == template.text:
            record.form = files.versions.keep(data)
            record.save(files.db)
    return files.versions.read(record.form) if record.form and files.versions.has(record.form) else None


def write_word_file(
    files: Files, record: Record, template: Template, rendering: "Rendering", text: str, charts: Sequence["Chart"]
) -> list[str]:
    """Gives what the user must be told. A Word file that they have edited stays."""
    from autoagent.documents.word.form import filled_form

    form = _form(files, record, template)
    if form is None:
        return [f"no Word file was made, as templates/{template.name} changed meanwhile; refresh it"]
    data, wanted = (
        filled_form(form, template, rendering.text, rendering.sources, text, charts),
        str(PurePosixPath(record.path).with_suffix(".docx")),
    )
    path = free_name(wanted, lambda name: files.exists(name) and not files.authorship.exported(files.require(name)))
    files.authorship.note_export(data)
    files.check(path, deleting=True, seen=False)  # --markdown-only does not bind the user's own template
    files.mark_written(path, files.put(path, data, authored=False).after)
    return [f"{wanted} has changes of yours, so it stays and the new Word file is {path}"] if path != wanted else []
