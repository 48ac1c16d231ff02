"""The helper models on ONNX Runtime."""

import subprocess
import sys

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


def test_python_exits_cleanly_while_texts_are_being_ranked():
    assert subprocess.run([sys.executable, "-c", BUSY_AT_EXIT], capture_output=True).returncode == 0
