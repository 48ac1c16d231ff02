"""Searches and pages for a run: paced, cached and stored."""

import re
import threading
import time
from urllib.parse import urldefrag, urlsplit

from autoagent.core.errors import AgentError, Refused
from autoagent.core.events import Emit, SourceFailed, Waiting
from autoagent.core.settings import Settings
from autoagent.core.text import one_line, plain
from autoagent.sources.document import Document
from autoagent.sources.formats.readers import read_document
from autoagent.sources.formats.workers import Runner, Workers
from autoagent.sources.index.archive import Archive
from autoagent.sources.web.network import Network
from autoagent.sources.web.search import RESULTS, Hit, Throttled, choose_backend
from autoagent.workspace.stores.passages import Source

RETRY_SECONDS = (1, 4)
LONGEST_WAIT = 60


class Pace:
    """Spaces out searches. Runs may share one."""

    def __init__(self) -> None:
        self._lock, self._next = threading.Lock(), dict[str, float]()

    def wait(self, gap: float, service: str = "search") -> None:
        with self._lock:
            turn = max(self._next.get(service, 0.0), time.monotonic())
            self._next[service] = turn + gap
        time.sleep(max(0.0, turn - time.monotonic()))


class Web:
    """`newer_than` is a time: what was stored after it is used again, and the rest is fetched anew."""

    def __init__(
        self, settings: Settings, archive: Archive, emit: Emit, workers: Workers, pace: Pace | None = None
    ) -> None:
        self._settings, self._archive, self._emit, self.pace = settings, archive, emit, pace or Pace()
        self._runner = Runner(workers)
        self.network = Network(settings)
        self._backend = choose_backend(settings)
        self._down = False  # after one search has failed through its retries, others get a single try
        self._fetching: dict[str, threading.Lock] = {}

    def search(self, query: str, newer_than: float) -> list[Hit]:
        """An empty list means that nothing was found. A blocked search raises Refused."""
        if self._settings.offline:
            raise Refused("This run is offline. Use the workspace's files.")
        query = one_line(self._archive.clean(query), 400)
        public = [host for host in self._settings.only_host if re.fullmatch(r"[\w.-]+\.[a-zA-Z]{2,}", host)]
        if public:
            query += f" {' OR '.join(f'site:{host}' for host in public)}"
        setting = self._settings.secret(self._backend.variable)
        stored = self._archive.kept.search_results(setting, query)
        found = stored.get(newer_than)
        if found is None:
            found = [[self._archive.clean(part) for part in hit] for hit in self._ask(query, setting)]
            stored.set(found)
        hits = [hit for hit in (Hit(*one) for one in found) if self.network.permits(hit.url)]
        hits = [hit for hit in hits if not self._too_old(hit.published)][:RESULTS]
        self._archive.show(hit.url for hit in hits)
        return hits

    def _ask(self, query: str, setting: str) -> list[Hit]:
        pauses = [] if self._down else list(RETRY_SECONDS)
        while True:
            self.pace.wait(self._backend.pace)
            try:
                hits = self._backend.search(query, setting)
            except AgentError as error:
                if isinstance(error, Throttled) and pauses and error.wait <= LONGEST_WAIT:
                    self._emit(Waiting(pause := max(pauses.pop(0), error.wait), str(error)))
                    time.sleep(pause)
                    continue
                self._down = True
                self._emit(SourceFailed("web search", str(error)))
                raise Refused(f"The search failed, which says nothing about what exists: {error}") from None
            self._down = False
            return hits

    def _too_old(self, published: str) -> bool:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", published)) and published < self._settings.since

    def page(self, url: str, newer_than: float, published: str = "") -> Source:
        """The stored page, under its final address. Raises Refused with the cause."""
        url = urldefrag(url.strip()).url
        try:
            self.network.check(url)
            with self._fetching.setdefault(url, threading.Lock()):
                source = self._archive.source(self._archive.kept.final_url(url))
                if not source or not source.stamp or source.fetched < newer_than:
                    source = self._fetch(url, published)
            if self._too_old(source.published):
                raise Refused(f"it was published on {source.published}, before {self._settings.since}")
        except Refused as error:
            self._emit(SourceFailed(url, str(error)))
            raise Refused(f"Cannot read {url}: {error}.") from None
        return source

    def links(self, url: str) -> dict[str, str]:
        page = self._archive.kept.page(url).get()
        return page.get("links", {}) if page else {}

    def _fetch(self, url: str, published: str) -> Source:
        response = self.network.get(url, as_crawler=True)
        final, kind = plain(urldefrag(response.url).url).replace(" ", "%20"), response.headers.get("content-type", "")
        document = read_document(response.body, urlsplit(final).path, kind, final, self._runner)
        if len(document.text.strip()) < 200 and b"<script" in response.body.lower():
            document = self._rendered(final, document)
        if not document.text.strip():
            raise Refused("it has no text")
        if re.fullmatch(r"\d{4}-\d\d-\d\d", published):
            document.published = document.published or published
        self._archive.show([url, final])
        self._archive.kept.page(url).set({"url": final})
        links = {self._archive.clean(link): self._archive.clean(words) for link, words in document.links.items()}
        self._archive.kept.page(final).set({"url": final, "links": links})
        return self._archive.store(final, "web", document)

    def _rendered(self, url: str, sparse: Document) -> Document:
        from autoagent.sources.web.browser import render

        try:
            return read_document(
                render(url, self.network, self._settings).encode(), "", "text/html; charset=utf-8", url
            )
        except Refused:
            if len(sparse.text.strip()) < 30 or re.search("javascript|loading", sparse.text, re.I):
                raise
            return sparse
