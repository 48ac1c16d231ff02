"""Reads a value straight from a table: its column is what the slot asks for, and its row is the subject."""

import re

from autoagent.core.language import coverage, stems
from autoagent.documents.answers import Piece, fitted
from autoagent.documents.relevance import Relevance
from autoagent.documents.research import specifics
from autoagent.documents.slots import Slot
from autoagent.documents.subjects import fields
from autoagent.sources.passages import Passage

LEAST_LIKENESS = 0.55


def _candidates(slot: Slot, passage: Passage, topic: str) -> list[tuple[str, str]]:
    """The names and values that a row offers for this slot."""
    row, asked = fields(passage.text), f"{specifics(slot)} {slot.subject or topic}"
    if not row:
        return []
    if slot.subject and any(coverage(slot.subject, header) == 1 for header, _ in row[1:]):  # a column for each subject
        return [(row[0][1], row[-1][1])]
    if slot.subject or any(coverage(value, asked) == 1 for _, value in row[:2] if re.search(r"[^\W\d]{2}", value)):
        named = [(header, value) for header, value in row if coverage(value, asked) < 1]
        return named + [(row[0][1], row[1][1])] * (len(row) == 2)
    return []


def _with_unit(slot: Slot, header: str, value: str) -> str:
    if slot.type == "yes/no":
        return value.capitalize()
    unit, per = re.search(r"\((.{1,12})\)", header), re.search(r"\bper \w+", header)
    extras = [unit[1] if unit else "", per[0] if per else ""] if value[-1:].isdigit() else []
    return " ".join([value, *(extra for extra in extras if extra and extra not in slot.label)])


def from_table(slot: Slot, evidence: list[Passage], topic: str, relevance: Relevance) -> list[Piece]:
    """Nothing unless one value fits best."""
    found = [(header, value, one) for one in evidence for header, value in _candidates(slot, one, topic)]
    names = [re.sub(r"\(.*?\)|\bper \w+", "", header).strip() for header, _, _ in found]
    asked, own = specifics(slot), stems(specifics(slot)) - stems(slot.subject or topic)
    scores = relevance.likeness(asked, names)
    for n, name in enumerate(names):
        years = {word for word in own | stems(name) if word.isdigit()}
        if years and not years <= own & stems(name) and any(word.isdigit() for word in own):
            scores[n] = 0  # another year's column
        elif stems(name) and (stems(name) <= own or (own and own <= stems(name))):
            scores[n] = 2 + len(stems(name) & own) / len(stems(name) | own)
        elif own & stems(name) and len(own) <= 3:
            scores[n] = (
                min(scores[n], 0.0) if len(own) > 1 and len(stems(name)) > 1 else scores[n]
            )  # "net" is not "gross"
    best = [one for one, score in zip(found, scores, strict=True) if score == max(scores) >= LEAST_LIKENESS]
    if len({value for _, value, _ in best}) != 1:
        return []
    header, value, passage = best[0]
    return fitted(slot, [Piece(_with_unit(slot, header, value), [passage.id])])
