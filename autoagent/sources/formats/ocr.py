"""Reads the words in a picture, with their places, so that a scan is laid out like any other page."""

import math
import statistics
from functools import cache
from typing import Any

from autoagent.sources.formats.pdf.words import Word

Lines = list[tuple[list[list[float]], str, float]]  # the corners, text and confidence of each
LEGIBLE = 0.75  # the least confidence at which a line's words are given
ILLEGIBLE = "[illegible]"
PAGE_WIDTH = 600  # in points, whatever the picture's size


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical", "Global.text_score": 0.3})


def _lines(image: Any, turn_lines: bool) -> Lines:
    import numpy

    found = _engine()(numpy.asarray(image)[:, :, ::-1].copy(), use_cls=turn_lines)
    return list(zip(found.boxes.tolist(), found.txts, found.scores, strict=True)) if found.txts else []


def _merit(lines: Lines) -> float:
    """The share of the lines that lie level and are legible."""
    level = [
        score > 0.9
        for box, text, score in lines
        if math.dist(box[0], box[1]) >= math.dist(box[0], box[3]) or len(text) < 3
    ]
    return sum(level) / max(1, len(lines))


def _turned_to_read(image: Any) -> tuple[Any, Lines]:
    """A page that lies on its side or its head is turned until it reads."""
    best = image = image.convert("RGB")
    lines = _lines(image, turn_lines=False)
    for angle in (180, 90, 270):
        if lines and _merit(lines) < 0.6:
            turned = image.rotate(angle, expand=True)
            found = _lines(turned, turn_lines=False)
            if _merit(found) > _merit(lines):
                best, lines = turned, found
    return best, lines


def read_picture(image: Any) -> list[Word]:
    """On a page of the usual width, and with its lines made level."""
    image, lines = _turned_to_read(image)
    if not lines:
        return []
    longest = sorted((box for box, _, _ in lines), key=lambda box: box[0][0] - box[1][0])[:7]
    slope = statistics.median((box[1][1] - box[0][1]) / max(1.0, box[1][0] - box[0][0]) for box in longest)
    return _words(lines, PAGE_WIDTH / min(image.size), slope)


def words_in_pixels(image: Any) -> tuple[Any, list[Word]]:
    """The picture the right way up, and where its words lie in it."""
    image, lines = _turned_to_read(image)
    return image, _words(lines, 1.0, 0.0, keep_gaps=True) if lines else []


def _words(lines: Lines, scale: float, slope: float, keep_gaps: bool = False) -> list[Word]:
    usual = statistics.median(math.dist(box[0], box[3]) for box, _, _ in lines)
    words, order = [], 0
    for box, text, score in lines:
        x, y = (sum(corner[axis] for corner in box) / 4 for axis in (0, 1))
        width, height = math.dist(box[0], box[1]), math.dist(box[0], box[3])
        size = (height if height > 1.4 * usual else usual) * 0.8  # a box's height varies with its letters
        text = text if score >= LEGIBLE else ILLEGIBLE
        left, base, letter = x + slope * y - width / 2, y - slope * x + 0.3 * size, width / max(1, len(text))
        for piece in text.split(" "):
            right = left + letter * len(piece)
            if piece:
                words.append(Word(piece, left * scale, right * scale, base * scale, size * scale, False, order))
            left, order = right + (letter if keep_gaps else min(letter, 0.3 * size)), order + len(piece) + 1
    return words
