"""Commands for the web."""

from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import Refused
from autoagent.core.language import coverage
from autoagent.core.text import one_line
from autoagent.workspace.stores.words import Scope

PASSAGES_SHOWN = 6
LINKS_SHOWN = 8
WHOLE_PAGE = 3000  # characters; a page this short is shown whole


def _check_budget(session: Session) -> None:
    if session.model.budget.nearly_spent(steps=False):
        raise Refused("The budget is nearly spent, so there is no more research. Write up what you have.")


@command(effect="fetch")
def google(session: Session, input: str) -> str:
    """Search the web."""
    _check_budget(session)
    session.check_search(input)
    hits = session.sources.web.search(input, session.state.started)
    lines = (f"- {one_line(hit.title, 100)} {hit.url} {hit.published}\n  {one_line(hit.snippet, 240)}" for hit in hits)
    return "\n".join(lines) or "No results. Try other words."


@command(effect="fetch")
def browse_website(session: Session, url: str, question: str) -> str:
    """The passages of a page that answer the question."""
    _check_budget(session)
    session.check_url(url := url.strip())
    sources = session.sources
    page = sources.web.page(url, session.state.started)
    opening = sources.archive.passages_of(page.location, 60)
    found = sources.index.find(question, Scope(locations=[page.location]), PASSAGES_SHOWN)
    short = len(opening) < 60 and sum(len(one.text) for one in opening) <= min(WHOLE_PAGE, session.page // 2)
    passages = opening if short else found or opening[:PASSAGES_SHOWN]
    lines = [", ".join(filter(None, [page.title, page.location, page.published]))]
    if not short and not found:
        lines.append("No passage matches the question. The page begins:")
    lines += [f"{one.marker} ({one.place}) {one.text}" if one.place else f"{one.marker} {one.text}" for one in passages]
    links = {link: words for link, words in sources.web.links(page.location).items() if words and link != page.location}
    best = sorted(
        filter(sources.web.network.permits, links), key=lambda link: -coverage(question, f"{links[link]} {link}")
    )
    listing = sum(map(len, links.values())) > sum(len(one.text) for one in opening) / 4
    lines += [f"Link: {links[link]} {link}" for link in best[: LINKS_SHOWN * (4 if listing else 1)]]
    return "\n".join(lines)
