"""Subcommands for the time between runs."""

import json
from typing import Any

import click

import autoagent
from autoagent.cli.display import display, say
from autoagent.cli.options import MODEL, given, run_options, workspace_option
from autoagent.core.text import count, some


@click.command()
@click.argument("text", nargs=-1, required=True)
@run_options(MODEL)
def feedback(text: tuple[str, ...], workspace: str, as_json: bool, **options: Any) -> None:
    """Turn your feedback on the last run into standing instructions."""
    with display(workspace, as_json) as screen:
        critique, diff, earlier = autoagent.feedback(
            " ".join(text), workspace=workspace, on_event=screen.show, **given(options)
        )
    if as_json:
        say(json.dumps({"type": "learned", "critique": critique, "diff": diff, "earlier": earlier and str(earlier)}))
        return
    if critique:
        say(f"Critique: {critique}\n")
    say(f"instructions.md:\n{diff}" if diff else "instructions.md says that already.")
    if earlier and diff:
        say(f"\nThe earlier version is kept at {earlier}")


@click.command()
@click.argument("step", type=int)
@click.option("--force", is_flag=True, help="Replace files that you have changed since. They are kept.")
@workspace_option
def rewind(step: int, force: bool, workspace: str) -> None:
    """Put the latest run's files back as they were after STEP."""
    restored = autoagent.rewind(step, workspace=workspace, force=force)
    say(f"Rewound to step {step}. Files put back: {some(restored, 100)}.")
    say("Next: `autoagent tell` what to do differently, then `autoagent resume`.")


@click.command()
@click.option(
    "--days", type=click.FloatRange(0), default=30, metavar="N", help="Keep all that is newer than this (30)."
)
@workspace_option
def prune(days: float, workspace: str) -> None:
    """Delete old snapshots, versions and journals that no document needs."""
    gone = autoagent.prune(workspace=workspace, days=days)
    say(
        f"Deleted {count(gone['sources'], 'snapshot')}, {count(gone['versions'], 'version')} and "
        f"{count(gone['runs'], 'journal')}, which freed {gone['bytes'] / 1e6:.1f} MB."
    )


COMMANDS = [feedback, rewind, prune]
