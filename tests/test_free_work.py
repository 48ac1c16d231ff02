"""Everyday jobs on files for a led model, honest endings, and what the user is shown."""

import json

import pytest
from stage import do, write
from test_brief import LED, brief, may, plan

from autoagent.core.mentions import part_for

SETTINGS = "[server]\n; keep this\nport = 80\nhost = here\n"


def changing(stage, path, how):
    may(stage, "edit")
    stage.side["plan"] = plan(("write", path))
    stage.side["how"] = lambda *_: {"how": how}


def edits(*pairs):
    return lambda *_: {"edits": [{"line": old, "becomes": new} for old, new in pairs]}


@pytest.mark.parametrize("how", ["edit", "rewrite"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_changes_its_line_alone_even_if_the_model_would_drop_another(stage, how, end):
    stage.put("app.ini", SETTINGS.replace("\n", end))
    changing(stage, "app.ini", how)
    stage.side["edit"] = edits(("port = 80", "port = 81"))
    stage.side[""] = lambda *_: "[server]\nport = 81\nhost = here"
    assert stage.run("Use port 81 in app.ini", **LED).status == "complete"
    assert stage.get("app.ini") == SETTINGS.replace("80", "81").replace("\n", end)


def test_a_sorted_list_that_lacks_a_line_is_not_written(stage):
    stage.put("fruit.txt", "plum\nfig\napple\nlime\n")
    changing(stage, "fruit.txt", "rewrite")
    stage.side["confirm"] = lambda prompt, _: {"answer": "no" if "to be removed?" in prompt else "yes"}
    stage.side[""] = lambda *_: "apple\nfig\nplum"
    ended = stage.run("Sort fruit.txt", **LED)
    assert (ended.status, stage.get("fruit.txt")) == ("incomplete", "plum\nfig\napple\nlime\n")
    assert "lacks 1 of its lines" in ended.gaps[0]


@pytest.mark.parametrize(
    "name, text, edit, why",
    [
        ("a.ini", "[a]\nport = 80\n[b]\nport = 80\n", ("port = 80", "port = 81"), "stands 2 times"),
        ("a.json", '{\n"port": 80,\n"host": "here"\n}\n', ('"port": 80,', '"port": 81'), "not valid json"),
    ],
)
def test_an_unclear_or_breaking_edit_is_left_undone_and_named(stage, name, text, edit, why):
    stage.put(name, text)
    changing(stage, name, "edit")
    stage.side["edit"] = edits(edit)
    ended = stage.run(f"Use port 81 in {name}", **LED)
    assert (ended.status, stage.get(name)) == ("incomplete", text)
    assert why in ended.gaps[0]


def test_appending_keeps_what_was_there(stage):
    stage.put("list.md", "- tea\n")
    changing(stage, "list.md", "append")
    stage.side[""] = lambda *_: "- tea\n- salt"
    stage.run("Add salt to list.md", **LED)
    assert stage.get("list.md") == "- tea\n- salt\n"


def test_a_table_of_any_length_is_converted_by_code(stage):
    stage.put("piers.csv", "name;town\n" + "".join(f"Pier {n};Oban\n" for n in range(2000)))
    stage.side["how"] = lambda *_: {"how": "convert"}
    assert stage.run("Convert piers.csv to piers.json", **LED).status == "complete"
    rows = json.loads(stage.get("piers.json"))
    assert (len(rows), rows[-1]) == (2000, {"name": "Pier 1999", "town": "Oban"})


def test_nothing_is_written_from_a_part_of_a_named_file(stage):
    stage.put("long.txt", "The tide turns twice a day.\n" * 2000)
    ended = stage.run("Translate long.txt into French as fr.txt", **LED)
    assert (ended.status, stage.get("fr.txt")) == ("incomplete", None)
    assert any("too long" in gap for gap in ended.gaps)


def test_a_led_model_does_not_pretend_to_send_mail(stage):
    stage.side["possible"] = lambda *_: {"needs": "sending or publishing"}
    ended = stage.run("Mail the harbour office", **LED)
    assert ended.status == "incomplete"
    assert "no command for that" in ended.gaps[0]


def test_a_led_model_uses_the_context_and_sub_agent_that_it_is_asked_to(stage):
    stage.side["confirm"] = lambda prompt, _: {"answer": "yes" if "close a context" in prompt else "no"}
    stage.side["teamwork"] = lambda *_: {
        "contexts": [
            {"name": "tides", "files": ["a.md"], "close": True},
            {"name": "unasked", "files": [], "close": False},
        ],
        "agents": [{"task": "Write a verse", "file": "b.md"}],
    }
    ended = stage.run("In a context tides write a.md and close it. Have a sub-agent write b.md", **LED)
    assert ended.status == "complete"
    assert all(stage.get(f"contexts/tides/{name}.md") for name in ("a", "context", "summary"))
    assert stage.get("b.md")
    assert not stage.get("contexts/unasked/context.md")
    assert "start_agent" in [event.name for event in stage.of("command_done")]


def test_what_a_model_owns_up_to_makes_the_run_incomplete(stage):
    ended = stage.run(
        "Write a.md and b.md", write("a.md"), do("task_complete", reason="Half.", unmet=["b.md: no data"])
    )
    assert ended.status == "incomplete"
    assert "Not done: b.md: no data." in ended.gaps


def test_the_ending_tells_the_models_own_knowledge_from_sourced_work(stage):
    assert "a.md from its own knowledge" in stage.run("Write a.md", write("a.md")).caveat


def test_a_summary_reads_all_of_a_long_document(stage):
    marks = [f"The keeper of lamp {n} logged a gale." for n in range(120)]
    stage.put("sources/log.md", "\n\n".join(f"{mark} {'The sea was grey and the wind held. ' * 6}" for mark in marks))
    stage.side["brief"] = brief(**{"sum.md": {"form": "other"}})
    stage.side["how"] = lambda *_: {"how": "summarise"}
    stage.run("Summarise my log in sum.md", **LED, context_window=8192)
    read = "".join(prompt for _, prompt in stage.calls)
    assert [mark for mark in marks if mark not in read] == []


def test_approval_shows_an_edit_once_as_a_diff(stage):
    stage.put("app.ini", SETTINGS)
    stage.script = [do("edit_file", file="app.ini", old="port = 80", new="port = 81")]
    stage.cli("run", "Use port 81", typed="y\n")
    assert (stage.out + stage.err).count("-port = 80\n  +port = 81") == 1


def test_in_a_list_of_goals_a_context_or_a_dropped_template_takes_no_other_items_file(stage):
    stage.put("sources/pier.md", "The pier is old.")
    stage.side["brief"] = brief(**{"a.md": {"form": "other"}, "b.md": {"form": "other"}})
    stage.put("templates/card.md", "# Card\n\n- Age: {age}\n")
    stage.side["teamwork"] = lambda _, schema: {
        "contexts": [{"name": name, "files": ["a.md"], "close": True} for name in ("tides", "moon")],
        "agents": [],
    }
    stage.run("1. Write of the moon in b.md\n2. In a context tides, write a.md", template="card.md", **LED)
    assert (stage.get("b.md"), stage.get("contexts/tides/a.md")) == ("Fine.\n", "Fine.\n")
    assert stage.get("card.md").startswith("# Card")
    assert not stage.get("contexts/moon/context.md")


@pytest.mark.parametrize(
    "goal, wanted",
    [
        ("Be brief.\n1. Write a.md\n2. Write b.md\nIn French.", "Be brief.\nWrite b.md\nIn French."),
        ("1) Write a.md 2) Write b.md", "Write b.md"),
        ("Write a.md and b.md", "Write a.md and b.md"),
        ("Write b.md with:\n- a title\n- a date", "Write b.md with:\n- a title\n- a date"),
    ],
)
def test_a_files_own_part_of_a_goal(goal, wanted):
    assert part_for(goal, "b.md") == wanted
