"""The units of work: a group of slots, a slot's progress, and what the model may draft for it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from autoagent.core.passage import Passage
from autoagent.fill.answers import Answer, Piece
from autoagent.fill.figures import Figure
from autoagent.templates.slots import Slot


@dataclass(frozen=True)
class Group:
    """Slots that share a subject and their evidence. A subject that the user's documents named is not `public`."""

    slots: tuple[Slot, ...]
    subject: str = ""
    document: str = ""
    rivals: tuple[str, ...] = ()  # the other groups' subjects
    public: bool = True


def group_slots(slots: list[Slot], private: set[str], is_one_text: bool, by_section: bool) -> list[Group]:
    grouped: dict[tuple[str, str, str], list[Slot]] = {}
    for slot in slots:
        subject = "" if is_one_text and slot.row and not slot.document else slot.subject
        grouped.setdefault((subject, slot.document, slot.section if by_section else ""), []).append(slot)
    subjects = [subject for subject, document, _ in grouped if subject and not document]
    groups = []
    for (subject, document, _), members in grouped.items():
        rivals = tuple(one for one in subjects if one != subject)
        groups.append(Group(tuple(members), subject, document, rivals, public=subject not in private))
    return groups


class Excerpt(NamedTuple):
    """A passage, or some of its sentences."""

    passage: Passage
    text: str


class Page(NamedTuple):
    file: str
    number: int


@dataclass(eq=False)
class Task:
    slot: Slot
    search: list[str] = field(default_factory=list)  # what the model has asked to see, beyond the slot's own search
    pages: list[Page] = field(default_factory=list)
    seen: list[Excerpt] = field(default_factory=list)
    saw_all: bool = False
    problem: str = ""  # why the last try failed
    candidate: Answer | None = None  # the best so far that did not pass
    caveat: str = ""  # why its value may not be all there is
    was_in_parts: bool = False
    tries: int = 0
    pages_known: int = 0  # how many web pages had been read at its last try
    searched_web: bool = False
    web_failure: str = ""
    is_out_of_budget: bool = False  # so it was not searched for


class Value(NamedTuple):
    """Here and below, `doubt` is the verdict of a review that was made while drafting: empty if it passed."""

    pieces: list[Piece]
    doubt: str | None = None
    look_up: tuple[str, ...] = ()  # words that may lead to a better value


class Formula(NamedTuple):
    """An expression over names. Each stands for a figure, or for another slot's value."""

    expression: str
    operands: dict[str, Figure | Slot]
    decimals: int | None = None
    doubt: str | None = None


class Query(NamedTuple):
    location: str
    sql: str
    doubt: str | None = None


class Look(NamedTuple):
    """What the model needs to see next."""

    search: list[str]
    pages: list[Page]


class Absent(NamedTuple):
    why: str = ""


class Faulty(NamedTuple):
    """A draft that names what does not exist."""

    why: str


Draft = Value | Formula | Query | Look | Absent | Faulty
