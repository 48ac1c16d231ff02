"""Writes the slots that need no source, such as a summary or a poem, from the goal and the other slots."""

import re
from datetime import date

from autoagent.core.language import is_english, sentences
from autoagent.core.prompts import prompt, section
from autoagent.documents import digests
from autoagent.documents.answers import FILLED, Answer, Brief, Piece, fitted, piece_fault
from autoagent.documents.citations import OUR_MARKER
from autoagent.documents.digests import Findings
from autoagent.documents.markdown import LIST_ITEM, bare
from autoagent.documents.slots import Slot
from autoagent.model.client import Model, estimate
from autoagent.sources.archive import Archive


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


def compose(slot: Slot, findings: Findings, model: Model, archive: Archive, brief: Brief) -> Answer:
    if slot.kind == "today":
        return Answer.of([Piece(date.today().isoformat(), [])])
    if slot.kind == "title" and brief.topic and (model.small or not re.search("title|headline", slot.words, re.I)):
        return Answer.of([Piece(brief.topic[0].upper() + brief.topic[1:], [])])
    findings = [(other, answer) for other, answer in findings if answer.status == FILLED]
    if model.small and slot.kind == "summary" and any(other.subject for other, _ in findings) and not slot.subject:
        return Answer.of(digests.across_subjects(slot, findings, model, brief))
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
    evidence = {one.id: one for one in archive.passages(n for _, a in findings for p in a.pieces for n in p.cites)}
    pieces = []
    for paragraph in re.split(r"\n\s*\n", re.sub(r"^#+ +" + ".*" * (slot.kind != "title"), "", text, flags=re.M)):
        lines = [LIST_ITEM.sub("", line) for line in paragraph.split("\n")]
        parts = lines if slot.kind == "creative" else [one for line in lines for one in sentences(line)]
        for number, part in enumerate(parts):
            cites = [int(n) for n in OUR_MARKER.findall(part) if int(n) in evidence]
            piece: Piece | None = Piece(OUR_MARKER.sub("", part).strip(), cites, not number)
            if model.small and slot.kind == "summary" and findings and is_english(material):
                piece = digests.grounded(bare(part), findings) if part.rstrip().endswith(".") else None
            given = f"{brief.goal.text} {material}" if slot.kind != "creative" else part
            if piece and piece not in pieces and not piece_fault(piece, evidence, archive, given):
                pieces.append(piece)
    if slot.kind == "summary" and findings and (model.small or not pieces):
        leads = [one for one in digests.leads(findings) if not piece_fault(one, evidence, archive, material)]
        pieces = digests.distinct(pieces + leads)[: slot.most_sentences or 3]
    return Answer.of(fitted(slot, pieces[:1] if slot.kind == "title" else pieces))
