"""Finds the sentences of a document, and the footnotes that each cites."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from autoagent.core.language import sentence_spans
from autoagent.core.markdown import LIST_ITEM, MARKER, bare, cells, footnotes, mask_code


class Claim(NamedTuple):
    line: int  # counted from 1
    text: str
    labels: list[str]
    under: str = ""  # its column head and row, or its heading, which may give its figures their unit


def _units(text: str) -> Iterator[tuple[int, str, str]]:
    """Paragraphs, list items, headings and table cells, each with its first line and what it stands under."""
    lines = mask_code(text, spans=False).split("\n")
    for note in footnotes(text):
        lines[note.line : note.end] = [""] * (note.end - note.line)
    first, gathered = 0, list[str]()
    heading, header = "", list[str]()
    for number, line in enumerate([*lines, ""], 1):
        line = re.sub(r"^\s*(?:> ?)+", "", line)
        alone = line.lstrip().startswith(("|", "#"))
        if gathered and (alone or not line.strip() or LIST_ITEM.match(line)):
            yield first, "\n".join(gathered), heading
            gathered = []
        if line.lstrip().startswith("|"):
            row = cells(line)
            header = header or row
            shared = "".join(cell for cell in row if not bare(cell))  # a column of sources speaks for its row
            filled = [(cell, head) for cell, head in zip_longest(row, header, fillvalue="") if bare(cell)]
            for cell, head in filled or [("", "")]:
                yield number, cell + shared, bare(f"{head} {row[0]}" if cell != row[0] else head)
            continue
        header = []
        if alone:
            heading = re.sub(r"^\s*#+\s*(?:\d+(?:\.\d+)*[.)]? )?", "", line)
            yield number, heading, ""
        elif line.strip():
            first = first if gathered else number
            gathered.append(LIST_ITEM.sub("", line))


def claims(text: str) -> Iterator[Claim]:
    for first, unit, under in _units(text):
        found: list[Claim] = []
        position = 0
        lead_in, colon, _ = bare(unit[:200]).partition(":")
        under = f"{lead_in} {under}" if colon else under
        for start, end in sentence_spans(unit):
            sentence = unit[start:end]
            marker = MARKER.search(sentence)
            at = start + (marker.start() if marker else 0)
            first, position = first + unit.count("\n", position, at), at
            words = bare(sentence)
            if found and not re.search(r"\w", words):
                found[-1].labels.extend(MARKER.findall(sentence))
            else:
                found.append(Claim(first, words, MARKER.findall(sentence), under))
        yield from found
