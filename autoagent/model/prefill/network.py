"""Runs tokens through the model's layers, for their keys and values alone."""

import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from autoagent.core.errors import Halt, Refused
from autoagent.model.prefill.graph import MATRICES, Shape, norm_names
from autoagent.model.prefill.state import State, blank_state

CHUNK = 256  # tokens at a time


class Network:
    def __init__(self, folder: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # llama.cpp needs the cores next

        def load(name: str) -> Any:
            return np.load(folder / f"{name}.npy", mmap_mode="r")

        try:
            self.shape = Shape(*json.loads((folder / "shape.json").read_bytes()))
            steps = [f"{name}_step" for name in MATRICES]
            self._weights = {name: load(name) for name in (*MATRICES, *steps, *norm_names(self.shape.design))}
            self._embeddings, self._mixer = load("token_embd"), load("mixer")
            self._session = onnxruntime.InferenceSession(folder / "layer.onnx", options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise Refused(f"{folder} cannot be loaded; delete it to have it made anew") from error
        self._running = threading.Lock()
        self._is_closed = False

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
            x, keys[layer, start:end], values[layer, start:end] = self._run(inputs)

    def _run(self, inputs: dict[str, Any]) -> Any:
        with self._running:
            if self._is_closed:
                raise Halt("stopped", "The run has ended.")
            return self._session.run(None, inputs)

    def close(self) -> None:
        """Waits for the layer in hand, since Python must not exit while one runs."""
        self._is_closed = True
        with self._running:
            self._weights = {}


def _turn_by(angles: Any) -> dict[str, Any]:
    return {"cos": np.cos(angles)[None].astype(np.float32), "sin": np.sin(angles)[None].astype(np.float32)}
