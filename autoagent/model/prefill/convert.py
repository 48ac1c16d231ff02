"""Writes a GGUF model's weights anew, a byte each, in the form that the layer's graph takes."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from autoagent.core.events import Emit, Progress
from autoagent.model.prefill.graph import BLOCK, DESIGNS, MATRICES, TILE, Shape, layer_graph, norm_names

PREPARING = "Preparing the model to read faster, once"
WORKERS = 2
MOST = 64  # AVX2 adds two products in 16 bits, which a larger weight could overflow


def mixer() -> NDArray[np.float32]:
    """A Hadamard rotation. Applied to both sides of a product, it leaves the product as it was."""
    matrix = np.ones((1, 1))
    while len(matrix) < BLOCK:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return np.array(matrix / BLOCK**0.5, np.float32)


def _shape_of(model: Any) -> Shape | None:
    """None for a model with any part that the graph lacks."""
    architecture = model.fields["general.architecture"].contents()
    if architecture not in DESIGNS:
        return None

    def value(name: str, default: Any = None) -> Any:
        field = model.fields.get(f"{architecture}.{name}")
        return field.contents() if field else default

    layers, heads = value("block_count"), value("attention.head_count")
    parts = MATRICES + norm_names(DESIGNS[architecture])
    expected = {f"blk.{layer}.{part}.weight" for layer in range(layers) for part in parts} | {"token_embd.weight"}
    found = {tensor.name for tensor in model.tensors} - {"output.weight", "output_norm.weight"}
    if found != expected or value("rope.scaling.type", "none") != "none":
        return None
    sizes = [tensor.shape for tensor in model.tensors if tensor.name.split(".")[-2] in MATRICES]
    if any(inputs % BLOCK or outputs % TILE for inputs, outputs in sizes):
        return None
    return Shape(
        architecture,
        layers,
        heads,
        key_heads=value("attention.head_count_kv", heads),
        head_size=value("attention.key_length", value("embedding_length") // heads),
        rope_base=value("rope.freq_base", 10_000.0),
        epsilon=value("attention.layer_norm_rms_epsilon"),
    )


def _in_bytes(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix in tiles, with a column for each output, and what a unit is worth in each column."""
    mixed = (matrix.reshape(-1, BLOCK) @ mixer()).reshape(matrix.shape)
    step = np.maximum(np.abs(mixed).max(axis=1), 1e-20) / MOST
    mixed /= step[:, None]
    tiles = np.rint(mixed, out=mixed).astype(np.int8).reshape(-1, TILE, matrix.shape[1])
    return tiles.transpose(0, 2, 1), step.reshape(-1, 1, TILE)


def convert(model_file: Path, folder: Path, emit: Emit) -> bool:
    """An array for each part, over all layers. False, with nothing written, where the graph does not fit the model."""
    model = gguf.GGUFReader(model_file)
    shape = _shape_of(model)
    if not shape:
        return False
    tensors = {tensor.name.removesuffix(".weight"): tensor for tensor in model.tensors}

    def read(name: str) -> NDArray[np.float32]:
        return np.asarray(gguf.dequantize(tensors[name].data, tensors[name].tensor_type))

    total = len(MATRICES) * shape.layers
    emit(Progress(PREPARING, 0, total))
    with ThreadPoolExecutor(WORKERS) as pool:
        for index, part in enumerate(MATRICES):
            inputs, outputs = map(int, tensors[f"blk.0.{part}"].shape)
            matrices = np.empty((shape.layers, outputs // TILE, inputs, TILE), np.int8)
            steps = np.empty((shape.layers, outputs // TILE, 1, TILE), np.float32)
            names = [f"blk.{layer}.{part}" for layer in range(shape.layers)]
            for layer, rounded in enumerate(pool.map(lambda name: _in_bytes(read(name)), names)):
                matrices[layer], steps[layer] = rounded
                emit(Progress(PREPARING, index * shape.layers + layer + 1, total))
            np.save(folder / part, matrices)
            np.save(folder / f"{part}_step", steps)
    for part in norm_names(shape.design):
        np.save(folder / part, np.stack([read(f"blk.{layer}.{part}") for layer in range(shape.layers)]))
    np.save(folder / "token_embd", read("token_embd").astype(np.float16))
    np.save(folder / "mixer", mixer())
    (folder / "layer.onnx").write_bytes(layer_graph(shape))
    (folder / "shape.json").write_text(json.dumps(shape), encoding="utf-8")
    return True
