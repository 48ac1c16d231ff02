"""Starts and resumes runs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoagent.agent.approval import Ask
from autoagent.agent.run import Run, Shared
from autoagent.api.template_files import add_template, furnish
from autoagent.api.workspaces import last_model, open_files, open_model
from autoagent.commands.registry import load_commands, shipped_packs
from autoagent.core import events
from autoagent.core.command import Command
from autoagent.core.environment import inheritable, load_settings
from autoagent.core.errors import Halt, UsageError
from autoagent.core.events import Emit, RunEnded
from autoagent.core.settings import Settings, parse_option, redact
from autoagent.core.stored import Stored, seals_for, with_stored
from autoagent.core.text import digest
from autoagent.memory import instructions
from autoagent.model.budget import Budget
from autoagent.model.connection import Connection
from autoagent.sources.originals import Originals
from autoagent.workspace import journal as journals
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal
from autoagent.workspace.paths import Workspace
from autoagent.workspace.rewind import finish_rewind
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
    file = Path(parsed.get("model", "").removeprefix("local:"))
    if file.suffix == ".gguf" and parsed["model"].startswith("local:"):
        parsed["model"] = f"local:{file.expanduser().absolute()}"
    return parsed


def _with_classic(options: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The options with what ai_settings.yaml says, and warnings about that file."""
    file = load_settings(options).ai_settings
    if not file:
        return options, []
    from autoagent.core.classic import read_ai_settings

    classic, warnings = read_ai_settings(Path(file).expanduser())
    return classic | options, warnings


def _templates(files: Files, settings: Settings) -> list[str]:
    """Copies them in, and gives their names."""
    if not settings.trusts("template") and any("/" in one or "\\" in one for one in settings.template):
        raise UsageError("AUTOAGENT_TEMPLATE in ./.env may name a template, but not a path. Pass the file with -t.")
    return [add_template(files, typed) for typed in settings.template]


def _to_keep(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in USED_ONCE}


def _inputs(files: Files) -> str:
    """Changes whenever one of the documents does."""
    root = files.workspace.root
    statuses = {path: (root / path).stat() for path in files.workspace.files("sources")}
    stamps = [(path, status.st_size, status.st_mtime_ns) for path, status in statuses.items()]
    return digest(repr((stamps, sorted(files.workspace.unreadable))))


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
    first_events: list[events.Event],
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
            return run.go(first_events)
        except UsageError:
            if isinstance(first, events.RunStarted) and not run.state.model:
                journal.path.unlink()  # it never began, and must not hide the run before it from `resume`
            raise


def start(goal: str, files: Files, options: Mapping[str, Any], emit: Emit, ask: Ask | None, shared: Shared) -> RunEnded:
    options, warnings = _with_classic(dict(options))
    settings = load_settings(options)
    numbered = (
        [f"{n}. {one}" for n, one in enumerate(settings.ai_goal, 1)] if len(settings.ai_goal) > 1 else settings.ai_goal
    )
    goal = redact("\n".join([goal, *numbered]).strip(), settings.keys()).encode(errors="replace").decode()
    if not goal or len(goal) > MAX_GOAL_CHARACTERS:
        raise UsageError(
            f'Give a goal of up to {MAX_GOAL_CHARACTERS:,} characters, as in: autoagent run "Compare A and B".'
        )
    first_events: list[events.Event] = [events.Notice(text) for text in (*settings.warnings, *warnings)]
    originals = Originals(files, first_events.append)
    originals.follow(given := originals.choose(settings.source))
    settings = replace(settings, template=_templates(files, settings))
    furnish(files)
    journal = Journal.new(files.workspace)
    kept = _to_keep(options) | {"template": settings.template, "source": given}
    inherited, inputs = _to_keep(inheritable(settings)), shared.inputs or _inputs(files)
    first = events.RunStarted(journals.VERSION, journal.run, goal, kept, inherited, [], seals_for(settings), inputs)
    return _go(settings, files, journal, first, first_events, emit, ask, shared)


def go_on(files: Files, options: Mapping[str, Any], emit: Emit, ask: Ask | None, shared: Shared) -> RunEnded:
    journal = Journal.latest(files.workspace)
    earlier = RunState.of(journal, only=(events.RunStarted, events.RunResumed))
    options, warnings = _with_classic({"template": [], "source": [], **options})
    settings = with_stored(options, Stored(_to_keep(earlier.options), _to_keep(earlier.inherited), earlier.seals))
    first_events: list[events.Event] = [events.Notice(text) for text in (*settings.warnings, *warnings)]
    originals = Originals(files, first_events.append)
    before = earlier.options["source"] if "source" in earlier.options else originals.of(())
    added = originals.give(settings.source)
    given = list(dict.fromkeys([*(one for one in before if not added or Path(one).exists()), *added]))
    originals.follow(given)
    settings = replace(settings, template=[*earlier.options.get("template", []), *_templates(files, settings)])
    used = {name: getattr(settings, name) for name in _to_keep({**earlier.options, **options})}
    kept = {name: value for name, value in used.items() if value not in (None, "")}
    resumed = events.RunResumed(kept | {"source": given}, seals_for(settings), shared.inputs or _inputs(files))
    return _go(settings, files, journal, resumed, first_events, emit, ask, shared)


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
    settings = load_settings(_with_classic(options)[0])
    with open_files(workspace) as files:
        finish_rewind(files, on_event)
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
            words = redact(words, settings.keys())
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
        finish_rewind(files, on_event)
        return go_on(files, options, on_event, ask, Shared())
