"""Large archives, long runs and wide batches."""

import io
import itertools
import json
import random
import statistics
import time
from datetime import date

import numpy as np
import openpyxl
from common import cli, ms, prose, staged, table, timed, words
from openpyxl.cell import WriteOnlyCell
from papers import docx
from pdf_pages import lines, pdf, row
from stage import DONE, do, write

import autoagent
from autoagent.api.workspaces import open_files, open_model
from autoagent.core.environment import load_settings
from autoagent.core.events import ignore
from autoagent.core.settings import Settings
from autoagent.evidence.citations import cite
from autoagent.memory.recall import recall
from autoagent.sources.collection import Sources
from autoagent.sources.index.archive import Archive
from autoagent.sources.index.meaning import MODELS
from autoagent.workspace.stores.vectors import VectorStore
from autoagent.workspace.stores.words import Scope


def spread(times):
    return f"{ms(statistics.median(times))} median, {ms(max(times))} at worst"


def archive():
    with staged() as stage:
        for n in range(1000):
            stage.put(f"sources/{n}.md", prose(n, 50_000))
        stage.script = [do("recall", query="first")]
        wall, _, memory = cli(stage, "run", "Index", "-c")
        yield "A run that indexes 1,000 documents of 50 KB", f"{wall:.1f} s, {memory:.0f} MB"
        rng = random.Random(1)
        queries = [words(rng, rng.randint(1, 8)) for _ in range(50)]
        with open_files(stage.root) as files, open_model(load_settings({}), files, ignore) as model:
            sources = Sources(Settings(embeddings="off"), files, ignore, model)
            count = sources.archive.newest()
            yield (
                f"Finding passages among {count:,}",
                spread([timed(lambda q=q: sources.index.find(q, Scope())) for q in queries]),
            )
            # Random vectors stand in for real ones: an exact search takes the same time.
            vectors = np.random.default_rng(0).integers(-40, 40, (count, 384), dtype=np.int8)
            VectorStore(files.db, MODELS["english"]).keep({n: v.tobytes() for n, v in enumerate(vectors, 1)})
            sources = Sources(Settings(embeddings="english"), files, ignore, model)
            first = timed(lambda: recall("warm", sources))
            yield (
                "The same by words and meaning, for `recall`",
                spread([timed(lambda q=q: recall(q, sources)) for q in queries]) + f"; {first:.1f} s to load",
            )
        stage.script = [do("recall", query="first")] * 2
        stage.run("Look")
        yield (
            "`recall` in a later run, checking the 1,000 files too",
            ms(stage.of("command_done")[1].at - stage.of("command_started")[1].at),
        )
        stage.run("Cite", write("a.md", "".join(f"A claim.[^p{n * 190 + 1}]\n\n" for n in range(500))))
        assert autoagent.verify("a.md", workspace=stage.root).verified == 500
        yield "`verify` of 500 citations, each from another document", f"{cli(stage, 'verify', 'a.md')[0]:.2f} s"


def sheet(rows=200_000):
    with staged() as stage:
        rng = random.Random(2)
        lines = (
            f"{n},2026-{n % 12 + 1:02}-{n % 28 + 1:02},Shop {n % 50},{rng.randint(1, 99999) / 100}\n"
            for n in range(rows)
        )
        stage.put("sources/a.csv", "Order,Day,Shop,Paid\n" + "".join(lines))
        queries = ("SELECT COUNT(*) FROM t", "SELECT shop, SUM(paid) FROM t GROUP BY shop ORDER BY 2 DESC LIMIT 1")
        stage.run("Add up", *(do("query_table", file="a.csv", sql=sql) for sql in queries), offline=True)
        assert stage.outputs[0].endswith(f" {rows}")
        first, second = (
            b.at - a.at for a, b in zip(stage.of("command_started")[:2], stage.of("command_done"), strict=False)
        )
        yield f"`query_table` on {rows:,} rows", f"{first:.1f} s with the indexing, then {ms(second)}"


def _ready(name, data):
    """From the command's start to its result, and the most memory that any one process of the run had."""
    with staged() as stage:
        stage.put(f"sources/{name}", data)
        stage.script = [do("search_files", directory="sources", query="total")]
        memory = cli(stage, "run", "Read", "-c", "--offline")[2]
        (journal,) = (stage.root / ".autoagent/runs").iterdir()
        events = [json.loads(line) for line in journal.read_text().splitlines()]
        assert not [event for event in events if event["type"] == "source_failed"]
        began, ended = (
            next(one["at"] for one in events if one["type"] == kind) for kind in ("command_started", "command_done")
        )
        return f"{ended - began:.1f} s, {memory:.0f} MB"


def _report(pages):
    """Each page has prose and a table."""
    rng = random.Random(3)
    texts = (
        lines(50, 60, *(words(rng, 13) for _ in range(35)))
        + "".join(
            row(540 + 14 * n, (50, 300, 380, 460), words(rng, 2), *(f"{rng.randint(1, 99999):,}" for _ in range(3)))
            for n in range(15)
        )
        for _ in range(pages)
    )
    return pdf(*texts)


def _orders(rows):
    book, rng = openpyxl.Workbook(write_only=True), random.Random(4)
    sheet = book.create_sheet("Orders")
    sheet.append(["Order", "Day", "Shop", "Paid", "Note"])
    for n in range(rows):
        paid = WriteOnlyCell(sheet, rng.randint(1, 99999) / 100)
        paid.number_format = '"$"#,##0.00'
        sheet.append([n, date(2026, n % 12 + 1, n % 28 + 1), f"Shop {n % 50}", paid, words(rng, 2)])
    book.save(file := io.BytesIO())
    return file.getvalue()


def formats():
    for pages in (300, 3000):
        yield f"A PDF of {pages:,} full pages is ready", _ready("a.pdf", _report(pages))
    for rows in (20_000, 200_000):
        yield f"An xlsx file of {rows:,} rows is ready", _ready("a.xlsx", _orders(rows))
    for size in (100_000, 1_000_000):
        yield f"A docx file of {size:,} characters is ready", _ready("a.docx", docx(*prose(5, size).split("\n\n")))


def evidence(citations=200):
    """Each citation on a page of its own, which is the dearest case."""
    with staged() as stage:
        stage.put("sources/a.pdf", _report(citations))
        stage.run("Read", do("search_files", directory="sources", query="a"))
        with open_files(stage.root) as files:
            archive = Archive(files.db)
            pages = [archive.passages_at("sources/a.pdf", f"p. {n + 1}") for n in range(citations)]
            chosen = [page[-1 if n % 2 else 1] for n, page in enumerate(pages)]
            stage.put("a.md", cite("".join(f"- {one.text[:80]}{one.marker}\n" for one in chosen), archive))
        seconds, _, memory = cli(stage, "export", "a.md")
        page = stage.get("a.html")
        assert page.count("data:image/png") == citations
    yield (
        f"`export` of {citations} citations from as many PDF pages",
        f"{seconds:.1f} s, {memory:.0f} MB; a file of {len(page) / 1e6:.1f} MB",
    )


def long_run(steps=5000):
    with staged() as stage:
        for n in range(steps // 2):
            stage.put(f"in/{n}.txt", prose(n, 4000))
        numbers = itertools.count()

        def move(_):
            stage.requests.clear()
            stage.steps.clear()
            n = next(numbers)
            return (
                DONE
                if n >= steps
                else do("append_to_file", file="log.md", text=f"Line {n}.\n")
                if n % 2
                else do("read_file", file=f"in/{n // 2}.txt")
            )

        stage.then = move
        memory = cli(stage, "run", "Read", "-c", "-l", "0")[2]
        (journal,) = (stage.root / ".autoagent/runs").iterdir()
        times = [
            event["at"] for event in map(json.loads, journal.read_text().splitlines()) if event["type"] == "replied"
        ]
        early, late = (times[600] - times[100]) / 500, (times[-1] - times[-501]) / 500
        yield f"{steps:,} steps, reading and appending", f"{ms(early)} a step early, {ms(late)} late, {memory:.0f} MB"
        autoagent.tell("Finish", workspace=stage.root)
        yield (
            "`status` and `resume` on that journal",
            f"{cli(stage, 'status')[0]:.2f} s and {cli(stage, 'resume')[0]:.2f} s",
        )


def batch(rows=200):
    seconds = {}
    for jobs in (16, 1):
        with staged() as stage:
            stage.then = lambda _: time.sleep(1) or [write("a.md"), DONE]
            (stage.home / "rows.csv").write_text("Name\n" + "".join(f"n{n}\n" for n in range(rows)))
            seconds[jobs] = cli(stage, "batch", "rows.csv", "--goal", "Do {Name}", "--jobs", jobs)[0]
            assert stage.get("results.csv").count(",complete,") == rows
    yield (
        f"{rows} rows at 1 s a reply, 1 job and 16",
        f"{seconds[1]:.0f} s and {seconds[16]:.1f} s: {seconds[1] / seconds[16]:.1f} times as fast",
    )


def main(*parts):
    table(
        ["Job", "Result"],
        itertools.chain.from_iterable(
            globals()[part]() for part in parts or ("archive", "formats", "sheet", "evidence", "long_run", "batch")
        ),
    )
