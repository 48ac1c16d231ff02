"""What a slot ends as."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from autoagent.core.markdown import bare


class Status(StrEnum):
    FILLED = "filled"
    UNSURE = "unsure"
    NOT_FOUND = "not found"
    NOT_CHECKED = "not checked"


class Piece(NamedTuple):
    """A sentence, value or item, the ids of the passages that it cites, and the words in them that it rests on."""

    text: str
    cites: list[int]
    new_paragraph: bool = False
    quote: str = ""
    is_disputed: bool = False  # another source says otherwise


@dataclass(frozen=True)
class Answer:
    """`cause` says what went wrong, if anything did. One that is not checked may hold what an earlier reading gave."""

    status: Status
    pieces: list[Piece] = field(default_factory=list)
    cause: str = ""
    looked: str = ""  # the places that were read
    is_out_of_budget: bool = False

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Answer":
        return cls(
            Status(stored["status"]), [Piece(*one) for one in stored["pieces"]], stored["cause"], stored["looked"]
        )

    @property
    def cites(self) -> list[int]:
        return list(dict.fromkeys(number for piece in self.pieces for number in piece.cites))

    @property
    def plain(self) -> str:
        value = " ".join(bare(piece.text) for piece in self.pieces)
        return {
            Status.FILLED: value,
            Status.UNSURE: f"Unsure: {value}",
            Status.NOT_FOUND: "Not found",
            Status.NOT_CHECKED: f"Not checked ({self.cause})",
        }[self.status]
