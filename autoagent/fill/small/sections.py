"""Gets a section of a web report from a small model. Each source is read by itself, so that several have their say."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from autoagent.core.language import coverage, stems
from autoagent.fill.answers import Piece
from autoagent.fill.gather import Gatherer, as_text, places, within
from autoagent.fill.job import Job
from autoagent.fill.judge import POSSIBLE, Judge
from autoagent.fill.small.disputes import Dispute, DisputeFinder
from autoagent.fill.small.locate import MOST_NEW_WORDS, sentences_behind, unembellished
from autoagent.fill.small.prose import ProseAsker
from autoagent.fill.tasks import Absent, Draft, Excerpt, Group, Task, Value
from autoagent.model.client import Model
from autoagent.templates.slots import Slot

TOKENS_A_SOURCE = 240
MOST_SOURCES = 3  # that one section draws on
MOST_TRIED = 5
REPEATED = 0.7  # the share of its words in an earlier sentence at which one adds nothing
MOST_JOINED = 3  # findings in a sentence of the summary


def by_source(gatherer: Gatherer, judge: Judge, group: Group, task: Task, topic: str) -> Iterator[list[Excerpt]]:
    """The best of each of the likeliest sources that are on the topic."""
    slot, seen = task.slot, set(task.seen)
    sources: dict[str, list[Excerpt]] = {}
    for one in gatherer.ranked(group, slot.question, [*task.search, *slot.search], lambda one: one not in seen):
        sources.setdefault(one.passage.location, []).append(one)
    for location in list(sources)[:MOST_TRIED]:
        if _is_on_topic(gatherer, judge, topic, location):
            yield gatherer.in_order(within(sources[location], TOKENS_A_SOURCE))


def _is_on_topic(gatherer: Gatherer, judge: Judge, topic: str, location: str) -> bool:
    opening = gatherer.opening(location, 60)
    title = opening[0].passage.title if opening else ""
    return judge.asks(f"{title}\n{as_text(opening)}", f"Yes or No: is this text related to {topic}?") >= POSSIBLE


def held_to_findings(piece: Piece, findings: list[Piece], topic: str) -> list[Piece]:
    """A sentence of the summary may join findings. One that says more gives way to the findings that it draws on."""
    new_words, used = stems(piece.text) - stems(topic), list[Piece]()
    for _ in range(MOST_JOINED):
        nearest = max(findings, key=lambda one: len(new_words & stems(one.text)))
        if len(new_words & stems(nearest.text)) > 1:  # a lone word or figure may be out of its place
            used.append(nearest)
            new_words -= stems(nearest.text)
    if len(new_words) > MOST_NEW_WORDS:
        return sorted(used, key=findings.index)
    return [piece._replace(cites=list(dict.fromkeys(number for one in used for number in one.cites)))]


class SectionAsker:
    def __init__(self, model: Model, gatherer: Gatherer, judge: Judge, job: Job, prose: ProseAsker) -> None:
        self._model, self._gatherer, self._judge, self._job, self._prose = model, gatherer, judge, job, prose
        is_on_topic = partial(_is_on_topic, gatherer, judge, job.topic)
        self._disputes = DisputeFinder(model, gatherer, judge, job.topic, is_on_topic)
        self._told: list[str] = []  # the sentences of the report so far
        self._disputes_told: list[Dispute] = []

    def draft(self, group: Group, task: Task) -> Draft:
        written = self._from_each_source(group, task)
        agreed, disputes = [], list[Dispute]()
        for piece in self._not_yet_told(written, task.slot) or written[:1]:
            dispute = self._disputes.first_in(group, sentences_behind(piece, task.seen))
            if not dispute:
                agreed.append(piece)
            elif dispute not in disputes:
                disputes.append(dispute)
        if agreed:
            disputes = [one for one in disputes if one not in self._disputes_told]
        self._disputes_told += disputes
        pieces = agreed + [side for dispute in disputes for side in dispute]
        return Value(pieces) if pieces else Absent()

    def _from_each_source(self, group: Group, task: Task) -> list[Piece]:
        findings = []
        for excerpts in by_source(self._gatherer, self._judge, group, task, self._job.topic):
            self._model.budget.check_time()
            self._job.reading(places(excerpts), task.slot.name)
            task.seen += excerpts
            pieces = self._prose.written_from(replace(task.slot, most_sentences=3), excerpts)
            if pieces:
                findings.append(unembellished(pieces, excerpts, self._job.topic))
            if len(findings) == MOST_SOURCES:
                break
        return [piece for found in findings for piece in found]

    def _not_yet_told(self, pieces: list[Piece], slot: Slot) -> list[Piece]:
        new = []
        for one in pieces:
            if not any(coverage(one.text, earlier) >= REPEATED for earlier in (*self._told, slot.question)):
                new.append(one)
                self._told.append(one.text)
        return new
