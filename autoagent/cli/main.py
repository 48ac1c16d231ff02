"""The entry point. Subcommands import what they need when they run, so that `--help` and `status` start quickly."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from autoagent.cli import ask, documents, maintenance, runs
from autoagent.core.errors import DISK_FULL, AgentError, Halt, Interrupted, StorageError
from autoagent.core.text import plain


class Group(click.Group):
    """Turns our errors into a message and an exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AgentError as error:
            click.echo(plain(f"autoagent: {error}"), err=True)
            ctx.exit((1 if error.status == "failed" else 3) if isinstance(error, Halt) else 2)
        except StorageError as error:
            click.echo(plain(f"autoagent: {error}"), err=True)
            ctx.exit(1)
        except (KeyboardInterrupt, Interrupted) as stop:
            ctx.exit(143 if isinstance(stop, Interrupted) else 130)
        except BrokenPipeError:
            ctx.exit(1)
        except OSError as error:
            advice = " Free some space, and try again. Nothing is lost." if error.errno in DISK_FULL else ""
            where = error.filename or "the system refused"
            click.echo(plain(f"autoagent: {where}: {error.strerror or error}.{advice}"), err=True)
            ctx.exit(1)


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="autoagent")
def cli() -> None:
    """Give it a goal and walk away. It comes back with markdown in your structure, and a quotation for each fact."""


for module in (runs, ask, documents, maintenance):
    for subcommand in module.COMMANDS:
        cli.add_command(subcommand)


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Interrupted


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    try:
        cli(prog_name="autoagent")
    except SystemExit as end:
        # Threads may still be inside a request or a native library. All is on disk, so do not wait for them.
        if end.code not in (130, 143):
            raise
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(int(end.code))
