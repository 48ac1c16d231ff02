"""Ties a group to its sources, by where its subject's name stands."""

import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from autoagent.core.language import CJK, WORD
from autoagent.core.passage import Passage
from autoagent.fill.job import Job
from autoagent.fill.tasks import Group
from autoagent.fill.web import WebReader
from autoagent.sources.collection import Sources
from autoagent.workspace.stores.passages import Source

OPENING = 1500  # characters in which a document names what it is about


@lru_cache(maxsize=20_000)
def _words(text: str) -> str:
    return f" {' '.join(WORD.findall(text.casefold()))} "


def names(text: str, subject: str, rivals: Iterable[str] = ()) -> bool:
    """Whether the text has this name, other than as part of a rival's longer one."""
    words, name = _words(text), _words(subject)
    name = name.strip() if CJK.search(name) else name
    if not name.strip() or name not in words:
        return False
    for longer in (one for one in map(_words, rivals) if name in one and one != _words(subject)):
        words = words.replace(longer, " ")
    return name in words


def is_about_a_rival(passage: Passage, group: Group) -> bool:
    text = f"{passage.heading} {passage.text}"
    if not group.subject or group.document or names(text, group.subject, group.rivals):
        return False
    return any(names(text, rival) for rival in group.rivals)


class Ties(NamedTuple):
    """`own` sources are about the group's subject from start to end. `shared` ones may mention it."""

    own: list[str]
    shared: list[str]

    @property
    def locations(self) -> list[str]:
        return self.own + self.shared


class Library:
    def __init__(self, sources: Sources, job: Job, web: WebReader) -> None:
        self._archive, self._network, self._job, self._web = sources.archive, sources.web.network, job, web
        self._unreadable = sources.indexer.unreadable()
        self._lock, self._fetched = threading.Lock(), -1
        self._sources: list[Source] = []
        self._ties: dict[tuple[str, str], Ties] = {}
        self._openings: dict[tuple[str, str], str] = {}

    def sources(self) -> list[Source]:
        """All that this document may cite. Only fetching a page changes that meanwhile."""
        with self._lock:
            if self._fetched != len(self._web.fetched):
                self._fetched = len(self._web.fetched)
                self._sources, self._ties = self._list_sources(), {}
            return self._sources

    def _list_sources(self) -> list[Source]:
        job = self._job
        pages = [
            one
            for one in self._archive.sources("web")
            if (job.web or one.location in self._web.fetched or one.fetched >= job.started)
            and one.fetched >= job.newer_than
            and not "" < one.published < job.since
            and self._network.permits(one.location)
        ]
        files = [one for one in self._archive.sources("file") if one.location not in self._unreadable]
        return [*files, *self._archive.sources("tool"), *pages]

    def _opening(self, source: Source) -> str:
        if (source.location, source.version) not in self._openings:
            passages = self._archive.passages_of(source.location, 40)
            text = " ".join(f"{one.heading} {one.text}" for one in passages if not one.cells)
            self._openings[source.location, source.version] = text[:OPENING]
        return self._openings[source.location, source.version]

    def _is_about(self, source: Source, subject: str, rivals: Sequence[str]) -> bool:
        squeezed = _words(subject).replace(" ", "")
        in_file_name = len(squeezed) > 5 and squeezed in _words(source.location).replace(" ", "")
        places = (f"{source.title} {source.location}", self._opening(source))
        if not (in_file_name or any(names(place, subject) for place in places)):
            return False
        for place in places:
            if names(place, subject, rivals):
                return not any(names(place, one, [subject]) for one in rivals)
            if any(names(place, one) for one in rivals):
                return False
        return in_file_name

    def ties(self, group: Group) -> Ties:
        sources, ties = self.sources(), self._ties
        if (group.subject, group.document) not in ties:
            ties[group.subject, group.document] = self._tie(group, sources)
        return ties[group.subject, group.document]

    def _tie(self, group: Group, sources: list[Source]) -> Ties:
        if group.document:
            return Ties([one.location for one in sources if one.location == group.document], [])
        if not group.subject:
            return Ties([one.location for one in sources], [])
        own = [one.location for one in sources if self._is_about(one, group.subject, group.rivals)]
        return Ties(own, [one.location for one in sources if one.location not in own])

    def versions(self, group: Group) -> str:
        """Changes whenever any of the group's sources does."""
        return repr([(one.location, one.version) for one in self.sources() if group.document in ("", one.location)])
