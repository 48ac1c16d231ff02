"""Chooses what the model reads: whole sources where they fit, and else their opening and best passages."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from autoagent.core.language import coverage, sentences, stems
from autoagent.core.passage import Passage, without_ocr
from autoagent.core.text import one_line, some
from autoagent.evidence.units import unit_in
from autoagent.fill.job import Job
from autoagent.fill.rows import label_of
from autoagent.fill.subjects import Library, Ties, is_about_a_rival, names
from autoagent.fill.tasks import Excerpt, Group, Page, Task
from autoagent.model.client import Model, estimate
from autoagent.sources.collection import Sources
from autoagent.sources.index.search import fuse
from autoagent.workspace.stores.words import Scope

DEPTH = 40  # passages taken from each search
RERANKED = 30
CUT_UP = 10  # passages whose sentences are ranked one by one
SHORTEST_EXCERPT = 50  # characters; a shorter sentence keeps the next one with it
MOST_LISTED = 200  # sources named in a search; with more, all are searched and the others left out afterwards
EMBEDDED_AT_ONCE = 80_000  # characters of sources that are compared by meaning without an index
SPREAD_OVER = 12  # sentences whose sources each get a turn; further down, they are off the point
MOST_PARTS_OF_A_SUMMARY = 60
MOST_PARTS_OF_A_LIST = 12
NEIGHBOURS = 900  # characters either side of a good passage that a large model also reads


class Reading(NamedTuple):
    """`whole` is true where nothing of the group's sources is left out."""

    excerpts: list[Excerpt]
    whole: bool = False
    is_one_of_all: bool = False  # the other parts are read in turn


def _size(excerpt: Excerpt) -> int:
    return estimate(excerpt.text)


def within(excerpts: Iterable[Excerpt], tokens: int) -> list[Excerpt]:
    """The first that fit, and one in any case."""
    taken: dict[Excerpt, None] = {}
    for one in excerpts:
        if one not in taken:
            tokens -= _size(one)
            if tokens < 0 and taken:
                break
            taken[one] = None
    return list(taken)


def _in_turn(rankings: Iterable[Sequence[Excerpt]]) -> Iterable[Excerpt]:
    return (one for one in chain.from_iterable(zip_longest(*rankings)) if one)


def cut_up(passage: Passage) -> list[Excerpt]:
    texts: list[str] = []
    for sentence in [passage.text] if passage.cells else sentences(passage.text):
        if texts and len(texts[-1]) < SHORTEST_EXCERPT:
            texts[-1] += f" {sentence}"
        else:
            texts.append(sentence)
    return [Excerpt(passage, text) for text in texts]


def _whole(passages: Iterable[Passage]) -> list[Excerpt]:
    return [Excerpt(one, one.text) for one in passages]


class Gatherer:
    def __init__(self, sources: Sources, library: Library, model: Model, job: Job) -> None:
        self._sources, self._archive, self.library = sources, sources.archive, library
        self._model, self._job = model, job
        # Each slot of a group asks for these again.
        self._last_whole: tuple[object, list[Excerpt] | None] = None, None
        self._last_parts: tuple[object, list[list[Excerpt]] | None] = None, None

    def _by_words(self, query: str, locations: list[str]) -> list[int]:
        depth = DEPTH if self._model.profile.by_sentence else 4 * DEPTH
        scope = Scope(locations=locations if len(locations) <= MOST_LISTED else ())
        return self._sources.index.words.search(query, scope, depth) if locations else []

    def _by_meaning(self, question: str, locations: list[str]) -> list[int]:
        """Beside a model that needs the processor, long sources are not worth embedding."""
        index = self._sources.index
        if not index.meaning or not locations:
            return []
        if self._model.profile.helpers and not self._archive.is_shorter(locations, EMBEDDED_AT_ONCE):
            return []
        return index.by_meaning(question, Scope(locations=locations[:MOST_LISTED]), DEPTH // 2)

    def _reranked(self, question: str, excerpts: list[Excerpt]) -> list[int]:
        """Their positions, best first. Nothing where the ranker is not at hand, or does not know the language."""
        ranker = self._sources.ranker if self._job.in_english and len(excerpts) > 1 else None
        if not ranker:
            return []
        texts = [f"{one.text} ({one.passage.heading})" if one.passage.cells else one.text for one in excerpts]
        scores = ranker.scores(question, texts)
        return sorted(range(len(excerpts)), key=lambda n: -scores[n])

    def _bears_on(self, passage: Passage, group: Group, ties: Ties) -> bool:
        if passage.location in ties.own:
            return not (passage.cells and is_about_a_rival(passage, group))
        if passage.location not in ties.shared or is_about_a_rival(passage, group):
            return False
        return not ties.own or names(f"{passage.heading} {passage.text}", group.subject, group.rivals)

    def best_by_words(self, group: Group, queries: Sequence[str], meaning: str = "") -> list[Passage]:
        ties = self.library.ties(group)
        rankings = [self._by_words(query, ties.own) for query in queries]
        rankings += [self._by_words(f"{group.subject} {query}", ties.shared) for query in queries]
        rankings += [self._by_words(group.subject, ties.shared), self._by_meaning(meaning, ties.own) if meaning else []]
        return [one for one in self._archive.passages(fuse(*rankings)) if self._bears_on(one, group, ties)]

    def ranked(
        self, group: Group, question: str, search: Sequence[str], keep: Callable[[Excerpt], bool] = bool
    ) -> list[Excerpt]:
        """The excerpts that are likeliest to answer, best first."""
        found = list(filter(keep, _whole(self.best_by_words(group, [question, *search], question))))
        if not self._model.profile.by_sentence:
            return sorted(found, key=lambda one: -_row_fit(one.passage, question))
        found = found[:RERANKED]
        order = self._reranked(question, found)
        found = [found[n] for n in fuse(order, order, range(len(found)))]
        pieces = [piece for one in found[:CUT_UP] for piece in cut_up(one.passage) if keep(piece)]
        if len(pieces) > len(found[:CUT_UP]):
            wanted = [question, *search]
            by_words = sorted(range(len(pieces)), key=lambda n: -sum(coverage(one, pieces[n].text) for one in wanted))
            order = self._reranked(question, pieces)
            pieces = [pieces[n] for n in fuse(order, order, by_words, range(len(pieces)))]
        return pieces + found[CUT_UP:]

    def opening(self, location: str, tokens: int) -> list[Excerpt]:
        passages = self._archive.passages_of(location, 30)
        pieces = [piece for one in passages for piece in cut_up(one)]
        found = within(pieces, tokens)
        stops_early = sum(map(_size, found)) < tokens * 0.6  # at a long sentence, which is often the one that matters
        return pieces[: len(found) + 1] if stops_early else found

    def closing(self, location: str, tokens: int) -> list[Excerpt]:
        pieces = [piece for one in self._archive.last_passages(location, 12) for piece in cut_up(one)]
        return within(reversed(pieces), tokens)[::-1]

    def everything(self, group: Group) -> list[Excerpt] | None:
        """All that the sources say of the group's subject, if that fits."""
        ties, tokens = self.library.ties(group), min(self._model.profile.whole, self._model.room * 6 // 10)
        asked, (last, excerpts) = (group, ties, tokens), self._last_whole
        if asked != last:
            excerpts = self._all_of(group, ties, tokens)
            self._last_whole = asked, excerpts
        return None if excerpts is None else list(excerpts)

    def _all_of(self, group: Group, ties: Ties, tokens: int) -> list[Excerpt] | None:
        read_through = ties.own or ties.shared
        if not self._archive.is_shorter(read_through, tokens * 5):
            return None
        passages = [one for location in read_through for one in self._archive.passages_of(location)]
        if ties.own:
            passages += self._archive.passages(self._by_words(group.subject, ties.shared))
        passages = [one for one in passages if self._bears_on(one, group, ties)]
        if group.subject:  # a subject's many rows in a spreadsheet are for a query
            rows = Counter(one.location for one in passages)
            many = {one for one in self._archive.spreadsheets() - set(ties.own) if rows[one] > 1}
            passages = [one for one in passages if one.location not in many]
        excerpts = _whole(passages)
        return excerpts if sum(map(_size, excerpts)) <= tokens else None

    def in_parts(self, group: Group, most: int) -> list[list[Excerpt]] | None:
        """All of the group's documents, a part at a time. None where that takes more than `most` parts."""
        ties, size = self.library.ties(group), min(self._model.profile.whole * 3 // 2, self._model.room // 2)
        texts = [one for one in ties.locations if one not in self._archive.spreadsheets()]
        if self._job.web or not texts or not self._archive.is_shorter(texts, most * size * 4):
            return None
        parts: list[list[Excerpt]] = []
        for location in texts:
            waiting = _whole(one for one in self._archive.passages_of(location) if self._bears_on(one, group, ties))
            while waiting:
                parts.append(within(waiting, size))
                waiting = waiting[len(parts[-1]) :]
        return parts

    def read_through(self, group: Group, task: Task) -> list[list[Excerpt]] | None:
        """The parts to read for a slot that must miss nothing, where the sources are too long to be shown at once."""
        slot = task.slot
        if task.tries or not (slot.is_summing_up or slot.kind == "list"):
            return None
        asked = group, MOST_PARTS_OF_A_SUMMARY if slot.is_summing_up else MOST_PARTS_OF_A_LIST
        last, parts = self._last_parts
        if asked != last:
            parts = self.in_parts(*asked)
            self._last_parts = asked, parts
        if parts is None and not self._job.web and self.everything(group) is None:
            task.caveat = "its sources are too long to read through, so only their likeliest passages were read"
        return parts if self.everything(group) is None else None

    def has_long_texts(self) -> bool:
        texts = {one.location for one in self.library.sources()} - self._archive.spreadsheets()
        return not self._archive.is_shorter(texts, self._model.profile.whole * 4)

    def _pages(self, pages: Iterable[Page], ties: Ties) -> list[Excerpt]:
        found = []
        for file, number in pages:
            meant = [one for one in ties.locations if one.endswith(file)] or ties.own[:1]
            if meant:
                found += _whole(self._archive.passages_at(meant[0], f"p. {number}"))
        return found

    def gather(self, group: Group, tasks: Sequence[Task], with_opening: bool = True) -> Reading:
        """The evidence for these slots, pooled. A slot that is tried again gets what it has not seen."""
        excerpts = self.everything(group)
        if excerpts is not None:
            return Reading(excerpts, whole=True)
        profile, ties = self._model.profile, self.library.ties(group)
        room = min(profile.reading, self._model.room // 2)
        if profile.by_sentence and any(task.slot.kind in ("list", "text") for task in tasks):
            room *= 2
        first_try = not any(task.seen for task in tasks)
        wants_opening = with_opening and first_try and len(ties.own) == 1
        opening = self.opening(ties.own[0], profile.opening) if wants_opening else []
        rankings = []
        for task, question, search in self._searches(tasks):
            old = {*opening, *([] if task.problem and not profile.by_sentence else task.seen)}
            found = [one for one in self.ranked(group, question, search) if one not in old]
            near = SPREAD_OVER if profile.by_sentence else len(found)
            rankings.append(_spread(found[:near], task) + found[near:])
        asked_for = self._pages((page for task in tasks for page in task.pages), ties)
        if profile.by_sentence:
            return Reading(opening + self.in_order(within(chain(asked_for, _in_turn(rankings)), room)))
        best = within(chain(asked_for, _in_turn(rankings)), room // 2)
        around = (_whole(self._archive.around(one.passage, NEIGHBOURS)) for one in best)
        beside = (one for one in chain.from_iterable(around) if not is_about_a_rival(one.passage, group))
        whole_opening = _whole(dict.fromkeys(one.passage for one in opening))
        return Reading(self.in_order(within(chain(whole_opening, best, beside, _in_turn(rankings)), room)))

    def _searches(self, tasks: Sequence[Task]) -> list[tuple[Task, str, Sequence[str]]]:
        """Where there is room for many passages, each search gets its own best. A slot to be computed has none."""
        if self._model.profile.by_sentence or not any(task.search or task.slot.search for task in tasks):
            return [(task, task.slot.question, task.search or task.slot.search) for task in tasks]
        searches = {query: task for task in tasks for query in task.search or task.slot.search}
        searches |= {task.slot.question: task for task in tasks if task.slot.kind != "number"}
        return [(task, query, ()) for query, task in searches.items()]

    def in_order(self, excerpts: list[Excerpt]) -> list[Excerpt]:
        order = {
            number: n for n, number in enumerate(self._archive.in_reading_order(one.passage.id for one in excerpts))
        }
        return sorted(excerpts, key=lambda one: (order[one.passage.id], one.passage.text.find(one.text[:40])))


def _row_fit(passage: Passage, query: str) -> float:
    """A row whose whole label is in the query comes first, the more so if its caption has the rest."""
    label = label_of(passage) if passage.cells else ""
    return coverage(query, f"{label} {passage.heading}") + len(stems(label)) / 10 if coverage(label, query) > 0.7 else 0


def _spread(found: list[Excerpt], task: Task) -> list[Excerpt]:
    """A section draws on many sources, so each gets its turn."""
    if task.slot.kind not in ("list", "text"):
        return found
    by_source: dict[str, list[Excerpt]] = {}
    for one in found:
        by_source.setdefault(one.passage.location, []).append(one)
    return list(dict.fromkeys(_in_turn([found, list(_in_turn(by_source.values()))])))


def listed(excerpts: Sequence[Excerpt]) -> str:
    """With the id of each passage, under its source, page and heading."""
    lines, last = [], ""
    for passage, text in excerpts:
        if passage.location != last and passage.kind != "calculation":
            lines.append(f"\n# {', '.join(filter(None, dict.fromkeys([passage.location, passage.title])))}")
        last = passage.location
        where = f"## {', '.join(filter(None, [passage.place, passage.heading]))}"
        above = next((line for line in reversed(lines) if line.startswith(("## ", "\n# "))), "")
        if where != above and (where != "## " or above.startswith("## ")):
            lines.append(where)
        lines.append(f"p{passage.id}: {one_line(text)}")
    return "\n".join(lines).strip()


def as_text(excerpts: Sequence[Excerpt]) -> str:
    """With no ids, for a model that cites nothing. A table's rows keep its caption, and mixed sources their titles."""
    mixed = len({one.passage.location for one in excerpts}) > 1

    def caption(one: Excerpt) -> str:
        passage = one.passage
        heading = passage.heading if passage.cells or mixed else passage.heading.rpartition(" > ")[2]
        return " > ".join(dict.fromkeys(filter(None, [passage.title if mixed else "", *heading.split(" > ")])))

    blocks: list[str] = []
    for heading, run in groupby(excerpts, caption):
        lines = [one_line(one.text) for one in run]
        is_news = heading and not (
            len(heading) > 40 and blocks and coverage(heading, blocks[-1]) > 0.8 and not unit_in(heading).scale
        )
        blocks.append("\n".join([f"[{one_line(heading, 200)}]", *lines] if is_news else lines))
    return "\n".join(blocks)


def places(excerpts: Iterable[Excerpt]) -> str:
    """Where they stand, in a few words."""
    pages: dict[str, dict[str, None]] = {}
    for passage, _ in excerpts:
        pages.setdefault(passage.location, {})[without_ocr(passage.place).removeprefix("p. ")] = None
    named = []
    for location, found in pages.items():
        numbers = sorted(int(one) for one in found if one.isdigit())
        named.append(f"{location} (p. {some(map(str, numbers), 12)})" if numbers else location)
    return some(named, 8) if named else ""
