"""The finish check: what must hold before a run may call itself complete."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from autoagent.agent.checklist import Checklist
from autoagent.core.errors import AgentError
from autoagent.core.text import decode, digest, some
from autoagent.documents.check import Checker
from autoagent.evidence.citations import cite
from autoagent.evidence.verify import Finding
from autoagent.model.client import Model
from autoagent.sources.index.archive import Archive
from autoagent.templates.conform import problems
from autoagent.templates.folder import is_word
from autoagent.templates.template import parse
from autoagent.workspace.files import Files
from autoagent.workspace.paths import OWN_FOLDERS
from autoagent.workspace.state import RunState

PROSE = (".md", ".markdown", ".txt")


def _assign(options: dict[str, list[str]]) -> dict[str, str]:
    """A document of its own for as many templates as can have one."""
    owner: dict[str, str] = {}

    def place(template: str, visited: set[str]) -> bool:
        for path in options[template]:
            if path not in visited:
                visited.add(path)
                if path not in owner or place(owner[path], visited):
                    owner[path] = template
                    return True
        return False

    for template in options:
        place(template, set())
    return {template: path for path, template in owner.items()}


@dataclass
class Finish:
    files: Files
    state: RunState
    _stale_noted: bool = False

    def _texts(self, agent: str | None = None) -> dict[str, str]:
        """The prose that the run, or one of its agents, wrote."""
        texts = {}
        for path in self.state.files:
            mine = agent is None or self.state.changed[path].agent == agent
            if mine and path.lower().endswith(PROSE) and not path.startswith("templates/") and self.files.exists(path):
                with suppress(AgentError, OSError):
                    texts[path] = self.files.text(path)
        return texts

    def open_templates(self) -> dict[str, str]:
        """Each required template that has no conforming document of its own, and why."""
        if not self.state.required:
            return {}
        texts, faults = self._texts(), {}
        for name, text in self.state.required.items():
            template = parse(name, text)
            wanted = template.output.removeprefix("./")
            candidates = [path for path in texts if path == wanted] if wanted else list(texts)
            if is_word(name):  # only filling it makes the Word file
                candidates = [
                    path
                    for path in candidates
                    if path in self.state.filled and self.state.filled[path].template == name
                ]
            filled = {path: one for path, one in self.state.filled.items() if one.file in texts}
            faults[name] = {
                path: [] if self._rendered(path, name, texts[path]) else problems(template, texts[path])
                for path in candidates
                if not (
                    path in filled and filled[path].template != name and filled[path].version == digest(texts[path])
                )
                and not path.startswith(OWN_FOLDERS)
            }
        placed = _assign(
            {name: [path for path, found in by_path.items() if not found] for name, by_path in faults.items()}
        )
        missing = {}
        for name in (name for name in faults if name not in placed):
            free = {path: found for path, found in faults[name].items() if path not in placed.values()}
            nearest = min(free, key=lambda path: len(free[path]), default="")
            output = parse(name, self.state.required[name]).output
            document = f"document at {output}" if output else "document"
            missing[name] = f"No {document} follows the required template {name}."
            if nearest:
                missing[name] += f" In {nearest}: {'; '.join(free[nearest][:6])}."
        return missing

    def _rendered(self, path: str, name: str, text: str) -> bool:
        """Code rendered it from the template as it now is, so only the user's own edits can have changed it."""
        filled = self.state.filled.get(path)
        return bool(
            filled
            and filled.template == name
            and filled.version == digest(text)
            and filled.at > self.state.templates[name].at
        )

    def absent_files(self) -> list[str]:
        """A file that the user asked to have moved or deleted is not owed."""
        plan = self.state.planned
        removed = {one["path"] for one in plan.changes if one["do"] != "write"} if plan else set()
        return [name for name in self.state.outputs if not self.files.exists(name) and name not in removed]

    def citation_faults(self, agent: str | None = None) -> list[str]:
        """Faults that were there before the run, or that the user typed since, are not the run's."""
        has_slots = bool(self.state.templates or self.state.filled)
        texts = self._texts(agent)
        checked = [path for path, text in texts.items() if has_slots or re.search(r"\[\^|://|]\(|\d{4}", text)]
        checker = Checker(self.files) if checked else None
        return [fault for path in checked if checker for fault in self._new_faults(checker, path, texts[path])]

    def _new_faults(self, checker: Checker, path: str, text: str) -> list[str]:
        change, file = self.state.changed[path], self.files.workspace.root / path

        def faults_in(text: str) -> list[Finding]:
            report = checker.check(file, text)
            return report.faults + ([] if path in self.state.filled else report.outdated)

        def counted(version: str | None) -> Counter[str]:
            earlier = decode(self.files.versions.read(version)) if version else ""
            return Counter(re.sub(r"\[\^\w+]", "", fault.text) for fault in faults_in(earlier))

        faults = faults_in(text)
        own = counted(change.after) - counted(change.before) if faults else ()
        return [f"{path}, line {one.line}: {one.text}." for one in faults if re.sub(r"\[\^\w+]", "", one.text) in own]

    def missing(self) -> list[str]:
        absent = [f"The goal asks for {name}, which does not exist." for name in self.absent_files()]
        return [*self.open_templates().values(), *absent, *self.citation_faults()]

    def refusals(self, reason: str, checklist: Checklist, model: Model, owned_up: bool) -> list[str]:
        """Why the main agent may not finish with these closing words. It may leave out what it `owned_up` to."""
        found = self.citation_faults() if owned_up else self.missing()
        if "[^" in reason or "://" in reason:
            report = Checker(self.files).check(
                self.files.workspace.root / "answer", cite(reason, Archive(self.files.db))
            )
            found += [f"In your answer, {fault.text}." for fault in report.faults + report.outdated]
        if owned_up:
            checklist.undelivered(reason, model)  # for the ticks
            return found
        found = found or [
            f"The checklist's item is not delivered: {item}" for item in checklist.undelivered(reason, model)
        ]
        stale = [name for name in self.state.outputs if name not in self.state.changed]
        if not found and stale and not self._stale_noted:
            self._stale_noted = True
            return [f"{some(stale)} dates from before this run. Write it, or finish again if it may stand."]
        return found

    def own_knowledge(self, has_read: bool) -> str:
        """For the summary, so that what the model made up is never taken for sourced."""
        new = [
            path for path in self._texts() if path not in self.state.filled and self.state.changed[path].before is None
        ]
        own = [
            path for path in new if self.files.last_written(path) and not path.endswith(("/context.md", "/summary.md"))
        ]
        uncited = [path for path in own if "[^" not in self.files.text(path)]
        if not uncited:
            return ""
        if has_read or self.state.brief.inputs:
            return f"The model wrote {some(uncited, 5)} with no citations, so nothing has checked it against a source."
        return f"The model wrote {some(uncited, 5)} from its own knowledge, with no source."

    def unresearched(self) -> list[str]:
        """Gaps that make a finished run incomplete."""
        gaps: list[str] = []
        for path, filled in self.state.filled.items():
            text = self.files.text(path) if self.files.exists(path) else ""
            gaps += [f"{path}: {one}." for one in filled.left_out]
            if filled.not_checked and "Not checked" in text:
                gaps.append(f"{path}: not checked: {some(filled.not_checked, 10)}.")
            elif not filled.found and filled.unsure and "Unsure" in text:
                gaps.append(f"{path}: no value passed its review.")
            elif not filled.found and "Not found" in text:
                gaps.append(f"{path}: the sources had nothing for any slot.")
        return gaps
