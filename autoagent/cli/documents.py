"""Subcommands for templates and finished documents."""

import json
import sys
from contextlib import nullcontext
from typing import Any

import click

import autoagent
from autoagent.cli.display import display, say
from autoagent.cli.options import MODEL, NETWORK, given, home_option, run_options, workspace_option
from autoagent.core.errors import AgentError, UsageError
from autoagent.core.events import Event, SlotDone, ignore
from autoagent.core.text import count, one_line


@click.command()
@click.argument("file")
@click.option("--support", is_flag=True, help="Also ask the model whether each cited sentence is supported.")
@run_options(MODEL, home_option)
def verify(file: str, support: bool, workspace: str | None, as_json: bool, **options: Any) -> None:
    """Check a document's citations and links, offline."""
    with display("", as_json) if support and not as_json else nullcontext() as screen:
        show = screen.show if screen else ignore
        report = autoagent.verify(file, workspace=workspace, support=support, on_event=show, **given(options))
    if as_json:
        found = {name: [one._asdict() for one in getattr(report, name)] for name in ("faults", "uncited", "outdated")}
        counts = {"ok": not report.faults, "citations": report.citations, "verified": report.verified}
        say(json.dumps({"file": file, "path": report.file} | counts | found))
    else:
        say(f"Checking {report.file}")
        for fault in report.faults:
            say(f"{file}:{fault.line}: {fault.text}")
        for figure in report.uncited:
            say(f"{file}:{figure.line}: note: no citation for {figure.text}")
        for note in report.outdated:
            say(f"{file}:{note.line}: note: {note.text}")
        say(
            f"{report.verified} of {count(report.citations, 'citation')} verified, "
            f"from {count(len(report.sources), 'source')}. "
            f"{count(len(report.faults), 'fault')}. {count(len(report.uncited), 'sentence')} with uncited figures."
        )
        if support:
            say(f"The model judged {count(len(report.cited), 'cited sentence')}. It can be wrong either way.")
        else:
            say("This proves where the words came from. To ask the model if they support each claim, add --support.")
    sys.exit(3 if report.faults else 0)


@click.command()
@click.argument("file")
@run_options([*MODEL, *NETWORK, "source"], home_option)
def refresh(file: str, workspace: str | None, as_json: bool, **options: Any) -> None:
    """Bring a filled document up to date, keeping hand edits."""
    with display("", as_json) as screen:

        def show(event: Event) -> None:
            if as_json or not isinstance(event, SlotDone):
                screen.show(event)

        filled, changes, conflicts, halt = autoagent.refresh(file, workspace=workspace, on_event=show, **given(options))
    if as_json:
        say(
            json.dumps(
                {
                    "type": "refreshed",
                    "file": filled.file,
                    "changes": changes,
                    "conflicts": conflicts,
                    "gaps": filled.not_checked,
                }
            )
        )
    else:
        for change in changes:
            say("  " + " → ".join(one_line(side, 200) for side in change.split(" → ")))
        say(f"{filled.file}: {count(len(changes), 'slot')} changed." if changes else f"{filled.file}: nothing changed.")
        if filled.not_checked:
            say(f"Not checked: {'; '.join(filled.not_checked)}")
    if halt:
        raise halt
    sys.exit(3 if filled.not_checked or not filled.found else 0)


@click.command()
@click.argument("file")
@click.option(
    "--to", type=click.Choice(["html", "docx", "csv"], case_sensitive=False), default="html", help="The format (html)."
)
@home_option
def export(file: str, to: str, workspace: str | None) -> None:
    """Write a document beside itself as HTML, docx or CSV."""
    from autoagent.api.opening import locate

    for path in autoagent.export(file, to, workspace=workspace):
        say(f"Wrote {path}, from {locate(file, workspace)[0].name}")


@click.command()
@click.argument("name", default="")
@click.option("--copy", is_flag=True, help="Copy the starter NAME into the workspace.")
@workspace_option
def templates(name: str, copy: bool, workspace: str) -> None:
    """List templates and starters, or show the slots of NAME."""
    from autoagent.api.intake import add_template, locate_template
    from autoagent.api.opening import open_files
    from autoagent.core.environment import read_user_file
    from autoagent.templates.folder import starters, template_names
    from autoagent.templates.template import parse

    with open_files(workspace, lock=False) as files:
        if copy:
            if not name:
                raise UsageError(f"Name a starter to copy: {', '.join(starters())}.")
            files.workspace.create()
            say(f"Copied to {workspace}/templates/{add_template(files, name)}")
        elif name:
            for slot in locate_template(files, name)[1].slots:
                form = ", ".join(filter(None, [slot.kind, "repeats" if slot.repeat else ""]))
                say(f"{slot.instruction}  [{form}]" if form else slot.instruction)
        else:
            yours = {one: files.workspace.root / "templates" / one for one in template_names(files)}
            for title, paths in (
                ("In the workspace", yours),
                ("Starters (copy one with --copy, or use it with -t)", starters()),
            ):
                say(f"{title}:" + " none" * (not paths))
                for one, path in paths.items():
                    try:
                        say(f"  {one:<24} {count(len(parse(one, read_user_file(path)).slots), 'slot')}")
                    except AgentError as error:
                        say(f"  {one:<24} cannot be used: {error}")


COMMANDS = [verify, refresh, export, templates]
