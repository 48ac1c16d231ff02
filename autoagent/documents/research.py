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
FOR_A_SECTION = 12
MOST_SOURCES = 100
_BROAD = re.compile(r"\b(?:review|survey|synthes\w+|summari[sz]e|all|each|every|papers|studies)\b", re.I)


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
        self._subjects: dict[str, Subject] = {}
        self._names = Names([])

    def know(self, subjects: Iterable[Subject]) -> None:
        self._subjects |= {subject.name: subject for subject in subjects}
        self._names = Names(self._subjects)

    def _usable(self, passages: Iterable[Passage], about: str) -> list[Passage]:
        """A page stored for another goal counts only if it is about this one."""
        pages = [one for one in passages if one.kind != "web" or self.sources.web.network.permits(one.location)]
        words = " ".join(word for word in keywords(about) if word not in TASK_WORDS)
        doubtful = {one.location for one in pages if one.kind == "web"} - self._fetched
        if not words or not doubtful:
            return pages
        scope = Scope(locations=list(doubtful))
        matches = self.sources.library.passages(self.sources.index.by_words(words, scope, 200))
        doubtful -= {one.location for one in matches if coverage(words, f"{one.context} {one.text}") >= 0.5}
        return [one for one in pages if one.location not in doubtful]

    def evidence(self, slot: Slot, wide: bool) -> list[Passage]:
        """Passages that have the slot's own words. With `wide`, those that are only on its topic as well."""
        library, index, specific = self.sources.library, self.sources.index, specifics(slot)
        about = slot.subject or self.brief.topic
        subject = self._subjects.get(slot.subject)
        scope = Scope(locations=[subject.location]) if subject and subject.location else self.scope
        many = slot.kind != "fact" or bool(slot.repeat)
        depth = 400 if many else 60 if slot.subject else 20
        query = f"{specific} {about}"
        ranked = fuse(index.by_words(query, scope, depth), index.by_meaning(query, scope, FOR_A_FACT))
        found = self._usable(library.passages(ranked), about)
        if scope.locations:
            found += library.passages_of(scope.locations[0], FOR_A_FACT)
        elif slot.subject:
            found = [part for one in found if (part := self._names.focus(one, slot.subject))]
        if (own := stems(specific) - stems(about)) and not wide:
            found = [one for one in found if own & stems(f"{one.heading} {one.text}")]
        if many and not slot.subject and (wide or _BROAD.search(self.brief.goal.prose)):
            found += self.openings(found) if _BROAD.search(self.brief.goal.prose) or not found else []
        elif wide and not slot.subject and len(found) < FOR_A_FACT and not is_question(specific):
            found += self.openings(found)[:FOR_A_FACT]
        found = list({one.id: one for one in reversed(found)}.values())[::-1] if scope.locations else found
        found = list(dict.fromkeys(found))
        return _spread(found) if many else found[:FOR_A_FACT]

    def openings(self, besides: list[Passage]) -> list[Passage]:
        """The first passage of each of the user's documents that is not among these."""
        library, present = self.sources.library, {one.location for one in besides}
        absent = [source for source in library.sources("file")[:MOST_SOURCES] if source.location not in present]
        return [one for source in absent for one in library.passages_of(source.location, 1)]

    def query_for(self, slot: Slot) -> str:
        """Made of the goal's and the template's words. Nothing for a subject from the user's documents."""
        subject = self._subjects.get(slot.subject)
        if subject and not subject.public:
            return ""
        about, specific = slot.subject or self.brief.topic, specifics(slot)
        short = specific if is_question(specific) else " ".join(keywords(specific)[:8])
        return short if coverage(about, short) == 1 else f"{about} {short}".strip()

    def open_named_pages(self) -> None:
        side_by_side(self.fetch, urls(self.brief.goal.text))

    def fetch(self, url: str, published: str = "") -> bool:
        try:
            self._fetched.add(self.sources.web.page(url, self.brief.newer_than, published).location)
        except AgentError as error:
            self.failures[url] = str(error).rpartition(f"{url}: ")[2].rstrip(".")
        return url not in self.failures

    def search(self, query: str, pages: int = PAGES_A_SEARCH) -> str:
        """Search, and read the best pages. Gives the cause where that could not be done."""
        if not query or not self.brief.web or query in self.queries:
            return self.queries.get(query, "")
        self.queries[query] = ""
        with suppress(Refused):
            self.queries[query] = "the web search failed"
            hits = self.sources.web.search(query, self.brief.newer_than)
            self.queries[query] = ""
            for batch in (hits[:pages], hits[pages:]):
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
