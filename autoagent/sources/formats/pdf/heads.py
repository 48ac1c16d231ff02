"""A table's header: which lines it has, and which columns each of its cells stands over."""

from dataclasses import dataclass

from autoagent.sources.formats.pdf.lines import Cell, Line, has_date, is_figure, join_wrapped, rules_between, step
from autoagent.sources.formats.pdf.regions import has_figures
from autoagent.sources.formats.pdf.words import Rule


@dataclass
class Column:
    left: float
    right: float

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def overlap(self, cell: Cell) -> float:
        """Below zero, it is the distance."""
        return min(self.right, cell.right) - max(self.left, cell.left)


def column_of(cell: Cell, columns: list[Column]) -> int:
    if columns[0].overlap(cell) > 0 and cell.left < columns[0].centre:
        return 0
    return max(range(len(columns)), key=lambda index: columns[index].overlap(cell))


def header_length(lines: list[Line], rules: list[Rule]) -> int:
    margin = min(line.left for line in lines)
    labels_end = min(line.cells[0].right for line in lines if len(line.cells) > 1)
    labels_end = min(labels_end, margin + 8 * lines[0].size)
    first = next(index for index, line in enumerate(lines) if len(line.cells) > 1)
    body = next((index for index, line in enumerate(lines) if _is_body(line, labels_end)), len(lines))
    if body == first and first + 1 < len(lines) and _heads_are_numbers(lines[first:], labels_end):
        return first + 1
    if body == len(lines) or body > first + 8:
        return _text_header_length(lines, first, rules)
    length = 0
    labelled = None
    for index, line in enumerate(lines[:body]):
        if len(line.cells) > 1 and line.left < labels_end:
            if labelled and _starts_body(labelled, lines[index - 1], line, rules):
                break
            labelled = line
        half_a_line_lower = length == index > first and step(lines[index - 1], line) < 0.8
        if len(line.cells) > 1 or line.left > labels_end or half_a_line_lower:
            length = index + 1
    # A lone line under the heads that is centred on the labels is a sub-heading.
    while length > first + 1 and len(lines[length - 1].cells) == 1 and lines[length - 1].right < lines[first].left:
        length -= 1
    if length == 1 and lines[0].left < labels_end and len(lines[0].cells) == 2 and not _stands_out(lines, 0, rules):
        return 1 if has_date(lines[0].cells[1].text) or not lines[0].cells[0].text.endswith(":") else 0
    return length


def _is_body(line: Line, labels_end: float) -> bool:
    """Whether a line has figures, and not just a numbered head or the mark of a note."""
    values = [cell for cell in line.cells if cell.left > labels_end or cell is not line.cells[0]]
    figures = [cell for cell in values if is_figure(cell.text) and cell.size > 0.8 * line.size]
    return bool(figures) and not (line.bold and len(figures) < len(values) / 2)


def _heads_are_numbers(lines: list[Line], labels_end: float) -> bool:
    first, *rest = (line for line in lines if len(line.cells) > 1)
    if len(rest) < 2:
        return False
    unlabelled = first.left > labels_end and all(line.left < labels_end for line in rest)
    plain = all(cell.text[0].isdigit() for cell in first.cells[1:])
    if unlabelled:
        return plain or first.bold
    return plain and first.bold and not any(line.cells[0].bold for line in rest)


def _starts_body(labelled: Line, above: Line, line: Line, rules: list[Rule]) -> bool:
    """Whether a second line with a label is a row of words, and no longer part of the header."""
    if all(has_date(cell.text) for cell in line.cells[1:]):
        return False
    ruled_off = any(rule.left < line.cells[0].right for rule in rules_between(above, line, rules))
    return ruled_off or (labelled.bold and not line.cells[-1].bold) or (not line.bold and step(above, line) > 1.35)


def _text_header_length(lines: list[Line], first: int, rules: list[Rule]) -> int:
    for index in range(first, min(first + 5, len(lines) - 1)):
        if _stands_out(lines, index, rules):
            return index + 1
    labels = any(cell.text.endswith(":") for cell in lines[first].cells)
    return first + 1 if len(lines[first].cells) > 2 and len(lines) > first + 2 and not labels else 0


def _stands_out(lines: list[Line], index: int, rules: list[Rule]) -> bool:
    """Whether type or a rule sets the lines up to this one off from the next."""
    line, below = lines[index], lines[index + 1]
    if all(above.bold for above in lines[: index + 1]):
        return not below.bold or (len(below.cells) == 1 and step(line, below) > 1.5)
    if index > 2 or any(":" in above.text for above in lines[: index + 2]) or has_figures(line):
        return False
    under = rules_between(line, below, rules)
    return any(rule.left < line.cells[0].centre < rule.right for rule in under) and len(lines[0].cells) > 2


def column_heads(header: list[Line], below: Line, columns: list[Column], rules: list[Rule]) -> list[str]:
    """Merges the header's lines into one head for each column."""
    heads = [""] * len(columns)
    # Where heads are underlined, one that spans several columns has a rule too.
    uses_rules = bool(header) and any(rule.left > columns[0].centre for rule in rules_between(header[0], below, rules))
    for index in range(len(header) - 1, -1, -1):
        line = header[index]
        lower = next((other for other in header[index + 1 :] if step(line, other) > 0.8), below)
        under = rules_between(line, lower, rules)
        texts = [""] * len(columns)
        for cell in line.cells:
            for place in _span(cell, line, columns, heads, under, uses_rules and not under):
                texts[place] = join_wrapped(texts[place], cell.text)
        heads = [join_wrapped(text, head) for text, head in zip(texts, heads, strict=True)]
    return heads


def _span(
    cell: Cell, line: Line, columns: list[Column], heads: list[str], under: list[Rule], unruled: bool
) -> list[int]:
    """The columns that a cell stands over, given the heads below it. `unruled` means that it lacks a span's rule."""
    own = column_of(cell, columns)
    values = list(range(1, len(columns)))
    if not values or (own == 0 and (cell.left < columns[0].centre or len(line.cells) > 1)):
        return [0]
    others = [other for other in line.cells if other is not cell and column_of(other, columns) > 0]
    ruled = _ruled_span(cell, others, columns, under)
    if ruled:
        return ruled
    touched = [place for place in values if columns[place].overlap(cell) > 0]
    central = not others and _is_central(cell, columns)
    if not any(heads[1:]):  # the lowest line, which may be a unit under the heads
        if central:
            return values
        if others or len(touched) < 2:
            return [own]
        return _centred_span(cell, others, columns) or touched
    if len(others) + 1 >= len(values):
        return [own]
    share = _even_share(cell, others, columns)
    if len(touched) == 1 and abs(columns[own].centre - cell.centre) < 3 * line.size:
        # Over one column, it is the first line of that head, unless the heads below form a series.
        if share and not unruled and heads[1:] == heads[1 : 1 + len(share)] * (len(others) + 1):
            return share
        is_series = all(has_date(head) for head in heads[1:]) or len({len(head) for head in heads[1:]}) == 1
        starts = own == 1 and not others and len(heads[own]) < 5
        return values if is_series and (central or starts) else [own]
    return share or _centred_span(cell, others, columns) or touched or [own]


def _ruled_span(cell: Cell, others: list[Cell], columns: list[Column], under: list[Rule]) -> list[int]:
    """The columns over a rule that lies under this cell alone, and is more than its underline."""
    for rule in under:
        shared = any(rule.left < other.centre < rule.right for other in others)
        underline = abs(rule.right - rule.left - (cell.right - cell.left)) < 4
        if columns[0].centre < rule.left < cell.centre < rule.right and not shared and not underline:
            return [place for place, column in enumerate(columns) if rule.left < column.centre < rule.right]
    return []


def _is_central(cell: Cell, columns: list[Column]) -> bool:
    return abs((columns[1].left + columns[-1].right) / 2 - cell.centre) < 2 * cell.size


def _even_share(cell: Cell, others: list[Cell], columns: list[Column]) -> list[int]:
    """The cell's part, if the cells of its line each stand over an equal number of columns."""
    cells = sorted([cell, *others], key=lambda cell: cell.left)
    share, rest = divmod(len(columns) - 1, len(cells))
    if rest or not others:
        return []
    for index, each in enumerate(cells):
        if Column(columns[1 + index * share].left, columns[(index + 1) * share].right).overlap(each) < 0:
            return []
    start = 1 + cells.index(cell) * share
    return list(range(start, start + share))


def _centred_span(cell: Cell, others: list[Cell], columns: list[Column]) -> list[int]:
    """The widest run of free columns that the cell is centred over. A lone cell at the left spans them all."""
    taken = {column_of(other, columns) for other in others}
    own = max(1, column_of(cell, columns))
    best: list[int] = []
    for start in range(max(1, own - 8), own + 1):
        for end in range(own, min(len(columns), own + 9)):
            span = list(range(start, end + 1))
            off_centre = abs((columns[start].left + columns[end].right) / 2 - cell.centre)
            if off_centre < 2 * cell.size and len(span) > len(best) and taken.isdisjoint(span):
                best = span
    if len(best) < 2 and not others and own <= 2:
        return list(range(1, len(columns)))
    return best
