"""One typed function declares a command: its schema, prompt line, help and reference entry."""

import inspect
import types
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, overload

from autoagent.core.errors import UsageError

Schema = dict[str, Any]
Effect = Literal["read", "fetch", "write", "outside"]
_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


@dataclass(frozen=True)
class Command:
    """`effect` decides approval and order; a command that is not `repeatable` is never run again by `resume`."""

    name: str
    doc: str
    parameters: Schema
    function: Callable[..., object]
    effect: Effect = "outside"
    repeatable: bool = False
    wants_session: bool = False
    listed: bool = True
    family: str = field(default="", compare=False)

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]

    @property
    def signature(self) -> str:
        required = self.parameters.get("required", [])
        names = [name if name in required else f"{name}?" for name in self.parameters.get("properties", {})]
        return f"{self.name}({', '.join(names)})"

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        return self.function(*args, **kwargs)


def object_of(properties: dict[str, Schema], required: list[str] | None = None) -> Schema:
    """A closed object, by default with every property required, as strict mode wants it."""
    names = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def keyed(keys: Iterable[str], entry: Schema) -> Schema:
    """An object with the same kind of entry under each key. The entry is spelled out once, since it is billed."""
    return object_of({key: {"$ref": "#/$defs/entry"} for key in keys}) | {"$defs": {"entry": entry}}


def choice(*values: str) -> Schema:
    return {"type": "string", "enum": list(values)}


def text_of(longest: int = 0) -> Schema:
    """Strict mode has no bounds, so give one only to a server that decodes by grammar."""
    return {"type": "string", "maxLength": longest} if longest else {"type": "string"}


def list_of(items: Schema, least: int = 0, most: int = 0) -> Schema:
    bounds = {name: bound for name, bound in (("minItems", least), ("maxItems", most)) if bound}
    return {"type": "array", "items": items} | bounds


def schema_of(kind: Any) -> Schema:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        options = [schema_of(option) for option in arguments if option is not types.NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is Literal:
        return {"type": _SIMPLE[type(arguments[0])], "enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": schema_of(arguments[0])}
    if typing.is_typeddict(kind):
        return object_of({name: schema_of(hint) for name, hint in typing.get_type_hints(kind).items()})
    if (origin or kind) in _SIMPLE:
        return {"type": _SIMPLE[origin or kind]}
    raise UsageError(f"A command cannot take {kind!r}. Use str, int, float, bool, Literal, a list or a TypedDict.")


@overload
def command(function: Callable[..., object], /) -> Command: ...
@overload
def command(*, effect: Effect = ..., repeatable: bool | None = ...) -> Callable[[Callable[..., object]], Command]: ...
def command(
    function: Callable[..., object] | None = None, /, *, effect: Effect = "outside", repeatable: bool | None = None
) -> Command | Callable[[Callable[..., object]], Command]:
    """Declare a command. A first parameter named `session` gets the workspace and the model.

    `effect` is "read" (the workspace only), "fetch" (reads the world), "write" (changes the workspace) or "outside"
    (changes the world). All but "outside" are safe to repeat, unless `repeatable` says otherwise.
    """

    def declare(function: Callable[..., object]) -> Command:
        parameters = dict(inspect.signature(function, eval_str=True).parameters)
        wants_session = "session" in parameters
        if wants_session and next(iter(parameters)) != "session":
            raise UsageError(f"In the command {function.__name__}, `session` must be the first parameter.")
        parameters.pop("session", None)
        properties = {
            name: schema_of(str if one.annotation is one.empty else one.annotation) for name, one in parameters.items()
        }
        return Command(
            name=function.__name__,
            doc=inspect.getdoc(function) or "",
            parameters=object_of(properties, [name for name, one in parameters.items() if one.default is one.empty]),
            function=function,
            effect=effect,
            repeatable=effect != "outside" if repeatable is None else repeatable,
            wants_session=wants_session,
            family=function.__module__.rpartition(".")[2],
        )

    return declare(function) if function else declare


def commands_in(module: types.ModuleType) -> list[Command]:
    return [value for value in vars(module).values() if isinstance(value, Command)]
