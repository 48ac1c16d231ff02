"""Verifies a file of the workspace, knowing which of its words came from a template."""

from contextlib import suppress
from pathlib import Path

from autoagent.core.errors import AgentError
from autoagent.documents.record import Record
from autoagent.evidence.verify import Report, Verifier
from autoagent.sources.archive import Archive
from autoagent.templates.folder import template_names
from autoagent.templates.template import parse
from autoagent.workspace.files import Files


class Checker:
    def __init__(self, files: Files) -> None:
        self._files, self._root = files, files.workspace.root
        self._verifier = Verifier(Archive(files.db), self._root)
        self._given: list[str] = []
        for name in template_names(files):
            with suppress(AgentError, OSError):
                self._given += parse(name, files.text(f"templates/{name}")).literals

    def check(self, file: Path, text: str) -> Report:
        inside = file.relative_to(self._root).as_posix() if file.is_relative_to(self._root) else ""
        record = Record.load(self._files.db, inside)
        return self._verifier.check(text, file.parent, self._given + (record.given if record else []))
