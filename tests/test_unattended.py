"""Crashes, signals, watching, rewinding and pruning."""

import itertools
import json
import os
import random
import resource
import signal
import threading
import time

import pytest
from stage import DONE, do, write

import autoagent
from autoagent.core import events
from autoagent.core.errors import Interrupted
from autoagent.workspace.state import RunState


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Crash(BaseException):
    """Ends the process's part in a run with no ending recorded, as kill -9 does."""


def crash_at(number):
    seen = itertools.count()

    def listen(_):
        if next(seen) == number:
            raise Crash

    return listen


def test_a_crash_after_any_event_repeats_nothing_and_loses_nothing(stage):
    def move(prompt):
        if "the sub-agent" in prompt:
            return DONE if "Added to" in prompt else do("append_to_file", file="./log.md", text="child\n")
        start = do("start_agent", name="kid", task="Add", prompt="Add")
        work = [
            do("append_to_file", file="log.md", text="one\n"),
            do("edit_file", file="log.md", old="one", new="one+"),
            start,
        ]
        return DONE if "Moved" in prompt else [*work, do("reorganize", moves=[{"from": "log.md", "to": "end.md"}])]

    stage.then = move
    for number in itertools.count(1):
        stage.root = stage.home / f"ws{number}"
        try:
            autoagent.run("Count", workspace=stage.root, on_event=crash_at(number))
            break
        except Crash:
            assert stage.resume().status == "complete"
            assert (stage.get("log.md"), stage.get("end.md")) == (None, "one+\nchild\n"), number
    assert number > 25


def test_a_crash_inside_fill_template_keeps_the_finished_slots(stage):
    stage.put("sources/a.md", "Kelp grows fast. Otters eat urchins.")
    stage.put("templates/USE_t.md", "## Kelp\n\n## Otters\n\n## Urchins\n")

    def listen(event):
        if event.type == "slot_done":
            raise Crash

    stage.script = [do("fill_template", name="USE_t", file="out.md")]
    with pytest.raises(Crash):
        autoagent.run("Notes", workspace=stage.root, on_event=listen, offline=True)
    stage.calls.clear()
    assert stage.resume().status == "complete"
    assert stage.get("out.md").count("Fine.[^p1]") == 3
    assert len(stage.steps) == 2
    assert [name for name, _ in stage.calls].count("draft") <= 1


def test_kill_9_and_a_torn_line(stage):
    rng, numbers = random.Random(4), itertools.count()
    stage.then = lambda _: [
        do("append_to_file", file=name, text=f"{n}\n") for n in [next(numbers)] for name in ("a.md", "b.md")
    ]
    for attempt in range(4):
        goal = len(stage.steps) + 3
        with stage.start(*(["resume"] if attempt else ["run", "Count", "-c", "-l", "0"])) as process:
            until(lambda goal=goal: len(stage.steps) >= goal)
            time.sleep(rng.random() / 50)
            process.kill()
        (journal,) = (stage.root / ".autoagent/runs").iterdir()
        with journal.open("ab") as file:
            file.write(b'{"type": "repl')
    assert autoagent.status(workspace=stage.root)["status"] == "killed"
    stage.then = DONE
    assert stage.resume().status == "complete"
    lines = [int(line) for line in stage.get("a.md").split()]
    assert stage.get("a.md") == stage.get("b.md")
    assert lines == sorted(set(lines))
    assert len(lines) >= next(numbers) - 4


def test_a_full_disk_ends_the_run_resumably(stage):
    numbers = itertools.count()
    stage.then = lambda _: do("append_to_file", file="a.md", text=f"{next(numbers)} {'x' * 9000}\n")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))  # noqa: E731
    assert stage.cli("run", "Count", "-c", "--json", preexec_fn=limit) == 1
    assert "Free some space" in json.loads(stage.out.splitlines()[-1])["reason"]
    stage.then = DONE
    assert stage.resume().status == "complete"
    lines = [int(line.split()[0]) for line in stage.get("a.md").splitlines()]
    assert lines == list(range(len(lines)))
    assert len(lines) >= next(numbers) - 1


def test_an_outside_action_of_unknown_outcome_is_reported_not_redone(stage):
    pack = "from pathlib import Path\nfrom autoagent import command\nfrom autoagent.core.errors import Interrupted\n"
    pack += "@command\ndef send() -> str:\n    Path('sent').open('a').write('x')\n    raise Interrupted\n"
    (stage.home / "mine.py").write_text(pack)
    with pytest.raises(Interrupted):
        stage.run("Send", do("send"), packs="mine.py")
    stage.resume()
    assert (stage.home / "sent").read_text() == "x"
    assert "outcome is unknown" in stage.steps[-1]


@pytest.mark.parametrize("stop, code", [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_watching_telling_and_stopping(stage, stop, code):
    first, second = threading.Event(), threading.Event()
    team = [do("start_agent", name=name, task="Wait", prompt="Wait") for name in "ab"]
    stage.script = [lambda _: first.wait(60) and team, *[lambda _: second.wait(60) and DONE] * 2]
    with stage.start(
        "run", "Survey the BARN", "-c", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as running:
        try:
            until(lambda: stage.steps)
            assert stage.cli("status") == 0
            assert "BARN" in stage.out
            assert "running" in stage.out
            assert stage.cli("run", "Another", "-c") == 2
            assert "Another run" in stage.err
            follower = stage.start("status", "--follow")
            assert stage.cli("tell", "Skip", "the CELLAR") == 0
            first.set()
            until(lambda: len(stage.steps) == 3)
            running.send_signal(stop)
            out = running.communicate(timeout=30)[0]
        finally:
            running.kill()
            second.set()
    assert running.returncode == code
    assert "autoagent resume" in out
    assert "CELLAR" in stage.steps[-1]
    assert "interrupted" in follower.communicate(timeout=30)[0].lower()
    assert stage.resume().status == "complete"


def test_no_second_counts_twice_and_a_pause_does_not_count():
    state = RunState()
    for moment in (100, 110, 105, 112):
        state.apply(events.Noted("", at=moment))
    state.apply(events.RunResumed({}, at=500))
    state.apply(events.Noted("", at=503))
    assert state.usage.seconds == 15


def test_status_lists_earlier_runs(stage):
    stage.run("First")
    stage.run("Second")
    assert stage.cli("status", "--all") == 0
    assert ["First" in stage.out, "Second" in stage.out] == [True, True]
    assert stage.cli("status", "1", "--json") == 0
    assert json.loads(stage.out)["goal"] == "First"


def test_rewind_tell_and_resume_take_another_path_on_stored_pages(stage):
    look = do("browse_website", url=stage.page("/a", "Pier", "It opened in 1901."), question="opened")
    stage.put("mine.md", "mine")
    stage.run(
        "Notes",
        write("a.md", "one"),
        look,
        [write("mine.md", "WRONG"), do("append_to_file", file="a.md", text="+")],
        only_host="127.0.0.1",
    )
    stage.put("a.md", "edited")
    assert stage.cli("rewind", "1") == 2
    assert "a.md" in stage.err
    assert stage.get("mine.md") == "WRONG"
    assert stage.cli("rewind", "1", "--force") == 0
    assert (stage.get("a.md"), stage.get("mine.md")) == ("one", "mine")
    assert b"edited" in [path.read_bytes() for path in (stage.root / ".autoagent/versions").iterdir()]
    autoagent.tell("Go NORTH", workspace=stage.root)
    ended = stage.resume(look, write("b.md"))
    assert "NORTH" in stage.steps[-1]
    assert "WRONG" not in stage.steps[-1]
    assert stage.visits.count("/a") == 1
    assert (ended.files, ended.usage["steps"]) == (["a.md", "b.md"], 7)
    stage.run("Read", do("read_file", file="mine.md"))
    assert "[^p" in stage.outputs[-2], "the user's file is theirs again, and so a source"


def test_pruning_keeps_what_documents_cite(stage):
    looks = [
        do("browse_website", url=stage.page(f"/{name}", name, f"The {name} opened in 1901."), question="opened")
        for name in ("pier", "mill")
    ]
    stage.run("Notes", *looks, write("a.md", "draft"), write("a.md", "It opened in 1901.[^p1]"), only_host="127.0.0.1")
    stage.run("More", do("append_to_file", file="a.md", text="More.\n"))
    assert autoagent.prune(workspace=stage.root)["sources"] == 0
    for path in (stage.root / ".autoagent").rglob("*"):
        os.utime(path, (0, 0))
    gone = autoagent.prune(workspace=stage.root, days=0)
    assert (gone["sources"], gone["runs"], gone["versions"]) == (1, 1, 1)
    assert autoagent.rewind(0, workspace=stage.root) == ["a.md"]
    assert autoagent.verify("a.md", workspace=stage.root).verified == 1
    stage.run("Look", do("recall", query="opened"))
    assert "pier" in stage.outputs[-2]
    assert "mill" not in stage.outputs[-2]


def test_a_damaged_or_newer_journal_is_named_not_skipped(stage):
    stage.run()
    (journal,) = (stage.root / ".autoagent/runs").iterdir()
    lines = journal.read_text().split("\n")
    journal.write_text("\n".join([lines[0], "garbage", *lines[1:]]))
    assert stage.cli("resume") == 2
    assert "Line 2" in stage.err
    journal.write_text("\n".join([lines[0].replace('"version": 2', '"version": 99'), *lines[1:]]))
    assert stage.cli("status") == 2
    assert "newer autoagent" in stage.err
