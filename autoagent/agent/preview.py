"""Says in words what a command is about to do, for the user to approve."""

import difflib
import json
from contextlib import suppress
from typing import Any

from autoagent.agent.reply import Call
from autoagent.core.errors import AgentError
from autoagent.workspace.files import Files

WORDS = {
    "delete_file": "Delete {file}",
    "google": "Search the web for: {input}",
    "browse_website": "Open {url}, to find: {question}",
    "fill_template": "Fill the template {name} into {file}",
    "research": "Research {topic}, into {file}",
}


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _diff(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))[2:]
    return "".join(f"\n  {'…' if line.startswith('@@') else line}" for line in lines[1:])


def _change(call: Call, files: Files) -> str:
    args = call["args"]
    path = files.resolve(args["file"])
    old = files.text(path)
    if call["name"] == "edit_file":
        before, after = (
            (old, old.replace(args["old"], args["new"], 1)) if args["old"] in old else (args["old"], args["new"])
        )
        return f"Edit {path}:{_diff(before, after)}"
    if call["name"] == "append_to_file":
        return f"Add to the end of {path}:{_diff('', args['text'])}"
    return f"{'Change' if files.exists(path) else 'Create'} {path}:{_diff(old, args['text'])}"


def preview(call: Call, files: Files) -> str:
    """Nothing that the command was given is left out."""
    name, args = call["name"], {key: value for key, value in call["args"].items() if value not in (None, "", [], False)}
    with suppress(AgentError, OSError, KeyError):
        if name in ("write_to_file", "append_to_file", "edit_file"):
            return _change(call, files)
        if name == "reorganize":
            return "\n".join(f"Move {move['from']} to {move['to']}" for move in args["moves"])
        if name in WORDS:
            rest = (f"\n  {key}: {_shown(value)}" for key, value in args.items() if f"{{{key}}}" not in WORDS[name])
            return WORDS[name].format(**args) + "".join(rest)
    given = (
        f"\n  {key}: {_shown(value)}".replace("\n", "\n    ").replace("\n    ", "\n", 1)
        for key, value in call["args"].items()
    )
    return f"Run {name}" + "".join(given)
