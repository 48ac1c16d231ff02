"""Subcommands that start, continue, watch and steer runs."""

import json
import sys
from pathlib import Path
from typing import Any

import click

import autoagent
from autoagent.cli.display import display, say
from autoagent.cli.options import MODEL, given, json_option, on_terminal, run_options, workspace_option
from autoagent.core.settings import OPTIONS
from autoagent.core.text import one_line
from autoagent.workspace.state import Usage

SAMPLE = Path(__file__).parents[1] / "sample"
DEMO_GOAL = "Compare the quotes for repainting the lighthouse."


@click.command()
@click.argument("goal", nargs=-1)
@run_options()
def run(goal: tuple[str, ...], workspace: str, as_json: bool, **options: Any) -> None:
    """Work on a goal."""
    text, options = " ".join(goal), given(options)
    with display(workspace, as_json) as screen:
        if not text and on_terminal() and not {"ai_goal", "ai_settings"} & set(options):
            from autoagent.cli.interview import interview

            options |= interview(screen, workspace, options)
        ended = autoagent.run(text, workspace=workspace, on_event=screen.show, ask=screen.ask, **options)
    sys.exit(ended.exit_code)


@click.command()
@run_options()
def resume(workspace: str, as_json: bool, **options: Any) -> None:
    """Continue the latest run, with its options."""
    with display(workspace, as_json) as screen:
        ended = autoagent.resume(workspace=workspace, on_event=screen.show, ask=screen.ask, **given(options))
    sys.exit(ended.exit_code)


@click.command()
@run_options(MODEL)
def demo(workspace: str, as_json: bool, **options: Any) -> None:
    """Fill a table from three invented PDFs and a spreadsheet, with no web."""
    options = given(options) | {"template": SAMPLE / "quotes.md", "source": SAMPLE / "quotes", "offline": True}
    with display(workspace, as_json) as screen:
        ended = autoagent.run(DEMO_GOAL, workspace=workspace, on_event=screen.show, continuous=True, **options)
    if not as_json and (result := Path(workspace, "quotes.md")).is_file():
        say(f"\n{result}:\n\n{result.read_text(encoding='utf-8')}")
    sys.exit(ended.exit_code)


@click.command()
@click.argument("file")
@click.option("--goal", required=True, metavar="TEXT", help="The goal, with {Column} where a row's value goes.")
@click.option("--jobs", type=click.IntRange(1, 256), default=4, metavar="N", help="Rows at a time (4).")
@click.option("--scheduler", default="", metavar="ADDRESS", help="Run the rows on this Dask cluster.")
@run_options(set(OPTIONS) - {"ai_goal", "ai_settings", "clarify", "episodes"})
def batch(file: str, goal: str, jobs: int, scheduler: str, workspace: str, as_json: bool, **options: Any) -> None:
    """Do one run for each row of a CSV or xlsx file."""
    with display(workspace, as_json) as screen:
        ended = autoagent.batch(
            file, goal, workspace=workspace, jobs=jobs, scheduler=scheduler, on_event=screen.show, **given(options)
        )
    sys.exit(ended.exit_code)


def _print_status(state: dict[str, Any]) -> None:
    slots = state["slots"]
    rows = {
        "Run": f"{state['run']}, {state['status']}",
        "Goal": one_line(state["goal"], 400),
        "Model": state["model"],
        "Context": state["context"],
        "Plan": state["plan"],
        "Checklist": state["checklist"],
        "Slots": slots and f"{slots['done']} of {slots['total']} in {slots['file']}",
        "Spent": str(Usage(**state["usage"])),
        "Last steps": "\n".join(state["last_steps"]),
        "Ending": one_line(state["reason"], 400),
        "Gaps": "\n".join(state["gaps"]),
        "Account": state["account"],
    }
    for name, text in rows.items():
        if text:
            say(f"{name:<11}" + text.replace("\n", "\n" + " " * 11))


@click.command()
@click.argument("run", default="")
@click.option("--all", "every", is_flag=True, help="List every run, a line each.")
@click.option("-f", "--follow", is_flag=True, help="Go on showing the run until it ends.")
@workspace_option
@json_option
def status(run: str, every: bool, follow: bool, workspace: str, as_json: bool) -> None:
    """Show the latest run, or the one numbered RUN."""
    from autoagent.api import watch

    for state in watch.all_runs(workspace) if every else [watch.status(workspace=workspace, run=run)]:
        if as_json:
            say(json.dumps(state))
        elif every:
            say(f"{state['run']}  {state['status']:<11}  {one_line(state['goal'], 80)}")
        else:
            _print_status(state)
    if follow:
        with display(workspace, as_json) as screen:
            for event in watch.follow(workspace):
                screen.show(event)


@click.command()
@click.argument("text", nargs=-1, required=True)
@workspace_option
def tell(text: tuple[str, ...], workspace: str) -> None:
    """Send a note to the run's next step or slot."""
    autoagent.tell(" ".join(text), workspace=workspace)
    say("Noted, for the next step that any run in this workspace takes.")


COMMANDS = [run, resume, status, tell, demo, batch]
