"""A BERT or RoBERTa checkpoint's layers as an ONNX model, from a text's embeddings to its last hidden states."""

from collections.abc import Callable
from string import Template
from typing import Any

GRAPH = Template("""
<ir_version: 10, opset_import: ["": 23]>
encoder (float[tokens, $width] x) => (float[tokens, $width] x$last) {
    first = Constant <value_ints = [0]> ()
    x0 = LayerNormalization <epsilon = $epsilon> (x, "embeddings.LayerNorm.weight", "embeddings.LayerNorm.bias")
    $layers
}
""")
LAYER = Template("""
    q$n = Gemm <transB = 1> (x$n, "$w.attention.self.query.weight", "$w.attention.self.query.bias")
    k$n = Gemm <transB = 1> (x$n, "$w.attention.self.key.weight", "$w.attention.self.key.bias")
    v$n = Gemm <transB = 1> (x$n, "$w.attention.self.value.weight", "$w.attention.self.value.bias")
    qs$n = Unsqueeze(q$n, first)
    ks$n = Unsqueeze(k$n, first)
    vs$n = Unsqueeze(v$n, first)
    mixes$n = Attention <q_num_heads = $heads, kv_num_heads = $heads> (qs$n, ks$n, vs$n)
    mixed$n = Squeeze(mixes$n, first)
    seen$n = Gemm <transB = 1> (mixed$n, "$w.attention.output.dense.weight", "$w.attention.output.dense.bias")
    sum$n = Add(x$n, seen$n)
    midway$n = LayerNormalization <epsilon = $epsilon> (
        sum$n, "$w.attention.output.LayerNorm.weight", "$w.attention.output.LayerNorm.bias"
    )
    wide$n = Gemm <transB = 1> (midway$n, "$w.intermediate.dense.weight", "$w.intermediate.dense.bias")
    gated$n = Gelu <approximate = "tanh"> (wide$n)
    narrow$n = Gemm <transB = 1> (gated$n, "$w.output.dense.weight", "$w.output.dense.bias")
    total$n = Add(midway$n, narrow$n)
    x$next = LayerNormalization <epsilon = $epsilon> (
        total$n, "$w.output.LayerNorm.weight", "$w.output.LayerNorm.bias"
    )
""")


def encoder_graph(config: dict[str, Any], weight: Callable[[str], Any]) -> bytes:
    from onnx.numpy_helper import from_array
    from onnx.parser import parse_model

    count = config["num_hidden_layers"]
    sizes = {"heads": config["num_attention_heads"], "epsilon": f"{config['layer_norm_eps']:.15f}"}
    layers = "".join(LAYER.substitute(sizes, n=n, next=n + 1, w=f"encoder.layer.{n}") for n in range(count))
    model = parse_model(GRAPH.substitute(sizes, layers=layers, last=count, width=config["hidden_size"]))
    names = [name for node in model.graph.node for name in node.input if name.endswith((".weight", ".bias"))]
    model.graph.initializer.extend(from_array(weight(name), name) for name in names)
    return bytes(model.SerializeToString())
