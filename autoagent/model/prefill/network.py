"""Runs tokens through the model's layers, for their keys and values alone."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from autoagent.core.errors import Refused
from autoagent.model.onnx_session import OnnxSession
from autoagent.model.prefill.graph import MATRICES, Shape, norm_names
from autoagent.model.prefill.state import State, blank_state

CHUNK = 256  # tokens at a time


class Network:
    def __init__(self, folder: Path, threads: int) -> None:
        def load(name: str) -> Any:
            return np.load(folder / f"{name}.npy", mmap_mode="r")

        try:
            self.shape = Shape(*json.loads((folder / "shape.json").read_bytes()))
            steps = [f"{name}_step" for name in MATRICES]
            self._weights = {name: load(name) for name in (*MATRICES, *steps, *norm_names(self.shape.design))}
            self._embeddings, self._mixer = load("token_embd"), load("mixer")
            self._session = OnnxSession(folder / "layer.onnx", threads_each=threads)
        except Exception as error:  # numpy's errors for a damaged file share no base class
            raise Refused(f"{folder} cannot be loaded; delete it to have it made anew") from error

    def read(self, tokens: list[int], known: State | None = None) -> State:
        """Only the tokens after those that `known` shares are read."""
        state = blank_state(tokens, self.shape)
        shared = known.shared_with(tokens) if known else 0
        if known:
            state.cache[:, :, :shared] = known.cache[:, :, :shared]
        for start in range(shared, len(tokens), CHUNK):
            self._read_chunk(state, start, min(start + CHUNK, len(tokens)))
        return state

    def _read_chunk(self, state: State, start: int, end: int) -> None:
        shape, (keys, values) = self.shape, state.cache
        positions = np.arange(start, end)[:, None]
        angles = positions * shape.rope_base ** -(np.arange(0, shape.head_size, 2) / shape.head_size)
        turned, unturned = _turn_by(angles), _turn_by(np.zeros_like(angles))
        mask = np.where(np.arange(end) <= positions, 0, -np.inf).astype(np.float32)
        x = self._embeddings[state.tokens[start:end]][None].astype(np.float32)
        every = shape.design.unturned_every
        for layer in range(shape.layers):
            inputs = {name: part[layer] for name, part in self._weights.items()}
            inputs |= unturned if every and (layer + 1) % every == 0 else turned
            inputs |= {"old_keys": keys[None, layer, :start], "old_values": values[None, layer, :start]}
            inputs |= {"x": x, "mask": mask, "mixer": self._mixer}
            x, keys[layer, start:end], values[layer, start:end] = self._session.run(inputs)

    def close(self) -> None:
        self._session.close()
        self._weights = {}  # unmaps them


def _turn_by(angles: Any) -> dict[str, Any]:
    return {"cos": np.cos(angles)[None].astype(np.float32), "sin": np.sin(angles)[None].astype(np.float32)}
