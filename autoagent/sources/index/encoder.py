"""Runs a small BERT or RoBERTa checkpoint on numpy, so that helpers need no deep-learning framework."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer, Truncation

from autoagent.core.errors import Refused
from autoagent.core.events import Emit
from autoagent.model import hub

Array = NDArray[np.float32]


class Encoder:
    def __init__(self, repo: str, emit: Emit) -> None:
        config = json.loads(hub.fetch(repo, "config.json", emit).read_bytes())
        if config.get("model_type") not in ("bert", "roberta", "xlm-roberta"):
            raise Refused(f"{repo} is not a BERT or RoBERTa model")
        self.tokenizer = Tokenizer.from_file(str(hub.fetch(repo, "tokenizer.json", emit))).compile()
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._first_position = 0 if config["model_type"] == "bert" else 2
        with safe_open(hub.fetch(repo, "model.safetensors", emit), "numpy") as file:
            keys = file.keys()
            self._weights = {key.removeprefix("roberta.").removeprefix("bert."): file.get_tensor(key) for key in keys}

    def encode(self, inputs: Sequence[str | tuple[str, str]], longest: int) -> list[Any]:
        return list(self.tokenizer.encode_batch(inputs, padding=None, truncation=Truncation(longest)))

    def linear(self, name: str, x: Array) -> Array:
        y: Array = x @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y

    def _norm(self, name: str, x: Array) -> Array:
        x -= x.mean(-1, keepdims=True)
        x /= np.sqrt(np.einsum("ij,ij->i", x, x)[:, None] / x.shape[1] + self._epsilon)
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x

    def _attend(self, query: Array, key: Array, value: Array) -> Array:
        q, k, v = (part.reshape(len(part), self._heads, -1).transpose(1, 0, 2) for part in (query, key, value))
        scores = q @ k.transpose(0, 2, 1) * np.float32(q.shape[-1] ** -0.5)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        mixed: Array = (scores @ v / scores.sum(-1, keepdims=True)).transpose(1, 0, 2).reshape(query.shape)
        return mixed

    def states(self, encodings: Sequence[Any]) -> list[Array]:
        """The last hidden state of each token. Texts are laid end to end, so nothing is padded."""
        table = {
            name: self._weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        }
        ends = np.cumsum([len(one.ids) for one in encodings])[:-1]
        kinds = np.concatenate([one.type_ids for one in encodings]) % len(table["token_type"])
        x = table["word"][np.concatenate([one.ids for one in encodings])] + table["token_type"][kinds]
        x += table["position"][np.concatenate([np.arange(len(one.ids)) for one in encodings]) + self._first_position]
        x = self._norm("embeddings", x.astype(np.float32))
        for layer in (f"encoder.layer.{n}" for n in range(self._layers)):
            parts = (np.split(self.linear(f"{layer}.attention.self.{p}", x), ends) for p in ("query", "key", "value"))
            mixed = np.concatenate([self._attend(*text) for text in zip(*parts, strict=True)])
            x = self._norm(f"{layer}.attention.output", x + self.linear(f"{layer}.attention.output.dense", mixed))
            x = self._norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", self._gelu(layer, x)))
        return list(np.split(x, ends))

    def _gelu(self, layer: str, x: Array) -> Array:
        wide = self.linear(f"{layer}.intermediate.dense", x)
        for start in range(0, len(wide), 32):  # in place, and in blocks that stay in the processor's cache
            block = wide[start : start + 32]
            gate = np.tanh((block * block * 0.0356774 + 0.7978846) * block)
            block *= gate * 0.5 + 0.5
        return wide
