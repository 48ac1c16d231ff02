"""Finds the evidence for a slot: in the index first, and on the web where that lacks it."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from autoagent.core.errors import AgentError, Refused
from autoagent.core.goal import TASK_WORDS
from autoagent.core.language import coverage, is_question, keywords, stems
from autoagent.core.text import urls
from autoagent.core.threads import side_by_side
from autoagent.documents.answers import Brief
from autoagent.documents.slots import Slot
from autoagent.documents.subjects import Names, Subject
from autoagent.sources.collection import Sources
from autoagent.sources.index import Scope, fuse
from autoagent.sources.passages import Passage

PAGES_A_SEARCH = 5
FOR_A_FACT = 8
FOR_A_SECTION = 16
FEW_DOCUMENTS = 8  # so few that all of them are taken to be on the topic
MOST_SOURCES = 100
_BROAD = re.compile(
    r"\b(?:literature|papers|studies|(?:all|each|every)(?: of)?(?: the| my)? (?:documents?|sources?|files?))\b", re.I
)


def specifics(slot: Slot) -> str:
    """The words that set a slot apart from the others."""
    return " ".join(dict.fromkeys(filter(None, [slot.label.replace("…", " "), slot.ask])))


class Researcher:
    def __init__(self, sources: Sources, brief: Brief) -> None:
        self.sources, self.brief = sources, brief
        self.scope = Scope(fetched_after=brief.newer_than, published_since=brief.since)
        self.queries: dict[str, str] = {}  # each one made, and why it failed if it did
        self.failures: dict[str, str] = {}  # pages that could not be read
        self._fetched: set[str] = set()
        self._named = urls(brief.goal.text)
        self._subjects: dict[str, Subject] = {}
        self._names = Names([])

    def know(self, subjects: Iterable[Subject]) -> None:
        self._subjects |= {subject.name: subject for subject in subjects}
        self._names = Names(self._subjects)

    def permitted(self, passages: Iterable[Passage]) -> list[Passage]:
        return [one for one in passages if one.kind != "web" or self.sources.web.network.permits(one.location)]

    def _on_topic(self, about: str, locations: set[str]) -> set[str]:
        """The sources that somewhere have most of the topic's words."""
        words = " ".join(word for word in keywords(about) if word not in TASK_WORDS)
        if not words or not locations:
            return locations
        matches = self.sources.archive.passages(
            self.sources.index.by_words(words, Scope(locations=list(locations)), 400)
        )
        least = (
            1
            if len(stems(words)) == 2 and any(coverage(words, f"{one.context} {one.text}") == 1 for one in matches)
            else 0.5
        )
        return {one.location for one in matches if coverage(words, f"{one.context} {one.text}") >= least}

    def _matches(self, slot: Slot, scope: Scope, depth: int) -> list[Passage]:
        """A source that may have been meant for another goal counts only if it is about this one."""
        index, about = self.sources.index, slot.subject or self.brief.topic
        query = f"{specifics(slot)} {about}"
        ranked = fuse(index.by_words(query, scope, depth), index.by_meaning(query, scope, FOR_A_FACT))
        found = self.permitted(self.sources.archive.passages(ranked))
        doubtful = {one.location for one in found if one.kind == "web" or not self.brief.any_document}
        doubtful -= self._fetched | set(scope.locations)
        doubtful -= self._on_topic(about, doubtful)
        label = slot.label if is_question(slot.label) and len(stems(slot.label)) > 1 else ""  # it names its own topic
        return [
            one
            for one in found
            if one.location not in doubtful or (one.kind == "file" and coverage(label, one.text) > 0.6)
        ]

    def _for_a_section(self, slot: Slot) -> list[Passage]:
        """The topic picks the sources, and then the slot's own words pick their passages."""
        archive, index, specific = self.sources.archive, self.sources.index, specifics(slot)
        matches = self._matches(slot, self.scope, 600)
        on_topic = self._on_topic(self.brief.topic, {one.location for one in matches})
        few = len(documents := archive.sources("file")) <= FEW_DOCUMENTS
        broad = _BROAD.search(self.brief.goal.prose.replace(self.brief.topic, ""))
        everything = bool(broad) or (self.brief.any_document and (few or not on_topic))
        locations = [
            one.location for one in matches if one.location in on_topic or (one.kind == "web" and not on_topic)
        ]
        locations = list(dict.fromkeys(locations + [source.location for source in documents if everything]))[
            :MOST_SOURCES
        ]
        if not locations:
            return []
        scope = Scope(locations=locations)
        own = (
            [index.by_words(specific, scope, 300), index.by_meaning(specific, scope, FOR_A_SECTION)] if specific else []
        )
        found = archive.passages(fuse(*own, [one.id for one in matches if one.location in locations]))
        openings = [
            one
            for location in locations
            for one in archive.passages_of(location, max(1, FOR_A_SECTION // len(locations)))
        ]
        passing = {location for location in locations if self._in_passing(location, everything)}
        found = list(dict.fromkeys(found + openings))
        return _spread([one for one in found if one.location not in passing or self._names_topic(one)] or found)

    def _names_topic(self, passage: Passage) -> bool:
        return coverage(self.brief.topic, f"{passage.context} {passage.text}") > 0.5

    def _in_passing(self, location: str, all_documents: bool) -> bool:
        """Whether a source is about something else, so that only its passages that name the topic bear on it."""
        passages = self.sources.archive.passages_of(location, 30)
        if not passages or (all_documents and passages[0].kind == "file") or location in self._named:
            return False
        return (
            coverage(self.brief.topic, passages[0].title) < 0.5
            and sum(map(self._names_topic, passages)) <= len(passages) / 2
        )

    def evidence(self, slot: Slot, wide: bool) -> list[Passage]:
        """For a fact, passages that have the slot's own words; with `wide`, those that are only on its topic too."""
        subject, many = self._subjects.get(slot.subject), slot.kind != "fact" or bool(slot.repeat)
        if many and not slot.subject:
            return self._for_a_section(slot)
        if subject and subject.location:
            found = self._matches(slot, Scope(locations=[subject.location]), FOR_A_FACT)
            return list(dict.fromkeys(found + self.sources.archive.passages_of(subject.location, FOR_A_FACT)))[
                :FOR_A_FACT
            ]
        found = self._matches(slot, self.scope, 80 if slot.subject else 20)
        if slot.subject:
            found = [part for one in found if (part := self._names.focus(one, slot.subject))]
        elif wide and self.brief.any_document and len(found) < FOR_A_FACT and not is_question(specifics(slot)):
            found += self.openings(found)
        return (found if wide or many else self.with_own_words(slot, found))[:FOR_A_FACT]

    def with_own_words(self, slot: Slot, passages: list[Passage]) -> list[Passage]:
        own = stems(specifics(slot)) - stems(slot.subject or self.brief.topic)
        return [one for one in passages if not own or own & stems(f"{one.heading} {one.text}")]

    def is_thin(self, slot: Slot) -> bool:
        """Whether to search before a first try: a section or a plain question needs more than one stray passage."""
        if not self.brief.web or (slot.kind == "fact" and not slot.repeat and not self.brief.terse):
            return False
        found = self.with_own_words(slot, self.evidence(slot, False))
        if self.brief.terse:
            return all(coverage(specifics(slot), f"{one.context} {one.text}") < 0.8 for one in found)
        return len(found) < 2

    def openings(self, besides: list[Passage]) -> list[Passage]:
        """The first passage of each of the user's documents that is not among these."""
        archive, present = self.sources.archive, {one.location for one in besides}
        absent = [source for source in archive.sources("file")[:MOST_SOURCES] if source.location not in present]
        return [one for source in absent for one in archive.passages_of(source.location, 1)]

    def query_for(self, slot: Slot) -> str:
        """Made of the goal's and the template's words. Nothing for a subject from the user's documents."""
        subject = self._subjects.get(slot.subject)
        if subject and not subject.public:
            return ""
        about, specific = slot.subject or self.brief.topic, specifics(slot)
        short = specific if is_question(specific) else " ".join(keywords(specific)[:8])
        return short if coverage(about, short) == 1 else f"{about} {short}".strip()

    def open_named_pages(self) -> None:
        side_by_side(self.fetch, self._named)

    def fetch(self, url: str, published: str = "") -> bool:
        try:
            self._fetched.add(self.sources.web.page(url, self.brief.newer_than, published).location)
        except AgentError as error:
            self.failures[url] = str(error).rpartition(f"{url}: ")[2].rstrip(".")
        return url not in self.failures

    def search(self, query: str, pages: int = PAGES_A_SEARCH, about: str = "") -> str:
        """Search, and read the best pages. Gives the cause where that could not be done."""
        if not query or not self.brief.web or query in self.queries:
            return self.queries.get(query, "")
        self.queries[query] = ""
        with suppress(Refused):
            self.queries[query] = "the web search failed"
            hits = self.sources.web.search(query, self.brief.newer_than)
            self.queries[query] = ""
            # Results that have plainly less of the topic than the best are read only if the others fail.
            shares = [coverage(about, f"{hit.title} {hit.snippet}") for hit in hits]
            likely = [hit for hit, share in zip(hits, shares, strict=True) if share >= max(shares) * 0.75][:pages]
            for batch in (likely, [hit for hit in hits if hit not in likely]):
                if any(side_by_side(lambda hit: self.fetch(hit.url, hit.published), batch)):
                    return ""
            causes = [self.failures[hit.url] for hit in hits if "published on" not in self.failures[hit.url]]
            self.queries[query] = f"no page could be read: {causes[0]}" if causes else ""
        return self.queries[query]


def _spread(passages: list[Passage]) -> list[Passage]:
    """The best few, and then the best of every other source."""
    taken: Counter[str] = Counter()
    each = max(2, FOR_A_SECTION // max(1, len({one.location for one in passages})))
    chosen: list[Passage] = []
    for one in passages:
        if taken[one.location] < (each if len(chosen) < FOR_A_SECTION else 1) and len(chosen) < MOST_SOURCES:
            taken[one.location] += 1
            chosen.append(one)
    return chosen
