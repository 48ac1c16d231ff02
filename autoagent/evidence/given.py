"""Figures that need no source, because the user gave them."""

import re
from collections.abc import Iterable

from autoagent.core.markdown import bare
from autoagent.evidence.support import Quoted, figures, unsupported


def without_given(text: str, given: Iterable[str]) -> str:
    """Less a template's own words, whose numbers need no source."""
    literals = {bare(words) for words in given if re.search(r"\d", words)}
    for literal in sorted((one for one in literals if one in text and not one.isdigit()), key=len, reverse=True):
        text = re.sub(rf"(?<!\d){re.escape(literal)}(?!\d)", " ", text)
    return text


def not_the_users(missing: list[str], claim: str, users_words: str) -> list[str]:
    """Those of a claim's figures that the user did not give. A small, bare number must keep a word beside it."""
    if not missing or not figures(users_words):
        return missing
    absent, theirs = unsupported(claim, [Quoted(users_words)]), " ".join(users_words.casefold().split())

    def is_theirs(figure: str) -> bool:
        if not re.fullmatch(r"\d\d?|\D+", figure):
            return figure not in absent
        written = re.escape(figure.casefold())
        beside = re.findall(rf"(?=\b(\w+ {written}|{written} \w+)\b)", claim.casefold())
        return any(re.search(rf"\b{re.escape(words)}\b", theirs) for words in beside)

    return [figure for figure in missing if not is_theirs(figure)]
