"""What a model has made of some tokens, and that in the form of llama.cpp's slot files."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoagent.model.prefill.graph import Shape

MAGIC, VERSION, FLOAT16 = 0x67677371, 4, 1
TOKEN_COUNT_AT = 20  # bytes into a file


class State(NamedTuple):
    tokens: list[int]
    cache: NDArray[np.float16]  # keys and values, by layer, by token

    def shared_with(self, tokens: list[int]) -> int:
        """How many tokens both start with."""
        pairs = enumerate(zip(self.tokens, tokens, strict=False))
        return next((index for index, (ours, theirs) in pairs if ours != theirs), min(len(tokens), len(self.tokens)))


def blank_state(tokens: list[int], shape: Shape) -> State:
    return State(tokens, np.empty((2, shape.layers, len(tokens), shape.key_heads * shape.head_size), np.float16))


def _parts(state: State) -> Iterator[bytes | NDArray[np.float16]]:
    """The file from start to end: the tokens, a cell for each, and every layer's keys and then values."""
    _, layers, count, width = state.cache.shape
    text = [-1, 1, count, *state.tokens, 0]
    cells = [number for position in range(count) for number in (position, 1, 0)]
    head = [MAGIC, VERSION, len(text), *text, 1, count, *cells, 0, layers, 0, 0]
    yield struct.pack(f"<{len(head)}i", *head)
    for half in state.cache:
        for rows in half:
            yield struct.pack("<iQ", FLOAT16, width * 2)
            yield rows


def write_state(state: State, file: BinaryIO) -> None:
    for part in _parts(state):
        file.write(part if isinstance(part, bytes) else part.data)


def parse_state(data: bytes, shape: Shape) -> State | None:
    """None unless it is, byte for byte, a file that we would write."""
    count = int.from_bytes(data[TOKEN_COUNT_AT : TOKEN_COUNT_AT + 4], "little")
    if not 0 < count * 4 * shape.layers * shape.key_heads * shape.head_size < len(data) - TOKEN_COUNT_AT - 4:
        return None
    state = blank_state(list(struct.unpack_from(f"<{count}i", data, TOKEN_COUNT_AT + 4)), shape)
    rest = memoryview(data)
    for part in _parts(state):
        size = len(part) if isinstance(part, bytes) else part.nbytes
        found, rest = rest[:size], rest[size:]
        if len(found) < size or (isinstance(part, bytes) and found != part):
            return None
        if not isinstance(part, bytes):
            part[:] = np.frombuffer(found, np.float16).reshape(part.shape)
    return None if rest else state
