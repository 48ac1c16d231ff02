"""Turns a Llama-style safetensors checkpoint into a quantised GGUF file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from safetensors import safe_open

from autoagent.core.errors import Refused
from autoagent.core.events import Emit, Progress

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


def _describe(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any], chat_template: str) -> None:
    for key, method in SHAPE.items():
        getattr(writer, method)(config[key])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    pieces = [piece for piece, _ in sorted(tokenizer["model"]["vocab"].items(), key=lambda pair: pair[1])]
    controls = {added["id"] for added in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(pieces)
    writer.add_token_types([kinds.CONTROL if n in controls else kinds.NORMAL for n in range(len(pieces))])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges] if isinstance(merges[0], list) else merges)
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def convert(repo: str, fetch: Callable[[str], Path], target: Path, emit: Emit) -> None:
    def load(name: str) -> Any:
        return json.loads(fetch(name).read_bytes())

    config = load("config.json")
    if config.get("model_type") != "llama" or config.get("vocab_size") != 49152:
        raise Refused(f"{repo} has no GGUF file, and only SmolLM2 checkpoints can be converted")
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    writer.add_name(repo.partition("/")[2])
    _describe(writer, config, load("tokenizer.json"), load("tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    four_bits = config["hidden_size"] >= 2048  # smaller models do not survive four bits
    np.dtype(ml_dtypes.bfloat16)  # registers the checkpoint's type with numpy
    with safe_open(fetch("model.safetensors"), "numpy") as checkpoint:
        keys = checkpoint.keys()
        for done, key in enumerate(keys, 1):
            tensor, kind = checkpoint.get_tensor(key).astype(np.float32), None
            if ".q_proj." in key or ".k_proj." in key:
                # Rotary pairs lie side by side in GGUF, and half a head apart in the checkpoint.
                order = np.arange(len(tensor)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()
                tensor = tensor[order]
            if tensor.ndim == 2:
                kinds = gguf.GGMLQuantizationType
                kind = kinds.Q4_0 if four_bits and "embed" not in key else kinds.Q8_0
                tensor = gguf.quantize(tensor, kind)
            writer.add_tensor(names.get_name(key, try_suffixes=(".weight",)), tensor, raw_dtype=kind)
            emit(Progress(f"Converting {repo}, once", done, len(keys)))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
