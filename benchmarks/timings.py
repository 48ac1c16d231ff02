"""Every subcommand and agent command, on a usual input and on one ten times its size."""

import random
from collections import defaultdict

from common import cli, ms, prose, staged, table, timed, words
from stage import DONE, do, write

import autoagent

CONTEXT = "# C\n## Goal\n### Abstract\n{}\n### Success Metrics\nx\n### Deliverables\nx\n### Guidance\nx\n"
OPTIONS = ["-c", "-l", "0", "--only-host", "127.0.0.1"]


def furnish(stage, scale):
    """Usual is 20 documents of 20 KB, a page of 50 KB, a template of 10 slots, and 50 citations."""
    rng = random.Random(scale)
    for n in range(20 * scale):
        stage.put(f"sources/{n}.md", prose(n, 20_000))
    stage.put("long.txt", prose("long", 50_000 * scale))
    stage.put(
        "templates/t.md",
        "# T\n\n| Fact | Value |\n|---|---|\n"
        + "".join(f"| {words(rng, 3)} | {{value}} |\n" for _ in range(10 * scale)),
    )
    url = stage.page("/page", "Page", *prose("page", 50_000 * scale).split("\n\n"))
    cited = "".join(f"{words(rng, 12)}.[^p{n}]\n\n" for n in range(1, 50 * scale + 1)) + "| A |\n|---|\n| b |\n"
    agents = [do("start_agent", name=f"a{n}", task="Go", prompt="Go") for n in range(2 * scale)]
    stage.side["themes"] = lambda *_: {"themes": [words(random.Random(n), 2) for n in range(3)]}
    script = [
        do("search_files", directory="sources", query=words(rng, 3)),
        do("read_file", file="long.txt", offset=20_000),
        write("cited.md", cited),
        do("append_to_file", file="cited.md", text="\nThe END.\n"),
        do("edit_file", file="cited.md", old="END", new="end"),
        [write(f"notes/{n}.md", f"[next]({n + 1}.md)" * (n < 5 * scale - 1)) for n in range(5 * scale)],
        do("reorganize", moves=[{"from": "notes", "to": "kept"}]),
        do("delete_file", file="long.txt"),
        do("google", input="page"),
        do("browse_website", url=url, question=words(rng, 4)),
        do("create_context", name="c", data=CONTEXT.format(prose("c", 500 * scale))),
        do("get_current_context"),
        do("evaluate_context", name="c", data=prose("e", 500 * scale)),
        do("close_context", name="c", data=prose("s", 500 * scale)),
        do("list_contexts"),
        do("switch_context", name="c"),
        do("create_template", name="new", data=stage.get("templates/t.md")),
        do("list_templates"),
        do("read_template", name="t"),
        do("fill_template", name="t", file="./out.md"),
        do("answer_question", question=words(rng, 5)),
        do("research", topic=words(rng, 1), file="./report.md"),
        do("make_table", file="./table.md", row="document", columns=["File", words(rng, 2)]),
        agents,
        *[DONE] * len(agents),
        do("message_agent", key="a0", message="More"),
        DONE,
        do("list_agents"),
        do("delete_agent", key="a0"),
        do("recall", query=words(rng, 4)),
        do("calculate", expression="+".join(["1.5"] * 10 * scale)),
        do("help", topic="file"),
        do("do_nothing"),
    ]
    (stage.home / "rows.csv").write_text("Name\n" + "".join(f"n{n}\n" for n in range(3 * scale)))
    return script


def agent_commands(stage):
    """From intent to result, the first time that each ran."""
    began, spent = {}, {}
    for event in stage.events:
        if event.type == "command_started":
            began[event.step, event.call] = event.at
        elif event.type == "command_done" and not event.agent:
            assert event.ok, event.text
            spent.setdefault(event.name, event.at - began[event.step, event.call])
    return spent


def subcommands(stage, script, through_cli):
    root, local = stage.root, {"only_host": "127.0.0.1"}
    stage.script = list(script)
    stage.side["revise"] = lambda *_: {"changes": [{"do": "add_section", "name": "Notes"}]}
    jobs = {
        "run": (["run", "Work", "--web", *OPTIONS], lambda: stage.run("Work", continuous_limit=0, web=True, **local)),
        "status": (["status"], lambda: autoagent.status(workspace=root)),
        "tell": (["tell", "Go on"], lambda: autoagent.tell("Go on", workspace=root)),
        "resume": (["resume"], lambda: autoagent.resume(workspace=root)),
        "verify": (["verify", "cited.md"], lambda: autoagent.verify("cited.md", workspace=root)),
        "refresh": (["refresh", "out.md"], lambda: autoagent.refresh("out.md", workspace=root)),
        "revise": (["revise", "out.md", "Add notes"], lambda: autoagent.revise("out.md", "Add notes", workspace=root)),
        "ask": (["ask", "What is it?"], lambda: autoagent.ask("What is it?", workspace=root)),
        **{
            f"export --to {to}": (
                ["export", "cited.md", "--to", to],
                lambda to=to: autoagent.export("cited.md", to, workspace=root),
            )
            for to in ("html", "pdf", "docx", "xlsx", "csv")
        },
        "feedback": (["feedback", "Shorter"], lambda: autoagent.feedback("Shorter", workspace=root)),
        "templates": (["templates", "t"], None),
        "prune": (["prune", "--days", "0"], lambda: autoagent.prune(workspace=root, days=0)),
        "rewind": (["rewind", "1"], lambda: autoagent.rewind(1, workspace=root)),
        "batch": (
            ["batch", "rows.csv", "--goal", "Do {Name}"],
            lambda: autoagent.batch("rows.csv", "Do {Name}", workspace=root),
        ),
    }
    for name, (arguments, call) in jobs.items():
        yield name, cli(stage, *arguments)[0] if through_cli else call and timed(call)


def main():
    cells, inner = defaultdict(list), defaultdict(list)
    for through_cli, scale in (
        (False, 0),
        (True, 1),
        (True, 10),
        (False, 1),
        (False, 10),
    ):  # the first warms the imports
        with staged() as stage:
            for name, seconds in subcommands(stage, furnish(stage, scale or 1), through_cli):
                cells[name] += [ms(seconds) if seconds else ""] * bool(scale)
            for name, seconds in agent_commands(stage).items():
                inner[name] += [ms(seconds)] * bool(scale)
    table(["Subcommand", "CLI", "CLI, 10×", "API", "API, 10×"], ([f"`{name}`", *row] for name, row in cells.items()))
    table(["Agent command", "Usual", "10×"], ([f"`{name}`", *row] for name, row in inner.items()))
