"""A slot, and what its front matter and the documented phrases settle. What its words mean is the model's to say."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from autoagent.core.errors import Mistake
from autoagent.core.passage import Cell, row_text

Place = Literal["block", "inline", "cell", "heading", "item"]
Kind = Literal[
    "",  # not yet known
    "name",  # a few words
    "number",
    "date",
    "period",
    "yes/no",
    "choice",
    "list",
    "text",
    "summary",
    "creative",
    "title",
    "today",
    "chart",
    "file",
    "leave",  # for a person to sign, or no blank at all
]

TYPES: dict[str, Kind] = {"text": "", "string": "", "number": "number", "integer": "number", "date": "date"}
TYPES |= {
    "summary": "summary",
    "leave": "leave",
    "name": "name",
    "paragraph": "text",
    "period": "period",
    "list": "list",
    "choice": "choice",
}
TYPES |= {"yes/no": "yes/no", "yesno": "yes/no", "boolean": "yes/no", "bool": "yes/no"}
COMPOSED = ("summary", "creative", "title", "today", "chart")  # written last, from the goal and the other slots
PROSE = ("list", "text", "summary", "creative")  # made of several pieces
MOST_REPEATS = 100

_ONE_PER = re.compile(
    r"\b(?:one|a) (?:\w+ )?(?:section|heading|row|line|item|bullet|entry|paragraph)s? (?:per|for (?:each|every)) (.+)",
    re.I,
)
_EACH = re.compile(r"(?:repeat )?(?:for )?(?:each|every) ([^'’?]+)", re.I)
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "eight": 8, "ten": 10}
_LENGTH = re.compile(r"(\w+)(?: (word|sentence|paragraph)s?)?$", re.I)


@dataclass(frozen=True)
class Slot:
    """`label` is the heading, column or lead-in that the words are read with, and `row` the fixed cells beside it."""

    words: str
    label: str
    place: Place
    section: str = ""
    row: tuple[Cell, ...] = ()
    kind: Kind = ""
    choices: tuple[str, ...] = ()
    example: str = ""
    most_words: int = 0
    most_sentences: int = 0
    repeat: int = 0  # the most copies of its section, row or item
    each: str = ""  # what there is one copy for
    line: int = 0
    written: str = ""  # its blank as the template has it, where that is not in braces
    # Set while the template is filled.
    question: str = ""
    search: tuple[str, ...] = ()  # words that a source might use
    is_summing_up: bool = False  # so all of its sources are read
    is_kind_guessed: bool = field(default=False, repr=False)  # a slot's repr is the key of its stored answers
    subject: str = ""  # whom or what it is about
    document: str = ""  # the source that its row stands for

    @property
    def lead(self) -> str:
        """The first fixed cell of its row that is more than a number."""
        return next((cell.value for cell in self.row if re.search(r"[^\W\d]", cell.value)), "")

    @property
    def name(self) -> str:
        return ": ".join(dict.fromkeys(filter(None, [self.subject, self.lead, self.label or self.words])))

    @property
    def full_question(self) -> str:
        """With its subject, unless it is asked of one document."""
        is_named = self.document or self.subject.casefold() in self.question.casefold()
        return self.question if is_named else f"{self.subject}: {self.question}"

    @property
    def blank(self) -> str:
        """The slot as it stands in its template, with what the front matter says of it."""
        rules = [
            f"one of: {', '.join(self.choices)}" if self.choices else "",
            f"at most {self.most_words} words" if self.most_words else "",
            f"at most {self.most_sentences} sentences" if self.most_sentences else "",
            f"in the form of this example, which is not a fact: {self.example}" if self.example else "",
        ]
        label = f"{self.label.rstrip(':')}: " if self.label else ""
        notes = "; ".join(filter(None, rules))
        return f"{label}{{{self.words}}}" + (f" ({notes})" if notes else "")

    @property
    def instruction(self) -> str:
        """Where it stands, and what it says."""
        section = self.section if self.section != self.label else ""
        return " > ".join(dict.fromkeys(filter(None, [section, self.subject, row_text(self.row), self.blank])))


def with_length(slot: Slot, typed: str) -> Slot:
    found = _LENGTH.search(typed.strip())
    unit = (found[2] or "word").lower() if found else ""
    number = (int(found[1]) if found[1].isdecimal() else _COUNTS.get(found[1].lower(), 0)) if found else 0
    if not number and "paragraph" not in typed:
        raise Mistake(f"the length of {{{slot.words}}} must be like 50 words or 2 sentences")
    return replace(slot, most_words=number * (unit == "word"), most_sentences=number * (unit == "sentence"))


def _repetition(slot: Slot, typed: str | None) -> Slot:
    stands_alone = slot.place in ("heading", "cell", "item")
    phrase = _ONE_PER.search(slot.words) or (_EACH.fullmatch(slot.words) if stands_alone else None)
    phrase = None if slot.words.endswith(("?", "？")) else phrase
    wanted = str(bool(phrase) if typed is None else typed).lower()
    if wanted in ("false", "no", "0"):
        return slot
    most = min(int(wanted), MOST_REPEATS) if wanted.isdecimal() else MOST_REPEATS
    return replace(slot, repeat=most, each=phrase[1].strip() if phrase else slot.words or slot.label)


def with_settings(slot: Slot, spec: dict[str, Any]) -> Slot:
    """The slot with its front matter applied."""
    unknown = set(spec) - {"type", "choices", "example", "length", "repeat"}
    if unknown:
        raise Mistake(f"slots have type, choices, example, length and repeat, not {', '.join(sorted(unknown))}")
    listed = spec.get("choices") or []
    choices = tuple(str(one).strip() for one in (listed.split(",") if isinstance(listed, str) else listed))
    kind = TYPES.get(re.sub(r"[ _-]+(?:or )?", "/", str(spec.get("type", "text")).strip().lower()))
    if kind is None or (kind == "choice" and not choices):
        raise Mistake(
            f"the type of {{{slot.words}}} must be text, name, number, date, period, yes/no, list, leave, "
            "or choice with choices"
        )
    if not kind:
        kind = "choice" if choices else "today" if slot.words.lower() == "today" else ""
    if not kind and slot.place == "block" and re.match(r"(?i)chart *: *\S", slot.words):
        kind = "chart"
    slot = replace(slot, kind=kind, choices=choices, example=str(spec.get("example", "")))
    if spec.get("length"):
        slot = with_length(slot, str(spec["length"]))
    return _repetition(slot, spec.get("repeat"))
