import csv
import io
import json
import os
import re
import subprocess
import sys
import threading
import time

import pytest
from papers import xlsx
from stage import DONE, KEY, Answer, do, write

import autoagent


def results(stage):
    return list(csv.DictReader(io.StringIO(stage.get("results.csv")[1:])))


def vendor(prompt):
    return re.search(r"Goal: Profile (.+)", prompt)[1]


def profile(prompt):
    return DONE if "Wrote" in prompt else write("profile.md", vendor(prompt))


def batch(stage, content, name="v.csv", **options):
    (stage.home / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return autoagent.batch(name, "Profile {Vendor}", workspace=stage.root, **options)


@pytest.mark.parametrize(
    "name, content",
    [
        ("v.csv", "\ufeffShortlist, spring\r\n\r\nVENDOR ;Note\r\nAcme;a\r\n;\r\nBolt, Inc;b\r\n"),
        ("v.csv", "Shortlist\nvendor\nAcme\nBolt, Inc\n"),
        (
            "v.xlsx",
            xlsx(Cover=[["Hello"]], List=[["Title"], [], [None, "Vendor"], [None, "Acme"], [None, "Bolt, Inc"]]),
        ),
    ],
    ids=["semicolons", "one column", "xlsx"],
)
def test_tables_as_people_save_them(stage, name, content):
    stage.then = profile
    assert batch(stage, content, name).status == "complete"
    assert [stage.get(f"{row['folder']}/profile.md") for row in results(stage)] == ["Acme", "Bolt, Inc"]


def test_a_row_of_units_or_totals_is_skipped(stage):
    stage.then = profile
    assert batch(stage, "Vendor,Price\n,EUR\nAcme,3\nTotal,3\n").status == "complete"
    assert [row["status"] for row in results(stage)] == ["skipped", "complete", "skipped"]


def test_a_missing_column_is_named(stage):
    with pytest.raises(autoagent.UsageError, match="has: Name, Note"):
        batch(stage, "Name,Note\nAcme,a\n")


def test_rows_get_their_slots_and_sources_and_only_unfinished_ones_run_again(stage):
    (stage.home / "vendor.md").write_text("# {Vendor}\n\nPrice: {price}\n")
    stage.put("sources/a.md", "The price is on the list.")
    fill = lambda prompt: DONE if "Wrote" in prompt else do("fill_template", name="vendor", file="p.md")  # noqa: E731
    stage.then = lambda prompt: Answer({"error": "No"}, 401) if vendor(prompt) == "Bolt" else fill
    (stage.home / "v.csv").write_text("Vendor\nAcme\nBolt\n=Cog\n")
    command = ["batch", "v.csv", "--goal", "Profile {Vendor}", "-t", "vendor.md", "--offline"]
    assert stage.cli(*command) == 3
    acme, bolt, cog = results(stage)
    assert (acme["Price"], acme["sources"], bolt["status"], cog["Vendor"]) == (
        "Fine.",
        "sources/a.md",
        "failed",
        "'=Cog",
    )
    assert stage.get(page := f"{acme['folder']}/p.md").startswith("# Acme\n")
    assert stage.cli("verify", page) == 0
    stage.then = fill
    stage.steps.clear()
    assert stage.cli(*command) == 0
    assert set(map(vendor, stage.steps)) == {"Bolt"}


def test_rows_run_side_by_side_under_one_budget(stage):
    together = threading.Barrier(4, timeout=30)
    stage.script, stage.then = [lambda prompt: (together.wait(), profile(prompt))[1]] * 4, profile
    ended = batch(stage, "Vendor\n" + "".join(f"V{n}\n" for n in range(20)), jobs=4, continuous_limit=12)
    assert ended.status == "limit"
    assert len(stage.steps) == 12
    assert len(results(stage)) == 20
    assert not together.broken


def test_on_dask_with_a_worker_killed_every_row_appears_once_and_the_budget_holds(stage, monkeypatch):
    def dask(*arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--scheduler-file",
                "s.json",
            ],
            **quiet,
        )

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING", "False")
    processes = [dask("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")]
    processes += [
        dask("worker", "--no-nanny", "--nthreads", "2", "--dashboard-address", "127.0.0.1:0") for _ in range(2)
    ]
    try:
        while not (stage.home / "s.json").exists() or not (stage.home / "s.json").read_text().endswith("}"):
            assert processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads((stage.home / "s.json").read_text())["address"]
        for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):  # only the workers have them now
            monkeypatch.delitem(os.environ, name)
        slowly = lambda prompt: (time.sleep(0.3), profile(prompt))[1]  # noqa: E731
        stage.script, stage.then = [*[slowly] * 9, lambda prompt: processes[1].kill() or slowly(prompt)], slowly
        table = "Vendor\n" + "".join(f"V{n}\n" for n in range(12))
        assert batch(stage, table, scheduler=address, continuous_limit=18).status == "limit"
        assert len(stage.steps) <= 18
        (stage.home / "v.csv").write_text(table)
        assert stage.cli("batch", "v.csv", "--goal", "Profile {Vendor}", "--scheduler", address) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert [stage.get(f"{row['folder']}/profile.md") for row in results(stage)] == [f"V{n}" for n in range(12)]
    assert stage.headers["Authorization"] == f"Bearer {KEY}"
