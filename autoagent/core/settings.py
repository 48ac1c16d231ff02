"""Every option of a run, declared once for the flags, the environment, the Python API and the manual."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any

from autoagent.core.errors import UsageError

DEFAULT_STEPS = 100
DEFAULT_COST = 5.0
LIMITS = ("continuous_limit", "max_tokens", "max_cost", "max_time")


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("use true or false")
    return word in ("1", "true", "yes", "on")


def _whole(value: Any) -> int:
    if not re.fullmatch(r"\d+|\d{1,3}(?:[,_]\d{3})+", str(value).strip()):
        raise ValueError("use a whole number, 0 or more")
    return int(re.sub(r"[,_]", "", str(value)))


def _money(value: Any) -> float:
    text = str(value).strip().removeprefix("$")
    if not re.fullmatch(r"\d*\.?\d+(?:e-\d+)?", text):
        raise ValueError("use an amount in US dollars, such as 2.50")
    return float(text)


def _duration(value: Any) -> float:
    text, units = str(value).lower().replace(" ", ""), {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
    if not re.fullmatch(r"(?:\d+(?:\.\d+)?[smhd])+|\d+(?:\.\d+)?", text):
        raise ValueError("use a time such as 90s, 30m or 8h")
    return math.fsum(float(number) * units[unit] for number, unit in re.findall(r"([\d.]+)([smhd]?)", text))


def _day(value: Any) -> str:
    text = str(value).strip()
    try:
        return date.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), "")).isoformat()
    except ValueError:
        raise ValueError("use a date such as 2026-03-31") from None


def _url(value: Any) -> str:
    if not re.fullmatch(r"https?://(?:[^\s/:\[\]]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/\S*)?", str(value).strip(), re.I):
        raise ValueError("use an address such as http://localhost:11434/v1")
    return str(value).strip().rstrip("/")


def _many(value: Any) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]


def _one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"use one of {', '.join(choices)}")
        return str(value).lower()

    return parse


def _option(default: Any, parse: Callable[[Any], Any], value: str, about: str, *flags: str) -> Any:
    metadata = {"parse": parse, "value": value, "about": about, "flags": flags, "many": parse is _many}
    if parse is _many:
        return field(default_factory=list, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Secret:
    """A value from the environment, and where it was set."""

    value: str = field(repr=False)
    origin: str
    shadows: str = ""
    trusted: bool = True


@dataclass(frozen=True)
class Settings:
    continuous: bool = _option(False, _switch, "", "Ask nothing.", "-c")
    continuous_limit: int = _option(DEFAULT_STEPS, _whole, "N", "Most steps (100; 0 lifts any limit).", "-l")
    max_tokens: int = _option(0, _whole, "N", "Most tokens, over all calls.")
    max_cost: float | None = _option(None, _money, "USD", "Most money ($5 where the price is known).")
    max_time: float = _option(0.0, _duration, "TIME", "Most time, such as 90s, 30m or 8h.")
    template: list[str] = _option([], _many, "NAME|FILE", "Require a template.", "-t")
    source: list[str] = _option([], _many, "PATH", "Work from this document or folder, as it changes.", "-s")
    since: str = _option("", _day, "DATE", "Leave out web sources published earlier.")
    ai_settings: str = _option("", str, "FILE", "Classic AutoGPT's ai_settings.yaml.", "-C")
    ai_name: str = _option("", str, "TEXT", "The agent's name.")
    ai_role: str = _option("", str, "TEXT", "The agent's role.")
    ai_goal: list[str] = _option([], _many, "TEXT", "One goal of several.")
    model: str = _option("", str, "NAME", "A model's name, or local[:REPO|FILE] for the embedded one.")
    base_url: str = _option("", _url, "URL", "Any OpenAI-compatible endpoint.")
    fast_model: str = _option("", str, "NAME", "A cheaper model for small side calls.")
    context_window: int = _option(0, _whole, "N", "The model's window in tokens, where the server does not tell.")
    fold_at: int = _option(25_000, _whole, "N", "Fold old results once the prompt has this many tokens (25,000).")
    patience: float = _option(7200.0, _duration, "TIME", "How long to wait out a model's outage (2h).")
    lead: str = _option("auto", _one_of("auto", "on", "off"), "auto|on|off", "Lead the model (auto: under 7B).")
    reader: str = _option(
        "on", _one_of("on", "off"), "on|off", "Let a small ranking model choose what a led model reads."
    )
    prefill: str = _option(
        "auto", _one_of("auto", "off"), "auto|off", "Read the embedded model's prompts faster, with more disk."
    )
    embeddings: str = _option("auto", str, "NAME", "Search by meaning: auto, english, multilingual, off or a REPO.")
    allow_host: list[str] = _option([], _many, "HOST", "Open this private host as well.")
    only_host: list[str] = _option([], _many, "HOST", "Browse and search only these hosts.")
    any_url: bool = _option(False, _switch, "", "Open addresses that the model composes.")
    offline: bool = _option(False, _switch, "", "No web at all.")
    web: bool = _option(False, _switch, "", "Search the web even though documents are given.")
    max_age: float = _option(21600.0, _duration, "TIME", "How long stored pages serve a later run's slots (6h).")
    packs: list[str] = _option([], _many, "PACK|FILE.py", "Add a command pack.", "--with")
    mcp: list[str] = _option([], _many, "FILE", "Offer the tools of the MCP servers in this JSON file.")
    markdown_only: bool = _option(False, _switch, "", "Write only .md files.")
    clarify: bool = _option(False, _switch, "", "Ask clarifying questions first.")
    episodes: int = _option(1, _whole, "N", "Attempts in all, with your feedback between them.")
    deliberate: bool = _option(False, _switch, "", "Propose several plans, score them and follow the best.")
    depth_first: bool = _option(False, _switch, "", "Search those plans depth-first, not breadth-first.")

    variables: Mapping[str, Secret] = field(default_factory=dict, repr=False)
    origins: Mapping[str, Secret] = field(default_factory=dict, repr=False)
    warnings: tuple[str, ...] = ()
    seals: tuple[str, ...] = field(default=(), repr=False)  # those that came with stored options

    def secret(self, name: str, trusted: bool = False) -> str:
        """A variable from the environment or a .env file, or an empty string. With `trusted`, never from ./.env."""
        found = self.variables.get(name)
        return found.value if found and (found.trusted or not trusted) else ""

    def trusts(self, option: str) -> bool:
        """False for an option that ./.env or a workspace set, since those may have come with a download."""
        return option not in self.origins or self.origins[option].trusted

    def keys(self) -> list[str]:
        """The values that must appear in no prompt, log or file."""
        named = (found.value for name, found in self.variables.items() if re.search(r"(KEY|TOKEN|SECRET)$", name))
        # A stand-in such as "anything", which local servers accept, must not be struck from documents.
        return [value for value in named if len(value) >= 8 and not re.fullmatch(r"(?!sk-)[a-z-]{8,11}", value)]


def redact(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return text


OPTIONS = {one.name: one.metadata for one in fields(Settings) if one.metadata}


def long_flag(option: str) -> str:
    flags: tuple[str, ...] = OPTIONS[option]["flags"]
    return next((flag for flag in flags if flag.startswith("--")), "--" + option.replace("_", "-"))


def parse_option(option: str, value: Any, origin: str = "") -> Any:
    if option not in OPTIONS:
        raise UsageError(f"There is no option {option!r}. The options are: {', '.join(OPTIONS)}.")
    try:
        return OPTIONS[option]["parse"](value)
    except ValueError as error:
        raise UsageError(f"{origin or long_flag(option)} cannot be {value!r}: {error}.") from None
