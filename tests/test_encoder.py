"""The helper models on ONNX Runtime."""

import subprocess
import sys

import pytest

from autoagent.core.events import ignore
from autoagent.sources.index.ranker import Ranker

QUESTION, TEXTS = "When does the ferry leave?", ["The ferry leaves at noon.", "Basalt is a volcanic rock."]
BUSY_AT_EXIT = """
import time
from autoagent.core.threads import background
from autoagent.sources.index.ranker import Ranker
ranker = Ranker(print)
background(lambda: ranker.scores("Why?", ["A long text. " * 40] * 500))
time.sleep(0.3)
"""
LOADING_AT_EXIT = """
import time
from autoagent.core.threads import background
from autoagent.sources.index.ranker import Ranker
Ranker(print)
background(lambda: [Ranker(print).scores("Why?", []) for _ in range(50)])
time.sleep(0.3)
"""


def test_a_damaged_graph_is_made_anew(tmp_path, monkeypatch):
    Ranker(ignore)  # downloaded before the cache folder moves
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    answering, unrelated = Ranker(ignore).scores(QUESTION, TEXTS)
    assert answering > 0 > unrelated
    (file,) = tmp_path.rglob("*.onnx")
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    assert Ranker(ignore).scores(QUESTION, TEXTS) == [answering, unrelated]
    assert file.read_bytes() == whole


@pytest.mark.parametrize("program", [BUSY_AT_EXIT, LOADING_AT_EXIT], ids=["ranking", "loading"])
def test_python_exits_cleanly_while_a_model_is_at_work(program):
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
