"""Prompts are markdown files with $placeholders."""

from functools import cache
from pathlib import Path
from string import Template

FOLDER = Path(__file__).parents[1] / "prompts"
BETWEEN_TURNS = "\n---\n"


@cache
def _load(name: str) -> Template:
    return Template((FOLDER / f"{name}.md").read_text(encoding="utf-8"))


def _turns(name: str) -> list[str]:
    return _load(name).template.split(BETWEEN_TURNS)


@cache
def _shipped_texts() -> frozenset[str]:
    names = [file.stem for file in FOLDER.glob("*.md")]
    return frozenset(Template(turn).safe_substitute().strip() for name in names for turn in _turns(name))


def is_shipped_text(text: str) -> bool:
    """Whether it is a turn of one of our prompts, with nothing filled in."""
    return text in _shipped_texts()


def prompt(name: str, /, **values: object) -> str:
    return _load(name).substitute(values).strip()


def section(title: str, body: str) -> str:
    """A titled part of a prompt, or nothing where there is no body."""
    return f"{title}:\n{body.strip()}\n\n" if body.strip() else ""


def conversation(name: str, /, **values: object) -> list[dict[str, str]]:
    """A prompt with worked examples: a system text, then turns by user and assistant, between lines of ---."""
    system, *turns = (Template(part).substitute(values).strip() for part in _turns(name))
    messages = [{"role": "assistant" if n % 2 else "user", "content": turn} for n, turn in enumerate(turns)]
    return [{"role": "system", "content": system}, *messages]
