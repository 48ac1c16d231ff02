"""Chooses the reader for a file. A new format is one function, and a line in READERS."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from autoagent.core.errors import Refused
from autoagent.core.text import decode
from autoagent.sources.document import Document
from autoagent.sources.formats.delimited import read_csv
from autoagent.sources.formats.grids import HeaderTest
from autoagent.sources.formats.html import read_epub, read_html
from autoagent.sources.formats.json_records import read_json
from autoagent.sources.formats.mail import read_mail
from autoagent.sources.formats.ods import read_ods
from autoagent.sources.formats.office import read_open_document, read_rtf
from autoagent.sources.formats.packages import OLD_OFFICE
from autoagent.sources.formats.slides import read_pptx
from autoagent.sources.formats.titles import is_a_name
from autoagent.sources.formats.word import read_docx
from autoagent.sources.formats.workers import Runner, attempt
from autoagent.sources.formats.xls import read_xls
from autoagent.sources.formats.xlsx import read_xlsx


def read_text(data: bytes) -> Document:
    """Its title is its first heading, or a short first line that stands alone."""
    text = decode(data)
    found = re.search(r"^# +(.+)", text[:1000], re.M) or re.match(r"\s*(?:## )?(\w[^\n]{5,100}\w)\n(?:\n|=+\n)", text)
    return Document.of_text(text, found[1].strip(" #") if found else "")


def _read_image(data: bytes) -> Document:
    from autoagent.sources.formats.pictures import read_image

    return read_image(data)


def _read_mail(data: bytes) -> Document:
    return read_mail(data, read_document)


WORKBOOKS = {"xlsx": read_xlsx, "xls": read_xls, "ods": read_ods}
READERS: dict[str, Callable[[bytes], Document]] = {
    "docx": read_docx,
    "odt": partial(read_open_document, kind="odt"),
    "odp": partial(read_open_document, kind="odp"),
    "rtf": read_rtf,
    "pptx": read_pptx,
    "epub": read_epub,
    **WORKBOOKS,
    "picture": _read_image,
    "eml": _read_mail,
    "html": read_html,
}
# These are read by Python alone, which cannot crash and is quicker with no child process.
TEXT_READERS: dict[str, Callable[[bytes], Document]] = {"csv": read_csv, "json": read_json, "text": read_text}
SUFFIXES = {"tsv": "csv", "htm": "html", "xhtml": "html", "jsonl": "json", "mht": "eml", "mhtml": "eml"}
CONTENT_TYPES = {"text/csv": "csv", "json": "json", "html": "html", "message/rfc822": "eml"}
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00\x00\x00\x00", re.S)
_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|table)", re.I)
_OLD_FORMATS = {"doc": "docx", "ppt": "pptx", "msg": "eml"}
_BINARY = "pdf docx odt odp pptx epub xlsx xlsm xls ods png jpg jpeg tif tiff webp"
BINARY = tuple(f".{suffix}" for suffix in _BINARY.split())


def format_of(data: bytes, name: str, content_type: str = "") -> str:
    """Goes by the leading bytes, then the content type, then the name."""
    suffix = PurePosixPath(name).suffix.lower()[1:]
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf"
    if _PICTURE.match(data):
        return "picture"
    if data.startswith((b"PK\x03\x04", OLD_OFFICE, b"{\\rtf")):
        return _container(data, suffix)
    if _PAGE.match(data[:200]) and (content_type or suffix in ("", "xls", "doc")):  # as some programs export them
        return "html"
    typed = next((kind for part, kind in CONTENT_TYPES.items() if part in content_type.lower()), "")
    named = SUFFIXES.get(suffix, suffix)
    if not typed and f".{named}" in BINARY and not (named == "xls" and b"\t" in data[:500]):
        raise Refused(f"it is empty, damaged, or no .{suffix} file")
    return typed or (named if named in ("csv", "json", "html", "eml") else "csv" if named == "xls" else "text")


def _container(data: bytes, suffix: str) -> str:
    import anydoc

    kind = anydoc.format_from_bytes(data) or (suffix if suffix in READERS else "")
    if data.startswith(OLD_OFFICE) and (kind in _OLD_FORMATS or suffix in _OLD_FORMATS):
        raise Refused(f"it is in an old binary format; save it as .{_OLD_FORMATS.get(kind) or _OLD_FORMATS[suffix]}")
    if data.startswith(OLD_OFFICE):
        if anydoc.format_from_bytes(data) != "xlsx" or "EncryptedPackage".encode("utf-16-le") in data:
            raise Refused("it has a password, or is in an old binary format (save it again without)")
        return "xls"
    if suffix == "xlsb":
        raise Refused("it is in Excel's binary format; save it as .xlsx")
    if kind not in READERS:
        raise Refused("it is an archive, or in a format that is not read; unpack it, or save it as PDF")
    return kind


def read_document(
    data: bytes, name: str, content_type: str = "", url: str = "", runner: Runner | None = None
) -> Document:
    """Raises Refused with the cause."""
    kind, runner = format_of(data, name, content_type), runner or Runner()
    if kind == "pdf":
        from autoagent.sources.formats.pdf.reader import read_pdf

        document = attempt(partial(read_pdf, data, name, runner))
    elif kind in TEXT_READERS:
        document = attempt(partial(TEXT_READERS[kind], data))
    elif kind == "html" and url:
        document = attempt(partial(read_html, data, content_type, url))
    else:
        document = runner.run(partial(READERS[kind], data))
    if kind != "text" and not url and not is_a_name(document.title):
        document.title = ""
    return document


def read_tables(data: bytes, name: str, is_header: HeaderTest) -> Document:
    """A spreadsheet whose header the caller can tell."""
    return attempt(partial(WORKBOOKS.get(format_of(data, name), read_csv), data, is_header))
