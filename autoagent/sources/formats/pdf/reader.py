"""Reads a PDF with its layout, so that a figure keeps its row, its column head and its unit.

A PDF has only placed words. `pages` and `words` read them, `lines` makes lines and cells, `columns` puts those in
reading order, `regions` finds the tables, `tables` and `heads` fill them, and `prose` makes paragraphs.
"""

import re
from collections import Counter
from functools import partial
from itertools import pairwise

from autoagent.core.errors import Refused
from autoagent.core.language import sentence_spans
from autoagent.core.passage import page_place
from autoagent.core.text import some
from autoagent.sources import document as typed
from autoagent.sources.formats.ocr import ILLEGIBLE
from autoagent.sources.formats.pdf.captions import add_captions, carry_over
from autoagent.sources.formats.pdf.lines import Line, has_currency_sign, join_wrapped
from autoagent.sources.formats.pdf.pages import Page, outline, read_by_ocr, read_pages
from autoagent.sources.formats.pdf.prose import SENTENCE_END, Paragraph, Style, hyphen_settler, paragraphs, style_of
from autoagent.sources.formats.pdf.regions import split_at_tables
from autoagent.sources.formats.pdf.tables import Table, make_table
from autoagent.sources.formats.pdf.title import prominent_words
from autoagent.sources.formats.titles import title_of
from autoagent.sources.formats.workers import Runner

PAGES_A_TASK = 20
MOST_SCANNED = 500  # pages


def read_pdf(data: bytes, name: str, runner: Runner) -> typed.Document:
    size, title = runner.run(partial(outline, data))
    step = max(PAGES_A_TASK, size // 20)
    ranges = [range(start, min(start + step, size)) for start in range(0, size, step)]
    pages: list[Page] = []
    for numbers, found in zip(ranges, runner.map([partial(read_pages, data, one) for one in ranges]), strict=True):
        pages += [Page([], [], fault=str(found))] * len(numbers) if isinstance(found, Refused) else found
    pictures = [number for number, page in enumerate(pages) if page.is_picture]
    scanned = runner.map([partial(read_by_ocr, data, number) for number in pictures[:MOST_SCANNED]], by_ocr=True)
    for number, page in zip(pictures, scanned, strict=False):
        if isinstance(page, Refused) or not page.columns:
            cause = page if isinstance(page, Refused) else "it is a picture in which OCR finds no text"
            pages[number] = pages[number]._replace(fault=str(cause))
        else:
            pages[number] = page._replace(comments=pages[number].comments)
    for number in pictures[MOST_SCANNED:]:
        pages[number] = Page([], [], fault=f"it is a scan, past the limit of {MOST_SCANNED} scanned pages")
    if not any(page.columns for page in pages):
        raise Refused(next((page.fault for page in pages if page.fault), "it has no text"))
    return lay_out(pages, title, name)


def lay_out(pages: list[Page], declared_title: str = "", file_name: str = "") -> typed.Document:
    _drop_running_lines(pages, 0)
    _drop_running_lines(pages, -1)
    style = style_of([line for page in pages for column in page.columns for line in column])
    found = [_blocks(page, style) for page in pages]
    for before, blocks in pairwise([[], *found]):
        add_captions(blocks)
        carry_over(before, blocks)
    for before, blocks in pairwise(found):
        _finish_the_sentence(before, blocks)
    settle = hyphen_settler([text for blocks in found for block in blocks for text in block.texts])
    document = typed.Document([])
    for number, (page, blocks) in enumerate(zip(pages, found, strict=True), 1):
        comments = [typed.Paragraph(f"Comment: {text}") for text in page.comments]
        document.parts.append(
            typed.Part(page_place(number, page.by_ocr), [*(one.typed(settle) for one in blocks), *comments])
        )
    first_page = [block for block in found[0][:40] if isinstance(block, Paragraph)]
    document.title = title_of(declared_title, prominent_words(first_page, file_name), document)
    document.gaps = _gaps(pages)
    return document


def _gaps(pages: list[Page]) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for number, page in enumerate(pages, 1):
        if page.fault:
            by_cause.setdefault(f"not read, as {page.fault}", []).append(str(number))
        elif page.by_ocr:
            is_blurred = any(ILLEGIBLE in line.text for column in page.columns for line in column)
            rest = f", and parts are {ILLEGIBLE}" if is_blurred else ""
            by_cause.setdefault(f"a scan, read by OCR, which can mistake a character{rest}", []).append(str(number))
    return [f"p. {some(numbers, 12)}: {cause}" for cause, numbers in by_cause.items()]


def _finish_the_sentence(before: list[Paragraph | Table], after: list[Paragraph | Table]) -> None:
    """A sentence that runs over a page's end is kept whole, on the page where it begins."""
    last, first = before[-1] if before else None, after[0] if after else None
    if not (isinstance(last, Paragraph) and isinstance(first, Paragraph)) or last.is_heading or first.is_heading:
        return
    is_cut = len(last.text) > 60 and not SENTENCE_END.search(last.text) and last.text[-1] not in "])"
    if is_cut and (first.text[0].islower() or (last.text[-1].islower() and not re.match(r"\W|\d+[.)]", first.text))):
        end = sentence_spans(first.text)[0][1]
        last.text, first.text = join_wrapped(last.text, first.text[:end]), first.text[end:].strip()
        if not first.text:
            after.pop(0)


def _blocks(page: Page, style: Style) -> list[Paragraph | Table]:
    blocks: list[Paragraph | Table] = []
    for column in filter(None, page.columns):
        for lines, is_table in split_at_tables(column, page.rules):
            if is_table:
                blocks.append(make_table(lines, page.rules))
            else:
                blocks += paragraphs(lines, column, style)
    return blocks


def _lone_line(page: Page, end: int) -> Line | None:
    """The top (0) or bottom (-1) line, if it stands apart."""
    column = page.columns[end] if page.columns else []
    if not column or len(column[end].cells) > 3 or sum(map(len, page.columns)) < 2:
        return None
    neighbour = column[1 if end == 0 else -2] if len(column) > 1 else None
    return None if neighbour and abs(neighbour.middle - column[end].middle) < 1.8 * column[end].size else column[end]


def _drop_running_lines(pages: list[Page], end: int) -> None:
    """Drops page numbers, and all but the first of a running head. A running foot is moved above its first page."""
    lines = {index: line for index, page in enumerate(pages) if (line := _lone_line(page, end))}
    numbers = {
        index: int(found[1])
        for index, line in lines.items()
        if (found := re.fullmatch(r"[-– ]*(\d{1,4})[-– ]*", line.text)) and int(found[1]) <= max(len(pages), 999)
    }
    for index, value in numbers.items():
        if numbers.get(index - 1) == value - 1 or numbers.get(index + 1) == value + 1 or (end and value == index + 1):
            pages[index].columns[end].pop(end)
    heads = {}
    for index, line in lines.items():
        if (
            index not in numbers and "(" not in line.text and not has_currency_sign(line.text)
        ):  # those may give the unit
            is_counted = end or re.search(rf"\b{len(pages)}\b", line.text) or len(line.cells) > 1
            words = re.sub(rf"\b{index + 1}\b", "#", line.text, count=1) if is_counted else line.text
            heads[index] = (words, round(line.top / 10))
    counts, seen = Counter(heads.values()), set()
    for index, head in heads.items():
        is_on_most = counts[head] >= max(2, len(pages) * 0.6) and (len(lines[index].cells) == 1 or "#" in head[0])
        if is_on_most or (counts[head] >= max(5, len(pages) / 5) and len(lines[index].cells) == 1):
            if head in seen:
                pages[index].columns[end].pop(end)
            elif end:
                pages[index].columns.insert(0, [pages[index].columns[end].pop()])
            seen.add(head)
