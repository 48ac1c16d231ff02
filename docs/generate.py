"""Writes the two references from the code. A test fails when they are stale."""

from pathlib import Path

import click

from autoagent.cli.main import cli
from autoagent.commands.registry import built_in, load_pack, shipped_packs
from autoagent.core.events import Event
from autoagent.workspace.paths import Workspace

NOTE = "Generated from the code by `make docs`."
APPROVAL = {"read": "no", "fetch": "yes", "write": "yes", "outside": "yes"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def flag(option):
    return f"`{', '.join(option.opts)}{'' if option.is_flag else ' ' + (option.metavar or 'VALUE')}`"


def cli_reference():
    text = f"# Command line\n\n{NOTE} Every subcommand takes `-w, --workspace DIR`.\n"
    of_run = {one.name for one in cli.commands["run"].params}
    for name, command in cli.commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command))[1:])
        text += f"\n## autoagent {f'{name} {usage}'.strip()}\n\n{command.help}\n"
        options = [one for one in command.params if isinstance(one, click.Option) and one.name != "workspace"]
        if own := [one for one in options if name == "run" or one.name not in of_run]:
            text += "\n" + table(["Option", "Meaning"], [[flag(one), one.help] for one in own])
        if shared := [f"`{one.opts[-1]}`" for one in options if one not in own]:
            text += f"\nAs for `run`: {', '.join(shared)}.\n"
    return text


def command_reference():
    def rows(commands):
        return [[f"`{one.signature}`", one.summary, APPROVAL[one.effect]] for one in commands]

    header = ["Command", "What it does", "Asks without `-c`"]
    text = f"# Agent commands and events\n\n{NOTE} `?` marks an optional argument.\n"
    for family in dict.fromkeys(one.family for one in built_in().values()):
        text += f"\n## {family.capitalize()}\n\n" + table(
            header, rows(one for one in built_in().values() if one.family == family)
        )
    for pack in shipped_packs():
        text += f"\n## `--with {pack}`\n\n" + table(header, rows(load_pack(pack, Workspace("workspace"))))
    kinds = [kind for kind in Event.__subclasses__() if kind.__module__ == Event.__module__]
    events = [[f"`{kind.type}`", ", ".join(kind.__annotations__), kind.__doc__] for kind in kinds]
    return f"{text}\n## Events\n\nEach also has `agent`, `step`, `call` and `at`. {Event.__doc__}\n\n" + table(
        ["Type", "Fields", "Meaning"], events
    )


PAGES = {"cli.md": cli_reference, "commands.md": command_reference}

if __name__ == "__main__":
    for name, make in PAGES.items():
        Path(__file__).with_name(name).write_text(make(), encoding="utf-8")
