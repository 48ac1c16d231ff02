"""Turns a template into a document on disk, keeping the user's hand edits, and brings one up to date."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from autoagent.core.errors import Halt
from autoagent.core.events import DocumentFilled, Emit, Notice, SlotDone
from autoagent.core.language import sentences
from autoagent.core.markdown import MARKER, bare, footnotes, without
from autoagent.core.mentions import files_in
from autoagent.core.settings import Settings
from autoagent.core.text import decode, digest, one_line
from autoagent.core.threads import side_by_side
from autoagent.documents.merge import merge
from autoagent.documents.record import Attempt, Record
from autoagent.evidence.citations import OURS, cite
from autoagent.fill.answers import OUT_OF_BUDGET, Answer, Status
from autoagent.fill.job import Job
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.templates.slots import COMPOSED, Slot
from autoagent.templates.template import Template, parse
from autoagent.workspace.files import Files

if TYPE_CHECKING:
    from autoagent.fill.pipeline import Filler

KEPT_OPTIONS = ("allow_host", "only_host", "offline", "since", "model", "base_url", "lead", "reader", "embeddings")


class Request(NamedTuple):
    """What the brief says of a document. With `private`, its template was worded from the user's documents."""

    goal: str
    topic: str = ""
    language: str = ""
    web: bool = False
    private: bool = False
    is_answer: bool = False


class Outcome(NamedTuple):
    filled: DocumentFilled
    changes: list[str]  # against the document's last filling
    conflicts: list[str]
    halt: Halt | None


def _body(text: str) -> str:
    return without(text, [note for note in footnotes(text) if OURS.fullmatch(note.label)])


def _difference(old: str, new: str) -> str:
    """Without the sentences that both have."""
    before, after = sentences(old), sentences(new)
    sides = ([one for one in before if one not in after], [one for one in after if one not in before])
    return " → ".join(" ".join(side) or "nothing" for side in sides)


@dataclass(frozen=True)
class DocumentMaker:
    """`instructions` gives the standing ones, and `notes` what the user has told this run so far."""

    settings: Settings
    files: Files
    model: Model
    sources: Sources
    emit: Emit
    run: str
    started: float
    instructions: Callable[[], str]
    notes: Callable[[], str] = field(default=str)
    closing: bool = False  # the run is ending, so what would need a search is marked instead

    def job(self, request: Request) -> Job:
        return Job(
            request.goal,
            request.topic,
            request.language,
            request.web and not self.settings.offline,
            newer_than=self.started - self.settings.max_age,
            request=request.goal if request.is_answer else "",
            started=self.started,
            since=self.settings.since,
            private=request.private,
            closing=self.closing,
        )

    def read_sources(self, request: Request, output: str) -> None:
        self.sources.shelf.sync([name for name in files_in(request.goal) if self.files.exists(name) and name != output])

    def fill(
        self, template: Template, path: str, request: Request, hints: str = "", slots: Collection[str] = ()
    ) -> Outcome:
        """The named `slots` are filled anew, with the `hints`. Hints for no slot in particular are for all."""
        earlier = Record.load(self.files.db, path)
        earlier = earlier if earlier and earlier.template == template.name else None
        self.files.check(path, seen=not earlier)
        self.read_sources(request, path)
        rules = {name: getattr(self.settings, name) for name in KEPT_OPTIONS if self.settings.trusts(name)}
        record = Record(path, template.name, template.text, **request._asdict())
        record.options = {name: value for name, value in rules.items() if value}
        if earlier:
            earlier.note_edits(self.files)
            record.attempts, record.values = earlier.attempts, earlier.values
        job = replace(self.job(request), hints=hints)
        return self._produce(template, record, job, None, None if hints and not slots else slots)

    def refresh(self, record: Record) -> Outcome:
        """Every page is fetched again and every search made anew, whatever their age."""
        self.sources.shelf.sync()
        record.note_edits(self.files)
        request = Request(*(getattr(record, name) for name in Request._fields))
        job = replace(self.job(request), newer_than=time.time())
        return self._produce(parse(record.template, record.template_text), record, job, record.evidence)

    def _produce(
        self, template: Template, record: Record, job: Job, known: list[int] | None, redo: Collection[str] | None = ()
    ) -> Outcome:
        from autoagent.fill.pipeline import Filler

        def guidance() -> str:
            record.notes = self.notes() or record.notes
            return "\n".join(filter(None, [self.instructions(), record.notes]))

        def hindsight() -> str:
            room = self.model.profile.hindsight * 4
            return record.hindsight(self.files, room) if room else ""

        def report(slot: Slot, answer: Answer, done: int, total: int) -> None:
            self.emit(SlotDone(record.path, slot.name, answer.status.value, one_line(answer.plain, 300), done, total))

        job = replace(job, guidance=guidance, hindsight=cache(hindsight))
        filler = Filler(self.model, self.sources, job, report, refreshing=known is not None)
        if known is not None:
            pages = {one.location for one in self.sources.archive.passages(known) if one.kind == "web"}
            side_by_side(filler.web.fetch, sorted(pages))
            for query in record.queries:
                filler.web.search(query)
        body = filler.fill(template, redo)
        quotes: dict[int, list[str]] = {}
        for piece in (piece for answer in filler.answers.values() for piece in answer.pieces):
            for number in piece.cites:
                quotes.setdefault(number, []).append(piece.quote or piece.text)
        rendered = cite(body, self.sources.archive, quotes)
        with self.files.workspace.writing:
            text, conflicts = self._keep_edits(record, rendered, refreshing=known is not None)
            self.files.write(record.path, text, seen=not record.attempts)
            self.files.saw(record.path, text.encode())
        for notice in [*(f"{conflict}." for conflict in conflicts), *filler.notices]:
            self.emit(Notice(f"{record.path}: {notice}"))
        filled = _summary(template, record.path, filler, digest(text))
        changes = [
            f"{name}: {_difference(record.values.get(name, ''), filled.values.get(name, ''))}"
            for name in dict.fromkeys([*filled.values, *record.values])
            if record.values.get(name) != filled.values.get(name)
        ]
        attempt = Attempt(self.files.versions.keep(rendered.encode()), filled.version, self.run, [], [])
        if not record.attempts or record.attempts[-1][:2] != attempt[:2]:
            record.attempts.append(attempt)
        record.attempts[-1] = record.attempts[-1]._replace(run=self.run or record.attempts[-1].run)
        record.values, record.queries = filled.values, list(filler.web.queries)
        record.evidence, record.given = sorted(quotes), filler.given
        record.save(self.files.db)
        self.emit(filled)
        return Outcome(filled, changes, conflicts, filler.halt)

    def _keep_edits(self, record: Record, rendered: str, refreshing: bool) -> tuple[str, list[str]]:
        data = self.files.peek(record.path)
        if data is None or not record.attempts:
            return rendered, []
        same = [attempt for attempt in record.attempts if attempt.written == digest(data)]
        base = (same or record.attempts)[-1].rendered
        agents_own = not same and not refreshing and self.files.last_written(record.path) == digest(data)
        if agents_own or base == digest(data):
            return rendered, []
        old, mine = decode(self.files.versions.read(base)), decode(data)
        if old == rendered:
            return mine, []
        body, conflicts = merge(_body(old), _body(mine), _body(rendered))
        notes = [{note.label: note.text for note in footnotes(text)} for text in (old, mine, rendered)]
        # A footnote stays as the user has it, unless it is ours, untouched, and has a newer form.
        kept = {label: text for label, text in notes[1].items() if text != notes[0].get(label) or label not in notes[2]}
        current = notes[2] | kept
        labels = [label for label in dict.fromkeys(MARKER.findall(body)) if OURS.fullmatch(label) and label in current]
        return body + "\n" * bool(labels) + "".join(f"[^{label}]: {current[label]}\n" for label in labels), conflicts


def _summary(template: Template, path: str, filler: "Filler", version: str) -> DocumentFilled:
    """A document with nothing to research has found what it needed if any of it could be written."""
    answers = {slot: one for slot, one in filler.answers.items() if slot in filler.slots or one.status != Status.FILLED}
    researched = [
        one for slot, one in answers.items() if slot.kind not in COMPOSED and not (slot.repeat and slot.document)
    ]
    counted = researched or list(answers.values())
    filled = DocumentFilled(template.name, path, version, {}, 1, [], [])
    filled.found = sum(answer.status == Status.FILLED for answer in counted) if counted else 1
    for slot, answer in answers.items():
        name = bare(
            slot.name if slot.name not in filled.values else f"{slot.name} ({slot.words or len(filled.values) + 1})"
        )
        filled.values[name] = answer.plain
        if answer.status == Status.NOT_CHECKED:
            filled.not_checked.append(f"{name} ({answer.cause})")
            filled.out_of_budget |= answer.cause.endswith(OUT_OF_BUDGET)
        elif answer.status == Status.NOT_FOUND:
            filled.not_found.append(name)
            looked = f"Read: {answer.looked}." if answer.looked else "No source bears on it."
            filled.remarks[name] = f"{looked} {answer.cause}".strip()
        elif answer.status == Status.UNSURE:
            filled.unsure.append(name)
            filled.remarks[name] = answer.cause
        elif answer.cause:
            filled.remarks[name] = f"Left out: {answer.cause}"
    return filled
