"""What the user wants now: their notes and templates, and the brief that is made from their words."""

import threading
from dataclasses import dataclass, field

from autoagent.agent.brief import Briefer
from autoagent.core.events import Emit
from autoagent.core.settings import Settings
from autoagent.documents.make import Request
from autoagent.model.client import Model
from autoagent.templates.folder import Folder, starters
from autoagent.workspace import inbox
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState
from autoagent.workspace.versions import write_atomically


@dataclass(frozen=True)
class Steering:
    settings: Settings
    files: Files
    state: RunState
    templates: Folder
    model: Model
    emit: Emit
    _briefing: threading.Lock = field(default_factory=threading.Lock)

    def notes(self) -> str:
        """All that the user has told this run, the newest notes included."""
        inbox.collect(self.files.workspace, self.state.told, self.emit)
        return "\n".join(self.state.told.values())

    def poll(self) -> None:
        """Takes in new notes and templates. A new note means a new brief."""
        self.notes()
        self.templates.scan()
        with self._briefing:
            if self.state.brief.notes != len(self.state.told):
                self._make_brief()

    def _make_brief(self) -> None:
        notes_so_far = len(self.state.told)
        briefer = Briefer(self.model, self.files, self.templates.names, list(self.state.required))
        brief = briefer.brief(self.state.users_words)
        brief.notes = notes_so_far
        for name in brief.templates:
            if name not in self.templates.names and name in starters():
                write_atomically(self.files.workspace.root / "templates" / name, starters()[name].read_bytes())
                self.templates.scan([name])
            self.templates.require(name)
        self.emit(brief)

    @property
    def may_use_web(self) -> bool:
        """With documents given, only if the user asks for it."""
        if self.settings.offline:
            return False
        if self.settings.web:
            return True
        if self.state.brief.web != "unsaid":
            return self.state.brief.web == "asked"
        return not self.files.workspace.files("sources")

    def request(self, goal: str) -> Request:
        """A sub-agent's task is the model's words, and may quote a document, so it is not searched for."""
        brief, is_main = self.state.brief, goal == self.state.goal
        web = self.may_use_web and (is_main or not self.files.workspace.files("sources"))
        return Request(goal, brief.topic if is_main else "", brief.language, web)
