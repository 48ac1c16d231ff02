"""The searches and pages that filling a document needs."""

from collections.abc import Iterable

from autoagent.core.errors import AgentError, Refused
from autoagent.core.language import coverage
from autoagent.core.text import urls
from autoagent.core.threads import side_by_side
from autoagent.fill.job import Job
from autoagent.sources.web.client import Web

PAGES_A_SEARCH = 5
MOST_SEARCHED = 12  # subjects that are searched for at once; the others are when a slot needs it
SEARCHES_AT_ONCE = 4


class WebReader:
    """Callers pass only words that are safe to send: the user's, the template's or a page's."""

    def __init__(self, web: Web, job: Job) -> None:
        self._web, self._job = web, job
        self.queries: dict[str, str] = {}  # each one made, and why it failed if it did
        self.failures: dict[str, str] = {}  # pages that could not be read
        self.fetched: set[str] = set()  # by their final addresses

    def open_named_pages(self) -> None:
        side_by_side(self.fetch, [url for url in urls(self._job.goal) if self._web.network.permits(url)])

    def search_the_topic(self) -> None:
        if not (self._job.closing or self._job.is_revision):
            self.open_named_pages()
            self.search(self._job.searched_topic)

    def search_sections(self, sections: Iterable[str]) -> None:
        if self._job.is_research:
            self._search_each([f"{self._job.searched_topic} {one}" for one in dict.fromkeys(sections)])

    def search_subjects(self, subjects: list[str]) -> None:
        """One search for several subjects tends to find only one of them."""
        self._search_each(subjects[:MOST_SEARCHED])

    def _search_each(self, queries: list[str]) -> None:
        if not (self._job.private or self._job.closing):
            side_by_side(self.search, queries, SEARCHES_AT_ONCE)

    def fetch(self, url: str, published: str = "") -> bool:
        try:
            self.fetched.add(self._web.page(url, self._job.newer_than, published).location)
        except AgentError as error:
            self.failures[url] = str(error).rpartition(f"{url}: ")[2].rstrip(".")
        return url not in self.failures

    def search(self, query: str) -> str:
        """Search, and read the best pages. Gives the cause where that could not be done."""
        if query and self._job.web and query not in self.queries:
            self.queries[query] = ""
            self.queries[query] = self._read_results(query)
        return self.queries.get(query, "")

    def _read_results(self, query: str) -> str:
        try:
            hits = self._web.search(query, self._job.newer_than)
        except Refused:
            return "the web search failed"
        hits.sort(key=lambda hit: not coverage(query, f"{hit.title} {hit.snippet}"))
        for batch in (hits[:PAGES_A_SEARCH], hits[PAGES_A_SEARCH:]):
            if any(side_by_side(lambda hit: self.fetch(hit.url, hit.published), batch)):
                return ""
        causes = [self.failures[hit.url] for hit in hits if "published on" not in self.failures[hit.url]]
        return f"no page could be read: {causes[0]}" if causes else ""
