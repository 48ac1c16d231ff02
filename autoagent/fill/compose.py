"""Writes the slots that need no source, such as a summary or a poem, from the goal and the filled document."""

import re
from datetime import date

from autoagent.core.language import coverage, sentences
from autoagent.core.markdown import LIST_ITEM, bare
from autoagent.core.prompts import prompt, section
from autoagent.evidence.citations import OUR_MARKER, as_evidence
from autoagent.evidence.support import figures, unsupported
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.chart import choose_series
from autoagent.fill.check import Checker, shortened
from autoagent.fill.job import Job
from autoagent.fill.render import DISAGREEMENT
from autoagent.fill.review import Entry, Reviewer
from autoagent.fill.small.sections import held_to_findings
from autoagent.model.client import Model, estimate
from autoagent.sources.index.archive import Archive
from autoagent.templates.slots import Slot

Findings = list[tuple[Slot, Answer]]


def _agreed(answer: Answer) -> list[Piece]:
    """Shown a dispute, a small model states one side of it as fact."""
    return [one for one in answer.pieces if answer.status == Status.FILLED and not one.is_disputed]


def _material(findings: Findings, room: int, markers: bool) -> str:
    """Every slot's first piece, then every second one, and so on, as far as the room goes."""
    depth = max([len(answer.pieces) for _, answer in findings], default=1)
    while True:
        lines = []
        for slot, answer in findings:
            agreed = _agreed(answer)
            pieces = [bare(one.text) + "".join(f"[^p{n}]" for n in one.cites if markers) for one in agreed[:depth]]
            lacking = DISAGREEMENT if any(one.is_disputed for one in answer.pieces) else "not known"
            lines.append(f"- {slot.name}: {' '.join(pieces) or lacking}")
        if depth <= 1 or estimate("\n".join(lines)) <= room:
            return "\n".join(lines)[: room * 4]
        depth = depth * 2 // 3


def _pieces(text: str, slot: Slot) -> list[Piece]:
    pieces: list[Piece] = []
    text = re.sub(r"^#+ +" if slot.kind == "title" else r"^#+ +.*", "", text, flags=re.M)
    text = re.sub(rf"(?i)\A\W*{re.escape(slot.label)}[*_]*:[*_]*", "", text) if slot.label else text
    for paragraph in re.split(r"\n\s*\n", text):
        lines = [LIST_ITEM.sub("", line) for line in paragraph.split("\n") if re.search(r"\w", line)]
        parts = lines if slot.kind != "summary" else [one for line in lines for one in sentences(line)]
        for number, part in enumerate(parts):
            cites = list(dict.fromkeys(int(one) for one in OUR_MARKER.findall(part)))
            pieces.append(Piece(re.sub(rf" *{OUR_MARKER.pattern}", "", part).strip(), cites, not number))
    return list({piece.text: piece for piece in pieces}.values())


def _are_alike(one: str, other: str) -> bool:
    return max(coverage(one, other), coverage(other, one)) >= 0.6


class Composer:
    def __init__(self, model: Model, archive: Archive, checker: Checker, reviewer: Reviewer, job: Job) -> None:
        self._model, self._archive, self._checker, self._reviewer, self._job = model, archive, checker, reviewer, job

    def _with_citations(self, piece: Piece, findings: Findings) -> Piece:
        """The document's own citations for each of the sentence's figures, and for a finding that it repeats."""
        known = [(slot, one) for slot, answer in findings if answer.status == Status.FILLED for one in answer.pieces]
        known.sort(key=lambda pair: -coverage(f"{pair[0].name} {pair[1].text}", piece.text))
        allowed = {number for _, one in known for number in one.cites}
        cites = [number for number in piece.cites if number in allowed]

        def missing(numbers: list[int]) -> list[str]:
            return unsupported(piece.text, [as_evidence(one) for one in self._archive.passages(numbers)])

        if figures(piece.text):
            for _, one in known:
                if missing(cites) and len(missing(cites + one.cites)) < len(missing(cites)):
                    cites += [number for number in one.cites if number not in cites]
        if not cites:
            cites = next((one.cites for _, one in known[:1] if _are_alike(one.text, piece.text)), [])
        return piece._replace(cites=cites)

    def _grounded(self, pieces: list[Piece], findings: Findings) -> list[Piece]:
        """Held to a whole report at once, a small model's review lets nearly any sentence pass."""
        known = [one for _, answer in findings for one in _agreed(answer)]
        if known and self._job.is_research and self._model.profile.by_sentence:
            held = (one for piece in pieces for one in held_to_findings(piece, known, self._job.topic))
            pieces = list({one.text: one for one in held}.values())
        return [self._with_citations(one, findings) for one in pieces]

    def _write(self, slot: Slot, material: str, problem: str) -> list[Piece]:
        profile = self._model.profile
        text = prompt(
            "compose",
            goal=self._job.goal,
            context=self._job.wishes + section("Earlier attempts", self._job.hindsight()),
            findings=section("The document so far", material),
            slot=slot.instruction,
            cite="After each fact, repeat its markers. Give no figure that is not above." if "[^p" in material else "",
            problem=section("Your last try failed", problem),
        )
        reply = self._model.chat(
            [{"role": "user", "content": text}], cap=40 if slot.kind == "title" else profile.prose_reply
        )
        pieces = _pieces(reply.answer, slot)
        return pieces[:-1] if reply.cut_off and len(pieces) > 1 else pieces

    def compose(self, slot: Slot, findings: Findings) -> Answer:
        if slot.kind == "today":
            return Answer(Status.FILLED, [Piece(date.today().isoformat(), [])])
        if slot.kind == "chart":
            return choose_series(self._model, slot, findings)
        profile, topic = self._model.profile, self._job.topic
        if slot.kind == "title" and topic and (profile.led or slot.label):
            return Answer(Status.FILLED, [Piece(topic[0].upper() + topic[1:], [])])
        material = _material(findings, min(2 * profile.whole, self._model.room // 2), markers=not profile.by_sentence)
        if slot.kind != "summary":
            pieces = [one._replace(cites=[]) for one in shortened(slot, self._write(slot, material, ""))]
            return Answer(Status.FILLED if pieces else Status.NOT_FOUND, pieces[:1] if slot.kind == "title" else pieces)
        best, problem = Answer(Status.NOT_FOUND), ""
        for _ in range(profile.rounds):
            drafted = self._grounded(self._write(slot, material, problem), findings)
            checked, faults = self._checker.sound(slot, drafted)
            verdicts = self._reviewer.review([Entry(slot, one) for one in checked], material or self._job.users_words)
            faults += [f'"{one.text}": {why}' for one, why in zip(checked, verdicts, strict=True) if why]
            problem = "; ".join(faults)
            passed = [one for one, why in zip(checked, verdicts, strict=True) if not why]
            if passed:
                best = Answer(Status.FILLED, passed, problem)
            elif best.status != Status.FILLED:
                best = Answer(Status.UNSURE if checked else Status.NOT_FOUND, checked, problem)
            if not faults or (profile.led and passed) or self._model.budget.nearly_spent(steps=False):
                break
        return best
