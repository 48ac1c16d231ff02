"""Gathers settings from flags, the environment, ./.env and the user's own .env, in that order."""

import io
import os
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from autoagent.core.errors import Refused, UsageError
from autoagent.core.settings import OPTIONS, Secret, Settings, long_flag, parse_option
from autoagent.core.text import decode

VARIABLES = {"AUTOAGENT_" + long_flag(name)[2:].replace("-", "_").upper(): name for name in OPTIONS}
VARIABLES["OPENAI_BASE_URL"] = "base_url"
OTHER_VARIABLES = ("AUTOAGENT_WORKSPACE", "AUTOAGENT_JSON", "AUTOAGENT_CHROMIUM", "AUTOAGENT_IMAGE_MODEL")
# A downloaded ./.env must not run code, widen the network rules, or pull files into a prompt.
NEEDS_TRUST = ("packs", "mcp", "allow_host", "any_url", "web", "source", "ai_settings")
ONLY_NARROWS = ("only_host", "offline")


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
            elif not trusted and (option in NEEDS_TRUST or (option in ONLY_NARROWS and earlier)):
                warnings.append(f"{name} in ./.env is ignored: set it with a flag, in the environment or in {own}.")
            elif value.strip():
                shadows = earlier.origin if earlier and earlier.value != value else ""
                found[name] = Secret(value.strip(), origin, shadows, trusted)
    return found, warnings


def load_settings(options: Mapping[str, Any], inherited: Mapping[str, Any] | None = None) -> Settings:
    """`inherited` is what the environment gave an earlier part of the run. It comes last."""
    variables, warnings = read_variables()
    values = {name: parse_option(name, value) for name, value in (inherited or {}).items()}
    origins: dict[str, Secret] = {}
    for name, option in VARIABLES.items():
        if (found := variables.get(name)) and option not in options and option not in origins:
            many = OPTIONS[option]["many"] and option != "ai_goal"
            value = [item.strip() for item in found.value.split(",") if item.strip()] if many else found.value
            values[option] = parse_option(option, value, f"{name} in {found.origin}")
            origins[option] = found
    values |= {name: parse_option(name, value) for name, value in options.items()}
    return replace(Settings(**values), variables=variables, origins=origins, warnings=tuple(warnings))


def inheritable(settings: Settings) -> dict[str, Any]:
    """The options that came from trusted variables, for `resume` in a shell that lacks them."""
    return {name: getattr(settings, name) for name, origin in settings.origins.items() if origin.trusted}
