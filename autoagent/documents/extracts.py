"""Sections for a led model are the sources' own best sentences: its paraphrase would add errors and nothing else."""

import re
from typing import NamedTuple

from autoagent.core.language import coverage, keywords, sentences, stems, word_count
from autoagent.documents.answers import Piece
from autoagent.documents.markdown import LIST_ITEM, bare
from autoagent.documents.numbers import figures, stated
from autoagent.documents.relevance import Relevance
from autoagent.documents.research import specifics
from autoagent.documents.slots import Slot
from autoagent.documents.subjects import fields
from autoagent.sources.passages import Passage

LEAST_LIKENESS = 0.21
MOST_CANDIDATES = 240
DANGLING = re.compile(
    r"(?:It|Its|They|Their|He|His|She|Her|This(?! (?:study|paper|report))|"
    r"These|That|Those|Such|However|But|Also|Both)\b"
)
_WANTS_FIGURES = re.compile(r"\b(?:figures?|numbers?|statistics?|results?|findings?|found|metrics?)\b", re.I)
_PAST = re.compile(r"\b(?:history|timeline|origins?)\b", re.I)
_GENERAL = re.compile(r"\b(?:background|overview|introduction|about|description|summary|what it is)\b", re.I)


class Statement(NamedTuple):
    text: str
    passage: Passage
    place: int
    antecedent: str  # for a sentence that opens with "It" or the like, the nearest earlier one that does not
    anchor: int  # that one's place


def _statements(passage: Passage) -> list[Statement]:
    """The sentences that can stand in a report. A title or a fragment cannot."""
    found = sentences(passage.text)
    texts = [bare(LIST_ITEM.sub("", text)) for text in found]
    whole = [
        bool(re.search(r"[.!。！][\"”)」]?$", text) or LIST_ITEM.match(raw) or fields(raw))
        for text, raw in zip(texts, found, strict=True)
    ]
    statements, anchor = [], -1
    for n, text in enumerate(texts):
        dangles = bool(DANGLING.match(text))
        anchor = anchor if dangles else n
        if whole[n] and 4 <= word_count(text) <= 70 and anchor >= 0:
            ended = text if re.search(r"[.!。！”\")」]$", text) else f"{text}."
            statements.append(Statement(ended, passage, n, texts[anchor] * dangles, anchor))
    return statements


class Extractor:
    """No sentence is used twice in a document, and each goes to the section that it suits best."""

    def __init__(self, relevance: Relevance, topic: str, sections: list[Slot]) -> None:
        self._relevance, self._topic, self._sections = relevance, topic, sections
        self._said: set[str] = set()

    def _fit(self, slot: Slot, found: list[Statement]) -> list[float]:
        theme, about = specifics(slot), slot.subject or self._topic
        if not keywords(theme) or coverage(theme, about) == 1:
            theme = about
        else:  # every sentence here names the topic, so that must not count
            theme = " ".join(word for word in theme.split() if not stems(word) & stems(about))
        texts = [f"{one.passage.heading.removeprefix(one.passage.title)} {one.text}".strip(" >") for one in found]
        themes = dict.fromkeys([f"{slot.ask} {about}"] if _GENERAL.search(theme) else [theme, slot.ask or theme])
        scores = list(
            map(
                max,
                zip(*(self._relevance.likeness(one, texts) for one in themes), strict=True),
            )
        )
        for n, one in enumerate(found):
            counts = any(not re.fullmatch(r"1\d{3}|20\d\d", written) for written, _ in figures(one.text))
            scores[n] += 0.2 * (counts and bool(_WANTS_FIGURES.search(theme)) and not fields(one.passage.text))
            scores[n] += 0.15 * bool(
                _PAST.search(theme) and re.search(r"\b(?:in|since) (?:1\d|20)\d\d\b", one.text, re.I)
            )
            scores[n] -= 0.5 * bool(re.search(r"\b(?:figures|numbers|statistics)\b", theme) and not stated(one.text))
            defines = re.search(r"\b(?:is|was|are) (?:an?|the)\b", one.text) and coverage(about, one.text) >= 0.75
            scores[n] += 0.3 * bool(defines and _GENERAL.search(theme))
        return scores

    def _choose(self, slot: Slot, found: list[Statement], most: int) -> list[Statement]:
        scores = self._fit(slot, found)
        rivals = [
            self._fit(other, found)
            for other in self._sections
            if other.label != slot.label and other.subject == slot.subject
        ]
        ranked = [
            (score - max(0.0, max((rival[n] for rival in rivals), default=0.0) - score), one)
            for n, (score, one) in enumerate(zip(scores, found, strict=True))
        ]
        floor = min(0.3, max(LEAST_LIKENESS, max((score for score, _ in ranked), default=0.0) * 0.45))
        ranked = [pair for pair in ranked if pair[0] >= floor]
        chosen: list[Statement] = []
        while ranked and len(chosen) < most:
            taken = [one.passage.location for one in chosen]
            ranked.remove(best := max(ranked, key=lambda pair: pair[0] - 0.04 * taken.count(pair[1].passage.location)))
            if all(min(coverage(best[1].text, one.text), coverage(one.text, best[1].text)) < 0.7 for one in chosen):
                chosen.append(best[1])
        return chosen

    def section(self, slot: Slot, evidence: list[Passage], brief: bool) -> list[Piece]:
        # A table's rows are about different things, so only one that names the topic belongs.
        rows = [one for one in evidence if fields(one.text) and not slot.subject]
        strays = {one.id for one in rows if coverage(self._topic, f"{one.context} {one.text}") < 0.5}
        evidence = [one for one in evidence if one.id not in strays]
        found = [one for passage in evidence for one in _statements(passage) if one.text not in self._said]
        sources = len({one.location for one in evidence})
        usual = max(8, sources) if "paragraphs" in slot.words else 5 if slot.kind == "list" else 4
        most = slot.most_sentences or min(slot.repeat or usual, 2 if brief or slot.subject else usual)
        found.sort(key=lambda one: one.place if sources > 12 else 0)  # every source gets its turn
        chosen = self._choose(slot, found[: max(MOST_CANDIDATES, 4 * sources)], most)
        self._said.update(one.text for one in chosen if not slot.subject)
        order = list(dict.fromkeys(one.passage.location for one in chosen))
        chosen.sort(key=lambda one: (order.index(one.passage.location), one.passage.id, one.place))
        pieces: list[Piece] = []
        for n, one in enumerate(chosen):
            previous = chosen[n - 1] if n else None
            follows = previous and previous.passage == one.passage and previous.place >= one.anchor
            # "It" must not seem to mean whatever stands before it in our text, so its own antecedent comes along.
            text = f"{one.antecedent} {one.text}".strip() if not (follows or slot.subject) else one.text
            if re.search(r"\b(?:[Ww]e|[Oo]ur|This study|The study)\b", text) and len(order) > 1 and not slot.subject:
                opens = not n or chosen[n - 1].passage.location != one.passage.location or slot.kind == "list"
                named = opens and not figures(one.passage.title)
                text = f"*{bare(one.passage.title)}*: {text}" if named else text  # says who "we" are
            turns = n and len(chosen) > 4 and chosen[n - 1].passage.location != one.passage.location
            pieces.append(Piece(text, [one.passage.id], bool(turns or (n and not n % 5))))
        return pieces
