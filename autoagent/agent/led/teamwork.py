"""The contexts and sub-agents that the user asks a led model to use."""

from contextlib import suppress
from pathlib import PurePosixPath

from autoagent.agent.confirm import agrees
from autoagent.core.command import choice, list_of, object_of, text_of
from autoagent.core.errors import Mistake, Refused
from autoagent.core.events import Briefed, Context, Deliverable
from autoagent.core.markdown import inert
from autoagent.core.mentions import list_items
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.fill.judge import Judge
from autoagent.model.client import Model
from autoagent.templates.slots import Slot
from autoagent.templates.template import Template
from autoagent.workspace.contexts import check_name

HINTS = (
    "Yes or No: does this quotation mention a sub-agent, or a named context to work in?",
    'Yes or No: does this quotation use the word "context" or "agent", in any language?',
)
WORTH_ASKING = 0.15  # a goal that asks for one can get as little as 0.2, and most others get under 0.1
ASKS_TO_CLOSE = "Do they say to close a context?"


def _is_named(name: str, words: str) -> bool:
    try:
        return check_name(name, "context").casefold() in words.casefold()
    except Mistake:
        return False


def _wants_team(model: Model, words: str) -> bool:
    """A quick question that spares most goals the long one. A wrong yes costs only time."""
    judge = Judge(model)
    return any(judge.asks(one_line(words, 2000), question) >= WORTH_ASKING for question in HINTS)


def add_teamwork(brief: Briefed, model: Model, words: str) -> None:
    """Moves each file that belongs to a context into its folder, and notes which a sub-agent is to write."""
    items = list_items(words)
    for item in items or [words]:  # given a whole list, the model makes a context of each
        with suppress(Refused):
            if _wants_team(model, item):
                _add(brief, model, item, [path for path in brief.outputs if not items or path in item])


def _add(brief: Briefed, model: Model, words: str, outputs: list[str]) -> None:
    file = choice(*outputs, "")
    context = object_of({"name": text_of(40), "files": list_of(file, 0, 10), "close": {"type": "boolean"}})
    agent = object_of({"task": text_of(300), "file": file})
    schema = object_of({"contexts": list_of(context, 0, 8), "agents": list_of(agent, 0, 8)})
    said = model.ask_json(conversation("teamwork", request=words), "teamwork", schema, 400)
    named = {one["name"].strip(): one for one in said["contexts"]}
    contexts = {name: one for name, one in named.items() if name not in outputs and _is_named(name, words)}
    tasks = {one["file"]: one_line(one["task"]) for one in said["agents"] if one["task"].strip()}
    work: list[Deliverable] = []
    for wanted in brief.work:
        homes = [name for name, one in contexts.items() if wanted["file"] and wanted["file"] in one["files"]]
        paths = [f"contexts/{name}/{PurePosixPath(wanted['file']).name}" for name in homes] or [wanted["file"]]
        work += [{**wanted, "file": path} for path in paths]
        if wanted["file"] in tasks:
            brief.delegated |= dict.fromkeys(paths, tasks[wanted["file"]])
    brief.work = work
    earlier = [one for one in brief.contexts if one["name"] not in contexts]
    # The model tends to close them all unasked, so that is asked again by itself.
    may_close = any(one["close"] for one in contexts.values()) and agrees(model, words, ASKS_TO_CLOSE, default=False)
    brief.contexts = earlier + [Context(name=name, close=may_close and one["close"]) for name, one in contexts.items()]


def context_text(template: Template, name: str, goal: str, model: Model) -> str:
    """The user's template for contexts, with the name in its first slot and a line from the model in each other."""
    keys = {slot: f"{number}. {slot.words or slot.label}" for number, slot in enumerate(template.slots[1:], 1)}
    goal = " ".join(item for item in list_items(goal) if _is_named(name, item)) or goal
    listed = "\n".join(keys.values())
    asked = (
        f"A task: {goal}\n\nPlan that task, as far as it concerns {name}. Give a short sentence for each of:\n{listed}"
    )
    asked += "\nReply in JSON on one line."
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
