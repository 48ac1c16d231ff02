"""Writes the slots that need no source, such as a summary or a poem, from the goal and the other slots."""

import re
from datetime import date

from autoagent.core.language import coverage, is_english, sentences
from autoagent.core.prompts import prompt, section
from autoagent.documents.answers import FILLED, Answer, Brief, Piece, fitted, piece_fault
from autoagent.documents.citations import OUR_MARKER
from autoagent.documents.markdown import LIST_ITEM, bare
from autoagent.documents.slots import Slot
from autoagent.model.client import Model, estimate
from autoagent.sources.library import Library

Findings = list[tuple[Slot, Answer]]


def _material(findings: Findings, room: int, markers: bool) -> str:
    """Every slot's first piece, then every second one, and so on, as far as the room goes."""
    depth = max([len(answer.pieces) for _, answer in findings], default=1)
    while True:
        lines = [
            f"- {slot.name}: "
            + " ".join(bare(p.text) + "".join(f"[^p{n}]" for n in p.cites if markers) for p in answer.pieces[:depth])
            for slot, answer in findings
        ]
        if depth <= 1 or estimate("\n".join(lines)) <= room:
            return "\n".join(lines)[: room * 4]
        depth = depth * 2 // 3


def _grounded(text: str, findings: Findings) -> Piece | None:
    """A small model's sentence stands only if one finding says nearly the same, and then it cites that."""
    known = [(f"{slot.name} {piece.text}", piece) for slot, answer in findings for piece in answer.pieces]
    source, piece = max(known, key=lambda pair: coverage(text, pair[0]))
    denies = [bool(re.search(r"\b(?:not|no|never)\b|n['’]t", one, re.I)) for one in (text, source)]
    return Piece(text, piece.cites) if coverage(text, source) >= 0.85 and denies[0] == denies[1] else None


def _leads(findings: Findings, most: int) -> list[Piece]:
    """The opening of each finding, for when the model's summary cannot be trusted."""
    pieces = []
    for slot, answer in sorted(findings, key=lambda pair: pair[0].kind == "fact")[:most]:
        first = answer.pieces[0]
        text = sentences(bare(first.text))[-1]
        labelled = len(text.split()) < 6 and not re.search(r"\d", slot.name)
        pieces.append(Piece(f"{slot.name.rstrip('?')}: {text.rstrip('.')}." if labelled else text, first.cites))
    return pieces


def compose(slot: Slot, findings: Findings, model: Model, library: Library, brief: Brief) -> Answer:
    if slot.kind == "today":
        return Answer.of([Piece(date.today().isoformat(), [])])
    if slot.kind == "title" and brief.topic and (model.small or not re.search("title|headline", slot.words, re.I)):
        return Answer.of([Piece(brief.topic[0].upper() + brief.topic[1:], [])])
    findings = [(other, answer) for other, answer in findings if answer.status == FILLED]
    material = _material(findings, 600 if model.small else model.room // 2, markers=not model.small)
    context = section("Instructions from the user", brief.guidance()) + section("Earlier attempts", brief.hindsight)
    text = model.ask(
        prompt(
            "compose",
            goal=brief.goal.text if not model.small or slot.kind == "creative" else brief.topic,
            context=context + section("Findings", material),
            slot=slot.instruction,
            cite="" if model.small or not findings else "After each fact, repeat its marker from the findings.",
        ),
        cap=(160 if model.small else 1200) if slot.kind != "title" else 40,
    )
    evidence = {one.id: one for one in library.passages(n for _, a in findings for p in a.pieces for n in p.cites)}
    pieces = []
    for paragraph in re.split(r"\n\s*\n", re.sub(r"^#+ +" + ".*" * (slot.kind != "title"), "", text, flags=re.M)):
        lines = [LIST_ITEM.sub("", line) for line in paragraph.split("\n")]
        parts = lines if slot.kind == "creative" else [one for line in lines for one in sentences(line)]
        for number, part in enumerate(parts):
            cites = [int(n) for n in OUR_MARKER.findall(part) if int(n) in evidence]
            piece: Piece | None = Piece(OUR_MARKER.sub("", part).strip(), cites, not number)
            if model.small and slot.kind == "summary" and findings and is_english(material):
                piece = _grounded(bare(part), findings) if part.rstrip().endswith(".") else None
            given = f"{brief.goal.text} {material}" if slot.kind != "creative" else part
            if piece and piece not in pieces and not piece_fault(piece, evidence, library, given):
                pieces.append(piece)
    if slot.kind == "summary" and findings and len(pieces) < (2 if model.small else 1):
        pieces = [one for one in _leads(findings, 3) if not piece_fault(one, evidence, library, material)]
    return Answer.of(fitted(slot, pieces[:1] if slot.kind == "title" else pieces))
