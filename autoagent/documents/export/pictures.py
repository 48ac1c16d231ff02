"""Pictures of the cited part of a PDF's page or a scan, with the words highlighted and a table's heads in view."""

import io
import re
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from autoagent.sources.formats.pdf.pages import OCR_PIXELS, opened
from autoagent.sources.formats.pdf.words import Word, read_words, upright

PIXELS = 1100  # across a page
AROUND = 3  # lines that are shown above and below
MOST_BETWEEN = 14  # lines between a table's heads and the row; with more, the picture skips them
FOUND = 0.7  # the share of the words that must be on the page. Every figure must.
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_GREYS = [round(255 * level / 7) for level in range(8)]
_PALETTE = [
    part for tint in ((1, 1, 1), (1, 0.9, 0.35)) for grey in _GREYS for part in (round(grey * one) for one in tint)
]


class Wanted(NamedTuple):
    """For a table's row, `words` are all its cells, and `stressed` those to highlight."""

    page: int  # counted from 1
    words: str
    stressed: Sequence[str] = ()
    heads: str = ""
    caption: str = ""
    by_ocr: bool = False


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class _Page(NamedTuple):
    """Its words cut into tokens, line by line, each with the box of its word."""

    image: Any
    tokens: list[str]
    boxes: list[Box]


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text.replace("\xad", "")).casefold())


def _page_of(image: Any, words: list[tuple[str, Box]]) -> _Page:
    cut = [(token, box) for text, box in words for token in _tokens(text)]
    return _Page(image.convert("L"), [token for token, _ in cut], [box for _, box in cut])


def _box(word: Word) -> Box:
    return Box(word.left, word.base - word.size * 0.9, word.right, word.base + word.size * 0.25)


def _scanned(image: Any) -> _Page:
    from autoagent.sources.formats.ocr import words_in_pixels

    image, words = words_in_pixels(image)
    scale = min(1.0, PIXELS / image.width)
    smaller = image.resize((round(image.width * scale), round(image.height * scale)))
    return _page_of(smaller, [(word.text, Box(*(side * scale for side in _box(word)))) for word in words])


def _printed(page: Any) -> _Page:
    with closing(page.get_textpage()) as text:
        words, turns, _ = read_words(text)
    rotation = (turns * 90 - page.get_rotation()) % 360
    bitmap = page.render(PIXELS / page.get_size()[rotation // 90 % 2], rotation, grayscale=True)
    to_bitmap = bitmap.get_posconv(page).to_bitmap
    # The page is now upright, so two corners give the place of all the rest.
    (left, top), (right, _) = (to_bitmap(*upright(x, 0, turns)) for x in (0, 1000))
    scale = (right - left) / 1000
    placed = [
        (word.text, Box(*(at + side * scale for at, side in zip((left, top) * 2, _box(word), strict=True))))
        for word in words
    ]
    return _page_of(bitmap.to_pil(), placed)


def _in_lines(page: _Page) -> _Page:
    """A file may hold a table column by column."""
    height = sorted(box.bottom - box.top for box in page.boxes)[len(page.boxes) // 2]
    order, line, last = [], 0, 0.0
    for number in sorted(range(len(page.boxes)), key=lambda n: page.boxes[n].bottom):
        line, last = line + (page.boxes[number].bottom - last > height / 3), page.boxes[number].bottom
        order.append((line, page.boxes[number].left, number))
    numbers = [number for *_, number in sorted(order)]
    return _Page(page.image, [page.tokens[n] for n in numbers], [page.boxes[n] for n in numbers])


def _match(wanted: list[str], tokens: list[str]) -> dict[int, int]:
    """The place on the page of each wanted token, near the longest run of them."""
    longest = SequenceMatcher(None, wanted, tokens, autojunk=False).find_longest_match()
    start = max(0, longest.b - 2 * longest.a - 8)
    near = tokens[start : longest.b + 2 * (len(wanted) - longest.a) + 8]
    blocks = SequenceMatcher(None, wanted, near, autojunk=False).get_matching_blocks()
    return {a + n: start + b + n for a, b, size in blocks for n in range(size)}


def _is_there(wanted: list[str], found: dict[int, int], goes_on: bool) -> bool:
    """A sentence that `goes_on` may end on the next page."""
    if goes_on and len(found) > 5:
        wanted = wanted[: max(found) + 1]
    has_figures = all(number in found for number, token in enumerate(wanted) if token.isdecimal())
    return bool(wanted) and has_figures and len(found) >= FOUND * len(wanted)


def _heads_above(page: _Page, wanted: Wanted, row_top: float) -> list[Box]:
    """The nearest lines above the row that have its columns' heads, and above those its caption."""
    found: list[Box] = []
    for words in (wanted.heads, wanted.caption):
        limit = min((box.top for box in found), default=row_top)
        above = [(token, box) for token, box in zip(page.tokens, page.boxes, strict=True) if box.bottom < limit + 4]
        missing, lines = set(_tokens(words)), []
        for _, anchor in above:
            reach = 3.2 * (anchor.bottom - anchor.top)
            near = [
                (token, box) for token, box in above if token in missing and 0 <= anchor.bottom - box.bottom < reach
            ]
            lines.append((len({token for token, _ in near}), anchor.bottom, [box for _, box in near]))
        best = max(lines, key=lambda one: one[:2], default=(0, 0.0, []))
        if best[0] * 2 >= len(missing) > 0:
            found += best[2]
    return found


def _strips(marked: list[Box], heads: list[Box], height: int) -> list[tuple[int, int]]:
    line = marked[0].bottom - marked[0].top
    top, bottom = min(box.top for box in marked) - AROUND * line, max(box.bottom for box in marked) + AROUND * line
    strips = [(top, bottom)]
    if heads:
        first, last = min(box.top for box in heads) - line / 2, max(box.bottom for box in heads) + line / 2
        strips = [(first, bottom)] if top - last < MOST_BETWEEN * line else [(first, last), (top, bottom)]
    return [(max(0, round(top)), min(height, round(bottom))) for top, bottom in strips]


def _drawn(page: _Page, marked: list[Box], strips: list[tuple[int, int]]) -> bytes:
    """In eight greys and eight yellows, which keeps it small."""
    from PIL import Image, ImageChops, ImageDraw

    shown = [box for box in page.boxes if any(top < box.bottom and box.top < bottom for top, bottom in strips)]
    left, right = round(max(0, min(box.left for box in shown) - 12)), round(max(box.right for box in shown) + 12)
    right, gap = min(right, page.image.width), 18
    picture = Image.new("L", (right - left, sum(bottom - top + gap for top, bottom in strips) - gap), 7)
    at = 0
    for top, bottom in strips:
        strip = page.image.crop((left, top, right, bottom)).point(lambda grey: round(grey * 7 / 255))
        tint = Image.new("L", strip.size)
        for box in marked:
            ImageDraw.Draw(tint).rectangle(
                (box.left - left - 3, box.top - top, box.right - left + 3, box.bottom - top), 8
            )
        picture.paste(ImageChops.add(strip, tint), (0, at))
        at += bottom - top + gap
        for x in range(0, picture.width, 12):  # a broken line, where some of the page is left out
            ImageDraw.Draw(picture).line((x, at - gap // 2, x + 5, at - gap // 2), 4)
    picture.putpalette(_PALETTE)
    picture.save(file := io.BytesIO(), "PNG", bits=4)
    return file.getvalue()


def _picture(page: _Page, wanted: Wanted) -> bytes | None:
    if not page.tokens:
        return None
    tokens = _tokens(wanted.words)
    orders = [_in_lines(page), page] if wanted.heads else [page, _in_lines(page)]
    matches = [(one, _match(tokens, one.tokens)) for one in orders]
    page, found = max(matches, key=lambda pair: len(pair[1]))
    if not _is_there(tokens, found, goes_on=not wanted.heads):
        return None
    stressed, at = set[int](), 0
    for cell in map(_tokens, wanted.stressed):
        at = next((n for n in range(at, len(tokens)) if tokens[n : n + len(cell)] == cell), at)
        stressed.update(range(at, at := at + len(cell)))
    row = [page.boxes[place] for place in found.values()]
    marked = [page.boxes[place] for number, place in found.items() if number in stressed] or row
    heads = _heads_above(page, wanted, min(box.top for box in row)) if wanted.heads else []
    return _drawn(page, marked, _strips(row, heads, page.image.height))


def pictures_of(data: bytes, wanted: Sequence[Wanted]) -> list[bytes | None]:
    """PNG files, or None where the words are not on the page. Those of one page should follow each other."""
    from autoagent.sources.formats.pictures import frames_of

    def with_pages(read: Any) -> list[bytes | None]:
        pictures, number, page = [], 0, None
        for one in wanted:
            page = page if page and one.page == number else read(one)
            number = one.page
            pictures.append(_picture(page, one))
        return pictures

    if not data[:1024].lstrip().startswith(b"%PDF-"):
        return with_pages(lambda one: _scanned(next(f for n, f in enumerate(frames_of(data), 1) if n == one.page)))
    with opened(data) as pdf:

        def read(one: Wanted) -> _Page:
            with closing(pdf[one.page - 1]) as page:
                if one.by_ocr:
                    return _scanned(page.render(scale=OCR_PIXELS / max(page.get_size())).to_pil())
                return _printed(page)

        return with_pages(read)
