"""Puts a table's lines into columns and rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from autoagent.sources import document
from autoagent.sources.formats.pdf.heads import Column, column_heads, column_of, header_length
from autoagent.sources.formats.pdf.lines import CJK, Cell, Line, is_figure, join_wrapped, rules_between, step
from autoagent.sources.formats.pdf.words import SOFT_HYPHEN, Rule

NOTE = re.compile(r"[(（\[][^()（）]{2,150}[)）\]]")


@dataclass
class Table:
    heads: list[str]
    rows: list[list[str]]
    columns: list[Column]
    notes: list[str]
    caption: str = ""

    def typed(self, settle: Callable[[str], str]) -> document.Block:
        rows = [list(map(settle, row)) for row in self.rows]
        return document.Table("", [settle(self.caption)] if self.caption else [], list(map(settle, self.heads)), rows)

    @property
    def texts(self) -> list[str]:
        return [text for row in (self.heads, *self.rows) for text in row]


def make_table(lines: list[Line], rules: list[Rule]) -> Table:
    length = header_length(lines, rules)
    if not any(len(line.cells) > 1 for line in lines[length:]):
        length = 0
    header, body = lines[:length], lines[length:]
    if length > 1 and len(header[-1].cells) == 2 and NOTE.fullmatch(header[-1].cells[1].text):
        last = header[-1]
        if last.left < min(line.left for line in body) + 2 * last.size:  # a sub-heading shares its line with a note
            header[-1] = Line(last.cells[1:], last.base, last.size)
            body.insert(0, Line(last.cells[:1], last.base, last.size))
    columns = _columns(header, body)
    heads = column_heads(header, body[0], columns, rules)
    notes = [line.text for line in header if NOTE.fullmatch(line.text)]
    for note in notes:  # one that holds for every column is said once, in the caption
        if len(heads) > 2 and all(note in head for head in heads[1:]):
            heads[1:] = [" ".join(head.replace(note, "").split()) for head in heads[1:]]
    notes = [note for note in notes if sum(note in head for head in heads) != 1]
    return Table(heads, _rows(body, columns, rules), columns, notes)


def _columns(header: list[Line], body: list[Line]) -> list[Column]:
    """The fullest rows lay the columns out. The others widen them, or add one."""
    rows = sorted((line for line in body if len(line.cells) > 1), key=lambda line: -len(line.cells))
    rows += [line for line in header if len(line.cells) > 1][-1:]
    columns: list[Column] = []
    for row in rows:
        for cell in row.cells:
            touched = [column for column in columns if column.overlap(cell) > 0]
            if not touched:
                columns.append(Column(cell.left, cell.right))
            elif len(touched) == 1 and sum(touched[0].overlap(other) > 0 for other in row.cells) == 1:
                touched[0].left = min(touched[0].left, cell.left)
                touched[0].right = max(touched[0].right, cell.right)
    columns.sort(key=lambda column: column.left)
    # Neighbours that no row fills both of are one column, aligned in two ways.
    users: list[set[int]] = [set() for _ in columns]
    for number, row in enumerate(rows):
        for cell in row.cells:
            users[column_of(cell, columns)].add(number)
    while mergeable := [at for at in range(len(columns) - 1) if users[at].isdisjoint(users[at + 1])]:
        at = min(mergeable, key=lambda at: columns[at + 1].left - columns[at].right)
        columns[at].right = columns.pop(at + 1).right
        users[at] |= users.pop(at + 1)
    return columns


def _rows(body: list[Line], columns: list[Column], rules: list[Rule]) -> list[list[str]]:
    ruled = [False] + [_is_ruled(above, line, columns, rules) for above, line in pairwise(body)]
    texts = [_texts(line, columns) for line in body]
    with_figures = sum(any(map(is_figure, line[1:])) for line in texts)
    grid = sum(ruled) >= max(1 if len(body) < 7 and not with_figures else 2, 0.7 * (with_figures - 1))
    steps = [
        step(above, line) for above, line in pairwise(body) if len(line.cells) > 1 and line.left < columns[0].right
    ]
    row_step = sorted(steps)[len(steps) // 2] if steps else 0
    rows = [texts[0]]
    for index in range(1, len(body)):
        above, line, row, new = body[index - 1], body[index], rows[-1], texts[index]
        if ruled[index] or any(is_figure(one) and is_figure(other) for one, other in zip(row, new, strict=True)):
            goes_on = False
        elif step(above, line) < 0.85:  # cells that are centred on the height of their row
            goes_on = True
        elif any(one.endswith((":", "：")) and other for one, other in zip(row, new, strict=True)) and _has_label(new):
            goes_on = False
        elif grid and (not with_figures or not any(new[1:]) or not any(row[1:]) or not new[0]):
            goes_on = (step(above, line) < 1.6 and above.cells[0].bold == line.cells[0].bold) or not new[0]
        else:
            goes_on = _wraps(above, line, row, new, columns, row_step)
        if goes_on:
            rows[-1] = [join_wrapped(one, other) for one, other in zip(row, new, strict=True)]
        else:
            rows.append(new)
    return rows


def _has_label(texts: list[str]) -> bool:
    return bool(texts[0]) or any(text.endswith((":", "：")) for text in texts)


def _texts(line: Line, columns: list[Column]) -> list[str]:
    texts = [""] * len(columns)
    for cell in line.cells:
        place = column_of(cell, columns)
        texts[place] = f"{texts[place]} {cell.text}".lstrip()
    return texts


def _is_ruled(above: Line, line: Line, columns: list[Column], rules: list[Rule]) -> bool:
    """Whether a rule parts two lines in the first column, and is more than an underline."""
    first = columns[0]
    return any(rule.left < first.centre and rule.right > first.right - 1 for rule in rules_between(above, line, rules))


def _wraps(above: Line, line: Line, row: list[str], new: list[str], columns: list[Column], row_step: float) -> bool:
    """Whether a line is the rest of the row above, where no rules tell."""
    distance = step(above, line)
    if distance > 1.6:
        return False
    has_figures = any(map(is_figure, new[1:]))
    if not new[0]:
        return not has_figures or not any(row[1:])
    if above.cells[0].bold != line.cells[0].bold or (has_figures and any(map(is_figure, row[1:]))):
        return False
    runs_on = (new[0][0].islower() and not row[0][:1].islower()) or row[0].endswith((",", SOFT_HYPHEN))
    closer = distance < 0.87 * row_step
    if any(row[1:]) and any(new[1:]):
        return runs_on or closer
    if any(row[1:]):
        return not new[0].endswith(":") and (runs_on or closer)
    if row[0].endswith(";") or (line.bold and len(line.cells) == 1 and distance < 1.05 and line.left > above.left):
        return True
    return runs_on or (_fills_column(above.cells[0], line.cells[0], columns) and line.left > above.left - 1)


def _fills_column(label: Cell, rest: Cell, columns: list[Column]) -> bool:
    """Whether the next word had no room after a label."""
    if len(columns) < 2 or (len(label.text) < 20 and not CJK.match(label.text)):
        return False
    end = label.right + rest.first_word_width + label.size / 2
    return end > columns[0].right and end > columns[0].left + 0.8 * (columns[1].left - columns[0].left)
