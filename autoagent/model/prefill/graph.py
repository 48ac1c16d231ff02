"""One layer of a Llama-like model as an ONNX graph. Its weights are inputs, so they are used where they lie on disk."""

from string import Template
from typing import NamedTuple

BLOCK = 64  # values that are mixed before they are rounded, so that no single large one sets the step for all
TILE = 64  # columns of a matrix that lie together, for the processor's cache
MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
NORMS = ("attn_norm", "ffn_norm")
HEAD_NORMS = ("attn_q_norm", "attn_k_norm")


class Design(NamedTuple):
    """What sets one architecture apart from the others."""

    pairs_side_by_side: bool = True  # of the values that are turned by position; else half a head apart
    norms_heads: bool = False
    unturned_every: int = 0  # each such layer ignores position


DESIGNS = {
    "llama": Design(),
    "smollm3": Design(unturned_every=4),
    "qwen3": Design(pairs_side_by_side=False, norms_heads=True),
}


class Shape(NamedTuple):
    architecture: str
    layers: int
    heads: int
    key_heads: int
    head_size: int
    rope_base: float
    epsilon: float

    @property
    def design(self) -> Design:
        return DESIGNS[self.architecture]


LAYER = Template("""
<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1, "own": 1]>
layer (
    float[1, new, width] x, float[1, new, half] cos, float[1, new, half] sin, float[new, all] mask,
    float16[1, old, key_width] old_keys, float16[1, old, key_width] old_values, float[$block, $block] mixer, $weights
) => (float[1, new, width] y, float16[1, new, key_width] keys, float16[1, new, key_width] values) {
    normed = RMSNormalization <epsilon = $epsilon> (x, attn_norm)
    q = own.Linear(normed, mixer, attn_q, attn_q_step)
    k = own.Linear(normed, mixer, attn_k, attn_k_step)
    v = own.Linear(normed, mixer, attn_v, attn_v_step)
    $norm_heads
    turned_q = RotaryEmbedding <num_heads = $heads, interleaved = $interleaved> (normed_q, cos, sin)
    turned_k = RotaryEmbedding <num_heads = $key_heads, interleaved = $interleaved> (normed_k, cos, sin)
    keys = Cast <to = 10> (turned_k)
    values = Cast <to = 10> (v)
    all_keys = own.Joined(old_keys, keys)
    all_values = own.Joined(old_values, values)
    seen = Attention <q_num_heads = $heads, kv_num_heads = $key_heads> (turned_q, all_keys, all_values, mask)
    attended = own.Linear(seen, mixer, attn_output, attn_output_step)
    midway = Add(x, attended)
    normed_again = RMSNormalization <epsilon = $epsilon> (midway, ffn_norm)
    gate = own.Linear(normed_again, mixer, ffn_gate, ffn_gate_step)
    up = own.Linear(normed_again, mixer, ffn_up, ffn_up_step)
    opened = com.microsoft.QuickGelu <alpha = 1.0> (gate)
    gated = Mul(opened, up)
    down = own.Linear(gated, mixer, ffn_down, ffn_down_step)
    y = Add(midway, down)
}

# Each token is rounded to bytes by a step of its own, so its result is the same whatever it is read with.
<domain: "own", opset_import: ["": 23, "com.microsoft": 1]>
Linear (x, mixer, matrix, matrix_step) => (y) {
    by_block = Constant <value_ints = [-1, $block]> ()
    last = Constant <value_ints = [-1]> ()
    most = Constant <value_float = 127.0> ()
    least = Constant <value_float = 1e-20> ()
    one = Constant <value_float = 1.0> ()
    middle = Constant <value = uint8 {128}> ()
    blocks = Reshape(x, by_block)
    mixed_blocks = MatMul(blocks, mixer)
    shape = Shape(x)
    mixed = Reshape(mixed_blocks, shape)
    sizes = Abs(mixed)
    peak = ReduceMax(sizes, last)
    nonzero_peak = Max(peak, least)
    step = Div(nonzero_peak, most)
    steps = Div(mixed, step)
    bytes = QuantizeLinear(steps, one, middle)
    by_tile = com.microsoft.MatMulIntegerToFloat(bytes, matrix, one, matrix_step, middle)
    by_token = Transpose <perm = [1, 0, 2]> (by_tile)
    width = Constant <value_ints = [0, -1]> ()
    rows = Reshape(by_token, width)
    first = Constant <value_ints = [0]> ()
    product = Unsqueeze(rows, first)
    y = Mul(product, step)
}

<domain: "own", opset_import: ["": 23]>
Joined (old, new) => (y) {
    both = Concat <axis = 1> (old, new)
    y = Cast <to = 1> (both)
}

<domain: "own", opset_import: ["": 23]>
NormedHeads (x, weight) => (y) {
    by_head = Constant <value_ints = [-1, $head_size]> ()
    heads = Reshape(x, by_head)
    normed = RMSNormalization <epsilon = $epsilon> (heads, weight)
    shape = Shape(x)
    y = Reshape(normed, shape)
}
""")
WITH_HEAD_NORMS = "normed_q = own.NormedHeads(q, attn_q_norm) normed_k = own.NormedHeads(k, attn_k_norm)"
WITHOUT_HEAD_NORMS = "normed_q = Identity(q) normed_k = Identity(k)"


def norm_names(design: Design) -> tuple[str, ...]:
    return NORMS + HEAD_NORMS if design.norms_heads else NORMS


def layer_graph(shape: Shape) -> bytes:
    from onnx.parser import parse_model

    weights = [f"int8[?, ?, ?] {name}, float[?, 1, ?] {name}_step" for name in MATRICES]
    weights += [f"float[?] {name}" for name in norm_names(shape.design)]
    text = LAYER.substitute(
        shape._asdict(),
        epsilon=f"{shape.epsilon:.12f}",
        block=BLOCK,
        weights=", ".join(weights),
        interleaved=int(shape.design.pairs_side_by_side),
        norm_heads=WITH_HEAD_NORMS if shape.design.norms_heads else WITHOUT_HEAD_NORMS,
    )
    return bytes(parse_model(text).SerializeToString())
