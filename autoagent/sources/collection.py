"""A run's sources in one place: the user's files, the web, the index, and the helpers that search them."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from autoagent.core.errors import Refused
from autoagent.core.events import Emit, Notice
from autoagent.core.settings import Settings
from autoagent.model.client import Model
from autoagent.sources.formats.workers import Workers
from autoagent.sources.index.archive import Archive
from autoagent.sources.index.indexer import Indexer
from autoagent.sources.index.meaning import Meaning, choose_embeddings
from autoagent.sources.index.search import Index
from autoagent.sources.web.client import Pace, Web
from autoagent.workspace.files import Files

if TYPE_CHECKING:
    from autoagent.sources.index.ranker import Ranker


class Sources:
    """Nothing is indexed or loaded until it is needed."""

    def __init__(self, settings: Settings, files: Files, emit: Emit, model: Model, pace: Pace | None = None) -> None:
        self._settings, self._emit, self._model = settings, emit, model
        self.archive = Archive(files.db, settings.keys())
        self._workers = Workers()
        self.indexer = Indexer(files, self.archive, emit, model.budget, self._workers)
        self.web = Web(settings, self.archive, emit, self._workers, pace)
        self._loading = threading.Lock()

    def close(self) -> None:
        self._workers.close(busy_too=True)

    def _helpers(self) -> bool:
        """Whether small models may be downloaded."""
        return self._model.profile.helpers

    @cached_property
    def index(self) -> Index:
        repo = choose_embeddings(self._settings.embeddings, self._helpers)
        return Index(self.archive, Meaning(self.archive, repo, self._emit) if repo else None)

    @cached_property
    def _ranker(self) -> "Ranker | None":
        from autoagent.sources.index.ranker import Ranker

        try:
            return Ranker(self._emit)
        except Refused as error:
            self._emit(Notice(f"{error}, so passages are ranked without it."))
            return None

    @property
    def ranker(self) -> "Ranker | None":
        with self._loading:
            return self._ranker if self._settings.reader == "on" and self._helpers() else None
