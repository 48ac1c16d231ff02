"""What code checks of a draft: its type, its passages and its quantities. It also runs formulas and queries."""

import re
from collections.abc import Iterable, Mapping, Sequence

from autoagent.core.errors import Mistake
from autoagent.core.language import sentences, word_count
from autoagent.core.markdown import bare
from autoagent.core.text import urls
from autoagent.evidence.citations import as_evidence, quotation, with_operands
from autoagent.evidence.dates import dates
from autoagent.evidence.given import not_the_users, without_given
from autoagent.evidence.quantities import quantities
from autoagent.evidence.results import Queries, keep_calculation, work_out
from autoagent.evidence.sql import shown
from autoagent.evidence.support import unsupported
from autoagent.evidence.units import Unit, is_currency, unit_in
from autoagent.fill import figures as typed
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.job import Job
from autoagent.fill.tasks import Formula, Query
from autoagent.sources.index.archive import Archive
from autoagent.templates.slots import PROSE, Slot

MOST_RESULTS = 30  # rows of a query that can stand in a slot


def label_of(slot: Slot) -> str:
    """The template's words beside a value, which may give its figures their unit."""
    return f"{slot.label} {slot.lead}"


def wanted_unit(slot: Slot, request: str = "") -> Unit:
    units = [unit_in(text) for text in (label_of(slot), slot.words, slot.question, request)]
    name = "%" if "%" in f"{label_of(slot)} {slot.question}" else next((one.name for one in units if one.name), "")
    return Unit(next((one.scale for one in units if one.scale), 0), name)


def type_fault(slot: Slot, value: str) -> str:
    if slot.kind == "number" and not quantities(value, words=True):
        return "it must be a number"
    if slot.kind == "date" and not (dates(value) or re.search(r"(?<![\d,.])\d{3,4}(?![\d,.]\d)", value)):
        return "it must be a date"
    if slot.choices and value.casefold().strip(" .") not in (one.casefold().strip(" .") for one in slot.choices):
        return f"it must be one of: {', '.join(slot.choices)}"
    return ""


def length_fault(slot: Slot, pieces: Sequence[Piece]) -> str:
    value = " ".join(bare(piece.text) for piece in pieces)
    if slot.most_words and word_count(value) > slot.most_words:
        return f"it is longer than {slot.most_words} words"
    if slot.most_sentences and len(sentences(value)) > slot.most_sentences:
        return f"it is longer than {slot.most_sentences} sentences"
    return ""


def shortened(slot: Slot, pieces: list[Piece]) -> list[Piece]:
    """The longest opening run of the pieces that has the slot's length, or else the first."""
    return next((pieces[:n] for n in range(len(pieces), 0, -1) if not length_fault(slot, pieces[:n])), pieces[:1])


def evidence_fault(piece: Piece, archive: Archive, label: str = "", given: Iterable[str] = (), users: str = "") -> str:
    """Why a piece cannot stand beside its citations, or nothing."""
    if not re.search(r"\w", piece.text) or re.fullmatch(r"\{.*\}", piece.text.strip()):
        return "it is empty"
    evidence = [
        as_evidence(one, quotation(one, [piece.quote or piece.text, piece.text]))
        for one in archive.passages(piece.cites)
    ]
    words = without_given(bare(piece.text), given)
    missing = not_the_users(unsupported(words, evidence, label), words, users)
    if missing:
        return f"{', '.join(missing)} is not in the passages that it cites"
    unseen = [url for url in urls(piece.text) if not archive.was_shown(url)]
    if unseen:
        return f"the link {unseen[0]} is in no source"
    return ""


class Checker:
    """`given` are the template's own words and its subjects' names, whose numbers need no source."""

    def __init__(self, archive: Archive, queries: Queries, job: Job, given: list[str]) -> None:
        self._archive, self._queries, self._job, self.given = archive, queries, job, given

    def sound(self, slot: Slot, pieces: list[Piece]) -> tuple[list[Piece], list[str]]:
        """The pieces that pass, and what is wrong with the others or with the whole."""
        passed, faults = [], []
        for piece in pieces:
            if slot.kind not in PROSE:  # a computed value leads straight to its figures
                piece = piece._replace(cites=[one.id for one in with_operands(piece.cites, self._archive)])
            words = piece._replace(text="x") if slot.choices and piece.text in slot.choices else piece
            fault = evidence_fault(words, self._archive, label_of(slot), self.given)
            if fault and slot.kind in PROSE:
                fault = self._with_users_figures(slot, piece)
            if slot.kind not in PROSE and not slot.is_kind_guessed:
                fault = fault or type_fault(slot, bare(piece.text))
            if fault:
                faults.append(f'"{piece.text}": {fault}')
            else:
                passed.append(piece)
        faults += filter(None, [length_fault(slot, passed)])
        return shortened(slot, passed), faults

    def _with_users_figures(self, slot: Slot, piece: Piece) -> str:
        """A goal may state what is to be checked, so its figures count only in a summary."""
        users = self._job.users_words if slot.kind == "summary" else self._job.guidance()
        fault = evidence_fault(piece, self._archive, label_of(slot), self.given, users)
        if not fault:
            self.given += sentences(bare(piece.text))
        return fault

    def _figure_of(self, slot: Slot, done: Mapping[Slot, Answer]) -> typed.Figure:
        answer = done.get(slot)
        if not answer or answer.status != Status.FILLED:
            raise Mistake(f"the formula needs {slot.name}, which has no value")
        for passage in self._archive.passages(answer.cites):
            try:
                return typed.figure_for(answer.pieces[0].text, label_of(slot), passage)
            except Mistake:
                continue
        raise Mistake(f"the formula needs {slot.name}, which is no number")

    def computed(self, slot: Slot, formula: Formula, done: Mapping[Slot, Answer], request: str) -> Piece:
        """Raises Mistake with the cause."""
        used = {
            name: self._figure_of(one, done) if isinstance(one, Slot) else one for name, one in formula.operands.items()
        }
        wanted, stated = wanted_unit(slot, request), unit_in(label_of(slot))
        quote = " ".join(one.quote for one in used.values())
        lone = used.get(formula.expression.strip("() "))
        if lone:
            value, unit, cited, decimals = lone.value, lone.unit, lone.passage, None
        else:
            working, unit = typed.working(formula.expression, used, wanted)
            words = " ".join([self._job.users_words, slot.instruction])
            cited = keep_calculation(working, self._archive, words, typed.unit_words(unit)).id
            value, decimals = work_out(working), formula.decimals
        # Only English amounts of money are respelled: elsewhere, 2,340 may be read as a decimal.
        is_respelled = unit.scale or wanted.scale or (is_currency(unit.name) and self._job.in_english)
        if lone and value >= 0 and unit.name != "%" and not is_respelled:
            return Piece(_with_its_code(lone.written.strip("()"), quote), [cited], quote=quote)
        piece = Piece(typed.written(value, unit, wanted, decimals, stated), [cited], quote=quote)
        if evidence_fault(piece, self._archive, label_of(slot)):  # rounded too far to be fair
            piece = piece._replace(text=typed.written(value, unit, wanted, None, stated))
        return piece

    def queried(self, slot: Slot, query: Query) -> list[Piece]:
        """Raises Mistake with the cause."""
        location = next((one for one in sorted(self._archive.spreadsheets()) if one.endswith(query.location)), "")
        result, passage = self._queries.run(location or query.location, query.sql)
        texts = list(dict.fromkeys(", ".join(filter(None, map(_short, row))) for row in result.rows))
        if len(texts) > (MOST_RESULTS if slot.kind != "number" else 1):
            raise Mistake(f"the query gave {len(texts)} different rows, too many for this slot")
        texts = [text for text in texts if text]
        if slot.kind == "list":
            return [Piece(text, [passage.id]) for text in texts]
        return [Piece("; ".join(texts), [passage.id])]


def _short(value: str | int | float | None) -> str:
    return shown(round(value, 2) if isinstance(value, float) and abs(value) >= 1 else value)


def _with_its_code(figure: str, quote: str) -> str:
    """The 4471 of MW-4471 is nothing by itself."""
    uses = set(re.findall(rf"(?<![\w-])(?:[A-Z]+[-/]?)*{re.escape(figure)}(?:[-/][A-Z]+\b)*(?!\d)", quote))
    return (
        uses.pop()
        if len(uses) == 1 and figure.isdigit() and not any(map(is_currency, re.findall("[A-Z]+", *uses)))
        else figure
    )
