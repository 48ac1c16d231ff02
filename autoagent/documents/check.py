"""Verifies a file of the workspace, knowing which of its words came from a template, the user or the model."""

import time
from contextlib import suppress
from pathlib import Path

from autoagent.core.errors import AgentError
from autoagent.core.markdown import headings
from autoagent.core.text import decode
from autoagent.documents.record import Record
from autoagent.evidence.references import unread_references
from autoagent.evidence.verify import Finding, Known, Report, Verifier
from autoagent.sources.index.archive import Archive
from autoagent.templates.conform import problems
from autoagent.templates.folder import read_template, template_names
from autoagent.templates.template import Template, parse
from autoagent.workspace.files import Files


def keep_users_words(archive: Archive, path: str, goal: str, notes: str) -> None:
    """What the user had said when the agent wrote this file."""
    archive.kept.users_words(path).set((f"{goal}\n{time.strftime('%Y-%m-%d')}", notes))


class Checker:
    def __init__(self, files: Files) -> None:
        self._files, self._root, self._archive = files, files.workspace.root, Archive(files.db)
        self._verifier = Verifier(self._archive, self._root)
        self._templates: list[Template] = []
        for name in template_names(files):
            with suppress(AgentError, OSError):
                self._templates.append(read_template(files, name))
        self._given = [words for one in self._templates if self._is_users(one.name) for words in one.literals]

    def _is_users(self, template: str) -> bool:
        return self._files.last_written(f"templates/{template}") is None

    def check(self, file: Path, text: str) -> Report:
        path = file.relative_to(self._root).as_posix() if file.is_relative_to(self._root) else ""
        record = Record.find(self._files, path) if path else None
        words = self._archive.kept.users_words(path).get()
        goal, notes = words or (record.goal if record else "", record.notes if record else "")
        is_ours = self._files.last_written(path) is not None
        remarks = self._files.users_lines(path, text) if is_ours else None
        known = Known(self._given + (record.given if record else []), goal, notes, remarks, self._calculated_in)
        report = self._verifier.check(text, file.parent, known)
        report.file = str(file)
        if is_ours:
            lines, authorship = text.split("\n"), self._files.authorship
            unread = unread_references(text, self._archive, f"{goal}\n{notes}")
            report.faults += [Finding(*one) for one in unread if authorship.wrote_line(lines[one[0] - 1])]
            report.faults.sort()
        if words and report.uncited and self._has_sources() and self._has_slots(record, text):
            self._fault_the_models_figures(report, text, record)
        return report

    def _has_sources(self) -> bool:
        return self._archive.has_sources() or bool(self._files.workspace.files("sources"))

    def _calculated_in(self) -> list[str]:
        versions = self._files.versions
        kept = (versions.read(one) for one in self._archive.calculated_in() if versions.has(one))
        return [data.decode(errors="replace") for data in kept]

    def _has_slots(self, record: Record | None, text: str) -> bool:
        """A template with nothing but a slot would fit any text."""
        shaped = (one for one in self._templates if one.slots and (headings(one.text) or one.literals))
        return bool(record) or any(not problems(one, text) for one in shaped)

    def _fault_the_models_figures(self, report: Report, text: str, record: Record | None) -> None:
        """What code rendered from the user's template was checked then, and what the user typed is their own."""
        lines, rendered = text.split("\n"), set[str]()
        if record and record.attempts and self._files.versions.has(record.attempts[-1].rendered):
            rendered = set(decode(self._files.versions.read(record.attempts[-1].rendered)).split("\n"))
            if not self._is_users(record.template):
                own = parse(record.template, record.template_text).literals
                rendered = {line for line in rendered if not any(one in line for one in own if _has_digits(one))}
        for found in list(report.uncited):
            line = lines[found.line - 1]
            if line not in rendered and self._files.authorship.wrote_line(line):
                report.uncited.remove(found)
                report.faults.append(Finding(found.line, f"{found.text} has no citation"))
        report.faults.sort()


def _has_digits(text: str) -> bool:
    return any(character.isdigit() for character in text)
