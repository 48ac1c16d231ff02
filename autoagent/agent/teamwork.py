"""The contexts and sub-agents that the user asks a led model to use."""

import re
from pathlib import PurePosixPath

from autoagent.core.command import choice, list_of, object_of, text_of
from autoagent.core.errors import Mistake, Refused
from autoagent.core.events import Briefed, Context, Deliverable
from autoagent.core.markdown import inert
from autoagent.core.mentions import list_items
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.model.client import Model
from autoagent.templates.slots import Slot
from autoagent.templates.template import Template
from autoagent.workspace.contexts import check_name

OUR_TERMS = re.compile(r"(?i)ontext|agent|上下文|代理")  # without one, the question is not worth a call


def _is_named(name: str, words: str) -> bool:
    try:
        return check_name(name, "context").casefold() in words.casefold()
    except Mistake:
        return False


def add_teamwork(brief: Briefed, model: Model, words: str) -> None:
    """Moves each file that belongs to a context into its folder, and notes which a sub-agent is to write."""
    items = list_items(words)
    for item in filter(OUR_TERMS.search, items or [words]):  # given a whole list, the model makes a context of each
        _add(brief, model, item, [path for path in brief.outputs if not items or path in item])


def _add(brief: Briefed, model: Model, words: str, outputs: list[str]) -> None:
    file = choice(*outputs, "")
    context = object_of({"name": text_of(40), "files": list_of(file, 0, 10), "close": {"type": "boolean"}})
    agent = object_of({"task": text_of(300), "file": file})
    schema = object_of({"contexts": list_of(context, 0, 8), "agents": list_of(agent, 0, 8)})
    try:
        said = model.ask_json(conversation("teamwork", request=words), "teamwork", schema, 400)
    except Refused:
        return
    named = {one["name"].strip(): one for one in said["contexts"]}
    contexts = {name: one for name, one in named.items() if name not in outputs and _is_named(name, words)}
    tasks = {one["file"]: one_line(one["task"]) for one in said["agents"] if one["task"].strip()}
    work: list[Deliverable] = []
    for wanted in brief.work:
        homes = [name for name, one in contexts.items() if wanted["file"] and wanted["file"] in one["files"]]
        paths = [f"contexts/{name}/{PurePosixPath(wanted['file']).name}" for name in homes] or [wanted["file"]]
        work += [{**wanted, "file": path} for path in paths]
        brief.delegated |= dict.fromkeys(paths, tasks[wanted["file"]]) if wanted["file"] in tasks else {}
    brief.work = work
    earlier = [one for one in brief.contexts if one["name"] not in contexts]
    brief.contexts = [*earlier, *(Context(name=name, close=one["close"]) for name, one in contexts.items())]


def context_text(template: Template, name: str, goal: str, model: Model) -> str:
    """The user's template for contexts, with the name in its first slot and a line from the model in each other."""
    keys = {slot: f"{number}. {slot.words or slot.label}" for number, slot in enumerate(template.slots[1:], 1)}
    goal = " ".join(item for item in list_items(goal) if _is_named(name, item)) or goal
    asked = f"The request: {goal}\n\nDescribe only its context {name}, in a few words for each key."
    asked += " Reply in JSON on one line."
    said = (
        model.ask_json(asked, "context", object_of(dict.fromkeys(keys.values(), text_of(140))), 60 * len(keys))
        if keys
        else {}
    )

    def value(slot: Slot) -> str:
        return (inert(said[keys[slot]].replace("{", "(")) or name) if slot in keys else name

    return "".join(
        "".join(part if isinstance(part, str) else value(part) for part in line) + "\n" for line in template.lines
    )
