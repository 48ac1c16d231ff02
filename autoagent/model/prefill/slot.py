"""Passes states to and from llama.cpp's slot. They hold the user's words, so their file lives in memory alone."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from autoagent.model.prefill.state import State, write_state
from autoagent.model.prompt_cache import Send


class Slot:
    def __init__(self, send: Send, folder: Path, shared: BinaryIO) -> None:
        """The engine has `shared` open under the same number, and takes the names of files in `folder`."""
        self._send, self._folder, self._shared = send, folder, shared

    def tokens_of(self, body: dict[str, Any]) -> list[int]:
        """Empty for a request that the engine refuses."""
        prompt = self._send("/apply-template", body).get("prompt", "")
        return list(self._send("/tokenize", {"content": prompt, "add_special": True}).get("tokens", []))

    def saved_after(self, prompt: str) -> bytes:
        self._send("/completion", {"prompt": prompt, "n_predict": 0})
        self._with_shared_file("save")
        self._shared.seek(0)
        return self._shared.read()

    def restore(self, state: State) -> None:
        self._shared.seek(0)
        write_state(state, self._shared)
        self._shared.truncate()
        self._shared.flush()
        with suppress(OSError):  # the folder was deleted, so the engine reads the prompt itself
            self._with_shared_file("restore")

    def _with_shared_file(self, action: str) -> None:
        link = self._folder / f"{secrets.token_hex(8)}.link"
        link.symlink_to(f"/proc/self/fd/{self._shared.fileno()}")
        try:
            self._send(f"/slots/0?action={action}", {"filename": link.name})
        finally:
            link.unlink(missing_ok=True)
