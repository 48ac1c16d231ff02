"""The embedded engine with a real, tiny model: when it starts, and what it keeps on disk."""

from contextlib import closing

import pytest
from test_led import TINY

from autoagent.core.command import choice, object_of
from autoagent.core.events import ignore
from autoagent.core.prompts import conversation
from autoagent.core.settings import Settings
from autoagent.model.budget import Budget
from autoagent.model.client import Model
from autoagent.model.connection import Connection
from autoagent.model.download import model_file

KIND = object_of({"kind": choice("name", "number")})


@pytest.fixture(params=["auto", "off"])
def open_model(request, tmp_path, monkeypatch):
    settings = Settings(model=f"local:{model_file(TINY, ignore)[0]}", prefill=request.param)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    connections = []

    def make():
        connections.append(Connection(settings, ignore))
        return Model(connections[-1], settings, Budget(settings), ignore)

    yield make
    for connection in connections:
        connection.close()


def cached_tokens(model, messages):
    body = model.connection.dialect(model.name).body(model.name, messages, 10, "kind", KIND)
    with closing(model.connection):
        return model.connection.post("/chat/completions", body, 60)["usage"]["prompt_tokens_details"]["cached_tokens"]


def test_a_known_model_is_not_loaded_until_a_call_needs_it(open_model, monkeypatch):
    window = open_model().window
    monkeypatch.setattr("sys.executable", "/no/such/python")
    model = open_model()
    assert (model.window, model.profile.led) == (window, True)
    with pytest.raises(FileNotFoundError):
        model.ask("Hello?")


def test_worked_examples_are_read_once_ever_and_the_users_words_are_not_kept(open_model, tmp_path):
    open_model().ask_json(conversation("kind_of_answer", question="Who is Orla? " * 50), "kind", KIND)
    (file,) = tmp_path.rglob("*.kv")
    kept, stamp = file.read_bytes(), file.stat().st_ino
    assert cached_tokens(open_model(), conversation("kind_of_answer", question="How many?")) > 150
    assert file.stat().st_ino == stamp
    file.unlink()
    open_model().ask_json(conversation("kind_of_answer", question="Why?"), "kind", KIND)
    assert file.read_bytes() == kept


def test_a_conversation_of_the_users_is_never_kept(open_model, tmp_path):
    turns = [("user", "My salary is a secret. " * 20), ("assistant", "Noted."), ("user", "What is it?")]
    open_model().chat([{"role": role, "content": text} for role, text in turns], cap=2)
    assert list(tmp_path.rglob("*.kv")) == []


def test_a_damaged_file_is_made_anew(open_model, tmp_path):
    messages = conversation("kind_of_answer", question="How many?")
    first = open_model().ask_json(messages, "kind", KIND)
    (file,) = tmp_path.rglob("*.kv")
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    assert open_model().ask_json(messages, "kind", KIND) == first
    assert len(file.read_bytes()) == len(whole)
