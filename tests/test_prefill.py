"""Prefilling against the real llama.cpp, on small models with random weights."""

import io
import json
import math
import platform
import shutil
import sys
from contextlib import ExitStack, closing

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoagent.core.errors import Halt, Refused
from autoagent.core.events import Notice, Progress, ignore
from autoagent.core.settings import Settings
from autoagent.model.connection import Connection
from autoagent.model.faults import Fault
from autoagent.model.prefill.graph import DESIGNS, Shape
from autoagent.model.prefill.network import CHUNK, Network
from autoagent.model.prefill.state import blank_state, parse_state, write_state
from autoagent.model.prefill.weights import weights_for

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="Only Linux on x86-64 prefills"
)

WIDTH, WIDE, HEAD, LAYERS = 256, 320, 64, 5
LETTERS = [chr(code) for code in range(33, 127)] + ["Ġ", "Ċ", "ab"]
MATRICES = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (2 * HEAD, WIDTH),
    "attn_v": (2 * HEAD, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (WIDE, WIDTH),
    "ffn_up": (WIDE, WIDTH),
    "ffn_down": (WIDTH, WIDE),
}
LONG = "The berth fee rose twice in one year. " * 12


def random_model(file, architecture="llama", seed=0, with_bias=False):
    random = np.random.default_rng(seed)
    writer = gguf.GGUFWriter(file, architecture)
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDE)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_rope_freq_base(50_000.0)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(LETTERS)
    writer.add_token_merges(["a b"])
    writer.add_chat_template("{% for message in messages %}{{ message.content }}\n{% endfor %}")
    shapes = MATRICES | {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
    if architecture == "qwen3":
        shapes |= {"attn_q_norm": (HEAD,), "attn_k_norm": (HEAD,)}
    tensors = {f"blk.{layer}.{name}.weight": shape for layer in range(LAYERS) for name, shape in shapes.items()}
    tensors |= {"token_embd.weight": (len(LETTERS), WIDTH), "output.weight": (len(LETTERS), WIDTH)}
    tensors |= {"output_norm.weight": (WIDTH,)} | ({"blk.0.attn_q.bias": (WIDTH,)} if with_bias else {})
    for name, shape in tensors.items():
        values = random.normal(0, shape[-1] ** -0.5, shape) if len(shape) == 2 else random.uniform(0.5, 1.5, shape)
        writer.add_tensor(name, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "autoagent"


@pytest.fixture
def model(tmp_path):
    return random_model(tmp_path / "model.gguf")


@pytest.fixture
def events():
    return []


@pytest.fixture
def connect(events):
    with ExitStack() as stack:
        yield lambda file, **options: stack.enter_context(
            closing(Connection(Settings(model=f"local:{file}", **options), events.append))
        )


def ask(connection, text):
    """How many tokens llama.cpp read itself, and its odds for the reply's first."""
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 1, "temperature": 0}
    answer = connection.post("/chat/completions", body | {"logprobs": True, "top_logprobs": len(LETTERS)}, 60)
    first = answer["choices"][0]["logprobs"]["content"][0]
    return answer["timings"]["prompt_n"], {one["id"]: math.exp(one["logprob"]) for one in first["top_logprobs"]}


def notices(events):
    return [event.text for event in events if isinstance(event, Notice) and "speed" in event.text]


@pytest.mark.parametrize("architecture", DESIGNS)
def test_the_engine_reads_one_token_and_gives_the_odds_that_it_would_have(architecture, connect, tmp_path, events):
    file = random_model(tmp_path / "model.gguf", architecture)
    fast, plain = connect(file), connect(file, prefill="off")
    for text in (LONG, LONG + "And the year after?", "Who paid?"):
        (read, odds), (read_plainly, expected) = ask(fast, text), ask(plain, text)
        assert read == 1
        assert read_plainly > 5
        assert odds == pytest.approx(expected, rel=0.2)
    assert notices(events) == []


def test_the_result_does_not_depend_on_what_was_read_before(model):
    network = Network(weights_for(model, ignore), threads=2)
    tokens = [int(token) for token in np.random.default_rng(1).integers(0, len(LETTERS), CHUNK + 40)]
    whole = network.read(tokens)
    for shared in (0, 1, 100, CHUNK + 1, len(tokens)):
        earlier = network.read([*tokens[:shared], 3, 4, 5])
        assert np.allclose(network.read(tokens, earlier).cache, whole.cache, atol=0.1)
    network.close()
    with pytest.raises(Halt):
        network.read(tokens)


def test_no_word_of_the_users_reaches_the_disk(connect, model, cache):
    def on_disk():
        return {file: file.read_bytes() for file in cache.rglob("*") if not file.is_dir()}

    connection = connect(model)
    ask(connection, "Hello?")
    before = on_disk()
    assert ask(connection, "My salary is a secret. " * 20)[0] == 1
    assert on_disk() == before


def test_a_graph_that_disagrees_with_the_engine_is_not_used(connect, model, events):
    described = weights_for(model, ignore) / "shape.json"
    shape = Shape(*json.loads(described.read_text()))
    described.write_text(json.dumps(shape._replace(architecture="smollm3")))
    assert ask(connect(model), LONG)[0] > 100
    assert "differs" in notices(events)[0]


@pytest.mark.parametrize("name", ["ffn_up.npy", "layer.onnx", "shape.json"])
def test_damaged_weights_are_named_and_the_run_goes_on(name, connect, model, events):
    folder = weights_for(model, ignore)
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    assert ask(connect(model), LONG)[0] > 100
    assert str(folder) in notices(events)[0]


def test_weights_with_a_damaged_header_are_refused(model):
    file = weights_for(model, ignore) / "ffn_up.npy"
    file.write_bytes(file.read_bytes().replace(b"}", b" ", 1))
    with pytest.raises(Refused, match="cannot be loaded"):
        Network(file.parent, threads=2)


def test_a_model_with_a_part_that_the_graph_lacks_is_left_to_the_engine(connect, tmp_path, events):
    assert ask(connect(random_model(tmp_path / "model.gguf", with_bias=True)), LONG)[0] > 100
    assert notices(events) == []


def test_a_cache_folder_that_cannot_be_made_only_costs_time(connect, model, cache, events):
    cache.parent.mkdir()
    cache.write_text("in the way")
    assert ask(connect(model), LONG)[0] > 100
    assert len(notices(events)) == 1


def test_the_cache_folder_can_be_deleted_during_a_run(connect, model, cache):
    connection = connect(model)
    ask(connection, "Hello?")
    shutil.rmtree(cache)
    assert ask(connection, LONG)[0] > 100


def test_weights_are_made_once_and_give_way_to_those_of_a_changed_file(model, cache, events):
    first = weights_for(model, events.append)
    assert {type(event) for event in events} == {Progress}
    events.clear()
    model.touch()
    assert weights_for(model, events.append) == first
    assert events == []
    second = weights_for(random_model(model, seed=1), ignore)
    assert [folder for folder in (cache / "prefill").iterdir() if folder.is_dir()] == [second]
    assert second != first


def test_a_prompt_past_the_window_is_refused_as_ever(connect, model):
    with pytest.raises(Fault) as refusal:
        ask(connect(model, context_window=256), LONG)
    assert refusal.value.kind == "overflow"


SMALL = Shape("llama", layers=2, heads=2, key_heads=1, head_size=4, rope_base=1.0, epsilon=0.0)


def as_file(tokens):
    state, file = blank_state(tokens, SMALL), io.BytesIO()
    state.cache[:] = np.random.default_rng(len(tokens)).normal(size=state.cache.shape)
    write_state(state, file)
    return state, file.getvalue()


@given(st.lists(st.integers(0, 200_000), min_size=1, max_size=20))
def test_a_state_survives_its_file(tokens):
    state, data = as_file(tokens)
    found = parse_state(data, SMALL)
    assert found.tokens == tokens
    assert np.array_equal(found.cache, state.cache)


@given(st.integers(0, 200), st.binary(min_size=1, max_size=8))
def test_a_file_of_another_length_is_no_state(at, extra):
    _, data = as_file([7, 8, 9])
    assert parse_state(data[:at], SMALL) is None
    assert parse_state(data[:at] + extra + data[at:], SMALL) is None
