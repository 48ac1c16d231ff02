"""Yes-or-no questions about a quotation. A small model's odds of saying yes tell far more than its words do."""

from collections.abc import Sequence
from functools import cache

from autoagent.core.prompts import conversation
from autoagent.model.client import Model

SURE = 0.85  # odds from which a value stands
CLEAR = 0.7  # the same for one choice among several
POSSIBLE = 0.5  # below these, the quotation is taken to be about something else
LIKELY = 0.25  # the same where the model is known to be too strict


class Judge:
    """Each question follows its quotation, so that a server reads the quotation once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._odds = cache(self._ask)

    def _ask(self, quotation: str, question: str) -> float:
        return self._model.odds_of_yes(conversation("ask", text=quotation, question=question))

    def answers(self, quotation: str, question: str) -> float:
        return self._odds(quotation, f'Yes or No: does this quotation answer the question "{question}"')

    def states(self, quotation: str, label: str, question: str = "") -> float:
        asked = f" ({question[:1].lower()}{question[1:].rstrip('?？')})" if question else ""
        return self._odds(quotation, f"Yes or No: does this quotation state the {label}{asked}?")

    def belongs_under(self, quotation: str, heading: str) -> float:
        return self._odds(
            quotation, f'Yes or No: does any fact in this quotation belong under the heading "{heading}"?'
        )

    def asks(self, quotation: str, question: str) -> float:
        return self._odds(quotation, question)

    def affirms(self, quotation: str, question: str) -> float:
        return self._odds(quotation, f"Yes or No: {question}")

    def confirms(self, quotation: str, question: str, answer: str) -> float:
        return self._odds(quotation, f'{question}\nYes or No: is the answer "{answer}"?')

    def supports(self, quotation: str, sentence: str) -> float:
        return self._odds(quotation, f'Yes or No: does this quotation support the sentence "{sentence}"')

    def contradicts(self, one: str, other: str) -> float:
        """The mean of two wordings, since the first finds too many contradictions and the second too few."""
        at_odds = self._model.odds_of_yes(conversation("contradicts", one=one, other=other))
        if at_odds < POSSIBLE:
            return at_odds
        return (at_odds + 1 - self._odds(f"A: {one}\nB: {other}", "Yes or No: can A and B both be true?")) / 2

    def weighs(self, quotation: str, context: str, label: str, choices: Sequence[str]) -> list[float]:
        """Each choice by itself, since a model that hears them all repeats the first."""
        return [self._odds(quotation, f'{context}\nYes or No: is the {label} "{one}"?') for one in choices]

    def is_the_formula(self, request: str, wanted: str, formula: str) -> float:
        return self._odds(request, f'Yes or No: is the formula for {wanted} "{formula}"?')

    def is_the_line(self, label: str, wanted: str) -> float:
        return self._model.odds_of_yes(conversation("same_line", label=label, wanted=wanted))
