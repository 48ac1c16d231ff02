"""Finds the lines that make up each table."""

from itertools import pairwise, product

from autoagent.sources.formats.pdf.lines import MARKER, Line, has_date, is_figure, rules_between, step
from autoagent.sources.formats.pdf.words import Rule


def split_at_tables(lines: list[Line], rules: list[Rule]) -> list[tuple[list[Line], bool]]:
    """All the lines, in stretches, each with whether it is a table."""
    stretches = []
    done = index = 0
    while index < len(lines):
        if is_row(lines[index]):
            end = _end(lines, index, rules)
            start = _start(lines, index, end, done, rules)
            if _is_table(lines[start:end]):
                stretches += [(lines[done:start], False), (lines[start:end], True)]
                done = index = end
                continue
        index += 1
    stretches.append((lines[done:], False))
    return [(stretch, is_table) for stretch, is_table in stretches if stretch]


def is_row(line: Line) -> bool:
    """Whether a line has several cells, and is not just an item of a list."""
    cells = line.cells
    if len(cells) < 2:
        return False
    if not MARKER.fullmatch(cells[0].text) or any(is_figure(cell.text) for cell in cells[1:]):
        return True
    if len(cells) == 2:
        return False
    runs_in = cells[1].text.endswith((".", ":")) and cells[2].left - cells[1].right < 2.5 * line.size
    return not runs_in


def has_figures(line: Line) -> bool:
    return any(is_figure(cell.text) for cell in line.cells[1:])


def _end(lines: list[Line], start: int, rules: list[Rule]) -> int:
    rows = [lines[start]]
    end = start + 1
    for index in range(start + 1, len(lines)):
        above, line = lines[index - 1], lines[index]
        if step(above, line) > 4 or index - end > 12:
            break
        if is_row(line) or (len(line.cells) == 2 and _is_level_with(line, rows[-1])):
            if _opens_table(lines, index, end, rows) or not any(_share_gap(line, row) for row in rows[-4:]):
                break
            rows.append(line)
            end = index + 1
        elif _crosses_columns(line, rows[-8:]) and not _is_long_label(lines, index, rows):
            break
        elif index == end and _ends_row(above, line, rows, rules):
            end = index + 1
    return end


def _is_level_with(line: Line, row: Line) -> bool:
    """Whether what looks like an item of a list is a row with a number for its label."""
    return line.cells[0].text[0].isdigit() and abs(line.cells[1].left - row.cells[1].left) < 2 and row.bold


def _share_gap(line: Line, row: Line) -> bool:
    for (before, after), (one, other) in product(pairwise(line.cells), pairwise(row.cells)):
        if min(after.left, other.left) - max(before.right, one.right) > 0.2 * line.size:
            return True
    return line.right < row.left or row.cells[0].left > line.cells[0].right + line.size


def _opens_table(lines: list[Line], index: int, end: int, rows: list[Line]) -> bool:
    """Whether a row is the header of a next table."""
    line = lines[index]
    space = max(step(lines[at - 1], lines[at]) for at in range(end, index + 1))
    if not has_figures(rows[-1]):
        if has_figures(line) and len(line.cells) >= len(rows[-1].cells) and not any(map(has_figures, rows)):
            return False  # the first row under a header
        return space > 3.2 or (space > 2 and line.bold and not any(row.bold for row in rows[-2:]) and len(rows) > 1)
    if has_figures(line):
        return space > 2.8 and len(line.cells) != len(rows[-1].cells) and index > end and len(rows) > 3
    dated = all(has_date(cell.text) for cell in line.cells[1:]) and not has_date(rows[-1].cells[-1].text)
    return dated or (space > 1.7 and (line.bold or line.size < 0.95 * rows[-1].size or index > end or space > 2.3))


def _crosses_columns(line: Line, rows: list[Line]) -> bool:
    """Whether a line runs across a gap of the fullest row, from the table's first column."""
    row = max(reversed(rows), key=lambda row: len(row.cells))
    margin = min(row.left for row in rows)
    if line.right < row.left:
        return False
    if row.left > line.left + 6 * line.size and not has_figures(row):  # a header with no cell over the labels
        return line.right > row.cells[0].right
    inside = row.left + line.size < line.left and line.right < row.right
    if not any(map(has_figures, rows)) and (inside or line.text[0] + line.text[-1] in ("()", "（）")):
        return False  # it may be a note under the heads
    starts_first = line.left < max(row.cells[0].right, margin + 4 * line.size)
    return starts_first and line.right > row.cells[1].left + line.size


def _is_long_label(lines: list[Line], index: int, rows: list[Line]) -> bool:
    """Whether a line that runs into the figures still has rows close above and below it."""
    if index + 1 == len(lines) or lines[index].right > rows[-1].cells[-1].left:
        return False
    above, line, below = lines[index - 1 : index + 2]
    close = step(above, line) < 2 and step(line, below) < 1.7
    return close and has_figures(below) and abs(below.right - rows[-1].right) < 2 * line.size


def _ends_row(above: Line, line: Line, rows: list[Line], rules: list[Rule]) -> bool:
    """Whether a line of one cell is the rest of the row above, or a figure that is a row by itself."""
    row = rows[-1]
    if line.left > row.cells[0].right and is_figure(line.text):
        return step(above, line) < 2 and any(abs(line.right - cell.right) < line.size for cell in row.cells)
    if step(above, line) > 1.45 or rules_between(above, line, rules) or len(line.cells) > 1:
        return False
    if line.left > row.cells[0].right:
        return True
    return line.text[0].islower() and line.left > row.left - 2


def _start(lines: list[Line], first: int, end: int, limit: int, rules: list[Rule]) -> int:
    """Takes in the lines above the first row that are heads of columns, but not titles."""
    rows = [line for line in lines[first:end] if len(line.cells) > 1]
    left, right = min(row.left for row in rows), max(row.right for row in rows)
    labels_end = min(row.cells[0].right for row in rows)
    values_start = min(row.cells[1].left if row.left < labels_end + 3 * row.size else row.left for row in rows)
    start = first
    for index in range(first - 1, max(limit, first - 8) - 1, -1):
        line, below = lines[index], lines[index + 1]
        if step(line, below) > 2.7 or len(line.cells) > 1 or line.size > 1.3 * lines[first].size:
            break
        underlined = any(
            labels_end < rule.left < line.left + 1 and rule.right > line.right - 1
            for rule in rules_between(line, below, rules)
        )
        centred = abs(line.left + line.right - left - right) < 3 * line.size
        over_values = line.left > max(labels_end, values_start - 5 * line.size) and line.left < right
        if underlined or (over_values and not centred and step(line, below) < 2):
            start = index
        elif line.right > values_start or (start == first and step(line, below) > 1.7):
            break
    return start


def _is_table(lines: list[Line]) -> bool:
    rows = [line for line in lines if len(line.cells) > 1]
    if len(rows) == 1:
        return sum(is_figure(cell.text) for cell in rows[0].cells[1:]) >= 2
    if any(has_figures(row) for row in rows):
        return True
    # Gaps that only happen to meet, as in prose, are narrow and do not line up.
    wide = all(any(after.left - before.right > 2 * row.size for before, after in pairwise(row.cells)) for row in rows)
    return wide or sum(_line_up(above, below) for above, below in pairwise(rows)) >= max(1, len(rows) / 3)


def _line_up(above: Line, below: Line) -> bool:
    for one, other in product(above.cells[1:], below.cells[1:]):
        if abs(one.left - other.left) < 2 or abs(one.centre - other.centre) < 1:
            return True
    return False
