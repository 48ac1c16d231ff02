"""A small English model that ranks texts by how well they answer a question. It only chooses what is read."""

from collections.abc import Sequence

import numpy as np

from autoagent.core.events import Emit
from autoagent.sources.index.encoder import Encoder

RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BATCH = 16


class Ranker:
    def __init__(self, emit: Emit) -> None:
        self._encoder = Encoder(RANKER, emit)
        self._pooler, self._classifier = self._encoder.dense("pooler.dense"), self._encoder.dense("classifier")

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """Logits: above 0 a text probably answers the question, and near -11 it is unrelated."""
        encoder, scores = self._encoder, list[float]()
        for start in range(0, len(texts), BATCH):
            encoded = encoder.encode([(question[:400], text) for text in texts[start : start + BATCH]], 256)
            first = np.stack([states[0] for states in encoder.states(encoded)])
            pooled = np.tanh(self._pooler.apply(first))
            scores += [float(score) for score in self._classifier.apply(pooled)[:, 0]]
        return scores
