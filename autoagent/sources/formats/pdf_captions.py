"""Gives each table the words above it that say what it holds, and in which unit."""

import re

from autoagent.sources.formats.pdf_lines import has_currency_sign, has_date, is_figure, step
from autoagent.sources.formats.pdf_prose import SENTENCE_END, Paragraph
from autoagent.sources.formats.pdf_tables import Table

MAX_CAPTION = 200
_NOTE = re.compile(r"[(（\[][^()（）]{4,150}[)）\]]")


def add_captions(blocks: list[Paragraph | Table]) -> None:
    page_note = _page_note(blocks)
    above: list[Paragraph] = []
    last: Table | None = None
    for block in blocks:
        if isinstance(block, Paragraph):
            above.append(block)
            continue
        titles = _titles(above)
        if last and not above:  # a further part of the same table
            titles = [last.caption]
        notes = [title for title in titles if _NOTE.fullmatch(title)] + _own_notes(block)
        if page_note and not notes:
            notes = [page_note]
        block.caption = _fit(titles, notes)
        above, last = [], block


def _page_note(blocks: list[Paragraph | Table]) -> str:
    """A line in brackets among the titles at the top of the page."""
    for block in blocks[:6]:
        if isinstance(block, Table) or len(block.text) > MAX_CAPTION:
            break
        if (_NOTE.fullmatch(block.text) and " " in block.text) or (
            _NOTE.fullmatch(block.text) and not block.text.isascii()
        ):
            return block.text
    return ""


def _titles(above: list[Paragraph]) -> list[str]:
    """The title lines, or the sentence, that come last before a table."""
    titles: list[str] = []
    below = None
    for paragraph in reversed(above[-6:]):
        text = paragraph.text
        if below and step(paragraph.lines[-1], below.lines[0]) > 4.5:
            break
        if not paragraph.is_heading and (len(text) > 150 or (SENTENCE_END.search(text) and len(text) > 45)):
            if not titles or text.endswith((":", "：")) or all(_NOTE.fullmatch(title) for title in titles):
                titles.insert(0, _last_sentence(text))
            break
        titles.insert(0, text)
        below = paragraph
    return titles


def _last_sentence(text: str) -> str:
    """With the sentences before it, if it is too short to say much."""
    starts = [found.end() for found in re.finditer(r"(?<=[\w)]{2}[a-z\d)][.!?]) (?=[^a-z\d(])|[。！？]", text)]
    return text[max((start for start in starts if start < len(text) - 30), default=0) :]


def _own_notes(table: Table) -> list[str]:
    """What the header's first cell, or a line right under the header, says of the whole table."""
    corner = table.heads[0]
    dated = any(has_date(head) for head in table.heads[1:])
    notes = []
    if corner and (dated or _NOTE.search(corner) or has_currency_sign(corner) or corner[0].islower()):
        notes.append(corner)
    shared = [set(_NOTE.findall(head)) for head in table.heads[1:]]
    if shared:
        notes += sorted(set.intersection(*shared))
    first = [text for text in table.rows[0] if text]
    if len(first) == 1 and _NOTE.fullmatch(first[0]) and not is_figure(first[0]):
        notes += first
    return notes


def _fit(titles: list[str], notes: list[str]) -> str:
    """Cuts from the start, and never a note."""
    text = " ".join(titles)
    notes = list(dict.fromkeys(notes))
    room = max(60, MAX_CAPTION - sum(len(note) + 1 for note in notes if note not in text))
    if len(text) > room:
        cut = text[-room:]
        text = cut.partition(" ")[2] if " " in cut[:30] else cut
    return " ".join([text, *(note for note in notes if note not in text)]).strip()


def carry_over(before: list[Paragraph | Table], blocks: list[Paragraph | Table]) -> None:
    """Repeats the header and the caption for a table that goes on from the page before."""
    last, first = _at_edge(before[::-1]), _at_edge(blocks)
    if not last or not first or len(last.columns) != len(first.columns):
        return
    if any(first.heads):
        if first.heads == last.heads and blocks[0] is first:
            first.caption = last.caption
        return
    pairs = zip(last.columns, first.columns, strict=True)
    if all(min(one.right, other.right) > max(one.left, other.left) for one, other in pairs):
        first.heads = last.heads
        first.caption = last.caption or first.caption


def _at_edge(blocks: list[Paragraph | Table]) -> Table | None:
    """The first table, if no more than two short lines come before it."""
    for block in blocks[:3]:
        if isinstance(block, Table):
            return block
        if len(block.lines) > 1 or (SENTENCE_END.search(block.text) and len(block.text) > 45):
            break
    return None
