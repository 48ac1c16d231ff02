"""Finds the sentences of a document, and the footnotes that each cites."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from autoagent.core.language import sentence_spans
from autoagent.documents.markdown import LIST_ITEM, MARKER, bare, footnotes, mask_code
from autoagent.sources.passages import cells


class Claim(NamedTuple):
    line: int  # counted from 1
    text: str
    labels: list[str]


def _units(text: str) -> Iterator[tuple[int, str]]:
    """Paragraphs, list items, headings and table cells, each with its first line."""
    lines = mask_code(text).split("\n")
    for note in footnotes(text):
        lines[note.line : note.end] = [""] * (note.end - note.line)
    first, gathered = 0, list[str]()
    for number, line in enumerate([*lines, ""], 1):
        line = re.sub(r"^\s*(?:> ?)+", "", line)
        alone = line.lstrip().startswith(("|", "#"))
        if gathered and (alone or not line.strip() or LIST_ITEM.match(line)):
            yield first, "\n".join(gathered)
            gathered = []
        if line.lstrip().startswith("|"):
            row = cells(line)
            shared = "".join(cell for cell in row if not bare(cell))  # a column of sources speaks for its row
            yield from ((number, cell + shared) for cell in list(filter(bare, row)) or [""])
        elif alone:
            yield number, re.sub(r"^\s*#+\s*(?:\d+(?:\.\d+)*[.)]? )?", "", line)
        elif line.strip():
            first = first if gathered else number
            gathered.append(LIST_ITEM.sub("", line))


def claims(text: str) -> Iterator[Claim]:
    for first, unit in _units(text):
        found: list[Claim] = []
        position = 0
        for start, end in sentence_spans(unit):
            sentence = unit[start:end]
            marker = MARKER.search(sentence)
            at = start + (marker.start() if marker else 0)
            first, position = first + unit.count("\n", position, at), at
            words = bare(sentence)
            if found and not re.search(r"\w", words):
                found[-1].labels.extend(MARKER.findall(sentence))
            else:
                found.append(Claim(first, words, MARKER.findall(sentence)))
        yield from found
