"""Finds a PDF's title by the layout of its first page."""

import re
from pathlib import PurePosixPath

from autoagent.sources.formats.pdf.lines import MARKER
from autoagent.sources.formats.pdf.prose import SENTENCE_END, Paragraph
from autoagent.sources.formats.titles import is_a_name

LONGEST = 130  # characters
RUNNING_TEXT = 200  # characters in a paragraph, from which on the cover has ended


def prominent_words(paragraphs: list[Paragraph], file_name: str) -> str:
    """Of headings that are equally large, the file's name may tell the title. Otherwise all on the cover are kept."""
    if not paragraphs:
        return ""
    headings = _headings(paragraphs)
    if not headings:
        first = paragraphs[0].text
        return first if _may_be_a_title(first) and not SENTENCE_END.search(first) else ""
    largest = max(_size(one) for one in headings)
    rivals = [one for one in headings if _size(one) >= 0.95 * largest]
    named = max(rivals, key=lambda one: _shared_letters(one.text, file_name))
    if _shared_letters(named.text, file_name):
        return named.text
    cover_end = next((one.lines[0].top for one in paragraphs if len(one.text) > RUNNING_TEXT), float("inf"))
    on_cover = [one for one in rivals if one.lines[0].top < cover_end and _is_centred(one, paragraphs)]
    joined = " ".join(one.text for one in on_cover)
    return joined if 0 < len(joined) < LONGEST else (on_cover or rivals)[0].text


def _headings(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Without numbered sections, and stamps that stand in the corner or are a word and a number ("Exhibit 10.2")."""
    headings = [one for one in paragraphs if one.is_heading and _may_be_a_title(one.text)]
    left, right = _margins(paragraphs)
    unnumbered = [one for one in headings if not _is_numbered(one.text)]
    placed = [one for one in unnumbered if one.lines[0].left < left + 0.6 * (right - left)]
    worded = [one for one in placed if not re.fullmatch(r"\w+ (?:[A-Z]|\S*[\d(]\S*)", one.text)]
    return worded or placed


def _is_numbered(text: str) -> bool:
    opener = text.split()[0]
    return MARKER.fullmatch(opener) is not None and not opener.isdigit()


def _may_be_a_title(text: str) -> bool:
    return len(text) < LONGEST and is_a_name(text)


def _size(paragraph: Paragraph) -> float:
    return paragraph.lines[0].size


def _margins(paragraphs: list[Paragraph]) -> tuple[float, float]:
    lines = [line for one in paragraphs for line in one.lines]
    return min(line.left for line in lines), max(line.right for line in lines)


def _is_centred(heading: Paragraph, paragraphs: list[Paragraph]) -> bool:
    left, right = _margins(paragraphs)
    line = heading.lines[0]
    return abs(line.left + line.right - left - right) < 0.1 * (right - left)


def _shared_letters(heading: str, file_name: str) -> int:
    """Short words count only where they stand alone in the name."""
    name = PurePosixPath(file_name).stem.casefold()
    pieces = re.findall(r"[^\W_]+", name)
    words = [word for word in re.findall(r"[^\W_]{2,}", heading.casefold()) if not word.isdigit()]
    return sum(len(word) for word in words if word in pieces or (len(word) > 3 and word in name))
