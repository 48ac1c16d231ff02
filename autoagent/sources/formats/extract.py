"""Turns bytes into text. A new format is one function, and a line in FORMATS."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import urldefrag, urljoin

from autoagent.core.errors import Refused
from autoagent.core.text import decode, one_line
from autoagent.sources.formats import tables

MAX_CHARACTERS = 50_000_000
MAX_LINKS = 2000


@dataclass
class Document:
    """`parts` are pairs of a place (a page or sheet, or nothing) and its text. `links` map URLs to their words."""

    parts: list[tuple[str, str]]
    title: str = ""
    published: str = ""
    links: dict[str, str] = field(default_factory=dict)
    sheets: list[tables.Table] = field(default_factory=list)  # of a spreadsheet, for queries
    gaps: list[str] = field(default_factory=list)  # the parts that could not be read, and why

    @property
    def text(self) -> str:
        return "\n\n".join(text for _, text in self.parts)


def from_text(data: bytes) -> Document:
    text = decode(data)
    return Document([("", text)], _title(text))


def _title(text: str) -> str:
    """The first heading, or a short first line that stands alone."""
    found = re.search(r"^# +(.+)", text[:1000], re.M) or re.match(r"\s*(?:## )?(\w[^\n]{5,100}\w)\n(?:\n|=+\n)", text)
    return found[1].strip(" #") if found else ""


def from_pdf(data: bytes) -> Document:
    from autoagent.sources.formats.pdf import read_pdf

    pages, title = read_pdf(data)
    parts = [(f"p. {number}", page) for number, page in enumerate(pages, 1)]
    return Document(parts, _title(pages[0]) if title.lower() in ("", "untitled") else title)


def _markdown(html: str) -> str:
    """All of a page's own text, for documents and for pages that are not articles."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(html, "lxml")
    for tag in soup(["head", "script", "style", "noscript", "template", "svg", "nav", "iframe"]):
        tag.decompose()
    converter = MarkdownConverter(
        heading_style="ATX",
        strip=["a", "img", "b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        bullets="-",
    )
    return str(converter.convert_soup(soup)).strip()


def from_docx(data: bytes) -> Document:
    import mammoth

    result = mammoth.convert_to_html(
        tables.open_office_file(data), convert_image=lambda _: [], style_map="p[style-name='Title'] => h1:fresh"
    )
    return from_text(_markdown(result.value).encode())


def from_html(data: bytes, content_type: str = "", url: str = "") -> Document:
    import htmldate
    import lxml.html
    import trafilatura
    from w3lib.encoding import html_to_unicode

    html = re.sub(r"^\s*<\?xml[^>]*>", "", html_to_unicode(content_type, data)[1])
    if not html.strip():
        return Document([])
    tree = lxml.html.document_fromstring(html)
    links: dict[str, str] = {}
    for anchor in tree.xpath("//a[@href]")[:MAX_LINKS]:
        with suppress(ValueError):
            if (link := urldefrag(urljoin(url, anchor.get("href").strip())).url).startswith(("http://", "https://")):
                links[link] = links.get(link) or one_line(anchor.text_content(), 100)
    title = tree.findtext(".//title") or tree.findtext(".//h1") or ""
    # Only dates that the page declares: a date in its text is usually about something else.
    declared = tree.xpath("//meta | //time | //script[@type='application/ld+json']")[:200]
    head = "".join(lxml.html.tostring(tag, encoding="unicode", with_tail=False) for tag in declared)
    dated = re.search(r"(?:19|20)\d\d", head) and f"<html><body>{head}</body></html>"
    published = dated and htmldate.find_date(dated, extensive_search=False, original_date=True)
    visible = sum(len(text.strip()) for text in tree.xpath("//body//text()[not(parent::script or parent::style)]"))
    article = url and trafilatura.extract(tree, output_format="markdown", include_comments=False, fast=True)
    text = article if article and len(article) > max(250, visible / 4) else _markdown(html)
    return Document([("", text)], title, published or "", links)


def _from_tables(read: Callable[[bytes], list[tables.Table]]) -> Callable[[bytes], Document]:
    def from_sheets(data: bytes) -> Document:
        sheets = read(data)
        return Document([(one.place, one.markdown()) for one in sheets], sheets=sheets)

    return from_sheets


FORMATS: dict[str, Callable[[bytes], Document]] = {
    ".pdf": from_pdf,
    ".docx": from_docx,
    ".doc": from_docx,
    ".xlsx": _from_tables(tables.read_xlsx),
    ".xlsm": _from_tables(tables.read_xlsx),
    ".xls": _from_tables(tables.read_xlsx),
    ".csv": _from_tables(tables.read_csv),
    ".tsv": _from_tables(tables.read_csv),
    ".html": from_html,
    ".htm": from_html,
}
CONTENT_TYPES = {"wordprocessingml": ".docx", "spreadsheetml": ".xlsx", "text/csv": ".csv"}


def extract(data: bytes, name: str, content_type: str = "", url: str = "") -> Document:
    """Goes by the leading bytes, then the content type, then the name. Raises Refused with the cause."""
    typed = next((suffix for kind, suffix in CONTENT_TYPES.items() if kind in content_type.lower()), "")
    suffix = typed or PurePosixPath(name).suffix.lower()
    looks_like_page = re.match(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", data[:200], re.I)
    try:
        with warnings.catch_warnings(action="ignore"):
            if data[:1024].lstrip().startswith(b"%PDF-"):
                document = from_pdf(data)
            elif url and ("html" in content_type.lower() or looks_like_page):
                document = from_html(data, content_type, url)
            else:
                document = FORMATS.get(suffix, from_text)(data)
    except (Refused, ImportError):
        raise
    except Exception as error:  # each parser has its own errors for a damaged file
        raise Refused(f"it is damaged, or not what its name says ({one_line(str(error), 80)})") from None
    if sum(len(text) for _, text in document.parts) > MAX_CHARACTERS:
        raise Refused(f"it has more than the limit of {MAX_CHARACTERS:,} characters")
    return document
