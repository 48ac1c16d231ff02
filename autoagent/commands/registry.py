"""The commands of a run: the built-in ones, and those of the packs that the user named."""

import functools
import importlib
import importlib.util
import pkgutil
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from autoagent.commands import agents, contexts, files, other, reading, templates, web
from autoagent.core.command import Command, commands_in
from autoagent.core.errors import AgentError, Refused, UsageError
from autoagent.core.text import digest, one_line, some
from autoagent.workspace.paths import Workspace

FAMILIES = (reading, files, web, contexts, templates, agents, other)
MOST_LISTED = 12  # further commands are found through `help`, so that the prompt stays small


def built_in() -> dict[str, Command]:
    return {one.name: one for family in FAMILIES for one in commands_in(family)}


def shipped_packs() -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module("autoagent.packs").__path__)
    return [module.name for module in found if not module.name.startswith("_")]


def outside_workspace(typed: str, workspace: Workspace, what: str) -> Path:
    """The model can write in the workspace, so nothing that runs may come from there."""
    path = Path(typed).expanduser()
    if any(one.is_relative_to(workspace.root) for one in (path.resolve(), path.parent.resolve())):
        raise UsageError(f"{what} never load from the workspace. Move {typed} out of {workspace.root}.")
    return path.resolve()


def _module(typed: str, workspace: Workspace) -> ModuleType:
    if typed in shipped_packs():
        return importlib.import_module(f"autoagent.packs.{typed}")
    path = outside_workspace(typed, workspace, "Packs")
    spec = importlib.util.spec_from_file_location(f"pack_{digest(str(path))}.{path.stem}", path)
    if not path.is_file() or not spec or not spec.loader:
        raise UsageError(f"There is no pack {typed}. Give a .py file, or one of: {some(shipped_packs())}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"The pack {typed} failed to load: {type(error).__name__}: {error}") from None
    return module


def load_pack(typed: str, workspace: Workspace) -> list[Command]:
    found = commands_in(_module(typed, workspace))
    if not found:
        raise UsageError(f"The pack {typed} has no commands. Mark a function with @command.")
    return found


def _guarded(one: Command) -> Command:
    """A pack's own bug costs one command, not the run."""

    @functools.wraps(one.function)
    def call(*session: Any, **arguments: Any) -> object:
        try:
            return one.function(*session, **arguments)
        except AgentError:
            raise
        except (Exception, SystemExit) as error:
            raise Refused(f"{one.name} failed: {type(error).__name__}: {one_line(str(error), 300)}") from None

    return replace(one, function=call)


def load_commands(packs: list[str], workspace: Workspace, tools: list[Command]) -> dict[str, Command]:
    commands, added = built_in(), []
    for pack in dict.fromkeys(packs):
        added += load_pack(pack, workspace)
    if len(added) + len(tools) > MOST_LISTED:
        tools = [replace(one, listed=False) for one in tools]
    for number, one in enumerate([*added, *tools]):
        if one.name in commands:
            raise UsageError(f"Two commands are named {one.name}. Rename the one in the pack.")
        commands[one.name] = _guarded(replace(one, listed=one.listed and number < 2 * MOST_LISTED))
    return commands
