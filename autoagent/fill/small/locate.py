"""Finds the excerpts that an answer came from, for a model that names none."""

from autoagent.core.language import coverage, is_whole_sentence, sentences, stems
from autoagent.core.markdown import bare
from autoagent.core.text import one_line
from autoagent.evidence.citations import as_evidence, quotation
from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import quantities
from autoagent.evidence.support import unsupported
from autoagent.fill.answers import Piece
from autoagent.fill.gather import as_text
from autoagent.fill.tasks import Excerpt

MOST_NEW_WORDS = 2  # in a sentence that only rewords its source


def _words(excerpt: Excerpt) -> str:
    return f"{excerpt.passage.heading} {excerpt.text}"


def resting_on(said: str, excerpts: list[Excerpt], question: str) -> Piece:
    used = excerpts if len(excerpts) <= 2 else sorted(excerpts, key=lambda one: -coverage(question, one.text))[:2]
    return Piece(said, list(dict.fromkeys(one.passage.id for one in used)), quote=" ".join(one.text for one in used))


def located(said: str, excerpts: list[Excerpt], least: float, near: str = "") -> Piece | None:
    """The answer with the one or two excerpts that it came from. `near` settles a tie."""

    def fit(one: Excerpt) -> tuple[int, float, float]:
        missing = unsupported(said, [as_evidence(one.passage, one.text)])
        return -len(missing), round(coverage(said, _words(one)), 1), coverage(f"{said} {near}", one.text)

    used = sorted(excerpts, key=fit, reverse=True)[:1]
    rest = stems(said) - stems(" ".join(map(_words, used)))
    second = max(excerpts, key=lambda one: len(rest & stems(one.text)), default=None)
    if second and len(rest & stems(second.text)) >= max(1, len(stems(said)) / 5):
        used.append(second)
    has_figures = bool(quantities(said) or dates(said))
    backed = has_figures and not unsupported(said, [as_evidence(one.passage, one.text) for one in used])
    if not used or (coverage(said, " ".join(map(_words, used))) < least and not (backed and len(stems(said)) <= 4)):
        return None
    return Piece(said, list(dict.fromkeys(one.passage.id for one in used)), quote=" ".join(one.text for one in used))


def sentences_of(excerpt: Excerpt) -> list[Excerpt]:
    return [Excerpt(excerpt.passage, one_line(bare(one))) for one in sentences(excerpt.text)]


def sentences_behind(piece: Piece, read: list[Excerpt]) -> list[Excerpt]:
    """Those of the sources that its footnotes will quote."""
    cited = dict.fromkeys(one.passage for one in read if one.passage.id in piece.cites)
    return [one for passage in cited for one in sentences_of(Excerpt(passage, quotation(passage, [piece.text])))]


def unembellished(pieces: list[Piece], read: list[Excerpt], known: str) -> list[Piece]:
    """The model adds causes and effects of its own, which its review lets pass. Then the source's words stand.

    They do so too for a fragment, which is left where a quotation mark in the sentence has ended its JSON string.
    """
    kept = []
    for piece in pieces:
        behind = sentences_behind(piece, read)
        new_words = stems(piece.text) - stems(f"{known} {as_text(behind)}")
        is_a_fragment = len(pieces) > 1 and not is_whole_sentence(piece.text)
        has_a_blank = "[" in piece.text and not any("[" in one.text for one in behind)  # for what it does not know
        is_faithful = len(new_words) <= MOST_NEW_WORDS and not (is_a_fragment or has_a_blank)
        kept += [piece] if is_faithful else [Piece(one.text, [one.passage.id]) for one in behind]
    return kept
