"""Reads a step's reply: mends what has one reading, then checks every command before any runs."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from typing import Any

from autoagent.core.command import Command
from autoagent.core.errors import Mistake
from autoagent.core.events import Replied
from autoagent.core.lenient import Ambiguous, objects_in, strings_in
from autoagent.core.text import one_line, some
from autoagent.model.reply import Reply

Call = dict[str, Any]
MOST_COMMANDS = 100
ALIASES = {
    "file": ("path", "filename", "file_name", "file_path", "filepath"),
    "text": ("content", "contents"),
    "data": ("content", "text"),
    "input": ("query",),
    "directory": ("path", "folder", "dir"),
    "old": ("old_text", "old_string"),
    "new": ("new_text", "new_string"),
    "key": ("name",),
    "name": ("template",),
}
MOVE_WORDS = dict.fromkeys(("from", "source", "src", "old"), "from")
MOVE_WORDS |= dict.fromkeys(("to", "destination", "dest", "dst", "target", "new"), "to")
_HTML_TAGS = r"(?:br|hr|p|div|html|head|body|table|ul|ol|li|span|b|i)"
_PLACEHOLDER = re.compile(rf"\s*<(?!{_HTML_TAGS}>)[A-Za-z][\w -]{{0,40}}>\s*")


def _calls(reply: dict[str, Any]) -> list[Any]:
    single, many = reply.get("command"), reply.get("commands")
    if isinstance(single, str):
        single = {"name": single} | {key: reply[key] for key in ("args", "arguments") if key in reply}
    elif not single and not many and "name" in reply and {"args", "arguments"} & set(reply):
        single = reply
    first, second = ([] if not one else one if isinstance(one, list) else [one] for one in (single, many))
    if first and second and first != second:
        raise Mistake('it has both "command" and "commands", and they differ')
    return first or second


def _moves(value: dict[str, Any] | list[Any]) -> list[Any]:
    """As a list of {from, to}, from a mapping of names, from pairs, or from the usual other words."""
    if isinstance(value, dict):
        value = [value] if set(value) <= set(MOVE_WORDS) else [list(pair) for pair in value.items()]
    moves = [
        dict(zip(("from", "to"), one, strict=True)) if isinstance(one, list) and len(one) == 2 else one for one in value
    ]
    return [
        {MOVE_WORDS.get(key, key): name for key, name in one.items()}
        if isinstance(one, dict) and len(one) == 2
        else one
        for one in moves
    ]


def _arguments(call: Call, command: Command) -> dict[str, Any]:
    given = [call[key] for key in ("args", "arguments", "parameters") if call.get(key) not in (None, "")]
    args = (
        given[0] if given else {key: value for key, value in call.items() if key not in ("name", "args", "arguments")}
    )
    if isinstance(args, str) and not isinstance(args, Ambiguous) and args.lstrip().startswith("{"):
        found, problem = objects_in(args)
        args = found[0] if found and not problem and all(one == found[0] for one in found) else args
    if not isinstance(args, dict) or any(one != given[0] for one in given):
        raise Mistake(f'"args" must be one object, as in {command.signature}')
    known, required = command.parameters.get("properties", {}), command.parameters.get("required", [])
    args = {key: value for key, value in args.items() if value is not None or key in required}
    for name in (name for name in known if name not in args):
        aliases = [alias for alias in ALIASES.get(name, ()) if alias in args and alias not in known]
        if len(aliases) == 1:
            args[name] = args.pop(aliases[0])
    for name, value in args.items():
        kind = known.get(name, {}).get("type")
        if kind == "integer" and re.fullmatch(r"\d{1,12}(?:\.0)?", str(value)):
            args[name] = int(float(value))
        elif name == "after" and kind == "array":
            args[name] = [str(one) for one in (value if isinstance(value, list) else [value]) if one != ""]
        elif name == "moves" and isinstance(value, dict | list):
            args[name] = _moves(value)
    return {name: args[name] for name in [*known, *args] if name in args}


def _checked(call: Any, commands: Mapping[str, Command]) -> Call:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    if not isinstance(call, dict) or not isinstance(name := call.get("name"), str):
        raise Mistake('each command must be an object with "name" and "args"')
    command = commands.get(name.strip())
    if not command:
        near = get_close_matches(name, commands, 3)
        raise Mistake(f"there is no command {one_line(name, 60)!r}" + (f" (the nearest: {some(near)})" if near else ""))
    args = _arguments(call, command)
    for text in strings_in(args):
        if isinstance(text, Ambiguous):
            raise Mistake(f"a backslash in {name} can be read in two ways; write each literal backslash as \\\\")
        if _PLACEHOLDER.fullmatch(text):
            raise Mistake(f"{text.strip()} in {name} is a placeholder; give the real value")
    # An empty registry: a tool's schema must not make us fetch anything.
    error = best_match(Draft202012Validator(command.parameters, registry=Registry()).iter_errors(args))
    if error:
        where = "".join(f"{part}: " for part in error.absolute_path)
        raise Mistake(f"{name}: {where}{one_line(error.message, 200)}. The form is {command.signature}")
    return {"name": command.name, "args": args}


def _ordered(calls: list[Call]) -> list[Call]:
    """Sub-agents come after those that they need, and the finish comes last."""
    agents = [call for call in calls if call["name"] == "start_agent"]
    named = {call["args"]["name"].strip().casefold(): call for call in agents}
    if len(named) < len(agents):
        raise Mistake("two sub-agents have the same name")
    needs = {name: [one for one in needed(call) if one in named] for name, call in named.items()}
    try:
        order = iter(list(TopologicalSorter(needs).static_order()))
    except CycleError as error:
        raise Mistake(f"`after` goes in a circle ({' → '.join(error.args[1])}); remove one dependency") from None
    calls = [named[next(order)] if call["name"] == "start_agent" else call for call in calls]
    finishes = [call for call in calls if call["name"] == "task_complete"]
    return [call for call in calls if call["name"] != "task_complete"] + finishes[-1:]


def needed(call: Call) -> list[str]:
    return [name.strip().casefold() for name in call["args"].get("after", [])] if call["name"] == "start_agent" else []


def _read(reply: Reply, commands: Mapping[str, Command]) -> Replied:
    found, problem = objects_in(reply.text)
    if reply.cut_off and not reply.text.strip():
        raise Mistake("it reached the output limit before any text; think less")
    if reply.cut_off or "cut off" in problem:
        raise Mistake("it was cut off; send less at a time, and add long text in pieces with append_to_file")
    offers = [(one, calls) for one in found if (calls := _calls(one))]
    real = [offer for offer in offers if any(isinstance(c, dict) and str(c.get("name")) in commands for c in offer[1])]
    if problem:
        raise Mistake(f"its JSON is damaged: {problem}")
    if not offers:
        raise Mistake("it has no command" if reply.text.strip() else "it was empty")
    if len({json.dumps(calls, sort_keys=True) for _, calls in real}) > 1:
        raise Mistake("it holds several objects with different commands")
    whole, calls = (real or offers)[0]
    if len(calls) > MOST_COMMANDS:
        raise Mistake(f"it has more than {MOST_COMMANDS} commands")
    notes: dict[str, Any] = next(
        (whole[key] for key in ("key_updates", "thoughts") if isinstance(whole.get(key), dict)), {}
    )
    plan = notes.get("plan") or ""
    return Replied(
        _ordered([_checked(call, commands) for call in calls]),
        braindump=str(whole.get("braindump") or notes.get("reasoning") or "")[:2000],
        essence=one_line(str(notes.get("essence") or notes.get("text") or ""), 300),
        plan="\n".join(map(str, plan if isinstance(plan, list) else [plan]))[:2000],
    )


def read_reply(reply: Reply, commands: Mapping[str, Command]) -> Replied:
    """A reply with any fault has no commands."""
    try:
        return _read(reply, commands)
    except Mistake as error:
        return Replied([], fault=str(error))
