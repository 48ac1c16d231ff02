"""Reads each request's prompt, and hands the result to llama.cpp as if it had read it itself."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from autoagent.core.errors import Refused
from autoagent.model.prefill.network import Network
from autoagent.model.prefill.slot import Slot
from autoagent.model.prefill.state import State, parse_state, write_state
from autoagent.model.prompt_cache import PromptCache, examples_in
from autoagent.workspace.versions import write_atomically

MOST_BYTES = 1_000_000_000  # of recent states
TRIAL = "The ferry left the north pier at 6:40, twenty minutes late, with 212 passengers and nine cars on board."
MOST_ERROR = 0.25  # rounding gives under a tenth, and a wrong graph about one


class Prefill:
    def __init__(self, network: Network, slot: Slot, prompts: PromptCache, window: int) -> None:
        self._network, self._slot, self._prompts, self._window = network, slot, prompts, window
        self._recent: dict[object, State] = {}  # the longest unused first

    def check_against_the_engine(self) -> None:
        """Both read one sentence, once for each model and build of the engine. Raises Refused where they differ."""
        passed = self._prompts.folder / "prefill-agrees"
        if passed.exists():
            return
        theirs = parse_state(self._slot.saved_after(TRIAL), self._network.shape)
        if not theirs:
            raise Refused("this build of the engine has another file format")
        expected, found = theirs.cache.astype(np.float32), self._network.read(theirs.tokens).cache
        errors = np.linalg.norm(found - expected, axis=(2, 3)) / np.linalg.norm(expected, axis=(2, 3))
        if not errors.max() < MOST_ERROR:
            raise Refused("its result differs from the engine's")
        with suppress(OSError):
            write_atomically(passed, b"")

    def read_ahead(self, body: dict[str, Any]) -> None:
        """All but the last token, from which the engine starts its reply."""
        tokens = self._slot.tokens_of(body)[:-1]
        if not 0 < len(tokens) < self._window - 1:  # the engine refuses those
            return
        self._recall_examples(body)
        state = self._read(tokens)
        self._remember(tuple(tokens), state)
        self._slot.restore(state)

    def _read(self, tokens: list[int]) -> State:
        nearest = max(self._recent.values(), key=lambda state: state.shared_with(tokens), default=None)
        return self._network.read(tokens, nearest)

    def _remember(self, key: object, state: State) -> None:
        self._recent.pop(key, None)
        self._recent[key] = state
        while len(self._recent) > 1 and sum(one.cache.nbytes for one in self._recent.values()) > MOST_BYTES:
            del self._recent[next(iter(self._recent))]

    def _recall_examples(self, body: dict[str, Any]) -> None:
        examples = examples_in(body)
        if not examples:
            return
        name = f"{examples.name}.prefill"
        state = self._recent.get(name) or self._kept_state(name)
        if not state:
            state = self._read(self._slot.tokens_of(examples.request))
            self._keep(name, state)
        self._remember(name, state)

    def _kept_state(self, name: str) -> State | None:
        file = self._prompts.find(name)
        return parse_state(file.content, self._network.shape) if file else None

    def _keep(self, name: str, state: State) -> None:
        def write(scratch: Path) -> bool:
            with scratch.open("wb") as file:
                write_state(state, file)
            return True

        self._prompts.keep(name, write)
