"""A limit, a full disk or a damaged index loses nothing, and gives the right advice."""

import itertools
import re
import sqlite3

from honest import COMPLETE, OFF
from stage import do
from test_hand_edits import RATES, _rates


def test_full_disk_is_explained_outside_a_run(honest):
    rig = honest()
    rig.put("sources/a.md", _rates("EUR"))
    rig.fill(template=RATES)
    rig.put("sources/a.md", _rates("GBP"))
    rig.limit = ["prlimit", "--fsize=40000"]
    assert rig.cli("refresh", "sheet.md", *OFF) == 1
    assert rig.cli("prune") == 1


def test_full_disk_does_not_advise_dropping_the_index(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.fill()
    rig.limit = ["prlimit", "--fsize=1000"]
    code = rig.cli("resume", *OFF)
    assert code == 1
    assert "move it away" not in rig.err


def test_damaged_index_is_explained(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.fill()
    (db := sqlite3.connect(file := rig.root / ".autoagent/index.db")).execute("pragma wal_checkpoint(truncate)")
    db.close()
    data = file.read_bytes()
    file.write_bytes(data[:8192] + bytes(len(data) - 8192))
    assert rig.cli("verify", "sheet.md") in (1, 2)
    assert "index.db" in rig.err


def test_research_at_a_limit_leaves_its_report(honest):
    empty = []
    for cap in (4600, 5200, 7000):
        rig = honest([do("research", topic="Acme", file="r.md", folders=True)])
        rig.names = ["Prices", "Staff", "History"]
        rig.put(
            "sources/a.md",
            "".join(
                f"Acme {t} paragraph {n}. " + "It says a good deal about the firm in town. " * 8 + "\n\n"
                for t in rig.names
                for n in range(30)
            ),
        )
        rig.run("Research Acme and write r.md", *OFF, "--max-tokens", str(cap))
        empty += [(cap, rig.tokens, len(list(rig.root.glob("*/notes.md"))))] * bool(rig.tokens and not rig.get("r.md"))
    assert not empty


def test_rows_past_the_limit_are_reported(honest):
    rig = honest()
    rig.put(
        "sources/v.csv",
        "Vendor,Price\n"
        + "".join(
            f"Vendor{a}{b},{n} EUR\n" for n, (a, b) in enumerate(itertools.product("abcdefghijkl", "abcdefghij"))
        ),
    )
    ending = rig.fill(
        template="# Sheet\n\n| Vendor | Price |\n|---|---|\n| {one row per vendor} | {price} |\n",
        goal="List every vendor in my documents",
    )
    rows = len(re.findall(r"^\| Vendor\w\w ", rig.get("sheet.md"), re.M))
    assert rows == 120 or ending != COMPLETE or '"notice"' in rig.out


def test_the_time_limit_stops_indexing_and_leaves_the_document(honest):
    rig = honest()
    rig.put("sources/a.csv", "Name,Price\n" + "".join(f"n{n},{n} GBP\n" for n in range(400_000)))
    assert rig.fill("--max-time", "1s") == (3, "limit")
    assert "Not checked (the budget ran out)" in rig.get("sheet.md")
    with sqlite3.connect(rig.root / ".autoagent/index.db") as index:
        assert index.execute("select count(*) from sources where kind = 'file'").fetchone() == (0,)
