"""Asks the model whether each cited sentence of a document says what its quotations say."""

from collections.abc import Sequence

from autoagent.core.events import Emit, Progress
from autoagent.core.text import one_line
from autoagent.core.threads import side_by_side
from autoagent.evidence.verify import Cited, Finding
from autoagent.fill.judge import POSSIBLE, Judge
from autoagent.model.client import Model


def _statement(cited: Cited) -> str:
    """A cell or a short value means nothing without its heads."""
    claim = cited.claim
    is_sentence = len(claim.text.split()) > 5 or ":" in claim.text
    return claim.text if is_sentence or not claim.under else f"{claim.under}: {claim.text}"


def unsupported_claims(claims: Sequence[Cited], model: Model, emit: Emit) -> list[Finding]:
    judge, done = Judge(model), list[Cited]()

    def is_supported(cited: Cited) -> bool:
        quotations = "\n".join(
            f"[{one.heading.strip(' >')}]\n{one.text}" if one.heading else one.text for one in cited.quotes
        )
        odds = judge.supports(quotations, _statement(cited))
        done.append(cited)
        emit(Progress("Sentences", len(done), len(claims)))
        return odds >= POSSIBLE

    verdicts = side_by_side(is_supported, claims, model.profile.workers) if claims else []
    return [
        Finding(one.claim.line, f"the model finds no support in its quotations for: {one_line(one.claim.text, 90)}")
        for one, supported in zip(claims, verdicts, strict=True)
        if not supported
    ]
