"""Keeps on disk what the embedded engine made of each prompt's worked examples, so that they are read once ever.

They are most of a short run's tokens. Only text that ships with autoagent is kept, never a word of the user's.
"""

import json
import secrets
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from autoagent.core.prompts import is_shipped_text
from autoagent.core.text import digest

OWN_SYSTEM = "/system_override"  # without this word, SmolLM3's chat template adds a preamble to every call
SHORTEST = 120  # characters of examples that are worth a file
MOST_BYTES = 1_500_000_000  # of all models together

Send = Callable[[str, dict[str, Any]], dict[str, Any]]


def _stamp(file: Path) -> tuple[str, int, int]:
    status = file.stat()
    return str(file.resolve()), status.st_size, status.st_mtime_ns


def _checksum(content: bytes) -> str:
    """It is part of a kept file's name, since a damaged file would crash the engine."""
    return f"{zlib.crc32(content):08x}"


class KeptFile(NamedTuple):
    name: str
    content: bytes


class Examples(NamedTuple):
    name: str
    request: dict[str, Any]  # for them alone


def examples_in(body: dict[str, Any]) -> Examples | None:
    messages = body.get("messages", [])[:-1]
    texts = [one["content"].removesuffix(f" {OWN_SYSTEM}") for one in messages]
    if sum(map(len, texts)) < SHORTEST or not all(map(is_shipped_text, texts)):
        return None
    request = {key: value for key, value in body.items() if key != "response_format"}
    request |= {"messages": [*messages, {"role": "user", "content": ""}], "max_tokens": 1}
    return Examples(digest(json.dumps(messages)), request)


class PromptCache:
    """A folder for each model file, window and build of the engine. Where it cannot be written, nothing is kept."""

    def __init__(self, model_file: Path, window: int) -> None:
        engine = find_spec("xllamacpp")
        build = _stamp(Path(engine.origin)) if engine and engine.origin else ""
        self.folder = user_cache_path("autoagent") / "prompts" / digest(repr((_stamp(model_file), window, build)))

    def make(self) -> str:
        """The folder as the engine wants it, or nothing."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return ""
        return f"{self.folder}/"

    def find(self, name: str) -> KeptFile | None:
        for file in self.folder.glob(f"{name}-*.kv"):
            with suppress(OSError):
                content = file.read_bytes()
                if file.stem == f"{name}-{_checksum(content)}":
                    file.touch()
                    return KeptFile(file.name, content)
                file.unlink()
        return None

    def keep(self, name: str, write: Callable[[Path], bool]) -> None:
        """`write` fills a file, and tells whether it is worth keeping."""
        scratch = self.folder / f"{secrets.token_hex(8)}.partial"
        with suppress(OSError):
            if write(scratch):
                scratch.replace(self.folder / f"{name}-{_checksum(scratch.read_bytes())}.kv")
                self._drop_the_least_used()
        with suppress(OSError):
            scratch.unlink()

    def _drop_the_least_used(self) -> None:
        files = [file for file in self.folder.parent.glob("*/*") if file.suffix in (".kv", ".partial")]
        total = 0
        for file in sorted(files, key=lambda file: -file.stat().st_mtime):
            total += file.stat().st_size
            if total > MOST_BYTES:
                file.unlink()


class ExampleLoader:
    """For an engine that reads its own prompts. It is given each file once, and then has it in memory."""

    def __init__(self, prompts: PromptCache, send: Send) -> None:
        self._prompts, self._send = prompts, send
        self._loaded: set[str] = set()

    def read_ahead(self, body: dict[str, Any]) -> None:
        examples = examples_in(body)
        if not examples or examples.name in self._loaded or not self._prompts.folder.is_dir():
            return
        if not self._restore(examples.name):
            self._read_and_save(examples)
        self._loaded.add(examples.name)

    def _restore(self, name: str) -> bool:
        file = self._prompts.find(name)
        if not file:
            return False
        if self._loaded:  # an unrelated prompt makes the engine put aside what restoring would overwrite
            self._send("/completion", {"prompt": ".", "n_predict": 0})
        return bool(self._send("/slots/0?action=restore", {"filename": file.name}).get("n_restored"))

    def _read_and_save(self, examples: Examples) -> None:
        read = self._send("/v1/chat/completions", examples.request).get("usage", {}).get("total_tokens", 0)

        def write(scratch: Path) -> bool:
            saved = self._send("/slots/0?action=save", {"filename": scratch.name})
            return bool(0 < saved.get("n_saved", 0) <= read)

        if read:
            self._prompts.keep(examples.name, write)
