"""Runs a small BERT or RoBERTa checkpoint on ONNX Runtime, so that helpers need no deep-learning framework."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors import safe_open
from tokenizers import Tokenizer, Truncation

from autoagent.core.errors import Refused
from autoagent.core.events import Emit
from autoagent.core.text import digest
from autoagent.core.threads import cores
from autoagent.model import hub
from autoagent.model.onnx_session import OnnxSession
from autoagent.sources.index.encoder_graph import GRAPH, LAYER, encoder_graph
from autoagent.workspace.versions import write_atomically

Array = NDArray[np.float32]
TABLES = ("word", "position", "token_type")


class Dense(NamedTuple):
    weight: Array
    bias: Array

    def apply(self, x: Array) -> Array:
        return x @ self.weight.T + self.bias


class Encoder:
    def __init__(self, repo: str, emit: Emit) -> None:
        config = json.loads(hub.fetch(repo, "config.json", emit).read_bytes())
        if config.get("model_type") not in ("bert", "roberta", "xlm-roberta"):
            raise Refused(f"{repo} is not a BERT or RoBERTa model")
        self.tokenizer = Tokenizer.from_file(str(hub.fetch(repo, "tokenizer.json", emit))).compile()
        self._first_position = 0 if config["model_type"] == "bert" else 2
        checkpoint = hub.fetch(repo, "model.safetensors", emit)
        self._checkpoint: Any = safe_open(checkpoint, "numpy")
        keys = self._checkpoint.keys()  # type: ignore[no-untyped-call]
        self._keys = {key.removeprefix("roberta.").removeprefix("bert."): key for key in keys}
        self._tables = [self._weight(f"embeddings.{name}_embeddings.weight") for name in TABLES]
        self._session = self._open_session(config, checkpoint)

    def _weight(self, name: str) -> Array:
        return np.asarray(self._checkpoint.get_tensor(self._keys[name]), np.float32)

    def _open_session(self, config: dict[str, Any], checkpoint: Path) -> OnnxSession:
        """The graph is kept, since the library that builds it is slow to import."""
        name = digest(f"{checkpoint}{GRAPH.template}{LAYER.template}")
        file = user_cache_path("autoagent") / "encoders" / f"{name}.onnx"
        with suppress(Refused):
            return OnnxSession(file, at_once=cores())  # texts are short, so each gets a thread of its own
        graph = encoder_graph(config, self._weight)
        with suppress(OSError):
            write_atomically(file, graph)
        return OnnxSession(graph, at_once=cores())

    def encode(self, inputs: Sequence[str | tuple[str, str]], longest: int) -> list[Any]:
        return list(self.tokenizer.encode_batch(inputs, padding=None, truncation=Truncation(longest)))

    def dense(self, name: str) -> Dense:
        """A layer of the checkpoint that comes after the encoder."""
        return Dense(self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def states(self, encodings: Sequence[Any]) -> list[Array]:
        """The last hidden state of each token."""
        outputs = self._session.run_each({"x": self._embedded(encoding)} for encoding in encodings)
        return [states for (states,) in outputs]

    def _embedded(self, encoding: Any) -> Array:
        words, positions, kinds = self._tables
        x: Array = words[np.asarray(encoding.ids)] + kinds[np.asarray(encoding.type_ids) % len(kinds)]
        return x + positions[self._first_position :][: len(x)]
