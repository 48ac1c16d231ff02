"""Searches arXiv and OpenAlex. Each paper's abstract becomes a source that can be cited."""

import json
import re
from urllib.parse import urlencode
from xml.etree import ElementTree

from autoagent import Mistake, Refused, Session, command

ARXIV = "https://export.arxiv.org/api/query"
OPENALEX = "https://api.openalex.org/works"
ATOM = {"": "http://www.w3.org/2005/Atom"}
RESULTS = 6


def _words(query: str) -> list[str]:
    """Plain words, so that nothing in a query is read as an operator."""
    words = [word for word in re.findall(r"[^\W_]+", query.lower()) if word not in ("and", "or", "not", "andnot")]
    if not words:
        raise Mistake("Give a few words to search for.")
    return words[:12]


def _papers(session: Session, papers: list[tuple[str, str, str, str]]) -> str:
    """From each paper's address, title, date and abstract."""
    shown = [
        f"{title} ({date}) {url}\n{session.citable(url, ' '.join(abstract.split()) or title, title, date)}"
        for url, title, date, abstract in papers
        if not date or date >= session.settings.since
    ]
    return "\n\n".join(shown) or "No papers match. Try fewer words."


@command(effect="fetch")
def search_arxiv(session: Session, query: str) -> str:
    """Find preprints, with their abstracts."""
    session.check_search(query)
    terms = " AND ".join(f"all:{word}" for word in _words(query))
    since = session.settings.since.replace("-", "")
    if since:
        terms += f" AND submittedDate:[{since}0000 TO 299912312359]"
    url = (
        f"{session.settings.secret('ARXIV_URL') or ARXIV}?{urlencode({'search_query': terms, 'max_results': RESULTS})}"
    )
    session.sources.web.pace.wait(3, "arxiv")  # as its terms of use ask
    papers = []
    for entry in ElementTree.fromstring(session.sources.web.network.get(url).body).findall("entry", ATOM):
        link, title, date, abstract = (entry.findtext(tag, "", ATOM) for tag in ("id", "title", "published", "summary"))
        if "/api/errors" in link:
            raise Refused(f"arXiv refused the search: {abstract}")
        papers.append((link.strip(), " ".join(title.split()), date[:10], abstract))
    return _papers(session, papers)


@command(effect="fetch")
def search_openalex(session: Session, query: str) -> str:
    """Find published papers, with their abstracts."""
    session.check_search(query)
    settings, own = session.settings, session.settings.secret("OPENALEX_URL", trusted=True)
    params = {
        "search": " ".join(_words(query)),
        "per_page": RESULTS,
        "select": "id,doi,display_name,publication_date,abstract_inverted_index",
        "filter": settings.since and f"from_publication_date:{settings.since}",
        "api_key": settings.secret("OPENALEX_API_KEY"),
    }
    url = f"{own or OPENALEX}?{urlencode({name: value for name, value in params.items() if value})}"
    papers = []
    for work in json.loads(session.sources.web.network.get(url).body)["results"]:
        places = {place: word for word, found in (work.get("abstract_inverted_index") or {}).items() for place in found}
        abstract = " ".join(places[place] for place in sorted(places))
        papers.append(
            (
                work.get("doi") or work["id"],
                work.get("display_name") or "",
                work.get("publication_date") or "",
                abstract,
            )
        )
    return _papers(session, papers)
