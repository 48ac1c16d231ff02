"""A batch keeps each row's result with that row, as its file, documents and budget change."""

import csv
import io
import itertools

import pytest
from honest import FILL, OFF, PRICE
from stage import DONE, write


def _results(rig):
    return list(csv.DictReader(io.StringIO(rig.get("results.csv").lstrip("\ufeff"))))


def _batch(rig, *args):
    rig.then = lambda prompt: DONE if "Wrote sheet.md" in prompt else FILL
    return rig.cli(
        "batch", "rows.csv", "--goal", "Describe {Name} from my documents", "-t", "sheet", "--jobs", "1", *OFF, *args
    )


def test_sorted_batch_keeps_each_rows_result(honest):
    rig = honest()
    rig.put("templates/sheet.md", "# Sheet\n\n- **Population of {Name} in {State}:** {population}\n")
    rig.put(
        "sources/a.md",
        "The population of Portland in Oregon is 650000.\n\nThe population of Portland in Maine is 68000.\n",
    )
    rig.own("rows.csv", "Name,State\nPortland,Oregon\nPortland,Maine\n")
    _batch(rig)
    rig.own("rows.csv", "Name,State\nPortland,Maine\nPortland,Oregon\n")
    _batch(rig)
    row = _results(rig)[0]
    assert "68000" in " ".join(row.values())


def test_batch_notices_a_new_template_or_source(honest):
    rig = honest()
    rig.put("templates/sheet.md", PRICE)
    rig.own("docs/a.md", "The Acme price is 10 EUR.\n")
    rig.own("rows.csv", "Name\nAcme\n")
    _batch(rig, "-s", "docs")
    rig.own("docs/a.md", "The Acme price is 99 EUR.\n")
    _batch(rig, "-s", "docs")
    rig.cli("refresh", _results(rig)[0]["folder"] + "/sheet.md", *OFF)
    text = rig.get(_results(rig)[0]["folder"] + "/sheet.md")
    assert "99" in text


def test_runaway_row_harms_no_other(honest):
    count = itertools.count()
    rig = honest(then=lambda prompt: write(f"n{next(count)}.md", "More.") if "Describe Acme" in prompt else DONE)
    rig.own("rows.csv", "Name\nAcme\nGlobex\n")
    rig.cli("batch", "rows.csv", "--goal", "Describe {Name}", "--jobs", "1", *OFF)
    assert _results(rig)[1]["status"] == "complete"


def test_prune_works_on_a_batch(honest):
    rig = honest()
    rig.own("rows.csv", "Name\nAcme\n")
    rig.cli("batch", "rows.csv", "--goal", "Describe {Name}", *OFF)
    assert rig.cli("prune") == 0


def test_batch_stray_quote_loses_no_rows(honest):
    rig = honest()
    rig.own("rows.csv", 'Name,Note\nAcme,"Best in class\nGlobex,slow\nInitech,fine\n')
    code = rig.cli("batch", "rows.csv", "--goal", "Describe {Name}", *OFF)
    assert code == 2 or len(_results(rig)) == 3


def test_the_same_command_brings_a_finished_row_up_to_date(honest):
    rig = honest()
    rig.put("templates/sheet.md", PRICE)
    rig.own("rows.csv", "Name\nAcme\n")
    for price in ("10 EUR", "99 EUR"):
        rig.own("docs/a.md", f"The Acme price is {price}.\n")
        rig.script = [FILL]
        assert _batch(rig, "-s", "docs") == 0
        assert price in _results(rig)[0]["Price"]
    rig.requests.clear()
    assert _batch(rig, "-s", "docs") == 0
    assert rig.requests == []


@pytest.mark.parametrize("limit", [("-l", "30"), ("--max-tokens", "60000")])
def test_a_runaway_row_leaves_the_others_their_share_of_a_set_limit(honest, limit):
    count = itertools.count()
    rig = honest(then=lambda prompt: write(f"n{next(count)}.md") if "Describe Acme" in prompt else DONE)
    rig.own("rows.csv", "Name\nAcme\nGlobex\nHooli\n")
    rig.cli("batch", "rows.csv", "--goal", "Describe {Name}", "--jobs", "1", *OFF, *limit)
    assert [row["status"] for row in _results(rig)] == ["limit", "complete", "complete"]
