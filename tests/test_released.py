"""What version 0.1.0 stored opens whole: a cited and hand-edited document, a calculated figure, an unfinished run."""

import zipfile
from pathlib import Path

import pytest
from stage import do, write
from test_fill import read_slots

import autoagent


@pytest.fixture
def old(stage):
    with zipfile.ZipFile(Path(__file__).with_name("workspace-0.1.0.zip")) as archive:
        archive.extractall(stage.root)
    stage.side["draft"] = read_slots
    return stage


@pytest.mark.parametrize("name", ["out.md", "age.md"])
def test_its_documents_verify(old, name):
    report = autoagent.verify(name, workspace=old.root)
    assert (report.verified, report.faults) == (1, [])


def test_its_run_is_shown_resumed_and_rewound(old):
    assert autoagent.status(workspace=old.root)["status"] == "limit"
    assert old.resume(write("end.md"), continuous_limit=9).status == "complete"
    autoagent.rewind(1, workspace=old.root)
    assert [old.get(name) for name in ("notes.md", "more.md", "end.md")] == ["Notes.\n", None, None]


def test_its_document_is_refreshed_with_the_hand_edit_kept(old):
    before = old.get("out.md")
    autoagent.refresh("out.md", workspace=old.root)
    assert old.get("out.md") == before
    old.put("sources/a.md", "The pier opened in 1902. It was designed by Orla.")
    autoagent.refresh("out.md", workspace=old.root)
    assert "My own words." in old.get("out.md")
    assert "1902[^" in old.get("out.md")


def test_its_document_is_revised_with_the_hand_edit_kept(old):
    change = {"do": "remove_section", "target": "Who designed it?"}
    old.side["revise"] = lambda *_: {"changes": [change]}
    revised = autoagent.revise("out.md", "drop the second section", workspace=old.root)
    changed = [line for line in revised.diff.splitlines()[2:] if line.startswith(("+", "-")) and line[1:]]
    assert changed == ["-## Who designed it?", "-Orla[^p1]"]
    assert "My own words." in old.get("out.md")
    assert autoagent.verify("out.md", workspace=old.root).faults == []


def test_its_spreadsheet_can_be_queried(old):
    old.run("Count", do("query_table", file="boats.csv", sql="SELECT SUM(crew) FROM t"))
    assert old.outputs[0].endswith("] 7")


def test_its_calculation_supports_only_the_sentence_that_it_was_made_for(old):
    old.put("age.md", old.get("age.md").replace("years old", "metres long"))
    assert [fault.line for fault in autoagent.verify("age.md", workspace=old.root).faults] == [1]


def test_a_refresh_with_no_budget_leaves_its_document_as_it_was(old):
    before = old.get("out.md")
    assert autoagent.refresh("out.md", workspace=old.root, max_tokens=10).halt
    assert old.get("out.md") == before


def test_what_its_model_wrote_is_no_source_under_another_name(old):
    (old.root / "age.md").rename(old.root / "sources/age.md")
    old.run("Read", do("read_file", file="sources/age.md"))
    assert [event.location for event in old.of("source_failed")] == ["sources/age.md"]
