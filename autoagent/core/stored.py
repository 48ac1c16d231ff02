"""Options that a workspace keeps for `resume`, `refresh` and `feedback`. It may have come from someone else."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from autoagent.core.environment import NEEDS_TRUST, is_looser, load_settings
from autoagent.core.errors import UsageError
from autoagent.core.seal import seal
from autoagent.core.settings import LIMITS, Secret, Settings, long_flag
from autoagent.core.text import is_this_machine

GUARDED = (*NEEDS_TRUST, *LIMITS, "only_host", "base_url")
ORIGIN = "this workspace's stored options"


@dataclass(frozen=True)
class Stored:
    """`options` were flags, and outrank this shell's variables. `inherited` were variables, and come last.

    `seals` is None for what version 0.1.0 stored.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    inherited: Mapping[str, Any] = field(default_factory=dict)
    seals: Collection[str] | None = ()


def _key_seal(settings: Settings) -> str:
    return seal("key", settings.base_url, settings.secret("OPENAI_API_KEY"))


def seals_for(settings: Settings) -> list[str]:
    """For the options that the user gave, and for the key that they let go to this address."""
    own = [name for name in GUARDED if settings.trusts(name) and getattr(settings, name) != getattr(Settings(), name)]
    seals = [seal(name, getattr(settings, name)) for name in own]
    if settings.base_url and settings.trusts("base_url"):
        seals.append(_key_seal(settings))
    return list(dict.fromkeys([*seals, *settings.seals]))


def _untrusted(settings: Settings, name: str) -> Settings:
    return replace(settings, origins={**settings.origins, name: Secret("", ORIGIN, trusted=False)})


def _checked_address(settings: Settings, own: Settings, seals: Collection[str]) -> Settings:
    """A key goes to a stored address only if this user has sent that key there."""
    url = settings.base_url
    if url == own.base_url:
        return settings if own.trusts("base_url") else replace(settings, origins=own.origins)
    if seal("base_url", url) not in seals and not is_this_machine(url):
        raise UsageError(f"This workspace would send its documents to {url}. If you want that, pass --base-url {url}")
    return settings if _key_seal(settings) in seals else _untrusted(settings, "base_url")


def with_stored(given: Mapping[str, Any], stored: Stored) -> Settings:
    """The user's options now, over the stored ones that may be used. `warnings` name those that may not."""
    own, seals = load_settings(given), stored.seals or ()
    inherited = {name: value for name, value in stored.inherited.items() if name != "model" or "base_url" not in given}
    settings = load_settings({**stored.options, **given}, inherited)
    warnings = list(settings.warnings)
    for name in GUARDED:
        value, mine = getattr(settings, name), getattr(own, name)
        if name == "base_url" or value == mine or seal(name, value) in seals:
            continue
        if name == "only_host":  # it still narrows, but opens no private host
            settings = _untrusted(settings, name)
        elif name in LIMITS and not is_looser(value, mine):
            continue
        elif stored.seals is None and name in (*LIMITS, "continuous"):
            warnings.append(f"Going on with {_flag(name, value)}, as this workspace has it stored.")
        else:
            settings = replace(settings, **{name: mine})
            warnings.append(f"{_flag(name, value)} was not stored by you, so it is ignored. Pass it if you want it.")
    return replace(_checked_address(settings, own, seals), warnings=tuple(warnings), seals=tuple(seals))


def _flag(name: str, value: Any) -> str:
    values = value if isinstance(value, list) else [value]
    return long_flag(name) if value is True else " ".join(f"{long_flag(name)} {one}" for one in values)
