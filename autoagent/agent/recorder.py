"""The one place where a run's events are recorded."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from autoagent.agent.history import History
from autoagent.agent.stalls import Stalls
from autoagent.core import events as e
from autoagent.core.settings import redact
from autoagent.core.text import urls
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal
from autoagent.workspace.state import RunState

MAIN = ""  # the main agent's name


@dataclass
class Track:
    """One agent, as the journal tells it."""

    goal: str
    started_by: tuple[int, int] = (0, 0)  # a step and its call
    history: History = field(default_factory=History)
    stalls: Stalls = field(default_factory=Stalls)


class Recorder:
    """Replays the journal. From then on, each event is appended, applied and passed to the listener."""

    def __init__(self, journal: Journal, listener: e.Emit, files: Files, keys: list[str]) -> None:
        self._journal, self._listener, self._files, self._keys = journal, listener, files, keys
        self._lock = threading.RLock()
        self.state = RunState()
        self.tracks: dict[str, Track] = {}
        for _, event in journal.replay():
            self._apply(event)

    def _apply(self, event: e.Event) -> None:
        self.state.apply(event)
        if isinstance(event, e.RunStarted):
            self.tracks[MAIN] = Track(event.goal)
        elif isinstance(event, e.AgentStarted):
            self.tracks[event.name] = Track(event.task, (event.step, event.call))
        elif event.agent in self.tracks:
            self.tracks[event.agent].history.apply(event)
            self.tracks[event.agent].stalls.apply(event)

    def record(self, event: e.Event) -> None:
        if isinstance(event, e.Noted) and event.key.startswith("told"):
            event.text = redact(event.text, self._keys)
        with self._lock:
            if not isinstance(event, e.Progress | e.Reading):
                self._journal.append(event)
                self._apply(event)
            self._listener(event)
        self._allow_users_links(event)

    def _allow_users_links(self, event: e.Event) -> None:
        if isinstance(event, e.Noted) and event.key.startswith("told") and event.agent == MAIN:
            Archive(self._files.db).show(urls(event.text))
        elif isinstance(event, e.TemplateSeen) and event.text:
            Archive(self._files.db).show(urls(self._files.users_lines(f"templates/{event.name}", event.text)))

    def record_for(self, agent: str, event: e.Event, step: int = 0, call: int = 0) -> None:
        event.agent, event.step, event.call = agent, step, call
        self.record(event)

    def record_step(self, agent: str, step: e.Replied) -> None:
        with self._lock:
            step.agent, step.step = agent, self.state.step + 1
            self.record(step)

    def record_ending(self, ended: e.RunEnded) -> None:
        """It is told even on a full disk, and nothing is told after it."""
        with self._lock:
            ended.at = time.time()
            with suppress(OSError):
                self._journal.append(ended)
            self._journal.close()
            self._listener(ended)
            self._listener = e.ignore
