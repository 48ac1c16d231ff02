"""Turns a template into a document on disk, keeping the user's hand edits, and brings one up to date."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from autoagent.core.errors import Mistake, Refused
from autoagent.core.events import DocumentFilled, Emit, Notice, Reading, SlotDone
from autoagent.core.markdown import bare
from autoagent.core.mentions import files_in
from autoagent.core.settings import Settings
from autoagent.core.stored import seals_for
from autoagent.core.text import digest, one_line, some
from autoagent.core.threads import side_by_side
from autoagent.documents.check import keep_users_words
from autoagent.documents.companions import stale_exports, write_companions
from autoagent.documents.edits import has_edits, revisions_of, settle_after_a_kill, with_edits
from autoagent.documents.outcome import Outcome, changes_between, summary_of
from autoagent.documents.record import Attempt, Record
from autoagent.evidence.citations import cite
from autoagent.fill.answers import Answer
from autoagent.fill.job import Job
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.templates.revisions import Revision, revised_template
from autoagent.templates.slots import Slot
from autoagent.templates.template import Template, parse
from autoagent.workspace.files import Files
from autoagent.workspace.paths import free_name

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
    is_research: bool = False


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
    under_way: dict[str, tuple[Template, Request]] = field(default_factory=dict)  # by path, for an early ending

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
            is_research=request.is_research,
            reading=lambda places, slots: self.emit(Reading(places, slots)),
        )

    def read_sources(self, request: Request, output: str) -> None:
        self.sources.indexer.sync(
            [name for name in files_in(request.goal) if self.files.exists(name) and name != output]
        )

    def fill(
        self, template: Template, path: str, request: Request, hints: str = "", slots: Collection[str] = ()
    ) -> Outcome:
        """The named `slots` are filled anew, with the `hints`. Hints for no slot in particular are for all."""
        earlier = Record.find(self.files, path)
        if earlier and not self.files.exists(path):  # it may have been renamed, and will then be looked for
            replace(earlier, path=f".moved/{earlier.attempts[-1].written}").save(self.files.db)
        earlier = earlier if earlier and earlier.template == template.name else None
        self.files.check(path, seen=not earlier)
        self.under_way[path] = template, request
        record = self._record(template, path, request)
        if earlier and _is_same_matter(earlier, record):
            earlier.note_edits(self.files)
            record.attempts, record.values, record.given = earlier.attempts, earlier.values, earlier.given
            record.evidence, record.replacing, record.form = earlier.evidence, earlier.replacing, earlier.form
        replaced = None if self.files.is_unseen(path, self.started) else self.files.version(path)
        self.read_sources(request, path)
        job = replace(self.job(request._replace(private=record.private)), hints=hints)
        try:
            outcome = self._produce(template, record, job, None, None if hints and not slots else slots, replaced)
        except (Mistake, Refused):
            self.under_way.pop(path, None)
            raise
        self.under_way.pop(path, None)
        return outcome

    def _record(self, template: Template, path: str, request: Request) -> Record:
        """A template that the model wrote may have words from the user's documents."""
        record = Record(path, template.name, template.text, **request._asdict())
        is_models = self.files.last_written(f"templates/{template.name}") is not None
        record.private |= is_models and bool(self.sources.archive.sources("file"))
        rules = {name: getattr(self.settings, name) for name in KEPT_OPTIONS if self.settings.trusts(name)}
        record.options, record.seals = {name: value for name, value in rules.items() if value}, seals_for(self.settings)
        record.sources = list(self.files.workspace.given)
        return record

    def _job_again(self, record: Record) -> Job:
        """Also takes in what has changed in the sources and the document since it was filled."""
        self.sources.indexer.sync()
        record.note_edits(self.files)
        return self.job(Request(*(getattr(record, name) for name in Request._fields)))

    def refresh(self, record: Record) -> Outcome:
        """Every page is fetched again and every search made anew, whatever their age."""
        job = replace(self._job_again(record), newer_than=time.time())
        return self._produce(parse(record.template, record.template_text), record, job, record.evidence)

    def revise(self, record: Record, revisions: Sequence[Revision]) -> Outcome:
        """Redoes only what these change, with no page fetched again. Raises Refused before it writes anything."""
        job = replace(self._job_again(record), newer_than=0.0, started=0.0, revisions=revisions, kept=record.values)
        return self._produce(parse(record.template, record.template_text), record, job, None)

    def _produce(
        self,
        template: Template,
        record: Record,
        job: Job,
        known: list[int] | None,
        redo: Collection[str] | None = (),
        replaced: str | None = None,
    ) -> Outcome:
        """`known` is the evidence of a document that is refreshed. `replaced` is the version that may be replaced."""
        from autoagent.fill.pipeline import Filler

        def guidance() -> str:
            record.notes = self.notes() or record.notes
            return "\n".join(filter(None, [self.instructions(), record.notes]))

        def hindsight() -> str:
            room = self.model.profile.hindsight * 4
            return record.hindsight(self.files, room) if room else ""

        def report(slot: Slot, answer: Answer, done: int, total: int) -> None:
            self.emit(SlotDone(record.path, slot.name, answer.status.value, one_line(answer.plain, 300), done, total))

        is_models = self.files.last_written(f"templates/{template.name}") is not None
        job = replace(job, guidance=guidance, hindsight=cache(hindsight), own_template=is_models, path=record.path)
        job = replace(job, revisions=[*revisions_of(record, self.files), *job.revisions])
        template, unfit = revised_template(template, job.revisions)
        is_update = known is not None or job.is_revision
        filler = Filler(self.model, self.sources, job, report, refreshing=is_update)
        filler.notices += [f"an earlier revision no longer applies, as {why}" for _, why in unfit]
        if known is not None:
            pages = {one.location for one in self.sources.archive.passages(known) if one.kind == "web"}
            side_by_side(filler.web.fetch, sorted(pages))
            for query in record.queries:
                filler.web.search(query)
        rendering = filler.fill(template, redo)
        body, owners = rendering.text, rendering.owners
        if job.kept is not None:
            _check_revision(filler, job.kept)
        quotes = filler.quotes
        rendered, filled = cite(body, self.sources.archive, quotes), summary_of(template, record.path, filler)
        with self.files.workspace.writing:
            if self._would_erase(record, filler, filled):
                self.emit(Notice(f"{record.path} is left as it was, since not all of it could be checked."))
                filled.not_checked = filled.not_checked or ["the values whose sources cannot be read"]
                return Outcome(filled, [], [], filler.halt)
            if record.attempts and self.files.exists(record.path):
                text, notes = self._merged(record, rendered, owners, job.revisions, refreshing=is_update)
            else:
                text, notes = rendered, self._make_room(record, replaced)
            is_new = self.files.version(record.path) != digest(text)
            changes = changes_between(record.values, filled.values)
            filled.file, filled.version = record.path, digest(text)
            record.values, record.queries = filled.values, list(filler.web.queries)
            record.evidence, record.given = sorted(quotes), filler.given
            kept = self.files.versions.keep(rendered.encode())
            self._write(record, text, Attempt(kept, digest(text), self.run, [], [], owners, list(job.revisions)))
            filler.notices += write_companions(self.files, record, template, rendering._replace(text=rendered), text)
            if is_new and (stale := stale_exports(self.files, record)):
                filler.notices.append(f"its exports are now out of date: {some(stale)}")
        for notice in [*notes, *filler.notices]:
            self.emit(Notice(f"{record.path}: {notice}."))
        self.emit(filled)
        return Outcome(filled, changes, notes, filler.halt)

    def _would_erase(self, record: Record, filler: "Filler", filled: DocumentFilled) -> bool:
        """Whether values would be lost only because a limit was reached, or a source cannot be read."""
        if not self.files.exists(record.path):
            return False
        if not record.attempts:
            return bool(filler.halt) and not filled.found
        unreadable = self.sources.indexer.unreadable()
        is_cut_off = any(one.location in unreadable for one in self.sources.archive.passages(record.evidence))
        if not (filler.halt or is_cut_off):
            return False
        had_value = [one for one in record.values.values() if not one.startswith(("Not found", "Not checked"))]
        return sum(slot in filler.slots and bool(one.pieces) for slot, one in filler.answers.items()) < len(had_value)

    def _merged(
        self, record: Record, rendered: str, owners: list[str], revisions: Sequence[Revision], refreshing: bool
    ) -> tuple[str, list[str]]:
        """What the model itself changed in the file is not kept when it fills the file again."""
        settle_after_a_kill(record, self.files)
        version = self.files.version(record.path)
        is_models = self.files.last_written(record.path) == version not in [one.written for one in record.attempts]
        if is_models and not refreshing:
            return rendered, []
        return with_edits(record, self.files, rendered, owners, revisions)

    def _make_room(self, record: Record, replaced: str | None) -> list[str]:
        """A file that the user saved meanwhile stays, and the document gets another name."""
        files, path = self.files, record.path
        data = files.peek(path)
        if data is None:
            return []
        if digest(data) != replaced:
            record.path = free_name(path, files.exists)
            return [f"you saved {path} meanwhile, so that stays and the document is here"]
        earlier = Record.load(files.db, path)
        is_users = has_edits(earlier, files) if earlier else files.last_written(path) != replaced
        if not is_users:
            return []
        return [f"it replaces your own text, which is kept at {files.versions.whole(files.versions.keep(data))}"]

    def _write(self, record: Record, text: str, attempt: Attempt) -> None:
        """The record comes first, or a kill in between would make the new values look like hand edits."""
        if record.attempts and record.attempts[-1][:2] == attempt[:2]:
            last = record.attempts.pop()
            attempt = last._replace(run=attempt.run or last.run, owners=attempt.owners, revisions=attempt.revisions)
        elif record.attempts and (old := self.files.peek(record.path)) is not None:
            record.replacing = self.files.versions.keep(old)
        self.files.versions.keep(text.encode())
        record.attempts.append(attempt)
        record.save(self.files.db)
        keep_users_words(self.sources.archive, record.path, record.goal, f"{self.instructions()}\n{record.notes}")
        self.files.write(record.path, text, seen=False)
        self.files.mark_written(record.path, attempt.written)
        self.files.saw(record.path, text.encode())
        record.replacing = ""
        record.save(self.files.db)


def _check_revision(filler: "Filler", kept: Mapping[str, str]) -> None:
    if filler.halt:
        raise filler.halt
    reworded = [
        filler.answers[slot] for slot in filler.revised if kept.get(bare(slot.name)) != filler.answers[slot].plain
    ]
    if reworded and not any(one.pieces for one in reworded):
        raise Refused(f'the sources have no answer to "{filler.revised[-1].question}"')


def _is_same_matter(earlier: Record, record: Record) -> bool:
    """Whether hand edits to the earlier document belong in this one too."""
    if earlier.sources and record.sources and not set(earlier.sources) & set(record.sources):
        return False
    return earlier.goal == record.goal or (bool(record.topic) and earlier.topic.casefold() == record.topic.casefold())
