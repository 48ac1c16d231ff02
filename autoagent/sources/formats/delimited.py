"""CSV files as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from autoagent.core.errors import Refused
from autoagent.core.text import decode
from autoagent.sources.document import Document, Part
from autoagent.sources.formats.grids import Grid, HeaderTest, sheet_blocks


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _regularity(text: str, delimiter: str) -> int:
    widths = Counter(len(row) for row in islice(_reader(text, delimiter), 200) if any(map(str.strip, row)))
    return max((count for width, count in widths.items() if width > 1 and count >= widths[1] / 2), default=0)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """A quote that is never closed would swallow the rows after it."""
    reader, line, lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 0, list[str]()
    for row in reader:
        if reader.line_num > line + 1:
            lines = lines or text.split("\n")
            try:
                list(_reader(re.sub(r'" +(?=\W|$)', '"', "\n".join(lines[line : reader.line_num])), delimiter, True))
            except csv.Error:
                raise Refused(f'line {line + 1} opens a quote (") that is not closed; remove or close it') from None
        line = reader.line_num
        yield [" ".join(cell.split()) for cell in row]


def read_csv(data: bytes, is_header: HeaderTest | None = None) -> Document:
    text = re.sub(r"\A```\w*(?=\n)|\n```\s*\Z", "", decode(data))  # as pasted from a chat
    declared = re.match(r'"?sep=(.)"?[,;]*\n', text, re.I)
    text = "\n" + text[declared.end() :] if declared else text
    try:
        start = text[:1_000_000]
        best = declared[1] if declared else max("\t;,|", key=lambda delimiter: _regularity(start, delimiter))
        if is_header and any(is_header([line.strip(' "')]) for line in start.split("\n", 50)[:50]):
            best = "\t"  # one column, whose values may have commas
        rows = list(_rows(text, best if declared or _regularity(start, best) else "\t"))
    except csv.Error as error:
        raise Refused(f"it is not a readable CSV file ({error}); look for an unclosed quote") from None
    return Document([Part("", sheet_blocks(Grid(rows), "", is_header))], is_spreadsheet=True)
