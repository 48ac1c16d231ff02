"""The moves that make sense now, for a server that decodes by grammar."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from autoagent.agent.chores import HANDIWORK
from autoagent.agent.schema import Choices
from autoagent.core.text import urls
from autoagent.workspace.contexts import context_names

if TYPE_CHECKING:
    from autoagent.agent.loop import Agent

MOST_VALUES = 200  # with more than this, an argument is left free
# A small model is offered a command only where the user's words call for it, since it would use any that it has.
CUES = {
    "delete_file": "delete|remove|tidy",
    "reorganize": r"rename|\bmove|reorgani|tidy|\bsort",
    "append_to_file": "append|add",
    "edit_file": "edit|replace|change|remove|fix|mend",
    "calculate": r"calculat|comput|\bsum\b|total",
    "google": "search|web|online|research|find",
    "browse_website": "search|web|online|research|find|http",
    "recall": "recall|remember|earlier",
}
FAMILY_CUES = {"contexts": "context", "templates": "template", "agents": "agent|delegat"}
ALWAYS = ("read_file", "search_files", "write_to_file", "task_complete")


def _values(agent: "Agent") -> dict[str, tuple[str, Collection[str]]]:
    """For each command, an argument and the values that it can have."""
    run, contexts = agent.run, context_names(agent.run.files.workspace)
    values: dict[str, tuple[str, Collection[str]]] = {
        "switch_context": ("name", contexts),
        **dict.fromkeys(("message_agent", "delete_agent"), ("key", list(run.state.agents))),
    }
    if not run.model.small:  # a capable model may name what an earlier command of the same reply makes
        return values
    files = run.files.workspace.listing()
    changeable = [path for path in files if not run.files.workspace.protection(path)]
    named = [path for path in changeable if path in agent.goal.files or path in run.state.changed]
    own = [path for path in run.state.files if run.state.changed[path].before is None]
    seen = [agent.goal.text, *run.state.told.values()]
    seen += [one.text for turn in agent.history.turns for one in turn.results.values() if one.ok]
    values |= dict.fromkeys(("edit_file", "append_to_file"), ("file", named))
    values["delete_file"] = ("file", own)  # it picks among the user's files no better than chance
    values |= dict.fromkeys(("read_template", "fill_template"), ("name", run.templates.names))
    values |= dict.fromkeys(("close_context", "evaluate_context"), ("name", contexts))
    values["read_file"] = ("file", files)
    values["browse_website"] = ("url", list(filter(run.sources.archive.was_shown, dict.fromkeys(urls(" ".join(seen))))))
    if agent.goal.files or HANDIWORK.search(agent.goal.text):  # never over the user's file, unasked
        keep = set(files) - set(run.state.changed) if HANDIWORK.search(agent.goal.text) else set()
        values["write_to_file"] = ("file", [name for name in run.state.outputs if name not in keep])
    return values


def _closed(agent: "Agent") -> set[str]:
    run, last = agent.run, agent.history.turn
    closed = {"google", "browse_website"} if run.settings.offline else set()
    if not run.model.small:
        return closed
    words = " ".join([agent.goal.text, *run.state.told.values()])
    for name in run.built_in - set(ALWAYS):
        cue = CUES.get(name) or FAMILY_CUES.get(run.commands[name].family)
        finds_tools = name == "help" and not all(one.listed for one in run.commands.values())
        closed |= set() if finds_tools or (cue and re.search(cue, words, re.I)) else {name}
    untouched = not last or (HANDIWORK.search(words) and not run.state.changed)
    if not agent.name and (run.finish.absent_files() or run.finish.open_templates() or untouched):
        closed.add("task_complete")
    if last:  # it tends to repeat whatever it did last
        closed |= {call["name"] for call in last.reply.commands if call["name"] != "task_complete"}
    return closed


def choices(agent: "Agent") -> Choices:
    """Files that exist, addresses that were shown, no finish with work open, and no repeat of a failed call."""
    values, closed = _values(agent), _closed(agent)
    offered: dict[str, dict[str, Collection[str]]] = {}
    for name in (name for name in agent.commands if name not in closed):
        argument, allowed = values.get(name, ("", None))
        failed = [call["args"].get(argument) for call in agent.ruts.failed.values() if call["name"] == name]
        if allowed is None or len(allowed) > MOST_VALUES:
            offered[name] = {}
        elif left := [value for value in allowed if not (agent.run.model.small and value in failed)]:
            offered[name] = {argument: left}
    return offered or {"search_files": {}}
