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


def test_its_spreadsheet_can_be_queried(old):
    old.run("Count", do("query_table", file="boats.csv", sql="SELECT SUM(crew) FROM t"))
    assert old.outputs[0].endswith("] 7")
