"""Turns a template into a document on disk, keeping the user's hand edits, and brings one up to date."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from autoagent.core.errors import Halt
from autoagent.core.events import DocumentFilled, Emit, Notice, SlotDone
from autoagent.core.goal import Goal
from autoagent.core.language import coverage, is_english, sentences
from autoagent.core.settings import Settings
from autoagent.core.text import decode, digest, one_line
from autoagent.core.threads import side_by_side
from autoagent.documents.answers import FILLED, NOT_CHECKED, NOT_FOUND, Answer, Brief
from autoagent.documents.citations import OURS, cite
from autoagent.documents.markdown import MARKER, bare, footnotes, without
from autoagent.documents.merge import merge
from autoagent.documents.record import Attempt, Record
from autoagent.documents.slots import COMPOSED, Slot
from autoagent.documents.template import Template, parse
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.workspace.files import Files

if TYPE_CHECKING:
    from autoagent.documents.filler import Filler

KEPT_OPTIONS = ("allow_host", "only_host", "offline", "since", "model", "base_url", "lead", "reader", "embeddings")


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
class Press:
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

    @property
    def newer_than(self) -> float:
        """Pages stored before this are fetched again."""
        return self.started - self.settings.max_age

    def may_search(self, goal: Goal) -> bool:
        at_home = goal.documents_only and self.sources.archive.sources("file")
        return not (self.settings.offline or goal.forbids_web or at_home)

    def takes_any_document(self, goal: Goal) -> bool:
        """A small model cannot tell that a document is about something else, unless the user has pointed at it."""
        pointed = goal.documents_only or self.settings.source or any(map(self.sources.archive.source, goal.files))
        return bool(pointed) or not is_english(goal.text) or not self.model.small

    def fill(
        self,
        template: Template,
        path: str,
        goal: Goal,
        topic: str = "",
        terse: bool = False,
        themes: Sequence[str] = (),
    ) -> Outcome:
        earlier = Record.load(self.files.db, path)
        earlier = earlier if earlier and earlier.template == template.name else None
        self.files.check(path, seen=not earlier)
        self.sources.shelf.sync([name for name in goal.files if self.files.exists(name) and name != path])
        rules = {name: getattr(self.settings, name) for name in KEPT_OPTIONS if self.settings.trusts(name)}
        rules = {name: value for name, value in rules.items() if value}
        titled = template.title.partition(": ")[2]  # as in "Briefing: Tern Point"
        topic = topic or (titled if coverage(titled, goal.text) == 1 else goal.topic or template.title)
        record = Record(path, template.name, template.text, goal.text, topic, self.may_search(goal), terse)
        record.any_document, record.themes, record.options = self.takes_any_document(goal), list(themes), rules
        if earlier:
            earlier.note_edits(self.files)
            record.attempts, record.values = earlier.attempts, earlier.values
        return self._produce(template, record, self.newer_than, None)

    def refresh(self, record: Record) -> Outcome:
        """Every page is fetched again and every search made anew, whatever their age."""
        self.sources.shelf.sync()
        record.note_edits(self.files)
        return self._produce(parse(record.template, record.template_text), record, time.time(), record.evidence)

    def _produce(self, template: Template, record: Record, newer_than: float, known: list[int] | None) -> Outcome:
        from autoagent.documents.filler import Filler

        def guidance() -> str:
            record.notes = self.notes() or record.notes
            return "\n".join(filter(None, [self.instructions(), record.notes]))

        def report(slot: Slot, answer: Answer, done: int, total: int) -> None:
            self.emit(SlotDone(record.path, slot.name, answer.status, one_line(answer.plain, 300), done, total))

        hindsight = record.hindsight(self.files, 900 if known is None and self.model.small else 3000)
        web = record.web and not self.settings.offline
        brief = Brief(
            Goal(record.goal),
            record.topic,
            web,
            newer_than,
            guidance=guidance,
            hindsight=hindsight,
            since=self.settings.since,
            terse=record.terse,
            any_document=record.any_document,
            themes=tuple(record.themes),
            closing=self.closing,
        )
        filler = Filler(self.model, self.sources, brief, report, refreshing=known is not None)
        if known is not None:
            pages = {one.location for one in self.sources.archive.passages(known) if one.kind == "web"}
            side_by_side(filler.researcher.fetch, sorted(pages))
            for query in record.queries:
                filler.researcher.search(
                    query, about=record.topic if record.topic in query and not record.terse else ""
                )
        rendered = cite(filler.fill(template), self.sources.archive)
        with self.files.workspace.writing:
            text, conflicts = self._keep_edits(record, rendered, refreshing=known is not None)
            self.files.write(record.path, text, seen=not record.attempts)
            self.files.saw(record.path, text.encode())
        for conflict in conflicts:
            self.emit(Notice(f"{record.path}: {conflict}."))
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
        record.values, record.queries = filled.values, list(filler.researcher.queries)
        cited = [number for answer in filler.answers.values() for piece in answer.pieces for number in piece.cites]
        record.evidence = sorted({*filler.cache.settle(), *cited})
        record.given = [*template.literals, *{slot.subject for slot in filler.answers if slot.subject}]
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
    answers = {
        slot: answer for slot, answer in filler.answers.items() if slot in filler.slots or answer.status != FILLED
    }
    counted = [answer for slot, answer in answers.items() if slot.kind not in COMPOSED] or list(answers.values())
    values: dict[str, str] = {}
    for slot, answer in answers.items():
        name = bare(slot.name if slot.name not in values else f"{slot.name} ({slot.words or len(values) + 1})")
        values[name] = answer.plain
    return DocumentFilled(
        template.name,
        path,
        version,
        values,
        found=sum(answer.status == FILLED for answer in counted) if counted else 1,
        not_found=[slot.name for slot, answer in answers.items() if answer.status == NOT_FOUND],
        not_checked=[f"{slot.name} ({one.cause})" for slot, one in answers.items() if one.status == NOT_CHECKED],
    )
