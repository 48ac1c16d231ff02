"""The checklist of a goal with several parts: markdown that the user can edit while the run goes on."""

import re
from contextlib import suppress

from autoagent.core.command import object_of
from autoagent.core.errors import AgentError, Refused
from autoagent.core.mentions import files_in
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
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
        share = max(100, min(model.room, 2 * model.profile.reading) * 2 // max(1, len(texts)))
        shown = "\n".join(f"- {path}: {one_line(text, share)}" for path, text in list(texts.items())[:100]) or "none"
        listed = "\n".join(f"i{n}: {item}" for n, item in enumerate(items, 1))
        schema = object_of({f"i{n}": {"type": "boolean"} for n in range(1, len(items) + 1)})
        text = prompt("checklist", goal=self._state.goal, files=shown, reason=one_line(reason, 2000), items=listed)
        try:
            verdicts = model.ask_json(text, "checklist", schema, 20 * len(items) + 50, fast=True)
        except Refused:
            return [False] * len(items)
        return [verdicts[f"i{n}"] for n in range(1, len(items) + 1)]

    def _is_owed(self, name: str) -> bool:
        """The user may add an item of their own, whose file the brief has never heard of."""
        return name in self._state.outputs or name in self._state.changed or name not in files_in(self._state.goal)

    def undelivered(self, reason: str, model: Model) -> list[str]:
        """Tick what is delivered, and give the rest. Code checks an item that names a file; the model, the others."""
        homes = {path.rpartition("/")[2]: path for path in self._state.outputs if path.startswith("contexts/")}
        paths = {item: [homes.get(name, name) for name in files_in(item)] for item in self.open}
        wanted = {item: list(filter(self._is_owed, names)) for item, names in paths.items()}
        done = [item for item, names in wanted.items() if names and all(map(self._files.exists, names))]
        others = [item for item, names in wanted.items() if not names]
        if others:
            done += [item for item, yes in zip(others, self._judged(others, reason, model), strict=True) if yes]
        if done:
            self._write(_ITEM.sub(lambda line: f"- [x] {line[2]}" if line[2].strip() in done else line[0], self.text))
        return [item for item in wanted if item not in done]
