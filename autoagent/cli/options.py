"""Options that subcommands share. Those of a run are generated from the settings."""

import sys
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from autoagent.core.settings import OPTIONS, long_flag

F = TypeVar("F", bound=Callable[..., Any])
MODEL = ("model", "base_url", "fast_model", "context_window", "max_tokens", "max_cost", "max_time", "lead")
NETWORK = ("allow_host", "only_host", "offline", "since")


def _default_workspace() -> str:
    from autoagent.core.environment import default_workspace

    return default_workspace()


home_option = click.option("-w", "--workspace", metavar="DIR", help="The workspace (the one that FILE lies in).")
workspace_option = click.option(
    "-w", "--workspace", metavar="DIR", default=_default_workspace, help="The workspace (./workspace)."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, envvar="AUTOAGENT_JSON", help="Print JSON, an object a line."
)


def run_options(
    names: Collection[str] = tuple(OPTIONS), where: Callable[[Any], Any] = workspace_option
) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for name in reversed([name for name in OPTIONS if name in names]):
            about = OPTIONS[name]
            flags = dict.fromkeys([*about["flags"], long_flag(name)])
            form = {"metavar": about["value"], "multiple": about["many"]} if about["value"] else {"is_flag": True}
            function = click.option(*flags, name, help=about["about"] + " Repeats." * about["many"], **form)(function)
        decorated: F = where(json_option(function))
        return decorated

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only those that were typed, so that the others can come from the environment."""
    return {name: value for name, value in options.items() if value not in (None, False, ())}


def on_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())
