"""Search back ends. A new one is one function, and a line in BACKENDS."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from autoagent.core.errors import Refused
from autoagent.core.proxies import certificates, proxy_for
from autoagent.core.settings import Settings
from autoagent.core.text import one_line
from autoagent.model.faults import retry_hint
from autoagent.sources.web.network import MAX_REDIRECTS, Response, address, redirected, send

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
TAVILY_URL = "https://api.tavily.com/search"
RESULTS = 8


class Hit(NamedTuple):
    url: str
    title: str
    snippet: str
    published: str


class Throttled(Refused):
    """Worth another try after a pause."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


def _hits(results: Any, url: str, snippet: str, date: str = "") -> list[Hit]:
    return [
        Hit(str(one[url]), str(one.get("title") or ""), str(one.get(snippet) or ""), str(one.get(date) or "")[:10])
        for one in results or []
        if isinstance(one, dict) and one.get(url)
    ]


def _body(name: str, response: Response, advice: dict[int, str]) -> dict[str, Any]:
    if response.status in advice:
        raise Refused(f"{name} answered HTTP {response.status}: {advice[response.status]}")
    if response.status == 429 or response.status >= 500:
        raise Throttled(f"{name} is blocked or down (HTTP {response.status})", retry_hint(response.headers))
    try:
        body = json.loads(response.body)
    except ValueError:
        body = None
    if response.status != 200 or not isinstance(body, dict):
        raise Refused(f"{name} gave no list of results (HTTP {response.status})")
    return body


def searxng(query: str, base: str) -> list[Hit]:
    url = base.rstrip("/").removesuffix("/search") + "/search"
    response = send("GET", url if "://" in url else f"http://{url}", params={"q": query, "format": "json"})
    own_host = address(response.url)[0]
    for _ in range(MAX_REDIRECTS):
        moved = redirected(response)
        if not moved:
            break
        is_same_host = address(moved)[0] == own_host  # another host gets no trust from the setting
        response = send("GET", moved.partition("?")[0], private=is_same_host, params={"q": query, "format": "json"})
    body = _body("SearXNG", response, {403: "add json to search.formats in its settings.yml"})
    if not body.get("results") and body.get("unresponsive_engines"):
        raise Throttled(f"SearXNG's engines are blocked or down: {one_line(str(body['unresponsive_engines']), 150)}")
    return _hits(body.get("results"), "url", "content", "publishedDate")


def brave(query: str, key: str, url: str = BRAVE_URL) -> list[Hit]:
    params = {"q": " ".join(query.split()[:50])[:400], "count": RESULTS, "text_decorations": "false"}
    response = send("GET", url, params=params, headers={"X-Subscription-Token": key, "Accept": "application/json"})
    body = _body("Brave", response, dict.fromkeys((401, 403, 422), "check BRAVE_API_KEY"))
    return _hits((body.get("web") or {}).get("results"), "url", "description", "page_age")


def tavily(query: str, key: str, url: str = TAVILY_URL) -> list[Hit]:
    headers = {"Authorization": f"Bearer {key}"}
    response = send("POST", url, json={"query": query[:400], "max_results": RESULTS}, headers=headers)
    advice = {401: "check TAVILY_API_KEY"} | dict.fromkeys((403, 432, 433), "the plan's limit is reached")
    return _hits(_body("Tavily", response, advice).get("results"), "url", "content")


def ddgs(query: str, _: str) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        client = DDGS(proxy_for("https://duckduckgo.com") or None, timeout=10, verify=certificates() or True)
        return _hits(client.text(query, max_results=RESULTS, backend="auto"), "href", "body")
    except DDGSException:  # it raises the same for an empty page and for a rate limit
        raise Throttled("no results, or the search was throttled (SEARXNG_URL or a search key is steadier)") from None


@dataclass(frozen=True)
class Backend:
    variable: str  # setting it chooses this back end
    search: Callable[[str, str], list[Hit]]
    pace: float  # seconds between queries


BACKENDS = (
    Backend("SEARXNG_URL", searxng, 0.0),
    Backend("BRAVE_API_KEY", brave, 1.1),
    Backend("TAVILY_API_KEY", tavily, 0.2),
    Backend("", ddgs, 2.0),
)


def choose_backend(settings: Settings) -> Backend:
    return next(backend for backend in BACKENDS if not backend.variable or settings.secret(backend.variable))
