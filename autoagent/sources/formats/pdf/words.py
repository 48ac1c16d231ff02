"""The words and the level rules of a page, from pdfium. Lengths are in points, and y grows downwards."""

import ctypes
import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from autoagent.sources.formats.marks import STRUCK

Box = tuple[float, float, float, float]  # left, bottom, right and top, as pdfium gives them
SOFT_HYPHEN = "\xad"  # stands for a hyphen at the end of a line
_WORD = re.compile(r"[^\s\x00\xad]+\xad?")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi|cmbx|sfbx", re.I)  # in the names of fonts
_LEADER = re.compile(r"[.·…]{5,}|(?: \.){5,}")  # dots that lead the eye to the next cell
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\u200b\ufeff\uffff]")


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    base: float
    size: float
    bold: bool
    order: int  # where it comes in the file


class Rule(NamedTuple):
    y: float
    left: float
    right: float


def read_words(textpage: Any) -> tuple[list[Word], int, list[list[Word]]]:
    """The words in the page's main direction, that direction in quarter turns, and the words in each other one."""
    text = _LEADER.sub(lambda dots: " " * len(dots[0]), _text(textpage))
    ruler = _Ruler(textpage)
    by_turns: dict[int, list[Word]] = {}
    for found in _WORD.finditer(text):
        for turns, word in ruler.measure(text, found.start(), found.end()):
            if not word.text.isprintable():
                word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            by_turns.setdefault(turns, []).append(word)
    main = max(by_turns, key=lambda turns: len(by_turns[turns]), default=0)
    return by_turns.pop(main, []), main, list(by_turns.values())


def _text(textpage: Any) -> str:
    """One character for each of pdfium's indexes."""
    from pypdfium2 import raw

    count = textpage.count_chars()
    text: str = textpage.get_text_range()
    if len(text) != count:
        codes = (raw.FPDFText_GetUnicode(textpage.raw, index) for index in range(count))
        text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    return _UNPRINTABLE.sub(" ", re.sub("[\x02\ufffe]", SOFT_HYPHEN, text))


class _Ruler:
    """Measures a word by its first and last letter, since a call for each letter is too slow."""

    def __init__(self, textpage: Any) -> None:
        from pypdfium2 import raw

        self.raw = raw
        self.handle = textpage.raw
        self.box = raw.FS_RECTF()
        self.matrix = raw.FS_MATRIX()
        self.font = ctypes.create_string_buffer(200)
        self.x, self.y = ctypes.c_double(), ctypes.c_double()
        self.last: Word | None = None
        self.last_edges = (0.0, 0.0)

    def measure(self, text: str, start: int, end: int) -> list[tuple[int, Word]]:
        raw, box = self.raw, self.box
        raw.FPDFText_GetLooseCharBox(self.handle, start, box)
        left, right, top, bottom = box.left, box.right, box.top, box.bottom
        if self.last and (top, bottom) == self.last_edges and 0 <= left - self.last.right < self.last.size / 2:
            turns, base, size = 0, self.last.base, self.last.size  # the line goes on in the same type
        else:
            turns, base, size = self._setting(start)
        if turns:
            left, right = self._span(turns)
        raw.FPDFText_GetLooseCharBox(self.handle, end - 1, box)
        last_left, last_right = self._span(turns) if turns else (box.left, box.right)
        left, right = min(left, last_left), max(right, last_right)
        broken = not turns and abs(box.bottom - bottom) > size
        marked = not turns and box.bottom - bottom > 0.2 * size and text[end - 1].isdigit()  # a raised digit ends it
        if end - start > 1 and (broken or marked or right - left > 1.3 * size * (end - start)):
            return [piece for index in range(start, end) for piece in self.measure(text, index, index + 1)]
        raw.FPDFText_GetFontInfo(self.handle, start, self.font, len(self.font), None)
        word = Word(text[start:end], left, right, base, size, _BOLD.search(self.font.value) is not None, start)
        self.last = None if turns else word
        self.last_edges = (top, bottom)
        return [(turns, word)]

    def _setting(self, index: int) -> tuple[int, float, float]:
        """The direction, the baseline and the type size of a letter."""
        raw, matrix = self.raw, self.matrix
        raw.FPDFText_GetMatrix(self.handle, index, matrix)
        raw.FPDFText_GetCharOrigin(self.handle, index, self.x, self.y)
        nominal = raw.FPDFText_GetFontSize(self.handle, index)
        turns = round(math.atan2(matrix.b * nominal, matrix.a * nominal) / (math.pi / 2)) % 4
        size = abs(nominal) * math.hypot(matrix.c, matrix.d)
        height = self.box.right - self.box.left if turns % 2 else self.box.top - self.box.bottom
        if not height / 4 < size < height * 4:  # a font with a scale of its own
            size = height
        return turns, upright(self.x.value, self.y.value, turns)[1], max(size, 1.0)

    def _span(self, turns: int) -> tuple[float, float]:
        one = upright(self.box.left, self.box.top, turns)[0]
        other = upright(self.box.right, self.box.bottom, turns)[0]
        return min(one, other), max(one, other)


def upright(x: float, y: float, turns: int) -> tuple[float, float]:
    """From the page's own place to that of upright text, and also back."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turns]


def read_rules(boxes: list[Box], turns: int) -> list[Rule]:
    """Drawn lines and the edges of shaded boxes, from the top down, with the parts that touch joined."""
    parts = set()
    for x0, y0, x1, y1 in boxes:
        (left, top), (right, bottom) = upright(x0, y0, turns), upright(x1, y1, turns)
        left, right = min(left, right), max(left, right)
        if abs(bottom - top) < 2.5:
            parts.add(Rule(round((top + bottom) / 2), left, right))
        elif right - left > 2.5:
            parts.update((Rule(round(top), left, right), Rule(round(bottom), left, right)))
    rules: list[Rule] = []
    for part in sorted(parts):
        if rules and rules[-1].y == part.y and part.left < rules[-1].right + 1:
            rules[-1] = Rule(part.y, rules[-1].left, max(rules[-1].right, part.right))
        else:
            rules.append(part)
    return [rule for rule in rules if rule.right - rule.left > 10]


def mark_struck(words: list[Word], rules: list[Rule]) -> None:
    """A rule strikes the words that it runs through, if it is no longer than they are, as a chart's line would be."""
    by_height = sorted(words, key=lambda word: word.base)
    for rule in rules:
        first = bisect_left(by_height, rule.y, key=lambda word: word.base)
        last = bisect_left(by_height, rule.y + 20, key=lambda word: word.base)
        crossed = sorted((word for word in by_height[first:last] if _crosses(rule, word)), key=lambda word: word.left)
        if crossed and max(crossed[0].left - rule.left, rule.right - crossed[-1].right) < crossed[0].size:
            crossed[0].text = STRUCK + crossed[0].text.removeprefix(STRUCK)
            crossed[-1].text = crossed[-1].text.removesuffix("]") + "]"


def _crosses(rule: Rule, word: Word) -> bool:
    covered = min(rule.right, word.right) - max(rule.left, word.left)
    return 0.15 < (word.base - rule.y) / word.size < 0.55 and covered > 0.6 * (word.right - word.left)


def thin(boxes: list[Box]) -> list[Box]:
    return [box for box in boxes if min(box[2] - box[0], box[3] - box[1]) < 2.5]


def drawn_boxes(page: Any) -> Iterator[Box]:
    from pypdfium2 import raw

    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        drawn = raw.FPDFPage_GetObject(page.raw, index)
        if raw.FPDFPageObj_GetType(drawn) == raw.FPDF_PAGEOBJ_PATH:
            raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
            if math.isfinite(left.value + bottom.value + right.value + top.value):
                yield left.value, bottom.value, right.value, top.value
