"""Turns a SmolLM2 or SmolLM3 safetensors checkpoint into a quantised GGUF file."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from safetensors import safe_open

from autoagent.core.errors import Refused
from autoagent.core.events import Emit, Progress

TENSORS_A_LAYER = 9
SHAPE = {
    "num_hidden_layers": "add_block_count",
    "max_position_embeddings": "add_context_length",
    "hidden_size": "add_embedding_length",
    "intermediate_size": "add_feed_forward_length",
    "num_attention_heads": "add_head_count",
    "num_key_value_heads": "add_head_count_kv",
    "rope_theta": "add_rope_freq_base",
    "rms_norm_eps": "add_layer_norm_rms_eps",
    "bos_token_id": "add_bos_token_id",
    "eos_token_id": "add_eos_token_id",
}
# By a checkpoint's type and the size of its vocabulary: how llama.cpp must split text before it merges pieces.
PRE_TOKENIZERS = {("llama", 49152): "smollm", ("smollm3", 128256): "smaug-bpe"}


def _describe(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any], chat_template: str) -> None:
    for key, method in SHAPE.items():
        getattr(writer, method)(config[key])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    added = tokenizer["added_tokens"]
    pieces = {number: piece for piece, number in tokenizer["model"]["vocab"].items()}
    pieces |= {token["id"]: token["content"] for token in added}
    kinds = gguf.TokenType
    special = {token["id"]: kinds.CONTROL if token["special"] else kinds.USER_DEFINED for token in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"], config["vocab_size"]])
    writer.add_token_list([pieces[number] for number in range(len(pieces))])
    writer.add_token_types([special.get(number, kinds.NORMAL) for number in range(len(pieces))])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges] if isinstance(merges[0], list) else merges)
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def _tensors(shards: list[Path]) -> Iterator[tuple[str, Any]]:
    np.dtype(ml_dtypes.bfloat16)  # registers the checkpoint's type with numpy
    for shard in shards:
        with safe_open(shard, "numpy") as checkpoint:
            keys = checkpoint.keys()
            for key in keys:
                yield key, checkpoint.get_tensor(key).astype(np.float32)


def convert(repo: str, names: list[str], fetch: Callable[[str], Path], target: Path, emit: Emit) -> None:
    """`names` are the repository's files."""

    def load(name: str) -> Any:
        return json.loads(fetch(name).read_bytes())

    config = load("config.json")
    if (config.get("model_type"), config.get("vocab_size")) not in PRE_TOKENIZERS:
        raise Refused(f"{repo} has no GGUF file, and only SmolLM2 and SmolLM3 checkpoints can be converted")
    if "chat_template.jinja" in names:
        chat_template = fetch("chat_template.jinja").read_text(encoding="utf-8")
    else:
        chat_template = load("tokenizer_config.json")["chat_template"]
    shards = [fetch(name) for name in sorted(names) if re.fullmatch(r"model[\w-]*\.safetensors", name)]
    writer = gguf.GGUFWriter(target, config["model_type"], use_temp_file=True)
    writer.add_name(repo.partition("/")[2])
    _describe(writer, config, load("tokenizer.json"), chat_template)
    renamed = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    four_bits = config["hidden_size"] >= 2048  # smaller models do not survive four bits
    total = config["num_hidden_layers"] * TENSORS_A_LAYER + 2
    for done, (key, tensor) in enumerate(_tensors(shards), 1):
        kind = None
        if ".q_proj." in key or ".k_proj." in key:
            # Rotary pairs lie side by side in GGUF, and half a head apart in the checkpoint.
            order = np.arange(len(tensor)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()
            tensor = tensor[order]
        if tensor.ndim == 2:
            kinds = gguf.GGMLQuantizationType
            kind = kinds.Q4_0 if four_bits and "embed" not in key else kinds.Q8_0
            tensor = gguf.quantize(tensor, kind)
        writer.add_tensor(renamed.get_name(key, try_suffixes=(".weight",)), tensor, raw_dtype=kind)
        emit(Progress(f"Converting {repo}, once", min(done, total), total))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
