"""Summaries for a led model, held to what the other slots say."""

import re
from collections import defaultdict

from autoagent.core.command import object_of
from autoagent.core.language import coverage, sentences, word_count
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.documents.answers import Answer, Brief, Piece
from autoagent.documents.extracts import DANGLING
from autoagent.documents.markdown import bare
from autoagent.documents.numbers import figures
from autoagent.documents.slots import Slot
from autoagent.model.client import Model

Findings = list[tuple[Slot, Answer]]


def grounded(text: str, findings: Findings) -> Piece | None:
    """A small model's sentence stands only if one finding says nearly the same, and then it cites that."""
    known = [(f"{slot.name} {piece.text}", piece) for slot, answer in findings for piece in answer.pieces]
    source, piece = max(known, key=lambda pair: coverage(text, pair[0]))
    denies = [bool(re.search(r"\b(?:not|no|never)\b|n['’]t", one, re.I)) for one in (text, source)]
    is_sentence = text[:1].isupper() and word_count(text) >= 5 and ": " not in text and not DANGLING.match(text)
    return (
        Piece(text, piece.cites) if is_sentence and coverage(text, source) >= 0.85 and denies[0] == denies[1] else None
    )


def leads(findings: Findings) -> list[Piece]:
    """The opening of each finding, sections first."""
    pieces = []
    for slot, answer in sorted(findings, key=lambda pair: pair[0].kind == "fact"):
        text = sentences(bare(answer.pieces[0].text))[0]
        whole = text[:1].isupper() and text.endswith((".", "。"))
        if "…" in text or DANGLING.match(text):
            continue
        pieces.append(Piece(text if whole else f"{slot.name.rstrip('?')}: {text.rstrip('.')}.", answer.pieces[0].cites))
    return pieces


def distinct(pieces: list[Piece]) -> list[Piece]:
    kept: list[Piece] = []
    for piece in pieces:
        if coverage(piece.text, " ".join(one.text for one in kept)) < 0.7:
            kept.append(piece)
    return kept


def _ranges(findings: Findings) -> list[Piece]:
    """For each column of like quantities, its lowest and highest."""
    columns = defaultdict(list)
    for slot, answer in findings:
        value = answer.plain
        if slot.subject and len(found := figures(value)) == 1 and len(found[0][1]) == 1 and not figures(slot.name):
            unit = value.replace(found[0][0], "").strip()
            columns[slot.label, unit].append((min(found[0][1]), f"{value} ({slot.subject})", answer.pieces[0].cites))
    pieces = []
    for (label, _), values in columns.items():
        total = sum(slot.label == label for slot, _ in findings)
        if len(values) == total > 1 and min(values)[0] < max(values)[0]:
            low, high = min(values), max(values)
            pieces.append(Piece(f"{label} runs from {low[1]} to {high[1]}.", list(dict.fromkeys(low[2] + high[2]))))
    return pieces


def _pick(slot: Slot, findings: Findings, model: Model, brief: Brief) -> list[Piece]:
    """The model chooses a subject, and the document says that this is all it did."""
    subjects = list(dict.fromkeys(one.subject for one, _ in findings if one.subject))[:12]
    lines = [
        f"{name}: "
        + "; ".join(f"{one.label}: {one_line(answer.plain, 60)}" for one, answer in findings if one.subject == name)
        for name in subjects
    ]
    text = prompt("pick", options="\n".join(lines), goal=f"{brief.topic}. {brief.guidance()}")
    choice = model.ask_json(text, "pick", object_of({"best": {"type": "string", "enum": subjects}}), 40)["best"]
    facts = [(one, answer.pieces[0]) for one, answer in findings if one.subject == choice and not figures(one.label)]
    said = "; ".join(
        f"{one.label.lower()}: {bare(piece.text).rstrip('.')}"
        for one, piece in facts
        if len(sentences(piece.text)) == 1
    )
    cites = list(dict.fromkeys(number for _, piece in facts for number in piece.cites))
    return [
        Piece(f"**{choice}** is the pick of a small model, so weigh it against the others.", []),
        Piece(f"{said[:1].upper()}{said[1:]}.", cites),
    ][: 1 + bool(said)]


def across_subjects(slot: Slot, findings: Findings, model: Model, brief: Brief) -> list[Piece]:
    """A small model mixes subjects up, so code sums up a comparison."""
    if re.search(r"recommend|verdict", f"{slot.label} {slot.words}", re.I):
        return _pick(slot, findings, model, brief)[: slot.most_sentences or None]
    names = list(dict.fromkeys(one.subject for one, _ in findings if one.subject))
    covers = [Piece(f"This covers {', '.join(names[:-1])} and {names[-1]}.", [])] if 1 < len(names) <= 12 else []
    general = leads([pair for pair in findings if not pair[0].subject])
    return ([*([] if general else covers), *_ranges(findings), *general] or leads(findings))[: slot.most_sentences or 3]
