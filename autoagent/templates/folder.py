"""The templates folder, the starters, and which templates a run must follow."""

import re
from collections.abc import Collection, Mapping
from importlib.resources import files as package_files
from pathlib import Path

from autoagent.core.errors import AgentError, Mistake
from autoagent.core.events import Emit, Notice, TemplateSeen
from autoagent.core.text import decode, some
from autoagent.templates.template import Template, parse, usable
from autoagent.workspace.files import Files

SUFFIXES = (".md", ".markdown", ".txt", ".docx")


def starters() -> dict[str, Path]:
    folder = Path(str(package_files("autoagent.starters")))
    return {path.name: path for path in sorted(folder.glob("*.md"))}


def template_names(files: Files) -> list[str]:
    found = (path.removeprefix("templates/") for path in files.workspace.files("templates"))
    return [name for name in found if name.lower().endswith(SUFFIXES)]


def is_word(name: str) -> bool:
    return name.lower().endswith(".docx")


def template_text(name: str, data: bytes) -> str:
    """A Word file's is its markdown twin."""
    if not is_word(name):
        return decode(data)
    from autoagent.templates.word import WordTemplate

    return WordTemplate(data).text


def read_template(files: Files, name: str) -> Template:
    path = f"templates/{name}"
    return usable(parse(name, template_text(name, files.require(path)) if is_word(name) else files.text(path)))


def find_name(typed: str, names: Collection[str]) -> str | None:
    """Forgives the folder, the suffix, the case and the separators."""

    def key(name: str) -> str:
        return re.sub(
            r"[\s_-]+", " ", re.sub(r"^(?:\./)?templates/|\.(?:md|markdown|txt|docx)$", "", name.strip().casefold())
        )

    typed = typed.strip().removeprefix("./").removeprefix("templates/")
    return typed if typed in names else next((name for name in names if key(name) == key(typed)), None)


class Folder:
    """`seen` is the run's own view, which the events emitted here keep current."""

    def __init__(self, files: Files, seen: Mapping[str, TemplateSeen], emit: Emit) -> None:
        self._files, self._seen, self._emit = files, seen, emit
        self._stamps: dict[str, tuple[int, int]] = {}

    @property
    def names(self) -> list[str]:
        return [name for name, seen in self._seen.items() if seen.text]

    def get(self, typed: str) -> Template:
        """The last good version."""
        name = find_name(typed, self.names)
        if not name:
            raise Mistake(f"There is no template {typed!r}. Templates: {some(self.names)}.")
        return parse(name, self._seen[name].text or "")

    def scan(self, asked: Collection[str] = (), first: bool = False) -> None:
        """On the `first` look a template is required only if something names it. After that, any new text is."""
        with self._files.workspace.writing:
            present = template_names(self._files)
            for path in self._files.workspace.files("templates"):
                if not path.lower().endswith(SUFFIXES) and path not in self._stamps:
                    self._stamps[path] = 0, 0
                    self._emit(Notice(f"Cannot use {path}: a template is a .md, .txt or .docx file."))
            for name in set(self.names) - set(present):
                self._stamps.pop(name, None)
                self._emit(TemplateSeen(name, None, False))
            for name in present:
                try:
                    status = (self._files.workspace.root / "templates" / name).stat()
                    if self._stamps.get(name) != (stamp := (status.st_ctime_ns, status.st_size)):
                        self._stamps[name] = stamp
                        self._look(name, name in asked, first)
                except FileNotFoundError:
                    continue
                except (AgentError, OSError) as error:
                    last = (
                        "Its last good version stands." if name in self.names else "It is ignored until it is mended."
                    )
                    self._emit(Notice(f"Cannot use templates/{name}: {error}. {last}"))

    def require(self, name: str) -> None:
        seen = self._seen.get(name)
        if seen and seen.text and not seen.required:
            self._emit(TemplateSeen(name, seen.text, True))

    def _look(self, name: str, asked: bool, first: bool) -> None:
        path, known = f"templates/{name}", self._seen.get(name)
        template = read_template(self._files, name)
        text = template.text
        for warning in template.warnings:
            self._emit(Notice(f"{path}: {warning}."))
        if known and known.text == text and (known.required or not asked):
            return
        by_model = self._files.last_written(path) == self._files.version(path)
        implied = name.upper().startswith("USE_") or not (first or by_model)
        self._emit(TemplateSeen(name, text, asked or (implied if template.required is None else template.required)))
