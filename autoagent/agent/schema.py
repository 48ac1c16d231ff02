"""The schema of a step, valid under strict mode, and its narrowing for servers that decode by grammar."""

from collections.abc import Collection, Mapping
from typing import Any

from autoagent.core.command import Command, Schema, object_of

THOUGHTS = ("essence", "reasoning", "plan", "criticism", "big_picture")
TEXT: Schema = {"type": "string"}
Choices = Mapping[str, Mapping[str, Collection[str]]]  # command, then argument, then the values that make sense


def _strict(schema: Any) -> Schema:
    """Every property required, and an optional one nullable. Raises ValueError for what strict mode cannot say."""
    if not isinstance(schema, dict):
        raise ValueError
    if "anyOf" in schema:
        return {"anyOf": [_strict(option) for option in schema["anyOf"]]}
    if schema.get("type") == "array":
        return {"type": "array", "items": _strict(schema.get("items"))}
    if schema.get("type") == "object" and "properties" in schema:
        required = schema.get("required", [])
        properties = {name: _strict(one) for name, one in schema["properties"].items()}
        return object_of(
            {n: one if n in required else {"anyOf": [one, {"type": "null"}]} for n, one in properties.items()}
        )
    if schema.get("type") not in ("string", "integer", "number", "boolean", "null"):
        raise ValueError
    return {key: schema[key] for key in ("type", "enum") if key in schema}


def _call(command: Command, values: Mapping[str, Collection[str]]) -> Schema:
    try:
        args = _strict(command.parameters)
        args["properties"] |= {name: {"type": "string", "enum": list(allowed)} for name, allowed in values.items()}
    except ValueError:
        args = TEXT  # as JSON in a string, which the reply's reader decodes
    return object_of({"name": {"type": "string", "enum": [command.name]}, "args": args})


def step_schema(commands: Mapping[str, Command], choices: Choices | None = None, small: bool = False) -> Schema:
    """With `choices`, only those commands. A small model gets one short thought and one command."""
    offered = [one for one in commands.values() if one.listed and (choices is None or one.name in choices)]
    calls = [_call(one, choices[one.name] if choices else {}) for one in offered]
    if not all(one.listed for one in commands.values()):
        calls.append(object_of({"name": TEXT, "args": TEXT}))
    listed = {"type": "array", "items": {"anyOf": calls}, "minItems": 1}
    if small:
        return object_of({"braindump": TEXT | {"maxLength": 100}, "commands": listed | {"maxItems": 1}})
    return object_of({"braindump": TEXT, "key_updates": object_of(dict.fromkeys(THOUGHTS, TEXT)), "commands": listed})
