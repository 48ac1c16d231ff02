"""Asks a small model about many sources at once: a question that no single one answers, or a report's section."""

from collections.abc import Sequence
from itertools import combinations

from autoagent.core.language import coverage, stems
from autoagent.evidence.support import Quoted, unsupported
from autoagent.fill.answers import Piece
from autoagent.fill.gather import Gatherer, as_text, cut_up, within
from autoagent.fill.judge import LIKELY, POSSIBLE, SURE, Judge
from autoagent.fill.subjects import names
from autoagent.fill.tasks import Excerpt, Group, Task
from autoagent.sources.passages import Passage

POOLED = 3  # passages
TOKENS_A_PASSAGE = 130
TOKENS_A_SOURCE = 240
MOST_SOURCES = 3  # for one section


def _trimmed(passage: Passage, ranked: list[Excerpt], question: str) -> list[Excerpt]:
    """Its best sentences, and its first, which says whom the others are about."""
    pieces = cut_up(passage)
    best = [one for one in ranked if one in pieces] or sorted(pieces, key=lambda one: -coverage(question, one.text))
    kept = within([best[0], pieces[0], *best[1:]], TOKENS_A_PASSAGE)
    return [one for one in pieces if one in kept]


def _name_of(passage: Passage) -> str:
    return passage.title.partition(" (")[0]


def pool(ranked: list[Excerpt], question: str, leads: Sequence[Passage] = ()) -> list[Excerpt]:
    """The best passage, and those that take the question further.

    They are the `leads`, or from a source that the best one names, or have the words of the question that it lacks.
    """
    passages = list(dict.fromkeys(one.passage for one in ranked))
    if not passages:
        return []
    first, rest = passages[0], passages[1:]
    others = [one for one in rest if one.location != first.location]
    named = [one for one in others if names(first.text, _name_of(one)) and not names(first.title, _name_of(one))]
    asked_about = [one for one in others if names(question, _name_of(one))]
    lacking = stems(question) - stems(f"{first.title} {first.text}")
    adding = [one for one in rest if len(lacking & stems(one.text)) > 1]
    adding.sort(key=lambda one: -len(lacking & stems(one.text)))
    chosen = list(dict.fromkeys([first, *leads, *asked_about[:1], *named[:1], *adding[:1], *rest]))[:POOLED]
    return [excerpt for passage in chosen for excerpt in _trimmed(passage, ranked, question)]


def leads(gatherer: Gatherer, group: Group, task: Task) -> list[Passage]:
    """How the sources introduce the thing that an earlier try led to, or else the row's subject."""
    seen, wanted = {one.passage for one in task.seen}, task.search or [group.subject]
    sources = gatherer.library.sources()
    own = [one for one in sources if any(words.casefold() == one.title.casefold() for words in wanted)]
    if opening := [one.passage for source in own[:1] for one in gatherer.opening(source.location, 1)]:
        return opening[:1]
    found = [one for one in gatherer.best_by_words(group, task.search) if one not in seen] if task.search else []
    about_it = [one for one in found if any(names(words, _name_of(one)) for words in task.search)]
    return (about_it or found)[:1]


def by_source(gatherer: Gatherer, judge: Judge, group: Group, task: Task, topic: str) -> list[list[Excerpt]]:
    """The best of each of the likeliest sources that are on the topic."""
    slot, seen = task.slot, set(task.seen)
    sources: dict[str, list[Excerpt]] = {}
    for one in gatherer.ranked(group, slot.question, [*task.search, *slot.search], lambda one: one not in seen):
        sources.setdefault(one.passage.location, []).append(one)
    likeliest = list(sources)[: MOST_SOURCES + 1]
    on_topic = [one for one in likeliest if is_on_topic(gatherer, judge, one, topic)][:MOST_SOURCES]
    return [gatherer.in_order(within(sources[one], TOKENS_A_SOURCE)) for one in on_topic]


def is_on_topic(gatherer: Gatherer, judge: Judge, location: str, topic: str) -> bool:
    opening = gatherer.opening(location, 60)
    title = opening[0].passage.title if opening else ""
    return judge.asks(f"{title}\n{as_text(opening)}", f"Yes or No: is this text related to {topic}?") >= POSSIBLE


def disagreement(judge: Judge, findings: list[list[Piece]]) -> list[Piece]:
    """Two sentences from different sources that cannot both be true. Only the most alike of each pair are compared."""
    for ones, others in combinations(filter(None, findings), 2):
        pairs = ((one, other) for one in ones for other in others if one.text != other.text)
        pair = max(pairs, key=lambda pair: coverage(pair[0].text, pair[1].text), default=None)
        if pair and judge.contradicts(pair[0].text, pair[1].text) >= (LIKELY if _differ_in_figures(*pair) else SURE):
            return list(pair)
    return []


def _differ_in_figures(one: Piece, other: Piece) -> bool:
    return bool(unsupported(one.text, [Quoted(other.text)]) and unsupported(other.text, [Quoted(one.text)]))
