"""Search by meaning: passages are embedded in the background, and searched exactly."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any

from autoagent.core.errors import Refused
from autoagent.core.events import Emit, Notice
from autoagent.core.threads import background
from autoagent.model import hub
from autoagent.sources.index.archive import Archive
from autoagent.workspace.stores.vectors import VectorStore

if TYPE_CHECKING:
    from autoagent.sources.index.encoder import Encoder

MODELS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
LEAST_SIMILARITY = 0.2
WAIT_SECONDS = 5  # a search waits this long for new passages, then goes on with those that are done
BATCH = 16


def choose_embeddings(setting: str, may_download: Callable[[], bool]) -> str:
    """The repository to use, or nothing. Unasked, a model is downloaded only along with other local ones."""
    if setting == "auto":
        english = MODELS["english"]
        return english if hub.cached(english, "model.safetensors") or may_download() else ""
    return "" if setting == "off" else MODELS.get(setting, setting)


class Meaning:
    def __init__(self, archive: Archive, repo: str, emit: Emit) -> None:
        self._archive, self._repo, self._emit = archive, repo, emit
        self._vectors = VectorStore(archive.db, repo)
        self._encoder: Encoder | None = None
        self._failed = False
        self._job: Future[None] | None = None
        self._lock = threading.Lock()
        self._searching = threading.Event()
        self._known: dict[str, Any] = {}
        self._ids: list[int] = []
        self._blocks: list[Any] = []  # int8 matrices, row for row with _ids

    def embed(self, texts: list[str]) -> Any:
        """Unit vectors, a row each."""
        import numpy as np

        assert self._encoder
        vectors = np.stack([states.mean(0) for states in self._encoder.states(self._encoder.encode(texts, 192))])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def similarities(self, theme: str, texts: list[str]) -> list[float]:
        """Cosines, or nothing where the model cannot be had."""
        with self._lock:
            if not self._load():
                return []
            new = [text for text in dict.fromkeys([theme, *texts]) if text not in self._known]
            for first in range(0, len(new), BATCH):
                self._known.update(zip(new[first : first + BATCH], self.embed(new[first : first + BATCH]), strict=True))
            return [float(self._known[theme] @ self._known[text]) for text in texts]

    def _load(self) -> bool:
        if not self._encoder and not self._failed:
            from autoagent.sources.index.encoder import Encoder

            try:
                self._encoder = Encoder(self._repo, self._emit)
            except Refused as error:
                self._failed = True
                self._emit(Notice(f"{error}, so passages are found by their words alone."))
        return not self._failed

    def _catch_up(self) -> None:
        import numpy as np

        done = self._vectors.last_passage()
        while passages := self._archive.passages_after(done, BATCH):
            vectors = self.embed([f"{one.context}: {one.text}" for one in passages])
            packed = np.clip(np.rint(vectors * 400), -127, 127).astype(np.int8)
            self._vectors.keep({one.id: row.tobytes() for one, row in zip(passages, packed, strict=True)})
            done = passages[-1].id
            if not self._searching.is_set():
                return  # the rest waits for the next search, so that the model has the processor

    def nearest(self, query: str, limit: int) -> list[int]:
        import numpy as np

        with self._lock:
            if not self._load():
                return []
            self._searching.set()
            try:
                if not self._job or self._job.done():
                    self._job = background(self._catch_up)
                wait([self._job], WAIT_SECONDS)
            finally:
                self._searching.clear()
            while rows := self._vectors.after(self._ids[-1] if self._ids else 0, 1024):
                self._ids += rows
                self._blocks.append(np.frombuffer(b"".join(rows.values()), np.int8).reshape(len(rows), -1))
            if not self._ids:
                return []
            wanted = self.embed([query])[0] / 400
            scores = np.concatenate([block.astype(np.float32) @ wanted for block in self._blocks])
            best = np.argpartition(-scores, min(limit, len(scores) - 1))[:limit]
            return [self._ids[n] for n in best[np.argsort(-scores[best])] if scores[n] >= LEAST_SIMILARITY]
