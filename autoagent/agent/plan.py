"""The checklist of a goal with several parts: markdown that the user can edit while the run goes on."""

import re
from contextlib import suppress

from autoagent.core.command import object_of
from autoagent.core.errors import AgentError, Refused
from autoagent.core.goal import Goal, files_to_write
from autoagent.core.language import coverage
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.documents.survey import aspect
from autoagent.model.client import Model
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState, plan_path
from autoagent.workspace.versions import write_atomically

_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) +(?:\[([ xX]?)\] *)?(\S.*)$", re.M)


class Checklist:
    def __init__(self, files: Files, state: RunState) -> None:
        self._files, self._state = files, state
        self.path = plan_path(state.run)

    @property
    def text(self) -> str:
        with suppress(AgentError, OSError):
            return self._files.text(self.path) if (self._files.workspace.root / self.path).exists() else ""
        return ""

    @property
    def open(self) -> list[str]:
        return [item.strip() for tick, item in _ITEM.findall(self.text) if tick.lower() != "x"]

    def _write(self, text: str) -> None:
        write_atomically(self._files.workspace.root / self.path, text.encode())

    def create(self, items: list[str]) -> None:
        self._write("# Plan\n\n" + "".join(f"- [ ] {one_line(item)}\n" for item in items))

    def _judged(self, items: list[str], reason: str, model: Model) -> list[bool]:
        texts = {}
        for path in (path for path in self._state.files if path != self.path):
            with suppress(AgentError, OSError):
                texts[path] = self._files.text(path)
        if model.small:  # its judgement is no better than a look at the words
            written, topic = " ".join([reason, *texts, *texts.values()]), Goal(self._state.goal).topic
            return [
                coverage(wanted, written) >= 0.5 if (wanted := aspect(item, topic)) else bool(texts) for item in items
            ]
        share = max(100, min(model.room, 12_000) * 2 // max(1, len(texts)))
        shown = "\n".join(f"- {path}: {one_line(text, share)}" for path, text in list(texts.items())[:100]) or "none"
        listed = "\n".join(f"i{n}: {item}" for n, item in enumerate(items, 1))
        schema = object_of({f"i{n}": {"type": "boolean"} for n in range(1, len(items) + 1)})
        text = prompt("checklist", goal=self._state.goal, files=shown, reason=one_line(reason, 2000), items=listed)
        try:
            verdicts = model.ask_json(text, "checklist", schema, 20 * len(items) + 50, fast=True)
        except Refused:
            return [False] * len(items)
        return [verdicts[f"i{n}"] for n in range(1, len(items) + 1)]

    def undelivered(self, reason: str, model: Model) -> list[str]:
        """Tick what is delivered, and give the rest. Code checks an item that names a file; the model, the others."""
        wanted = {item: files_to_write(item, lambda _: False) for item in self.open}
        done = [item for item, names in wanted.items() if names and all(map(self._files.exists, names))]
        if others := [item for item, names in wanted.items() if not names]:
            done += [item for item, yes in zip(others, self._judged(others, reason, model), strict=True) if yes]
        if done:
            self._write(_ITEM.sub(lambda line: f"- [x] {line[2]}" if line[2].strip() in done else line[0], self.text))
        return [item for item in wanted if item not in done]
