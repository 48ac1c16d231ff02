"""Reads a PDF as markdown, so that a figure keeps its row, its column head and its unit.

A PDF has only placed words. pdf_words reads them, pdf_lines makes lines and cells, pdf_columns puts those in reading
order, pdf_regions finds the tables, pdf_tables and pdf_heads fill them, and pdf_prose makes paragraphs of the rest.
"""

import re
import threading
from collections import Counter
from contextlib import closing
from typing import Any, NamedTuple

from autoagent.core.errors import Refused
from autoagent.sources.formats.pdf_captions import add_captions, carry_over
from autoagent.sources.formats.pdf_columns import reading_order
from autoagent.sources.formats.pdf_lines import Line, has_currency_sign
from autoagent.sources.formats.pdf_prose import Paragraph, Style, paragraphs, settle_hyphens, style_of
from autoagent.sources.formats.pdf_regions import is_row, split_at_tables
from autoagent.sources.formats.pdf_tables import Table, make_table
from autoagent.sources.formats.pdf_words import Rule, read_rules, read_words

MAX_PAGES = 5000
_PDFIUM = threading.Lock()  # the library itself is not thread-safe


class Pdf(NamedTuple):
    pages: list[str]
    title: str


class Page(NamedTuple):
    columns: list[list[Line]]  # in reading order
    rules: list[Rule]


def read_pdf(data: bytes) -> Pdf:
    pages, title = _load(data)
    if not any(page.columns for page in pages):
        raise Refused("it is a scan with no text (run it through OCR first)")
    _drop_running_lines(pages, 0)
    _drop_running_lines(pages, -1)
    style = style_of([line for page in pages for column in page.columns for line in column])
    texts = []
    before: list[Paragraph | Table] = []
    for page in pages:
        blocks = _blocks(page, style)
        add_captions(blocks)
        carry_over(before, blocks)
        texts.append("\n\n".join(block.markdown() for block in blocks))
        before = blocks
    return Pdf(settle_hyphens(texts), title)


def _load(data: bytes) -> tuple[list[Page], str]:
    import pypdfium2

    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(data)) as pdf:
                if len(pdf) > MAX_PAGES:
                    raise Refused(f"it has more than the limit of {MAX_PAGES:,} pages")
                pages = []
                for page in pdf:
                    with closing(page):
                        pages.append(_read_page(page))
                return pages, pdf.get_metadata_value("Title")
        except pypdfium2.PdfiumError as error:
            raise Refused("it has a password" if "password" in str(error) else "it is a damaged PDF") from None


def _read_page(page: Any) -> Page:
    with closing(page.get_textpage()) as text:
        words, turns, sideways = read_words(text)
    columns = reading_order(words, [])
    rules: list[Rule] = []
    # Rules are slow to read, and matter only where there may be a table.
    if len(columns) > 1:
        rules = read_rules(page, turns)
        columns = reading_order(words, rules)
    elif columns and any(map(is_row, columns[0])):
        rules = read_rules(page, turns)
    for others in sideways:
        columns += reading_order(others, [])
    return Page(columns, rules)


def _blocks(page: Page, style: Style) -> list[Paragraph | Table]:
    blocks: list[Paragraph | Table] = []
    for column in page.columns:
        for lines, is_table in split_at_tables(column, page.rules):
            if is_table:
                blocks.append(make_table(lines, page.rules))
            else:
                blocks += paragraphs(lines, column, style)
    return blocks


def _drop_running_lines(pages: list[Page], end: int) -> None:
    """Drops page numbers, and all but the first of a running head, at the top (0) or the foot (-1) of the pages."""
    numbers: dict[int, int] = {}
    heads: dict[int, tuple[str, int]] = {}
    for index, page in enumerate(pages):
        column = page.columns[end] if page.columns else []
        if not column or len(column[end].cells) > 1 or sum(map(len, page.columns)) < 2:
            continue
        line = column[end]
        neighbour = column[1 if end == 0 else -2] if len(column) > 1 else None
        if neighbour and abs(neighbour.middle - line.middle) < 1.8 * line.size:
            continue
        if number := re.fullmatch(r"[-– ]*(\d{1,4})[-– ]*", line.text):
            numbers[index] = int(number[1])
        elif "(" not in line.text and not has_currency_sign(line.text):  # those may give the unit
            heads[index] = (line.text, round(line.top / 10))
    for index, value in numbers.items():
        if value <= len(pages) and (numbers.get(index - 1) == value - 1 or numbers.get(index + 1) == value + 1):
            pages[index].columns[end].pop(end)
    counts = Counter(heads.values())
    seen = set()
    for index, head in heads.items():
        if head in seen and counts[head] >= max(5, len(pages) / 5):
            pages[index].columns[end].pop(end)
        seen.add(head)
