"""Photographs and scans that are picture files."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from autoagent.core.errors import Refused
from autoagent.core.passage import BY_OCR
from autoagent.sources.document import Document, Part
from autoagent.sources.formats.ocr import read_picture
from autoagent.sources.formats.pdf.pages import page_of
from autoagent.sources.formats.pdf.reader import lay_out

MOST_FRAMES = 50
MOST_PIXELS = 100_000_000


def frames_of(data: bytes) -> Iterator[Any]:
    """Each page of a picture file, the right way up and on white."""
    from PIL import Image, ImageOps, ImageSequence

    image = Image.open(io.BytesIO(data))
    if image.width * image.height > MOST_PIXELS:
        raise Refused(f"it has more than the limit of {MOST_PIXELS // 10**6} million pixels")
    frames = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    if frames > MOST_FRAMES:
        raise Refused(f"it has more than the limit of {MOST_FRAMES} pages; save it as a PDF")
    for frame in islice(ImageSequence.Iterator(image), frames):
        upright = ImageOps.exif_transpose(frame).convert("RGBA")
        yield Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)


def read_image(data: bytes) -> Document:
    pages = [page_of(read_picture(frame)) for frame in frames_of(data)]
    if not any(page.columns for page in pages):
        raise Refused("it is a picture in which OCR finds no text")
    document = lay_out(pages)
    if len(pages) == 1:
        document.parts = [Part(BY_OCR, document.parts[0].blocks)]
    return document


def add_pictures(document: Document, pictures: Iterable[bytes]) -> None:
    for number, data in enumerate(pictures, 1):
        try:
            document.parts += [Part(f"picture {number}, {BY_OCR}", part.blocks) for part in read_image(data).parts]
        except (Refused, OSError):
            document.gaps.append(f"OCR finds no text in its picture {number}")
