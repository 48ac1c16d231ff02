"""Two small English helpers that read for a small model: one ranks passages, the other points at the answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autoagent.core.events import Emit
from autoagent.sources.encoder import Encoder

RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
POINTER = "deepset/tinyroberta-squad2"
LONGEST_SPAN = 30  # tokens


class Span(NamedTuple):
    """`margin` is by how much the span beats "this text has no answer", in logits."""

    start: int
    end: int
    margin: float


class Reader:
    def __init__(self, emit: Emit) -> None:
        self._ranker, self._pointer = Encoder(RANKER, emit), Encoder(POINTER, emit)

    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        """Logits: above 0 a text probably answers the question, and near -11 it is unrelated."""
        if not texts:
            return []
        ranker = self._ranker
        first = np.stack([one[0] for one in ranker.states(ranker.encode([(question, text) for text in texts], 320))])
        return [float(x) for x in ranker.linear("classifier", np.tanh(ranker.linear("pooler.dense", first)))[:, 0]]

    def spans(self, question: str, texts: Sequence[str]) -> list[Span]:
        """The likeliest answer in each text."""
        if not texts:
            return []
        pointer, found = self._pointer, []
        encodings = pointer.encode([(question[:600], text) for text in texts], 512)
        for encoding, states in zip(encodings, pointer.states(encodings), strict=True):
            logits, ids = pointer.linear("qa_outputs", states), encoding.ids
            first = ids.index(ids[-1]) + 2  # <s> question </s></s> text </s>
            starts, ends = logits[first:-1, 0], logits[first:-1, 1]
            lengths = np.arange(len(ends))[None, :] - np.arange(len(starts))[:, None]
            scores = np.where((lengths >= 0) & (lengths < LONGEST_SPAN), starts[:, None] + ends[None, :], -np.inf)
            start, end = divmod(int(scores.argmax()), len(ends))
            before, through = (len(pointer.tokenizer.decode(ids[first : first + n])) for n in (start, end + 1))
            found.append(Span(before, through, float(scores[start, end] - logits[0].sum())))
        return found
