"""Passes states to and from llama.cpp's slot. They hold the user's words, so their file lives in memory alone."""

from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from autoagent.model.prefill.state import State, write_state
from autoagent.model.prompt_cache import Send


class Slot:
    def __init__(self, send: Send, folder: Path, shared: BinaryIO) -> None:
        """The engine has `shared` open under the same number. It takes names only in `folder`, hence the link."""
        self._send, self._shared = send, shared
        self._link = {"filename": f"shared-{shared.fileno()}"}
        with suppress(FileExistsError):
            (folder / self._link["filename"]).symlink_to(f"/proc/self/fd/{shared.fileno()}")

    def tokens_of(self, body: dict[str, Any]) -> list[int]:
        """Empty for a request that the engine refuses."""
        prompt = self._send("/apply-template", body).get("prompt", "")
        return list(self._send("/tokenize", {"content": prompt, "add_special": True}).get("tokens", []))

    def saved_after(self, prompt: str) -> bytes:
        self._send("/completion", {"prompt": prompt, "n_predict": 0})
        self._send("/slots/0?action=save", self._link)
        self._shared.seek(0)
        return self._shared.read()

    def restore(self, state: State) -> None:
        self._shared.seek(0)
        write_state(state, self._shared)
        self._shared.truncate()
        self._shared.flush()
        self._send("/slots/0?action=restore", self._link)
