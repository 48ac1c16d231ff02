"""Gives each table the words above it that say what it holds, and in which unit."""

import re

from autoagent.sources.formats.pdf.lines import has_currency_sign, has_date, is_figure, step
from autoagent.sources.formats.pdf.prose import SENTENCE_END, Paragraph
from autoagent.sources.formats.pdf.tables import NOTE, Table

MAX_CAPTION = 200


def add_captions(blocks: list[Paragraph | Table]) -> None:
    page_note = _page_note(blocks)
    above: list[Paragraph] = []
    titles: list[str] = []
    notes: list[str] = []
    last: Table | None = None
    for block in blocks:
        if isinstance(block, Paragraph):
            above.append(block)
            continue
        has_figures = any(is_figure(text) for row in block.rows for text in row[1:])
        own = _own_notes(block)
        if above:
            titles = _titles(above, has_figures or any(block.heads))
            notes = own
        elif any(map(NOTE.search, own)):
            notes = own
        else:  # a further part of the same table, in the same unit
            notes = own + NOTE.findall(" ".join(notes))
        notes = [title for title in titles if NOTE.fullmatch(title)] + notes
        if page_note and has_figures and not any(map(NOTE.search, notes)):
            notes.append(page_note)
        block.caption = _fit(titles, notes)
        if last and len(above) < 2 and all(len(line.text) < 70 for line in above):
            _share_periods(last, block)
        above, last = [], block


def _share_periods(last: Table, table: Table) -> None:
    """A table without a header, right under one whose heads are dates, is a further part of it."""
    if not any(table.heads) and any(map(has_date, last.heads[1:])) and _same_columns(last, table):
        table.heads = ["", *last.heads[1:]]
        table.caption = _fit([table.caption], NOTE.findall(last.caption))


def _same_columns(last: Table, table: Table) -> bool:
    pairs = zip(last.columns, table.columns, strict=False)
    overlap = all(min(one.right, other.right) > max(one.left, other.left) for one, other in pairs)
    return overlap and len(last.columns) == len(table.columns)


def _page_note(blocks: list[Paragraph | Table]) -> str:
    """The notes among the titles at the top of the page."""
    notes = []
    for block in blocks[:7]:
        if isinstance(block, Table) or len(block.text) > MAX_CAPTION:
            break
        if NOTE.fullmatch(block.text) or _is_bare_note(block):
            notes.append(block.text)
    return " ".join(notes)


def _is_bare_note(paragraph: Paragraph) -> bool:
    """Whether a short line is neither a title, a sentence nor an amount, such as "€ thousand" or "in tonnes"."""
    text = paragraph.text
    if len(text) > 70 or SENTENCE_END.search(text) or any(map(str.isdigit, text)):
        return False
    return text[0].islower() or has_currency_sign(text) or "：" in text


def _titles(above: list[Paragraph], is_data: bool) -> list[str]:
    """The title lines, or the sentence, that come last before a table. Above signatures, a sentence says nothing."""
    titles: list[str] = []
    below = None
    for paragraph in reversed(above[-6:]):
        text = paragraph.text
        if below and step(paragraph.lines[-1], below.lines[0]) > 4.5:
            break
        if not paragraph.is_heading and (len(text) > 150 or (SENTENCE_END.search(text) and len(text) > 45)):
            if text.endswith((":", "：")) or (is_data and all(NOTE.fullmatch(title) for title in titles)):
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
    notes = list(table.notes)
    if corner and (dated or NOTE.search(corner) or has_currency_sign(corner) or corner[0].islower()):
        notes.append(corner)
    shared = [{note for note in NOTE.findall(head) if head.endswith(note)} for head in table.heads[1:]]
    if shared:
        notes += sorted(set.intersection(*shared))
    first = [text for text in table.rows[0] if text]
    if len(first) == 1 and NOTE.fullmatch(first[0]) and not is_figure(first[0]):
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
        if first.heads == last.heads and blocks[0] is first and last.caption:
            first.caption = _fit([last.caption], first.notes)
        return
    if _same_columns(last, first):
        first.heads = last.heads
        first.caption = _fit([last.caption or first.caption], first.notes)


def _at_edge(blocks: list[Paragraph | Table]) -> Table | None:
    """The first table, if no more than two short lines come before it."""
    for block in blocks[:3]:
        if isinstance(block, Table):
            return block
        if len(block.lines) > 1 or (SENTENCE_END.search(block.text) and len(block.text) > 45):
            break
    return None
