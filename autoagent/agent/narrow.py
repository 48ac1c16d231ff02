"""The moves that make sense now, for a server that decodes by grammar."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from autoagent.agent.schema import Choices
from autoagent.core.text import urls
from autoagent.workspace.contexts import context_names

if TYPE_CHECKING:
    from autoagent.agent.loop import Agent

MOST_VALUES = 200  # with more than this, an argument is left free
FOR_SMALL = ("files", "web", "other")


def choices(agent: "Agent") -> Choices:
    """Files that exist, addresses that were shown, no finish with work open, and no repeat of a failed call."""
    run, small = agent.run, agent.run.model.small
    files, contexts = run.files.workspace.listing(), context_names(run.files.workspace)
    seen = [agent.goal.text, *run.state.told.values()]
    seen += [one.text for turn in agent.history.turns for one in turn.results.values() if one.ok]
    shown = [url for url in dict.fromkeys(urls(" ".join(seen))) if run.sources.library.was_shown(url)]
    changeable = [path for path in files if not run.files.workspace.protection(path)]
    values: dict[str, tuple[str, Collection[str]]] = {
        "read_file": ("file", files),
        **dict.fromkeys(("edit_file", "delete_file"), ("file", changeable)),
        **dict.fromkeys(("read_template", "fill_template"), ("name", run.templates.names)),
        **dict.fromkeys(("switch_context", "close_context", "evaluate_context"), ("name", contexts)),
        **dict.fromkeys(("message_agent", "delete_agent"), ("key", list(run.state.agents))),
    }
    if small:  # a capable model may name what an earlier command of the same reply makes
        values["browse_website"] = ("url", shown)
        if named := [name for name in agent.goal.files if not run.files.workspace.protection(name)]:
            values["write_to_file"] = values["append_to_file"] = ("file", named)
    else:
        values = {
            name: value for name, value in values.items() if name in ("message_agent", "delete_agent", "switch_context")
        }
    offered: dict[str, dict[str, Collection[str]]] = {}
    for name, command in agent.commands.items():
        argument, allowed = values.get(name, ("", None))
        failed = [call["args"].get(argument) for call in agent.ruts.failed.values() if call["name"] == name]
        if allowed is None or len(allowed) > MOST_VALUES:
            offered[name] = {}
        elif left := [value for value in allowed if not (small and value in failed)]:
            offered[name] = {argument: left}
        asked = command.family.rstrip("s") in agent.goal.text.lower() or name not in run.built_in
        if small and (name in ("do_nothing", "help") or not (command.family in FOR_SMALL or asked)):
            offered.pop(name, None)
    closed = ["google", "browse_website"] if run.settings.offline else []
    if (
        small
        and not agent.name
        and (run.finish.absent_files() or run.finish.open_templates() or not agent.history.turn)
    ):
        closed.append("task_complete")
    if small and agent.ruts.idle and agent.history.turn:
        closed += [call["name"] for call in agent.history.turn.reply.commands if call["name"] != "task_complete"]
    return {name: narrowed for name, narrowed in offered.items() if name not in closed}
