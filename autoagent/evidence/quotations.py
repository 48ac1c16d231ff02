"""Whether a source has a quotation's words."""

import re
import unicodedata
from collections.abc import Iterator

from autoagent.core.markdown import bare
from autoagent.evidence.quantities import quantities

LONGEST_GAP = 300  # characters that an ellipsis may stand for
_TYPOGRAPHY = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\u200e\u200f\ufeff")
_NOT_RAISED = re.compile("[^²³¹\u2070-\u209f¼-¾\u2150-\u215e]+")  # 10⁶ is not 106
_ELLIPSIS = re.compile(r"\s*\[?\.\.\.\]?\s*")
_SENTENCE_END = re.compile(r"[.!?][\"')]?(?: |$)|[。¦|]")


def fold(text: str) -> str:
    """Without what differs between two typings of the same words."""
    text = bare(text)
    if not text.isascii():
        text = _NOT_RAISED.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).translate(_TYPOGRAPHY)
    return text.casefold()


def _splits_a_word(text: str, at: int) -> bool:
    around = text[max(0, at - 2) : at].rjust(2) + text[at : at + 2]
    return bool(re.match(r".[a-z\d]{2}|.\d[.,]\d|\d[.,]\d", around))


def _changes_a_figure(text: str, at: int) -> bool:
    """As "$5" does when it is cut from "$5 million", or "12%" from "-12%"."""
    start = max(0, at - 24)
    around, cut = text[start : at + 24], at - start
    if re.search(r"\d", around[max(0, cut - 3) : cut + 3]):
        for whole in quantities(around):
            if whole.start < cut < whole.end:
                parts = quantities(around[whole.start : cut]) + quantities(around[cut : whole.end])
                return [(one.value, one.unit.scale) for one in parts] != [(whole.value, whole.unit.scale)]
    return False


def _places(source: str, piece: str, start: int, stop: int) -> Iterator[int]:
    """Where the piece stands with its words and figures whole."""
    at = source.find(piece, start, stop)
    while at >= 0:
        if not any(_splits_a_word(source, end) or _changes_a_figure(source, end) for end in (at, at + len(piece))):
            yield at
        at = source.find(piece, at + 1, stop)


def _may_be_left_out(gap: str) -> bool:
    """The start of one sentence and the end of another must not be joined into a third."""
    ends = list(_SENTENCE_END.finditer(gap))
    return not ends or not gap[: ends[0].start()].strip() or not gap[ends[-1].end() :].strip()


def holds(source: str, quotation: str) -> bool:
    """Both are folded. An ellipsis may stand for a few words between neighbours."""
    whole = quotation.strip(" .,;")
    if whole and next(_places(source, whole, 0, len(source)), -1) >= 0:
        return True
    first, *rest = [piece for one in _ELLIPSIS.split(quotation) if (piece := one.strip(" .,;"))] or [whole]
    if first == whole:
        return False
    ends = {at + len(first) for at in _places(source, first, 0, len(source))}
    for piece in rest:
        ends = {
            at + len(piece)
            for end in ends
            for at in _places(source, piece, end, end + LONGEST_GAP + len(piece))
            if _may_be_left_out(source[end:at])
        }
    return bool(ends)
