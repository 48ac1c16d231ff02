"""What a slot asks for, read from its words and from the front matter."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from autoagent.core.errors import Mistake
from autoagent.core.language import QUESTION_WORD, YES_NO, is_question

Place = Literal["block", "inline", "cell", "heading", "item"]
Kind = Literal["fact", "section", "list", "summary", "creative", "title", "today"]
TYPES = {"text": "text", "string": "text", "number": "number", "integer": "number", "date": "date", "list": "list"}
TYPES |= {"yes/no": "yes/no", "yesno": "yes/no", "boolean": "yes/no", "bool": "yes/no", "choice": "choice"}
COMPOSED = ("summary", "creative", "title", "today")  # the kinds that need no source
MOST_REPEATS = 100
_COUNTS = {"one": 1, "a single": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "eight": 8, "ten": 10}
_COUNT = rf"(\d+|{'|'.join(_COUNTS)})"
_REPEAT = re.compile(
    r"\b(?:one|a) (?:\w+ )?(?:section|heading|row|line|item|bullet|entry|paragraph)s? (?:per|for (?:each|every)) (.+)"
    r"|^(?:repeat )?(?:for )?(?:each|every) (.+)",
    re.I,
)
_SUMMARY = re.compile(
    r"(?:(?:write|give|an?|the|our|your|short|brief|executive|final|overall|key|main|one|two|three|\w+-\w+|\w+ of) )*"
    r"(?:summar|abstract|conclu|recommend|synthes|verdict|takeaway|bottom line|tl;?dr|in brief|next steps|"
    r"zusammenfassung|fazit|résumé|resumen|摘要|总结|结论|要約|まとめ)",
    re.I,
)
_CREATIVE = re.compile(
    r"\b(?:poem|haiku|limerick|sonnet|slogan|tagline|joke|(?:a|short) story|greeting|compose)\b", re.I
)
_TITLE = re.compile(r"(?:(?:the|a|short|report|document) )*(?:title|topic|subject|headline)(?: of .*)?", re.I)
_TODAY = re.compile(r"today|today['’]s date|(?:the )?current date|(?:the )?date of (?:this|the) (?:report|memo)", re.I)
_FORM = re.compile(  # words that only say how to answer
    rf"\b(?:(?:in|at most|under|up to|within|about) )?(?:{_COUNT}|an?|a few|few|several)(?:[ -](?:or|to) \w+)?"
    r"(?: short| brief| plain| full)? (?:word|sentence|paragraph|line|bullet)s?\b|"
    r"\b(?:(?:a |the |your )?(?:short |brief )?answer(?: here)?|value|fill in|todo|tbd|briefly|"
    r"with (?:a |its )?(?:source|citation)s?|yes ?(?:/|or) ?no)\b|^(?:number|text|date|name|details?)$",
    re.I,
)


@dataclass(frozen=True)
class Slot:
    """`label` is the heading, column or lead-in that the words are read with, and `subject` is whom it is about."""

    words: str
    label: str
    place: Place
    section: str = ""
    subject: str = ""
    kind: Kind = "fact"
    type: str = "text"
    choices: tuple[str, ...] = ()
    example: str = ""
    most_words: int = 0
    most_sentences: int = 0
    repeat: int = 0  # the most copies of its section, row or item
    line: int = 0

    @property
    def ask(self) -> str:
        """The words, less those about the answer's form."""
        if self.words.endswith(("?", "？")):
            return self.words
        if "?" in self.words:
            return self.words.partition("?")[0] + "?"
        repeated = _REPEAT.search(self.words)
        words = (repeated[1] or repeated[2]) if repeated else self.words
        return " ".join(_FORM.sub(" ", words).split()).strip(" ,;:.()…")

    @property
    def name(self) -> str:
        return ": ".join(filter(None, [self.subject, self.label or self.words]))

    @property
    def instruction(self) -> str:
        """All that a model is told about it."""
        where = " > ".join(dict.fromkeys(filter(None, [self.section, self.subject, self.label])))
        rules = [
            f"one of: {', '.join(self.choices)}" if self.choices else "",
            f"a {self.type} value" if self.type not in ("text", "choice") else "",
            f"at most {self.most_words} words" if self.most_words else "",
            f"in the form of this example, which is not a fact: {self.example}" if self.example else "",
        ]
        notes = "; ".join(filter(None, rules))
        return " — ".join(filter(None, [where, self.words])) + (f" ({notes})" if notes else "")


def length_in(text: str) -> tuple[int, int]:
    """The most words and the most sentences that a text allows, or 0."""

    def amount(unit: str) -> int:
        found = re.search(rf"(?<!at least )\b(?:\w+(?:-|–| to | or ))?{_COUNT}[ -](?:\w+ )?{unit}s?\b", text, re.I)
        return int(_COUNTS.get(found[1].lower()) or found[1]) if found else 0

    return amount("word"), amount("sentence")


def _kind(slot: Slot) -> Kind:
    asks = is_question(slot.label) or slot.words.endswith(("?", "？"))
    if _TODAY.fullmatch(slot.words) or (
        slot.words.lower() == "date" == (slot.label.lower() or "date") and slot.place != "cell"
    ):
        return "today"
    if _TITLE.fullmatch(slot.words) and not slot.subject and (slot.place == "heading" or not slot.label):
        return "title"
    if _CREATIVE.search(slot.ask or slot.label) and not is_question(slot.ask or slot.label):
        return "creative"
    if slot.type == "list" or (slot.repeat and slot.place == "item") or re.match(r"(?:a )?(?:bullet|list)", slot.words):
        return "summary" if _SUMMARY.match(slot.label) and not slot.repeat else "list"
    if not asks and slot.place != "cell" and (_SUMMARY.match(slot.label) or _SUMMARY.match(slot.words)):
        about = re.search(r"\b(?:of|on) (?!the (?:above|findings|report|main|key)|all|this|it\b)", slot.words)
        return "summary" if not about or _SUMMARY.match(slot.label) else "section"
    long = "paragraph" in slot.words.lower() or slot.most_sentences > 1 or slot.most_words > 40
    short = asks or slot.type != "text" or slot.most_sentences == 1 or 0 < slot.most_words <= 40
    short = short or bool(re.match(rf"(?:{QUESTION_WORD}(?<!what)(?<!how)(?<!why)|how m\w+)\b", slot.words))
    return "section" if slot.place in ("block", "item") and (long or not short) else "fact"


def interpret(slot: Slot, spec: dict[str, Any]) -> Slot:
    """The slot with its front matter applied, and what its words imply."""
    if unknown := set(spec) - {"type", "choices", "example", "length", "repeat"}:
        raise Mistake(f"slots have type, choices, example, length and repeat, not {', '.join(sorted(unknown))}")
    choices = spec.get("choices") or []
    choices = tuple(str(one).strip() for one in (choices.split(",") if isinstance(choices, str) else choices))
    implied = "choice" if choices else "yes/no" if re.search(r"\byes ?(?:/|or) ?no\b", slot.words, re.I) else "text"
    implied = slot.words.lower() if slot.words.lower() in ("number", "date") and slot.label else implied
    kind = TYPES.get(re.sub(r"[ _-]+(?:or )?", "/", str(spec.get("type", implied)).strip().lower()))
    if not kind or (kind == "choice" and not choices):
        raise Mistake(f"the type of {{{slot.words}}} must be text, number, date, yes/no, list, or choice with choices")
    length, hints = str(spec.get("length", "")), "" if slot.words.endswith(("?", "？")) else slot.words
    words, sentences = length_in(f"{length} words" if length.isdigit() else length or hints)
    if length and not (words or sentences or "paragraph" in length):
        raise Mistake(f"the length of {{{slot.words}}} must be like 50 words or 2 sentences")
    wanted = str(spec.get("repeat", bool(_REPEAT.search(hints)))).lower()
    repeat = min(int(wanted), MOST_REPEATS) if wanted.isdigit() else 0 if wanted in ("false", "no") else MOST_REPEATS
    slot = replace(slot, type=kind, choices=choices, example=str(spec.get("example", "")), repeat=repeat)
    slot = replace(slot, most_words=words, most_sentences=sentences)
    return replace(slot, kind=_kind(slot))


def wants_yes_or_no(slot: Slot, question: str) -> bool:
    either = re.search(r"\bor\b", question) and not re.search(r"\b(?:either|both)\b", question)
    return slot.type == "yes/no" or (slot.type == "text" and bool(YES_NO.match(question)) and not either)
