"""Picks the two passages that a plain question needs, searching again for the names that the first brings up."""

import re

from autoagent.core.language import coverage, keywords, stem, stems
from autoagent.documents.relevance import Relevance
from autoagent.documents.research import Researcher
from autoagent.sources.passages import Passage

_NAME = re.compile(r"[A-Z][\w'’.-]+(?: (?:of |the |de )?[A-Z][\w'’.-]+)*")


def _name_of(passage: Passage) -> str:
    return re.sub(r"\s*\(.*|,.*| [-–|] .*", "", passage.title).casefold()


def first_hop(question: str, evidence: list[Passage], relevance: Relevance) -> tuple[float, Passage]:
    scores = relevance.of_passages(question, evidence)
    boosted = [score + 3 * (_name_of(one) in question.casefold()) for score, one in zip(scores, evidence, strict=True)]
    return max(boosted), evidence[boosted.index(max(boosted))]


def second_hop(
    question: str, first: Passage, evidence: list[Passage], relevance: Relevance, researcher: Researcher
) -> list[Passage]:
    rest = " ".join(word for word in keywords(question) if stem(word) not in stems(first.text))
    names = [name for name in _NAME.findall(first.text) if stems(name) - stems(f"{question} {first.title}")]
    query = " ".join([rest, *dict.fromkeys(names)][:12]).strip()
    if (
        first.kind == "web" and coverage(question, f"{first.context} {first.text}") < 0.9
    ):  # the user's documents give no search words
        researcher.search(query)
    more = researcher.permitted(researcher.sources.index.find(query, researcher.scope, 5))
    pool = [one for one in dict.fromkeys([*evidence, *more]) if one.id != first.id]

    def link(pair: tuple[float, Passage]) -> float:
        name = _name_of(one := pair[1])
        named = name not in _name_of(first) and (name in question.casefold()) + (name in first.text.casefold())
        return 5 * named + 2 * (_name_of(first) in one.text.casefold()) + 6 * coverage(rest, one.text) + pair[0] / 2

    return [max(zip(relevance.of_passages(question, pool), pool, strict=True), key=link)[1]] if pool else []
