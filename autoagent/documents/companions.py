"""The files that go with a document: the pictures of its charts, its Word file, and its exports."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from autoagent.core.errors import AgentError
from autoagent.documents.export import FORMATS
from autoagent.documents.record import Record
from autoagent.documents.word.file import write_word_file
from autoagent.fill.chart import SUFFIX as CHART_SUFFIX
from autoagent.templates.folder import is_word
from autoagent.templates.template import Template
from autoagent.workspace.files import Files

if TYPE_CHECKING:
    from autoagent.fill.render import Rendering


def write_companions(files: Files, record: Record, template: Template, rendering: "Rendering", text: str) -> list[str]:
    """Gives what the user must be told."""
    charts, notices = [], []
    if CHART_SUFFIX in text:
        from autoagent.documents.export.files import charts_of, draw_charts

        charts = charts_of(files, record.path, text)
        notices += draw_charts(files, record.path, charts)
    if is_word(template.name):
        notices += write_word_file(files, record, template, rendering, text, charts)
    return notices


def stale_exports(files: Files, record: Record) -> list[str]:
    """Those that lie beside it, and that the user has not changed. A Word template's own file is kept up to date."""
    document, found = PurePosixPath(record.path), []
    kinds = [one for one in FORMATS if one != "docx" or not is_word(record.template)]
    names = [f"{document.stem}.{one}" for one in kinds] + [f"{document.stem}-{number}.csv" for number in range(2, 10)]
    for path in (str(document.with_name(name)) for name in names):
        with suppress(AgentError, OSError):
            if files.exists(path) and files.authorship.exported(files.require(path)):
                found.append(path)
    return found
