"""Turns a slot into a question, and a span of a passage into words that can stand in a document."""

import re

from autoagent.core.language import CJK, QUESTION_WORD, YES_NO, coverage, is_question, sentence_spans, stems
from autoagent.documents.markdown import LIST_ITEM, bare
from autoagent.documents.numbers import figures, stated
from autoagent.documents.slots import Slot

_NAME_WORD = r"[A-Z][\w'’-]*"


def question_for(slot: Slot, topic: str) -> str:
    about, label, ask = slot.subject or topic, slot.label.replace(" … ", " what "), slot.ask
    worded = next((text for text in (ask, label) if is_question(text) or YES_NO.match(text)), "")
    if is_question(label) and (label.endswith("?") or not is_question(ask)):
        worded = label
    if not worded:
        thing = ask if ask and (not label or stems(label) & stems(ask) or slot.place != "block") else label
        thing = re.sub(r"^(?:the|its|their|an?) ", "", thing or ask, flags=re.I)
        if slot.type == "yes/no":
            return f"Does {about} have {thing}?"
        return f"What is the {thing} of {about}?" if about else f"What is the {thing}?"
    worded = re.sub(r"^whether ", "Is it true that ", worded.strip(" *_?？"), flags=re.I)
    if about and coverage(about, worded) == 0 and (slot.subject or not label.endswith("?")):
        named, replaced = re.subn(r"\b(?:it|they)\b", lambda _: about, worded, count=1)
        worded = named if replaced else f"{about}: {worded}" if slot.subject else worded
    return worded[:1].upper() + worded[1:] + ("？" if CJK.search(worded) else "?")


def alternatives(question: str) -> list[str]:
    """The two names that a question asks us to choose between."""
    name = rf"{_NAME_WORD}(?:\.?(?: (?:of|the|and|de|van|von|in|on|a|&))* (?:{_NAME_WORD}|\d+))*"
    found = re.search(rf"\"?({name})\"?,? or (?:the )?\"?({name})", question[1:])
    compared = re.search(r"\b(?:out of|between)\b", question) and re.match(r"wh(?:ich|o)\b", question, re.I)
    if not found and compared:
        plain = name.replace("|and", "")
        found = re.search(rf"\b(?:out of|between) ({plain}) and ({plain})", question)
    return list(found.groups()) if found and re.search(rf"\b{QUESTION_WORD}\b", question, re.I) else []


def whole_phrase(text: str, start: int, end: int) -> tuple[int, int]:
    """A span grown to whole words, the rest of a name, and the unit of a bare number."""
    start += len(text[start:end]) - len(text[start:end].lstrip())
    left = re.search(r"[0-9A-Za-zÀ-ԯ$€£-]*$", text[:start])
    right = re.match(r"[0-9A-Za-zÀ-ԯ%]*", text[end:])
    start, end = left.start() if left else start, end + (right.end() if right else 0)
    if text[start : start + 1].isupper() and (more := re.search(rf"(?<=[a-z,] )(?:{_NAME_WORD} )+$", text[:start])):
        start = more.start()
    if re.search(rf"{_NAME_WORD}$", text[start:end]) and (more := re.match(rf"(?: {_NAME_WORD})+", text[end:])):
        end += more.end()
    return start, end


def with_unit(text: str, start: int, end: int) -> str:
    """The span, and for a count, the few words that say what is counted."""
    counted = re.fullmatch(
        r"[\d,.]+(?:st|nd|rd|th)?|two|three|four|five|six|seven|eight|nine|ten", text[start:end], re.I
    )
    following = re.match(r"(?: (?!(?:and|in|of|for|to|at|by|the|with|on|as|when|after)\b)[A-Za-z]+){1,2}", text[end:])
    if re.fullmatch(r"[a-z-]+", text[start:end]) and not counted:  # a lone word says little without its clause
        lead = re.search(r"(?:^|[,;:.] )((?:[\w'’-]+ ){1,5})$", text[:start])
        start = lead.start(1) if lead else start
    is_year = re.fullmatch(r"1\d{3}|20\d\d", text[start:end])
    return bare(text[start : end + (following.end() if counted and following and not is_year else 0)]).strip(' ,;:."“”')


def in_context(text: str, start: int, end: int, most_words: int) -> str:
    """The span in bold, within its sentence. Clauses far from it give way to an ellipsis."""
    around = [(a, b) for a, b in sentence_spans(text) if a < end and b > start] or [(start, end)]
    first, last = min(around[0][0], start), max(around[-1][1], end)
    before, span, after = text[first:start], text[start:end], text[end:last]
    left, right = LIST_ITEM.sub("", before).split(" "), after.split(" ")
    room = max(0, most_words - len(re.findall(r"\w+", span)))

    def size(words: list[str]) -> int:
        return len(re.findall(r"\w+", " ".join(words)))

    cut_left = cut_right = False
    while size(left) + size(right) > room and len(left) + len(right) > 2:
        if size(left) >= size(right) and len(left) > 1:
            left, cut_left = left[1:], True
        elif len(right) > 1:
            right, cut_right = right[:-1], True
        else:
            left, cut_left = left[1:], True
    if cut_left and (breaks := [n for n, word in enumerate(left[:-4]) if word.endswith((",", ";", ":"))]):
        left = left[breaks[0] + 1 :]
    if cut_right and (breaks := [n for n, word in enumerate(right) if word.endswith((",", ";", ":")) and n >= 3]):
        right = right[: breaks[-1] + 1]
    tail = " ".join(right).rstrip(",;: ") + " …" if cut_right else " ".join(right)
    marked = bare("… " * cut_left + f"{' '.join(left)}\ue000{span}\ue001{tail}")
    return re.sub(r"\ue000(\W*)(.*?)(\W*)\ue001", r"\1**\2**\3", marked).replace("****", "")


def is_plausible(question: str, span: str) -> bool:
    """An answer says something new, and has a number where the question asks for an amount."""
    amount = re.match(r"What is the (?:[\w-]+ ){0,2}(?:price|cost|fee|revenue|number|year|height|weight)\b", question)
    has_number = stated(span) or re.search(r"\b(?:free|none|no)\b", span, re.I)
    return (
        bool(span.strip() and span.strip(" .").casefold() not in question.casefold() and (has_number or not amount))
        or " or " in question
    )


def typed(slot: Slot, span: str) -> str:
    """The part of a span that has the slot's type."""
    if slot.type == "number" and (len(found := figures(span)) > 1 or len(span.split()) > 6) and found:
        return found[0][0]
    return span
