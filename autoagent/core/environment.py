"""Gathers settings from flags, the environment, ./.env and the user's own .env, in that order."""

import io
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from autoagent.core.errors import Refused, UsageError
from autoagent.core.settings import DEFAULT_COST, LIMITS, OPTIONS, Secret, Settings, long_flag, parse_option
from autoagent.core.text import decode

VARIABLES = {"AUTOAGENT_" + long_flag(name)[2:].replace("-", "_").upper(): name for name in OPTIONS}
VARIABLES["OPENAI_BASE_URL"] = "base_url"
OTHER_VARIABLES = (
    "AUTOAGENT_WORKSPACE",
    "AUTOAGENT_JSON",
    "AUTOAGENT_CHROMIUM",
    "AUTOAGENT_CONTACT",
    "AUTOAGENT_IMAGE_MODEL",
)
# A downloaded ./.env must not run code, turn approval off, widen the network rules, or pull files into a prompt.
NEEDS_TRUST = ("packs", "mcp", "continuous", "allow_host", "any_url", "web", "source", "ai_settings")
NEVER_REPLACED = ("AUTOAGENT_ONLY_HOST", "AUTOAGENT_OFFLINE")  # where the user's own file sets them
ADDRESSES = ("OPENAI_BASE_URL", "AUTOAGENT_BASE_URL", "SEARXNG_URL", "ARXIV_URL")


def is_looser(value: float | None, than: float | None) -> bool:
    """0 is no limit, and None is the default cost."""
    first, second = (DEFAULT_COST if one is None else one or math.inf for one in (value, than))
    return first > second


def _may_be_local(name: str, value: str, earlier: Mapping[str, Secret]) -> bool:
    """Whether ./.env may set this variable, given those of the user's own file."""
    option = VARIABLES.get(name, "")
    if option in LIMITS and value.strip():
        own = parse_option(option, earlier[name].value, name) if name in earlier else getattr(Settings(), option)
        return not is_looser(parse_option(option, value, f"{name} in ./.env"), own)
    if option == "base_url":
        return not any(VARIABLES.get(one) == option for one in earlier)
    return option not in NEEDS_TRUST and not (name in earlier and name in (*NEVER_REPLACED, *ADDRESSES))


def read_user_file(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except (OSError, Refused) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(io.StringIO(read_user_file(path))):
        if binding.error:
            raise UsageError(f"Line {binding.original.line} of {path} is not NAME=value. Mend or remove it.")
        if binding.key and binding.value:
            values[binding.key.upper()] = binding.value.strip("“”‘’")
    return values


def read_variables() -> tuple[dict[str, Secret], list[str]]:
    """Each variable's winning value, and warnings about those that were ignored."""
    own = user_config_path("autoagent") / ".env"
    layers = [(str(own), _dotenv(own), True), ("./.env", _dotenv(Path(".env")), own.parent == Path.cwd())]
    found: dict[str, Secret] = {}
    warnings = []
    for origin, values, trusted in [*layers, ("the environment", dict(os.environ), True)]:
        for name, value in values.items():
            option, earlier = VARIABLES.get(name), found.get(name)
            if name.startswith("AUTOAGENT_") and not option and name not in OTHER_VARIABLES:
                hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, VARIABLES, 1))
                warnings.append(f"{name} in {origin} is not a setting.{hint}")
            elif not trusted and not _may_be_local(name, value, found):
                warnings.append(f"{name} in ./.env is ignored: set it with a flag, in the environment or in {own}.")
            elif value.strip():
                shadows = earlier.origin if earlier and earlier.value != value else ""
                found[name] = Secret(value.strip(), origin, shadows, trusted)
    for name in (name for name in ADDRESSES if name in found and not found[name].trusted):
        warnings.append(f"Requests go to {found[name].value}, which {name} in ./.env names.")
    return found, warnings


def load_settings(options: Mapping[str, Any], inherited: Mapping[str, Any] | None = None) -> Settings:
    """`inherited` is what the environment gave an earlier part of the run. It comes last."""
    variables, warnings = read_variables()
    values = {name: parse_option(name, value) for name, value in (inherited or {}).items()}
    origins: dict[str, Secret] = {}
    for name, option in VARIABLES.items():
        found = variables.get(name)
        if found and option not in options and option not in origins:
            many = OPTIONS[option]["many"] and option != "ai_goal"
            value = [item.strip() for item in found.value.split(",") if item.strip()] if many else found.value
            values[option] = parse_option(option, value, f"{name} in {found.origin}")
            origins[option] = found
    values |= {name: parse_option(name, value) for name, value in options.items()}
    return replace(Settings(**values), variables=variables, origins=origins, warnings=tuple(warnings))


def inheritable(settings: Settings) -> dict[str, Any]:
    """The options that came from trusted variables, for `resume` in a shell that lacks them."""
    return {name: getattr(settings, name) for name, origin in settings.origins.items() if origin.trusted}


def default_workspace() -> str:
    found = read_variables()[0].get("AUTOAGENT_WORKSPACE")
    # A downloaded ./.env must not open the rest of the disk to the model.
    allowed = found and (found.trusted or Path(found.value).expanduser().resolve().is_relative_to(Path.cwd()))
    return found.value if found and allowed else "workspace"
