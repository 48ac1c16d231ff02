"""Starts and resumes runs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoagent.agent.approval import Ask
from autoagent.agent.run import Run, Shared
from autoagent.api import intake
from autoagent.api.opening import last_model, open_files, open_model
from autoagent.commands.registry import load_commands, shipped_packs
from autoagent.core import events
from autoagent.core.command import Command
from autoagent.core.environment import inheritable, load_settings
from autoagent.core.errors import Halt, UsageError
from autoagent.core.events import Emit, RunEnded
from autoagent.core.settings import Settings, parse_option, redact
from autoagent.memory import instructions
from autoagent.model.budget import Budget
from autoagent.model.connection import Connection
from autoagent.workspace import journal as journals
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal
from autoagent.workspace.paths import Workspace
from autoagent.workspace.state import RunState

MAX_GOAL_CHARACTERS = 50_000
USED_ONCE = ("source", "ai_settings", "ai_goal", "episodes")


def parse_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Checked, and with paths that `resume` can find from another folder."""
    parsed = {name: parse_option(name, value) for name, value in options.items() if value is not None}
    for name in ("packs", "mcp"):
        if name in parsed:
            parsed[name] = [
                one if one in shipped_packs() else str(Path(one).expanduser().absolute()) for one in parsed[name]
            ]
    if (file := Path(parsed.get("model", "").removeprefix("local:"))).suffix == ".gguf" and parsed["model"].startswith(
        "local:"
    ):
        parsed["model"] = f"local:{file.expanduser().absolute()}"
    return parsed


def _settings(options: dict[str, Any], inherited: Mapping[str, Any], emit: Emit) -> Settings:
    """Adds what ai_settings.yaml says to `options`."""
    settings = load_settings(options, inherited)
    warnings = list(settings.warnings)
    if settings.ai_settings:
        from autoagent.core.classic import read_ai_settings

        classic, more = read_ai_settings(Path(settings.ai_settings).expanduser())
        options.update(classic | options)
        settings, warnings = load_settings(options, inherited), warnings + more
    for warning in warnings:
        emit(events.Notice(warning))
    return settings


def _take_in(files: Files, settings: Settings, options: dict[str, Any], emit: Emit) -> Settings:
    """Copy sources and templates in, and leave in `options` what `resume` should keep."""
    intake.add_sources(files, settings.source, emit)
    if (
        settings.template
        and not settings.trusts("template")
        and any("/" in one or "\\" in one for one in settings.template)
    ):
        raise UsageError("AUTOAGENT_TEMPLATE in ./.env may name a template, but not a path. Pass the file with -t.")
    options["template"] = [intake.add_template(files, typed) for typed in settings.template]
    for name in USED_ONCE:
        options.pop(name, None)
    return replace(settings, template=options["template"])


@contextmanager
def open_commands(settings: Settings, workspace: Workspace, emit: Emit) -> Iterator[dict[str, Command]]:
    with ExitStack() as stack:
        tools = []
        if settings.mcp:
            from autoagent.commands.mcp import open_tools

            tools = stack.enter_context(open_tools(settings.mcp, workspace, emit))
        yield load_commands(settings.packs, workspace, tools)


def _go(
    settings: Settings,
    files: Files,
    journal: Journal,
    first: events.Event,
    emit: Emit,
    ask: Ask | None,
    shared: Shared,
) -> RunEnded:
    with ExitStack() as stack:
        commands = shared.commands or stack.enter_context(open_commands(settings, files.workspace, emit))
        connection = shared.connection or stack.enter_context(closing(Connection(settings, emit, last_model(files))))
        if isinstance(first, events.RunStarted):
            journal.start(first)
        journal.open()
        stack.callback(journal.close)
        if isinstance(first, events.RunResumed):
            journal.append(first)
        emit(first)
        run = Run(settings, files, journal, commands, connection, emit, ask, shared)
        try:
            return run.go()
        except UsageError:
            if isinstance(first, events.RunStarted) and not run.state.model:
                journal.path.unlink()  # it never began, and must not hide the run before it from `resume`
            raise


def start(goal: str, files: Files, options: Mapping[str, Any], emit: Emit, ask: Ask | None, shared: Shared) -> RunEnded:
    options = dict(options)
    settings = _settings(options, {}, emit)
    numbered = (
        [f"{n}. {one}" for n, one in enumerate(settings.ai_goal, 1)] if len(settings.ai_goal) > 1 else settings.ai_goal
    )
    goal = redact("\n".join([goal, *numbered]).strip(), settings.keys()).encode(errors="replace").decode()
    if not goal or len(goal) > MAX_GOAL_CHARACTERS:
        raise UsageError(
            f'Give a goal of up to {MAX_GOAL_CHARACTERS:,} characters, as in: autoagent run "Compare A and B".'
        )
    settings = _take_in(files, settings, options, emit)
    intake.furnish(files)
    journal = Journal.new(files.workspace)
    inherited = {name: value for name, value in inheritable(settings).items() if name not in USED_ONCE}
    first = events.RunStarted(journals.VERSION, journal.run, goal, options, inherited, [])
    return _go(settings, files, journal, first, emit, ask, shared)


def go_on(files: Files, options: Mapping[str, Any], emit: Emit, ask: Ask | None, shared: Shared) -> RunEnded:
    journal = Journal.latest(files.workspace)
    earlier = RunState.of(journal, only=(events.RunStarted, events.RunResumed))
    merged: dict[str, Any] = earlier.options | {"template": [], "source": []} | dict(options)
    inherited = {
        name: value for name, value in earlier.inherited.items() if name != "model" or "base_url" not in options
    }
    settings = _take_in(files, _settings(merged, inherited, emit), merged, emit)
    merged["template"] = [*earlier.options.get("template", []), *merged["template"]]
    return _go(
        replace(settings, template=merged["template"]), files, journal, events.RunResumed(merged), emit, ask, shared
    )


def run(
    goal: str = "",
    *,
    workspace: Path | str = "workspace",
    on_event: Emit = events.ignore,
    ask: Ask | None = None,
    **options: Any,
) -> RunEnded:
    """Work on a goal, and return the last event. `options` are those of `autoagent run`, with underscores.

    `ask` is shown each question for the user, and returns the answer or None. Without it, nothing is asked.
    """
    options = parse_options(options)
    settings = _settings(dict(options), {}, events.ignore)
    with open_files(workspace) as files:
        if settings.episodes < 2 or not ask:
            return start(goal, files, options, on_event, ask, Shared())
        shared = Shared(Budget(settings))
        for episode in range(1, settings.episodes + 1):
            ended = start(goal, files, options, on_event, ask, shared)
            if episode == settings.episodes or ended.status not in ("complete", "incomplete", "stuck"):
                break
            words = (ask("Press Enter to accept this, or type feedback for another attempt: ") or "").strip()
            if words.lower() in ("", "y", "yes", "ok", "accept"):
                break
            instructions.attach(words, Journal.latest(files.workspace).run, files)
            try:
                with open_model(settings, files, on_event, shared.budget) as model:
                    on_event(
                        events.Notice(f"instructions.md is revised:\n{instructions.learn(words, files, model).diff}")
                    )
            except Halt as halt:
                on_event(events.Notice(str(halt)))
        return ended


def resume(
    *, workspace: Path | str = "workspace", on_event: Emit = events.ignore, ask: Ask | None = None, **options: Any
) -> RunEnded:
    """Continue the latest run with its options, and any given here in their place."""
    options = parse_options(options)
    Journal.latest(Workspace(workspace))
    with open_files(workspace) as files:
        return go_on(files, options, on_event, ask, Shared())
