"""The subcommand for questions."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import autoagent
from autoagent.cli.answers import readable
from autoagent.cli.display import Plain, display, say
from autoagent.cli.options import MODEL, NETWORK, given, on_terminal, run_options
from autoagent.core.errors import UsageError
from autoagent.core.events import Event, ModelChosen

if TYPE_CHECKING:
    from autoagent.documents.answering import Reply


def _typed(screen: Plain) -> Iterator[str]:
    while line := (screen.ask("\n> ") or "").strip():
        yield line


def _in_words(reply: "Reply", asked: str) -> str:
    understood = f"({reply.question})" if reply.question != " ".join(asked.split()) else ""
    origin = f"From {reply.report}. {reply.remark}" if reply.report else reply.remark
    return "\n".join(filter(None, [understood, readable(reply.text).strip(), origin.strip()]))


@click.command()
@click.argument("question", nargs=-1)
@run_options([*MODEL, *NETWORK, "source", "web"])
def ask(question: tuple[str, ...], workspace: str, as_json: bool, **options: Any) -> None:
    """Print a cited answer from your documents and reports. With no question, have a conversation."""
    if not question and not on_terminal():
        raise UsageError('Give a question, as in: autoagent ask "When does the lease end?"')
    is_answered = True
    with display(workspace, as_json) as screen:

        def show(event: Event) -> None:
            if as_json or not isinstance(event, ModelChosen):
                screen.show(event)

        with autoagent.conversation(workspace=workspace, on_event=show, **given(options)) as answer:
            if not question:
                say("Ask about your documents. An empty line ends the conversation.", sys.stderr)
            for asked in [" ".join(question)] if question else _typed(screen):
                reply = answer(asked)
                is_answered = not question or reply.status == "filled"
                screen.close()
                say(json.dumps({"type": "answered"} | reply._asdict()) if as_json else _in_words(reply, asked))
    sys.exit(0 if is_answered else 3)


COMMANDS = [ask]
