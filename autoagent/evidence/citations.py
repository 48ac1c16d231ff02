"""The model cites a passage's marker, and this writes the footnote."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from autoagent.core.language import coverage, sentence_spans, stems
from autoagent.core.markdown import LIST_ITEM, MARKER, bare, footnotes, inert, without
from autoagent.core.passage import RESULTS, Passage
from autoagent.evidence.claims import claims
from autoagent.evidence.quantities import quantities
from autoagent.evidence.results import operands
from autoagent.evidence.support import Quoted, figures, unsupported
from autoagent.sources.index.archive import Archive

COMPUTED = "Computed: "
OURS = re.compile(r"p([1-9]\d{0,15})")
OUR_MARKER = re.compile(rf"\[\^{OURS.pattern}\]")
_PARAGRAPH_END = re.compile(r"(?<=\w)\n\n+(?=\w)")  # with no full stop to keep two paragraphs apart


def _supporting(pieces: list[str], claim: str) -> set[int]:
    """The few pieces that say most of the claim, its figures included. All, where nothing points at one."""
    within = {n for n, piece in enumerate(pieces) if len(piece) > 20 and piece in claim}
    if within:
        return within
    wanted, claimed = stems(claim), set(figures(claim))
    backed = [claimed - set(unsupported(claim, [Quoted(piece)])) if claimed else claimed for piece in pieces]
    words = [wanted & stems(piece) for piece in pieces]
    order = sorted(range(len(pieces)), key=lambda n: -len(words[n]) - 2 * len(backed[n]))
    if not (words[order[0]] or backed[order[0]]):  # "yes", or another language
        return set(order)
    used = {order[0]}
    for figure in claimed:
        if not any(figure in backed[n] for n in used):
            used.update([n for n in order if figure in backed[n]][:1])
    rest = wanted.difference(*(words[n] for n in used))
    return used | set([n for n in order if len(rest & words[n]) >= 3][:1])


def quotation(passage: Passage, claims: Iterable[str]) -> str:
    """The shortest run of the passage's sentences that supports each claim. A table's row is quoted whole."""
    spans = sentence_spans(passage.text)
    if passage.kind in RESULTS:
        return passage.text
    if passage.cells or len(spans) < 2:
        return bare(LIST_ITEM.sub("", passage.text))
    pieces = [passage.text[start:end] for start, end in spans]
    chosen = {n for claim in claims for n in _supporting(pieces, claim)} or set(range(len(spans)))
    quoted = passage.text[spans[min(chosen)][0] : spans[max(chosen)][1]]
    return bare(LIST_ITEM.sub("", _PARAGRAPH_END.sub(" … ", quoted)))


def as_evidence(passage: Passage, quoted: str = "") -> Quoted:
    """A passage's words with what they stand under. A query's conditions may be repeated beside its result."""
    if passage.kind == "query":
        conditions = [one.written for one in quantities(passage.heading.upper().partition(" WHERE ")[2])]
        return Quoted(" ; ".join([quoted or passage.text, *conditions]))
    if passage.kind == "calculation":
        return Quoted(quoted or passage.text)
    return Quoted(quoted or bare(passage.text), " > ".join([*passage.heading.split(" > ")[::-1], passage.title]))


def footnote(passage: Passage, said: Sequence[str]) -> str:
    if passage.kind == "calculation":
        return f"{passage.marker}: {COMPUTED}{passage.heading} = {passage.text}"
    if passage.kind == "query":
        where = ", ".join(filter(None, [inert(passage.title), inert(passage.place)]))
        return f'{passage.marker}: {where}, query `{passage.heading}`: "{inert(passage.text)}"'
    title = re.sub(r"https?://|\"", "", bare(passage.title))
    named = title and not passage.location.endswith(passage.title)
    location = passage.location if passage.kind == "web" else inert(passage.location)
    location = re.sub(r'[<>"\[\]`]', lambda c: f"%{ord(c[0]):X}", location) if passage.kind == "web" else location
    old = passage.kind == "web" and passage.fetched < time.time() - 86400
    read = time.strftime("read %Y-%m-%d", time.localtime(passage.fetched)) if old else ""
    # A row's caption gives it its year and unit, and a heading may hold the very words that are cited.
    heading = passage.heading.removeprefix(passage.title).strip(" >")
    heading = " > ".join(one for one in heading.split(" > ") if f"sheet {one}" != passage.place)
    is_needed = passage.cells or any(coverage(one, heading) > coverage(one, passage.text) for one in said)
    under = inert(re.sub(r"https?://|\"", "", bare(heading))) if is_needed else ""
    parts = [inert(title) if named else "", location, inert(passage.place), under, passage.published, read]
    return f'{passage.marker}: {", ".join(filter(None, parts))}: "{inert(quotation(passage, said))}"'


def with_operands(numbers: Iterable[int], archive: Archive) -> list[Passage]:
    """The cited passages, and those that their calculations stand on."""
    passages = [passage for passage in archive.passages(dict.fromkeys(numbers)) if passage.citable]
    for passage in passages:  # grows meanwhile
        known = {one.id for one in passages}
        passages += archive.passages(dict.fromkeys(number for number, _ in _operands(passage) if number not in known))
    return passages


def _operands(passage: Passage) -> list[tuple[int, str]]:
    """The passage that each figure of a calculation cites, and that figure."""
    cited = operands(passage.heading) if passage.kind == "calculation" else []
    return [(int(label[1:]), f"{value:f}") for value, label in cited if OURS.fullmatch(label)]


def cite(text: str, archive: Archive, quotes: Mapping[int, Iterable[str]] | None = None) -> str:
    """The text with a true footnote for each passage that it cites. `quotes` are words that a footnote must have."""
    if "[^p" not in text:
        return text
    citing: dict[int, list[str]] = defaultdict(list)
    for claim in claims(text):
        for number in (int(label[1:]) for label in claim.labels if OURS.fullmatch(label)):
            given = list((quotes or {}).get(number, ()))
            citing[number] += [*given, claim.text] if figures(claim.text) or not given else given
    passages = with_operands(citing, archive)
    for number, figure in (pair for passage in passages for pair in _operands(passage)):
        citing[number].append(figure)
    unknown = set(citing) - {passage.id for passage in passages}
    old = [note for note in footnotes(text) if (ours := OURS.fullmatch(note.label)) and int(ours[1]) not in unknown]
    if not passages and not old:
        return text
    notes = "".join(footnote(passage, citing[passage.id]) + "\n" for passage in passages)
    return without(text, old).rstrip() + "\n" + (notes and f"\n{notes}")


def foreign_labels(text: str, archive: Archive) -> dict[str, str]:
    """New names for the markers that look like ours but come from another index, so that none is repointed."""
    notes = footnotes(text) if "[^p" in text else []
    taken, renamed = {note.label for note in notes}, {}
    for note in notes:
        ours = OURS.fullmatch(note.label)
        if ours and not _is_about(note.text, archive.passages([int(ours[1])])):
            renamed[note.label] = next(label for n in count(1) if (label := f"{'q' * n}{ours[1]}") not in taken)
    return renamed


def _is_about(note: str, passages: list[Passage]) -> bool:
    for one in passages:
        if one.kind in RESULTS:
            return one.heading in note
        quoted = bare(note.partition(': "')[2].removesuffix('"')).replace("*", "")
        is_there = bare(one.location) in bare(note) or one.kind == "web"
        return one.citable and is_there and coverage(quoted, one.text) >= 0.8
    return False


def relabelled(text: str, labels: Mapping[str, str]) -> str:
    return MARKER.sub(lambda marker: f"[^{labels.get(marker[1], marker[1])}]", text) if labels else text
