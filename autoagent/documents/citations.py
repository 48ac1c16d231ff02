"""The model cites a passage's marker, and this writes the footnote."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable

from autoagent.core.language import sentence_spans, stems
from autoagent.documents.claims import claims
from autoagent.documents.markdown import LIST_ITEM, bare, footnotes, inert, without
from autoagent.documents.numbers import figures, stated
from autoagent.sources.archive import Archive
from autoagent.sources.passages import Passage

OURS = re.compile(r"p([1-9]\d{0,15})")
OUR_MARKER = re.compile(rf"\[\^{OURS.pattern}\]")


def quotation(passage: str, sentences: Iterable[str]) -> str:
    """The shortest run of the passage's sentences that best supports each citing sentence, numbers included."""
    spans = sentence_spans(passage)
    pieces = [passage[start:end] for start, end in spans]
    words, numbers = [stems(piece) for piece in pieces], [stated(piece) for piece in pieces]
    chosen: set[int] = set()
    for sentence in sentences:
        wanted, values = stems(sentence), [readings for _, readings in figures(sentence)]
        overlap = [len(wanted & words[n]) + 2 * sum(bool(v & numbers[n]) for v in values) for n in range(len(spans))]
        if not any(overlap):  # "yes", or another language: nothing points at one sentence
            return bare(LIST_ITEM.sub("", passage))
        order = sorted(range(len(spans)), key=lambda n: -overlap[n])
        used = {order[0]}
        for readings in values:
            if not any(readings & numbers[n] for n in used):
                used.update([n for n in order if readings & numbers[n]][:1])
        rest = wanted.difference(*(words[n] for n in used))
        used.update([n for n in order if len(rest & words[n]) >= 3][:1])
        chosen |= used
    first, last = (min(chosen), max(chosen)) if chosen else (0, len(spans) - 1)
    return bare(LIST_ITEM.sub("", passage[spans[first][0] : spans[last][1]]))


def footnote(passage: Passage, sentences: Iterable[str]) -> str:
    title = re.sub(r"https?://|\"", "", bare(passage.title))
    named = title and not passage.location.endswith(passage.title)
    location = passage.location if passage.kind == "web" else inert(passage.location)
    location = re.sub(r'[<>"\[\]`]', lambda c: f"%{ord(c[0]):X}", location) if passage.kind == "web" else location
    old = passage.kind == "web" and passage.fetched < time.time() - 86400
    read = time.strftime("read %Y-%m-%d", time.localtime(passage.fetched)) if old else ""
    parts = [inert(title) if named else "", location, inert(passage.place), passage.published, read]
    return f'{passage.marker}: {", ".join(filter(None, parts))}: "{inert(quotation(passage.text, sentences))}"'


def cite(text: str, archive: Archive, keep: Iterable[str] = ()) -> str:
    """The text with a true footnote for each passage that it cites. Footnotes labelled in `keep` stay as they are."""
    if "[^p" not in text:
        return text
    kept, citing = set(keep), defaultdict(list)
    for claim in claims(text):
        for label in claim.labels:
            if label not in kept and (ours := OURS.fullmatch(label)):
                citing[int(ours[1])].append(claim.text)
    passages = [passage for passage in archive.passages(citing) if passage.citable]
    unknown = set(citing) - {passage.id for passage in passages}
    old = [
        note
        for note in footnotes(text)
        if (ours := OURS.fullmatch(note.label)) and note.label not in kept and int(ours[1]) not in unknown
    ]
    if not passages and not old:
        return text
    notes = "".join(footnote(passage, citing[passage.id]) + "\n" for passage in passages)
    return without(text, old).rstrip() + "\n" + (notes and f"\n{notes}")
