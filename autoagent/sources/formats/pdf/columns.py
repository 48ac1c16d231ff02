"""Reading order: prose that is set in columns reads column by column, and a table row by row."""

from collections import Counter
from itertools import groupby, pairwise

from autoagent.sources.formats.pdf.lines import Line, level_words, make_line
from autoagent.sources.formats.pdf.words import Rule, Word

MIN_WIDTH = 9  # of a line of prose, in type sizes


def reading_order(words: list[Word], rules: list[Rule], depth: int = 0) -> list[list[Line]]:
    """The page's columns. A stretch that has the full width counts as one."""
    if not words:
        return []
    levels = level_words(words)
    lines = [make_line(level) for level in levels]
    if depth < 6:
        for gutter in _gutters(lines):
            for start, end in _clear_stretches(levels, gutter):
                inside = [word for level in levels[start:end] for word in level]
                left = [word for word in inside if word.left < gutter]
                right = [word for word in inside if word.left >= gutter]
                if _are_columns(left, right, gutter, rules):
                    above = [word for level in levels[:start] for word in level]
                    below = [word for level in levels[end:] for word in level]
                    parts = (above, left, right, below)
                    return [column for part in parts for column in reading_order(part, rules, depth + 1)]
    return [lines]


def _gutters(lines: list[Line]) -> list[float]:
    """Places, well inside the page, just before where several long runs of words start."""
    margin = min(line.left for line in lines)
    starts: Counter[int] = Counter()
    for line in lines:
        for cell in line.cells:
            if min(cell.right - cell.left, cell.left - margin) > MIN_WIDTH * line.size:
                starts[int(cell.left / 2)] += 1
    return [2 * start - 2 for start in sorted(starts) if starts[start] + starts[start + 1] >= 2]


def _clear_stretches(levels: list[list[Word]], gutter: float) -> list[tuple[int, int]]:
    stretches = []
    start = 0
    for crossed, group in groupby(any(w.left < gutter and w.right > gutter - 3 for w in level) for level in levels):
        end = start + len(list(group))
        first, last = start, end
        # A running head or foot belongs to neither column.
        if first == 0 and end > 1 and levels[1][0].base - levels[0][0].base > 2.5 * levels[1][0].size:
            first += 1
        if last == len(levels) > 1 and levels[-1][0].base - levels[-2][0].base > 2.5 * levels[-1][0].size:
            last -= 1
        if not crossed and last - first >= 3:
            stretches.append((first, last))
        start = end
    return stretches


def _are_columns(left: list[Word], right: list[Word], gutter: float, rules: list[Rule]) -> bool:
    if not left or not right:
        return False
    top, bottom = left[0].base, left[-1].base
    if sum(top < rule.y < bottom and rule.left < gutter - 30 and rule.right > gutter + 30 for rule in rules) >= 2:
        return False
    left_lines = [make_line(level) for level in level_words(left)]
    right_lines = [make_line(level) for level in level_words(right)]
    width = max(line.right for line in left_lines) - min(line.left for line in left_lines)
    full_left = [line for line in left_lines if _is_full(line, width)]
    full_right = [line for line in right_lines if _is_full(line, 0.8 * width)]
    if len(full_left) < 3 or len(full_right) < 2:
        return False
    # Most files hold one column after the other, but a table row after row.
    sides = [word.left < gutter for word in sorted(left + right, key=lambda word: word.order)]
    if sum(one != other for one, other in pairwise(sides)) <= 2:
        return len(full_left) >= 0.25 * len(left_lines) and len(full_right) >= 0.2 * len(right_lines)
    if max(line.cells[0].right - line.left for line in full_right) > 1.4 * width:
        return False
    return _flows(left_lines, full_left) and _flows(right_lines, full_right)


def _is_full(line: Line, width: float) -> bool:
    widest = max(cell.right - cell.left for cell in line.cells)
    return widest > max(0.75 * width, MIN_WIDTH * line.size)


def _flows(lines: list[Line], full: list[Line]) -> bool:
    """Whether sentences run on from line to line."""
    running_on = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in lines)
    return len(full) >= 0.6 * len(lines) and running_on >= 0.3 * len(lines)
