"""Holds a sentence of one source against what the other sources say of the same matter."""

from collections.abc import Callable
from functools import cache

from autoagent.core.language import stems
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.fill.answers import Piece
from autoagent.fill.gather import Gatherer, as_text
from autoagent.fill.judge import LIKELY, POSSIBLE, Judge
from autoagent.fill.small.locate import sentences_of
from autoagent.fill.tasks import Excerpt, Group
from autoagent.model.client import Model

SEARCHED = 6  # passages of other sources, for each sentence
COMPARED = 2  # of their sentences
ALIKE = 0.25  # the share of their words that two sentences must have in common to be worth a question

Dispute = tuple[Piece, ...]  # each side, in its source's words


def _likeness(one: str, other: str, topic: str) -> float:
    """The topic's words are everywhere, and figures are what may differ, so neither counts."""
    ones, others = ({word for word in stems(text) - stems(topic) if not word.isdigit()} for text in (one, other))
    return 2 * len(ones & others) / (len(ones) + len(others) or 1)


def _has_the_subject(question: str, side: Excerpt, other: Excerpt) -> bool:
    """Whether it has most of the words that the question takes from the other's title."""
    subject = stems(question) & stems(other.passage.title)
    lacking = subject - stems(f"{side.passage.context} {side.passage.text}")
    return len(lacking) <= len(subject) / 3


class DisputeFinder:
    def __init__(
        self, model: Model, gatherer: Gatherer, judge: Judge, topic: str, is_on_topic: Callable[[str], bool]
    ) -> None:
        self._model, self._gatherer, self._judge = model, gatherer, judge
        self._topic, self._is_on_topic = topic, is_on_topic
        self._are_at_odds = cache(self._compare)

    def first_in(self, group: Group, said: list[Excerpt]) -> Dispute:
        """Empty where no other source contradicts any of these sentences."""
        for sentence in said:
            self._model.budget.check_time()
            for rival in self._rivals(group, sentence):
                one, other = sorted([sentence, rival], key=lambda side: side.text)  # whichever was met first
                if self._are_at_odds(one, other):
                    return tuple(Piece(side.text, [side.passage.id], is_disputed=True) for side in (one, other))
        return ()

    def _compare(self, one: Excerpt, other: Excerpt) -> bool:
        """Like sentences on two events seem to contradict each other, so both must answer the same question too."""
        if self._judge.contradicts(one.text, other.text) < POSSIBLE:
            return False
        titles = {"one_title": one.passage.title, "other_title": other.passage.title}
        messages = conversation("point_at_issue", one=one.text, other=other.text, **titles)
        question = one_line(self._model.chat(messages, cap=40).answer)
        if not (_has_the_subject(question, one, other) and _has_the_subject(question, other, one)):
            return False
        return all(self._judge.answers(as_text([side]), question) >= LIKELY for side in (other, one))

    def _rivals(self, group: Group, sentence: Excerpt) -> list[Excerpt]:
        """The most alike sentences of other sources."""
        found = self._gatherer.best_by_words(group, [sentence.text])
        elsewhere = [one for one in found if one.location != sentence.passage.location][:SEARCHED]
        others = [one for passage in elsewhere for one in sentences_of(Excerpt(passage, passage.text))]
        likeness = {one: _likeness(sentence.text, one.text, self._topic) for one in others if one.text != sentence.text}
        alike = sorted((one for one in likeness if likeness[one] >= ALIKE), key=lambda one: -likeness[one])
        return [one for one in alike[:COMPARED] if self._is_on_topic(one.passage.location)]
