"""Reads a PDF's pages into lines: their text, their filled fields, and by OCR what is only a picture."""

import ctypes
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from autoagent.core.errors import Refused
from autoagent.sources.formats.marks import TICKED, UNTICKED, tidy
from autoagent.sources.formats.pdf.columns import reading_order
from autoagent.sources.formats.pdf.lines import Line
from autoagent.sources.formats.pdf.words import Box, Rule, Word, drawn_boxes, mark_struck, read_rules, read_words, thin

MAX_PAGES = 5000
FEW_WORDS = 25  # no more than a stamp or a page number, on a page that is otherwise a picture
OCR_PIXELS = 2000  # along a page's longer side
_PDFIUM = threading.Lock()  # the library itself is not thread-safe
_NO_LETTER = re.compile("[\ufffd\ue000-\uf8ff]")


class Page(NamedTuple):
    columns: list[list[Line]]  # in reading order
    rules: list[Rule]
    comments: Sequence[str] = ()
    is_picture: bool = False  # so only OCR can read it
    by_ocr: bool = False
    fault: str = ""


def page_of(words: list[Word]) -> Page:
    return Page(reading_order(words, []), [], by_ocr=True)


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    import pypdfium2

    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(data)) as pdf:
                pdf.init_forms()
                yield pdf
        except pypdfium2.PdfiumError as error:
            raise Refused("it has a password" if "password" in str(error) else "it is a damaged PDF") from None


def outline(data: bytes) -> tuple[int, str]:
    """The number of pages, and the title that the file declares."""
    with opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise Refused(f"it has more than the limit of {MAX_PAGES:,} pages")
        return len(pdf), pdf.get_metadata_value("Title")


def read_pages(data: bytes, numbers: Sequence[int]) -> list[Page]:
    import pypdfium2

    pages = []
    with opened(data) as pdf:
        for number in numbers:
            try:
                with closing(pdf[number]) as page:
                    pages.append(_read_page(page, pdf.formenv))
            except pypdfium2.PdfiumError:
                pages.append(Page([], [], fault="it is damaged"))
    return pages


def read_by_ocr(data: bytes, number: int) -> Page:
    from autoagent.sources.formats.ocr import read_picture

    with opened(data) as pdf, closing(pdf[number]) as page:
        image = page.render(scale=OCR_PIXELS / max(page.get_size())).to_pil()
    return page_of(read_picture(image))


def _string(read: Any, *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := read(*arguments, None, 0))
    read(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return tidy(buffer.raw.decode("utf-16-le", "replace").rstrip("\0"))


def _annotations(page: Any, form: Any) -> tuple[list[Word], list[str], list[Box]]:
    """What was typed or ticked on the page, where it stands, the comments on it, and the lines that strike words."""
    from pypdfium2 import raw

    words, comments, strokes, box = list[Word](), list[str](), list[Box](), raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        note = raw.FPDFPage_GetAnnot(page.raw, index)
        kind, text = raw.FPDFAnnot_GetSubtype(note), ""
        if raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            pass
        elif kind == raw.FPDF_ANNOT_WIDGET and form:
            field = raw.FPDFAnnot_GetFormFieldType(form.raw, note)
            if field in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
                text = TICKED if raw.FPDFAnnot_IsChecked(form.raw, note) else UNTICKED
            elif field != raw.FPDF_FORMFIELD_PUSHBUTTON:
                text = _string(raw.FPDFAnnot_GetFormFieldValue, form.raw, note)
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            contents = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
            text = contents if kind == raw.FPDF_ANNOT_FREETEXT else ""
            if contents and not text:
                comments.append(contents)
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                strokes += _strokes(note)
        if text and raw.FPDFAnnot_GetRect(note, box):
            left, top = min(box.left, box.right), max(box.top, box.bottom)
            base = top - min(abs(box.top - box.bottom), 24) / 2 - 3
            words.append(
                Word(text, left, left + min(abs(box.right - box.left), 6 * len(text) + 4), -base, 10, False, -1)
            )
        raw.FPDFPage_CloseAnnot(note)
    return words, comments, strokes


def _strokes(note: Any) -> Iterator[Box]:
    """The middle of each stretch of a line that the annotation covers."""
    from pypdfium2 import raw

    corners = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        raw.FPDFAnnot_GetAttachmentPoints(note, index, corners)
        across, up = (corners.x1, corners.x2, corners.x3, corners.x4), (corners.y1, corners.y2, corners.y3, corners.y4)
        yield min(across), sum(up) / 4, max(across), sum(up) / 4


def _is_picture(page: Any, words: list[Word]) -> bool:
    """Also where its letters are drawn as shapes, or are in a font that does not say which they are."""
    from pypdfium2 import raw

    if len(words) > FEW_WORDS:
        return sum(bool(_NO_LETTER.search(word.text)) for word in words[:300]) > min(len(words), 300) / 2
    drawn = list(page.get_objects(max_depth=3))
    boxes = [one.get_bounds() for one in drawn if one.type == raw.FPDF_PAGEOBJ_IMAGE]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    if not words:
        return bool(boxes) or len(drawn) > 20
    return bool(covered > page.get_width() * page.get_height() / 4)


def _read_page(page: Any, form: Any) -> Page:
    with closing(page.get_textpage()) as text:
        words, turns, sideways = read_words(text)
    is_picture = _is_picture(page, words)
    typed, comments, strokes = _annotations(page, form)
    boxes = list(drawn_boxes(page))
    mark_struck(words, read_rules(thin(boxes) + strokes, turns))
    if turns:
        if typed:
            sideways.append(typed)
    else:
        words += typed
    columns, rules = reading_order(words, []), read_rules(boxes, turns)
    if len(columns) > 1:
        columns = reading_order(words, rules)
    for others in sideways:
        columns += reading_order(others, [])
    return Page(columns, rules, comments, is_picture)
