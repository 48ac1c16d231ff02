"""Words into lines, and lines into cells: runs of words that wide gaps set apart."""

import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from autoagent.core.language import RAISED_DIGITS
from autoagent.sources.formats.marks import raised
from autoagent.sources.formats.pdf.words import SOFT_HYPHEN, Rule, Word

CJK = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
# What opens an item of a list: a bullet, "7.", "2.1", "(a)", "iv)".
MARKER = re.compile(
    r"[^\w\s]|o|§? ?\d{1,3}(\.\d{1,2})*\.?|[(（\[]?(\d{1,3}|[^\W\d]|[ivxIVX]{1,5}|[a-z]{2}(?=\)))[.)）\]、]|\*+"
)
_DATE = re.compile(r"(?<![\d.,])(19|20)\d\d(?![\d%]|[.,]\d{3})|\d\d?([./])\d\d?\2(19|20)?\d\d(?!\d)")
_FIGURE = re.compile(r"\W*([A-Z]{2,3}\W+)?\d[\d\W]*([^\W\d]{1,3}\W*)?|\W?\s?[-–—−]+\s?%?")


@dataclass(slots=True)
class Cell:
    text: str
    left: float
    right: float
    size: float
    bold: bool
    first_word_width: float

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


@dataclass(slots=True)
class Line:
    cells: list[Cell]
    base: float
    size: float

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    @property
    def left(self) -> float:
        return self.cells[0].left

    @property
    def right(self) -> float:
        return self.cells[-1].right

    @property
    def top(self) -> float:
        return self.base - 0.8 * self.size

    @property
    def middle(self) -> float:
        return self.base - 0.3 * self.size

    @property
    def bold(self) -> bool:
        return all(cell.bold for cell in self.cells)


def has_date(text: str) -> bool:
    return _DATE.search(text) is not None


def is_figure(text: str) -> bool:
    """A number with its signs or short unit, or the dash that stands for none. A year or a date is not one."""
    return _FIGURE.fullmatch(text.rstrip(RAISED_DIGITS)) is not None and not has_date(text)


def has_currency_sign(text: str) -> bool:
    return any(unicodedata.category(letter) == "Sc" for letter in text)


def step(above: Line, below: Line) -> float:
    """The distance between two baselines, in type sizes."""
    return (below.base - above.base) / max(above.size, below.size)


def rules_between(above: Line, below: Line, rules: list[Rule]) -> list[Rule]:
    return rules[bisect_left(rules, (above.base - 0.5,)) : bisect_left(rules, (below.middle,))]


def join_wrapped(start: str, rest: str) -> str:
    """Joins two lines. A hyphen between them stays soft, until the document's other words decide on it."""
    if not start or not rest:
        return start or rest
    if start[-1] == SOFT_HYPHEN or (CJK.match(start[-1]) and CJK.match(rest)):
        return start + rest
    if start[-1] == "-" and start[-2:-1].isalnum():
        return start[:-1] + SOFT_HYPHEN + rest
    return f"{start} {rest}"


def level_words(words: list[Word]) -> list[list[Word]]:
    """Groups the words that stand on one level, with their raised and lowered marks."""
    levels: list[list[Word]] = []
    base = size = 0.0
    for word in sorted(words, key=lambda word: word.base):
        if levels and word.base == base:
            levels[-1].append(word)
            continue
        reach = 0.4 * size if 0.85 < word.size / (size or 1) < 1.15 else min(0.55 * max(size, word.size), size)
        if levels and word.base - base <= min(reach, word.size):
            levels[-1].append(word)
            if word.size > 1.1 * size:
                base, size = word.base, word.size
        else:
            levels.append([word])
            base, size = word.base, word.size
    for level in levels:
        level.sort(key=lambda word: word.left)
    return levels


def make_line(words: list[Word]) -> Line:
    main = max(words, key=lambda word: len(word.text))
    cells = [_cell(run) for run in _join_signs(_runs(words, main.size))]
    return Line(cells, main.base, main.size)


def _runs(words: list[Word], size: float) -> list[list[Word]]:
    gaps = [after.left - before.right for before, after in pairwise(words)]
    if max(gaps, default=0) < 0.4 * size:
        return [words]
    space = _stretched_space(words, gaps, size)
    runs = [[words[0]]]
    for (before, word), gap in zip(pairwise(words), gaps, strict=True):
        limit = 0.45 if gap > 0.45 * size and is_figure(before.text) and is_figure(word.text) else 0.75
        if gap > limit * size and not _is_space(before, gap, space):
            runs.append([word])
        else:
            runs[-1].append(word)
    return runs


def _stretched_space(words: list[Word], gaps: list[float], size: float) -> float:
    """The width of a space in a justified or typewritten line: several gaps alike, before words in lower case."""
    spaces = [gap for gap, word in zip(gaps, words[1:], strict=True) if word.text[0].islower() and gap < 2.5 * size]
    for space in sorted(spaces):
        alike = sum(abs(gap - space) < 0.05 * size for gap in gaps)
        if space > 0.35 * size and (alike >= 3 or space < 0.65 * size):
            return space
    return 0


def _is_space(before: Word, gap: float, space: float) -> bool:
    """Two spaces may follow a full stop."""
    if before.text.endswith((".", ":", ";", ",")) and not is_figure(before.text):
        return gap < 2.2 * space
    return gap < 1.15 * space


def _is_currency_sign(word: Word) -> bool:
    return len(word.text) <= 3 and has_currency_sign(word.text) and not any(map(str.isdigit, word.text))


def _join_signs(runs: list[list[Word]]) -> list[list[Word]]:
    """Gives a currency sign, a bracket or a % that stands apart to its figure."""
    if len(runs) == 1:
        return runs
    signs_trail = _signs_trail(runs)
    joined = [runs[0]]
    for run in runs[1:]:
        before = joined[-1]
        if len(run) == 2 and _is_currency_sign(run[1]) and _is_note_mark(run[0], before[-1]):
            before.append(run.pop(0))
        after_figure = any(map(str.isdigit, before[-1].text)) or before[-1].text in "—–-)"
        closes = run[0].text in (")", "%", ")%", "%)") or (signs_trail and _is_currency_sign(run[0]))
        opens = before[-1].text == "(" or (not signs_trail and _is_currency_sign(before[-1]))
        if closes and after_figure and not has_date(before[-1].text) and (len(run) == 1 or is_figure(before[-1].text)):
            before += run
        elif opens and (_FIGURE.fullmatch(run[0].text) or run[0].text == "("):
            joined.append([before.pop(), *run])
        elif len(run) == 1 and _is_note_mark(run[0], before[-1]):
            before += run
        else:
            joined.append(run)
    return [run for run in joined if run]


def _is_note_mark(word: Word, before: Word) -> bool:
    set_off = word.size < 0.85 * before.size or word.base < before.base - 0.2 * before.size
    return set_off and len(word.text) <= 3 and word.left - before.right < 2 * before.size


def _signs_trail(runs: list[list[Word]]) -> bool:
    """Whether the line writes "12 €" and not "€ 12"."""
    words = [word for run in runs for word in run]
    places = [index for index, word in enumerate(words) if _is_currency_sign(word)]
    if not places or places[0] == 0 or not words[places[0] - 1].text[-1].isdigit():
        return False
    if places[-1] == len(words) - 1:
        return True
    sign = words[places[0]]
    return sign.left - words[places[0] - 1].right < 0.65 * sign.size


def _is_raised(before: Word, word: Word) -> bool:
    """A power or a note's number."""
    is_close = word.text.isdigit() and word.left - before.right < 0.25 * before.size
    return is_close and before.base - word.base > 0.15 * before.size and word.size < 0.9 * before.size


def _touch(before: Word, word: Word) -> bool:
    """Whether two pieces are one word. A raised digit is never part of the number before it."""
    if word.text[0].isdigit() and before.base - word.base > 0.15 * before.size:
        return len(before.text) == 1 and before.text.isalpha() and word.left - before.right < 0.1 * word.size
    gap = (word.left - before.right) / word.size
    if word.order == before.order + len(before.text):
        return gap < 0.5
    if word.text in (".", ",", ";", ":", ")", ").", "),"):
        return gap < 0.1
    return abs(gap) < 0.03 and word.base == before.base and not word.text[0].isupper()


def _cell(words: list[Word]) -> Cell:
    first = words[0]
    text = first.text
    for before, word in pairwise(words):
        goes_on = (
            text[-1] in RAISED_DIGITS and word.text.isdigit() and word.base == before.base and _touch(before, word)
        )
        if goes_on or _is_raised(before, word):
            text += raised(word.text)
        else:
            text += word.text if _touch(before, word) else " " + word.text
    if len(words) <= 4 and _FIGURE.fullmatch(text):
        text = re.sub(r"^(\W) (?=[\d(—–-])|(?<=\() | (?=[)%])", r"\1", text)
    width = first.size if CJK.match(first.text) else first.right - first.left
    bold = all(word.bold for word in words if word.text[0].isalpha()) and (first.bold or words[-1].bold)
    return Cell(text, first.left, max(word.right for word in words), first.size, bold, width)
