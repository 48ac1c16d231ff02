"""Subcommands for templates and finished documents."""

import json
import os
import shlex
import sys
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import autoagent
from autoagent.cli.display import Plain, display, say
from autoagent.cli.options import MODEL, NETWORK, given, home_option, on_terminal, run_options
from autoagent.core.errors import AgentError, UsageError
from autoagent.core.events import Event, Notice, SlotDone, ignore
from autoagent.core.markdown import MARKER
from autoagent.core.text import count, one_line
from autoagent.documents.export import FORMATS

if TYPE_CHECKING:
    from autoagent.templates.slots import Slot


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
@click.argument("request", nargs=-1, required=True)
@run_options([*MODEL, *NETWORK], home_option)
def revise(file: str, request: tuple[str, ...], workspace: str | None, as_json: bool, **options: Any) -> None:
    """Change a filled document as you say, redoing only the slots concerned."""
    with display("", as_json) as screen:

        def show(event: Event) -> None:
            if as_json or not isinstance(event, SlotDone):
                screen.show(event)

        revised = autoagent.revise(file, " ".join(request), workspace=workspace, on_event=show, **given(options))
    if as_json:
        say(json.dumps({"type": "revised"} | revised._asdict()))
    elif revised.diff:
        from autoagent.api.workspaces import locate

        home = os.path.relpath(locate(file, workspace)[1])
        say(MARKER.sub("", revised.diff))
        where = "" if home == "workspace" else f" -w {shlex.quote(home)}"
        say(f"\nTo undo it: `autoagent rewind {revised.undo_step}{where}`")
    else:
        say(f"{revised.file} is not changed: {revised.reason}.")
    sys.exit(0 if revised.diff else 3)


@click.command()
@click.argument("file")
@click.option("--to", type=click.Choice(FORMATS, case_sensitive=False), default="html", help="The format (html).")
@home_option
def export(file: str, to: str, workspace: str | None) -> None:
    """Write a document beside itself as HTML, PDF, docx, xlsx or CSV."""
    from autoagent.api.workspaces import locate

    for path in autoagent.export(file, to, workspace=workspace, on_event=Plain("").show if on_terminal() else ignore):
        say(f"Wrote {path}, from {locate(file, workspace)[0].name}")


def _described(slot: "Slot") -> str:
    form = ", ".join(filter(None, [slot.kind, f"repeats for each {slot.each}" if slot.repeat else ""]))
    lines = [f"{slot.instruction}  [{form}]" if form else slot.instruction]
    if slot.written.strip():
        lines.append(f"    written: {slot.written}")
    if slot.question and slot.kind != "leave":
        lines.append(f"    asks: {slot.full_question}")
    return "\n".join(lines)


@click.command()
@click.argument("name", default="")
@click.option("--copy", is_flag=True, help="Copy the starter NAME into the workspace.")
@click.option("--no-model", is_flag=True, help="Show the slots without asking the model what they mean.")
@run_options(("model", "base_url"))
def templates(name: str, copy: bool, no_model: bool, workspace: str, as_json: bool, **options: Any) -> None:
    """List templates and starters, or show how each slot of NAME is understood."""
    from autoagent.api.template_files import add_template, locate_template
    from autoagent.api.workspaces import open_files
    from autoagent.templates.folder import starters, template_names

    with open_files(workspace, lock=False) as files:
        if copy:
            if not name:
                raise UsageError(f"Name a starter to copy: {', '.join(starters())}.")
            files.workspace.create()
            say(f"Copied to {workspace}/templates/{add_template(files, name)}")
        elif name:
            from autoagent.api.templates import understood

            template = locate_template(files, name)[1]
            for warning in template.warnings:
                say(f"{name}: {warning}.", sys.stderr)

            def warn(event: Event) -> None:
                if isinstance(event, Notice):
                    say(event.text, sys.stderr)

            for slot in template.slots if no_model else understood(template, files, given(options), warn):
                say(json.dumps(asdict(slot)) if as_json else _described(slot))
        else:
            yours = {one: files.workspace.root / "templates" / one for one in template_names(files)}
            for title, paths in (
                ("In the workspace", yours),
                ("Starters (copy one with --copy, or use it with -t)", starters()),
            ):
                say(f"{title}:" + (" none" if not paths else ""))
                for one, path in paths.items():
                    try:
                        say(f"  {one:<24} {count(len(locate_template(files, str(path))[1].slots), 'slot')}")
                    except AgentError as error:
                        say(f"  {one:<24} cannot be used: {str(error).partition(': ')[2]}")


COMMANDS = [verify, refresh, revise, export, templates]
