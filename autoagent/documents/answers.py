"""A slot's answer, how it is written into a document, and the checks that code can make of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from autoagent.core.goal import Goal
from autoagent.core.language import coverage, sentence_spans, sentences, word_count
from autoagent.core.text import urls
from autoagent.documents.markdown import bare, inert
from autoagent.documents.numbers import MONTHS, figures, stated, unsupported
from autoagent.documents.slots import Slot
from autoagent.sources.archive import Archive
from autoagent.sources.passages import Passage

FILLED, NOT_FOUND, NOT_CHECKED = "filled", "not found", "not checked"


@dataclass(frozen=True)
class Brief:
    """What a document is for. `guidance` gives the user's standing instructions and latest notes."""

    goal: Goal
    topic: str
    web: bool
    newer_than: float
    guidance: Callable[[], str] = str
    hindsight: str = ""
    since: str = ""
    terse: bool = False  # a plain question wants its bare answer
    any_document: bool = True  # False lets only documents that name the topic count
    themes: tuple[str, ...] = ()  # those of its sister documents, which it should leave to them
    closing: bool = False  # no more searches


class Piece(NamedTuple):
    """A sentence, value or item, and the ids of the passages that it cites."""

    text: str
    cites: list[int]
    new_paragraph: bool = False


@dataclass(frozen=True)
class Answer:
    """`cause` says why it was not checked. Such an answer may still hold what an earlier reading gave."""

    status: str
    pieces: list[Piece] = field(default_factory=list)
    cause: str = ""

    @classmethod
    def of(cls, pieces: list[Piece]) -> "Answer":
        return cls(FILLED if pieces else NOT_FOUND, pieces)

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Answer":
        return cls(stored["status"], [Piece(*piece) for piece in stored["pieces"]], stored["cause"])

    @property
    def plain(self) -> str:
        missing = "Not found" if self.status == NOT_FOUND else f"Not checked ({self.cause})"
        return " ".join(bare(piece.text) for piece in self.pieces) if self.status == FILLED else missing


def _cited(piece: Piece) -> str:
    """Markers go after each sentence, so that each can be verified by itself."""
    text, markers = inert(piece.text), "".join(f"[^p{number}]" for number in piece.cites)
    return " ".join(text[start:end] + markers for start, end in sentence_spans(text))


def written(slot: Slot, answer: Answer, item_prefix: str = "- ") -> str:
    """The markdown that takes the slot's place."""
    texts = [_cited(piece) for piece in answer.pieces]
    if answer.status != FILLED:
        earlier = [_cited(piece._replace(text=piece.text.rstrip(".") + ".")) for piece in answer.pieces]
        text = " ".join([*earlier, inert(answer.plain)])
    elif slot.place == "item" and slot.kind in ("list", "summary"):
        text = f"\n{item_prefix}".join(texts)
    elif slot.place == "block" and slot.kind == "list":
        text = "\n".join(f"- {one}" for one in texts)
    elif slot.place == "block":
        line_break = "  \n" if slot.kind == "creative" else " "
        gaps = ("\n\n" if piece.new_paragraph else line_break for piece in answer.pieces)
        text = "".join(gap + one for gap, one in zip(gaps, texts, strict=True)).strip()
    else:
        text = ("; " if slot.kind == "list" else " ").join(texts)
    return re.sub(r"(?<!\\)\|", r"\\|", text) if slot.place == "cell" else text


def _type_fault(slot: Slot, value: str) -> str:
    lower = value.casefold().strip(" .")
    if slot.type == "number" and not (stated(value) and len(figures(value)) <= 2 and word_count(value) <= 6):
        return "it must be one number, with its unit at most"
    months = "|".join(MONTHS)
    dated = re.search(rf"\b\d{{3,4}}(?!\d)|\d[./-]\d+[./-]\d|(?:{months})\w* \d|\d\w* (?:{months})|\d年", lower)
    if slot.type == "date" and not (dated and word_count(value) <= 6):
        return "it must be a date"
    if slot.type == "yes/no" and lower not in ("yes", "no"):
        return "it must be Yes or No"
    if slot.choices and lower not in (choice.casefold().strip(" .") for choice in slot.choices):
        return f"it must be one of: {', '.join(slot.choices)}"
    return ""


def piece_fault(piece: Piece, evidence: Mapping[int, Passage], archive: Archive, given: str = "") -> str:
    """Why a piece cannot stand, or nothing. One that cites no passage may use the numbers in `given`."""
    if not re.search(r"\w", piece.text) or re.fullmatch(r"\{.*\}", piece.text.strip()):
        return "it is empty"
    if stray := [number for number in piece.cites if number not in evidence]:
        return f"p{stray[0]} is not among its passages"
    source = " ; ".join(evidence[number].text for number in piece.cites) if piece.cites else given
    calculated = archive.calculated()
    if missing := unsupported(bare(piece.text), bare(source), calculated):
        return f"{', '.join(missing)} is not in the passage that it cites"
    if unseen := [url for url in urls(piece.text) if not archive.was_shown(url)]:
        return f"the link {unseen[0]} is in no source"
    return ""


def form_fault(slot: Slot, pieces: list[Piece]) -> str:
    """Why a value does not have the type or length that its slot asks for, or nothing."""
    value = " ".join(bare(piece.text) for piece in pieces)
    if slot.kind == "fact" and value.endswith("?") and coverage(value, slot.instruction) == 1:
        return "it only repeats the question"
    if slot.most_words and word_count(value) > slot.most_words:
        return f"it is longer than {slot.most_words} words"
    if slot.most_sentences and len(sentences(value)) > slot.most_sentences:
        return f"it is longer than {slot.most_sentences} sentences"
    return _type_fault(slot, value)


def fitted(slot: Slot, pieces: list[Piece]) -> list[Piece]:
    """The longest opening run of the pieces that has the slot's form."""
    return next((pieces[:n] for n in range(len(pieces), 0, -1) if not form_fault(slot, pieces[:n])), [])
