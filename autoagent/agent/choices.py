"""The moves that make sense now, for a server that decodes by grammar."""

from collections.abc import Collection, Mapping

from autoagent.agent.history import History
from autoagent.agent.schema import Choices
from autoagent.agent.stalls import Stalls
from autoagent.core.command import Command
from autoagent.core.text import urls
from autoagent.sources.index.archive import Archive
from autoagent.workspace.contexts import context_names
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState

MOST_VALUES = 200  # with more than this, an argument is left free
NOT_WHEN_LED = ("reorganize", "do_nothing", "create_template")

Values = dict[str, tuple[str, Collection[str]]]  # for each command, an argument and the values that it can have


def _values_when_led(files: Files, state: RunState, history: History, archive: Archive) -> Values:
    """A led model changes the user's files only through its plan, where each change is confirmed."""
    own = [path for path in state.files if state.changed[path].before is None]
    seen = [state.users_words, *(one.text for turn in history.turns for one in turn.results.values() if one.ok)]
    templates = [name for name, one in state.templates.items() if one.text]
    values: Values = dict.fromkeys(("edit_file", "append_to_file", "delete_file"), ("file", own))
    values |= dict.fromkeys(("read_template", "fill_template"), ("name", templates))
    values |= dict.fromkeys(("close_context", "evaluate_context"), ("name", context_names(files.workspace)))
    values["read_file"] = ("file", files.workspace.listing())
    values["browse_website"] = ("url", list(filter(archive.was_shown, dict.fromkeys(urls(" ".join(seen))))))
    return values


def choices(
    commands: Mapping[str, Command],
    files: Files,
    state: RunState,
    history: History,
    stalls: Stalls,
    closed: Collection[str],
    led: bool,
) -> Choices:
    """Files that exist, addresses that were shown, and for a led model no repeat of a failed call."""
    values: Values = {"switch_context": ("name", context_names(files.workspace))}
    values |= dict.fromkeys(("message_agent", "delete_agent"), ("key", list(state.agents)))
    closed = set(closed)
    if led:  # a capable model may name what an earlier command of the same reply makes
        values |= _values_when_led(files, state, history, Archive(files.db))
        last = [call["name"] for call in history.turn.reply.commands] if history.turn else ["task_complete"]
        closed |= {*NOT_WHEN_LED, *last} - ({"task_complete"} if history.turn else set())  # it tends to repeat itself
    offered: dict[str, dict[str, Collection[str]]] = {}
    for name in (name for name in commands if name not in closed):
        argument, allowed = values.get(name, ("", None))
        failed = [call["args"].get(argument) for call in stalls.failed.values() if call["name"] == name]
        if allowed is None or len(allowed) > MOST_VALUES:
            offered[name] = {}
        elif left := [value for value in allowed if not (led and value in failed)]:
            offered[name] = {argument: left}
    return offered or {"search_files": {}}
