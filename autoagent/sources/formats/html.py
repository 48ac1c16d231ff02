"""HTML, as a browser parses it and a reader sees it, and the EPUB books that are made of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urldefrag, urljoin

from autoagent.core.text import decode, one_line
from autoagent.sources.document import Block, Document, Heading, Markdown, Paragraph, Part
from autoagent.sources.formats.grids import Grid, Span, table_blocks
from autoagent.sources.formats.marks import TICKED, UNTICKED, raised, struck, tidy
from autoagent.sources.formats.packages import Package
from autoagent.sources.formats.titles import title_of

MAX_LINKS = 2000
MOST_SPANNED = 1000  # rows or columns of one cell
_RAISED = r"vertical-align:(?:super|[1-9]|top.*font-size)|position:relative.*(?:top:-|bottom:[\d.]*[1-9])"
UNSEEN = "head, script, style, noscript, template, svg, nav, iframe, [hidden]"
_BLOCKS = """address article aside blockquote caption center dd details div dl dt fieldset figcaption figure footer form
h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary table td th tr ul"""
BLOCKS = frozenset(_BLOCKS.split())


def _class_looks(css: str) -> dict[str, str]:
    """What plain class rules say of raised and struck type. Hiding is left to them: a script may undo it."""
    looks: dict[str, str] = {}
    for selectors, _, rules in (rule.rpartition("{") for rule in re.sub(r"\s+", "", css).split("}")):
        if re.search(f"{_RAISED}|line-through", rules.lower()):
            looks |= {name: rules for one in selectors.split(",") for name in re.findall(r"^\w*\.([\w-]+)$", one)}
    return looks


def _innermost_first(nodes: list[Any]) -> list[Any]:
    """Each once, though it may match two selectors."""
    return list({node.mem_id: node for node in nodes}.values())[::-1]


def _as_seen(html: str, css: str) -> Any:
    """The page without what is hidden, and with raised, struck and ticked things written out."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    looks = _class_looks(css + "".join(one.text() for one in tree.css("style")))
    for node in _innermost_first(
        tree.css("sup, del, s, strike, input, select, [style]" + (", span[class]" if looks else ""))
    ):
        given = node.attributes
        rules = [given.get("style") or "", *(looks.get(name, "") for name in (given.get("class") or "").split())]
        style = ";".join(rules).replace(" ", "").lower()
        if "display:none" in style and node.tag not in ("html", "body"):
            node.decompose()
        elif node.tag == "sup" or (re.search(_RAISED, style) and node.tag not in BLOCKS):
            node.replace_with(raised(node.text()))
        elif node.tag in ("del", "s", "strike") or ("line-through" in style and node.tag not in BLOCKS):
            node.replace_with(struck(node.text()))
        elif node.tag == "select":
            node.replace_with(" ".join(one.text() for one in node.css("option[selected]")))
        elif node.tag == "input" and given.get("type") in ("checkbox", "radio"):
            node.replace_with(f"{TICKED if 'checked' in given else UNTICKED} ")
        elif node.tag == "input" and given.get("type", "text") in ("text", "number", "date", "email", "tel"):
            node.replace_with(f" {given.get('value') or ''} ")
    return tree


def _number(node: Any, name: str, usual: int) -> int:
    typed = (node.attributes.get(name) or "").strip()
    return int(typed) if re.fullmatch(r"\d{1,6}", typed) else usual


def _grid(table: Any) -> Grid:
    grid, covered = Grid([]), set[tuple[int, int]]()
    rows = table.css("tr")
    for top, row in enumerate(rows):
        cells: list[str] = []
        own = [cell for cell in row.iter() if cell.tag in ("td", "th")]
        for cell in own:
            while (top, len(cells)) in covered:
                cells.append("")
            down = min(_number(cell, "rowspan", 1) or len(rows), len(rows) - top, MOST_SPANNED)
            across, left = min(max(_number(cell, "colspan", 1), 1), MOST_SPANNED // down or 1), len(cells)
            cells.append(
                text := tidy(" ".join(one.text for one in _blocks(cell) if isinstance(one, Paragraph | Heading)))
            )
            if down + across > 2:
                grid.spans.append(Span(top, left, top + down - 1, left + across - 1))
                covered.update((top + a, left + b) for a in range(down) for b in range(across))
            if cell.tag == "th" or text == tidy(" ".join(one.text() for one in cell.css("b, strong"))):
                grid.bold.add((top, left))
        grid.rows.append(cells)
        if grid.header_rows == top and own and (row.parent.tag == "thead" or all(cell.tag == "th" for cell in own)):
            grid.header_rows += 1
    return grid


def _is_data(table: Any) -> bool:
    """A table around tables, headings or whole articles only lays a page out."""
    inner = table.css("td table, td h1, td h2, td h3")
    return not inner and table.attributes.get("role") != "presentation"


def _item_label(item: Any, counts: dict[int, int]) -> str:
    if item.parent.tag != "ol":
        return "- "
    number = _number(item, "value", counts.get(item.parent.mem_id, _number(item.parent, "start", 1) - 1) + 1)
    counts[item.parent.mem_id] = number
    return f"{number}. "


def _blocks(root: Any) -> Iterator[Block]:
    """Without recursion, since tags that are never closed nest without end."""
    waiting: list[tuple[Any, bool]] = [
        (root, True),
        *((one, False) for one in reversed(list(root.iter(include_text=True)))),
    ]
    words: list[str] = []
    lead, level, counts = "", 0, dict[int, int]()
    while waiting:
        node, is_end = waiting.pop()
        if node.tag == "-text":
            words.append(re.sub(r"\s+", " ", node.text_content or ""))
            continue
        if node.tag == "br":
            words.append("\n")
            continue
        if node.tag in BLOCKS or is_end:
            text = re.sub(r" *\n *", "\n", re.sub(" +", " ", "".join(words))).strip()
            words.clear()
            if text:
                yield from [Heading(level, tidy(text))] if level else map(Paragraph, re.split(r"\n\n+", lead + text))
                lead = ""
            if re.fullmatch(r"h[1-6]", node.tag):
                level = 0 if is_end else int(node.tag[1])
        if is_end:
            continue
        if node.tag == "table" and _is_data(node):
            yield from table_blocks(_grid(node), tidy(" ".join(one.text() for one in node.css("caption"))))
        elif node.tag == "pre":
            yield from [Paragraph(node.text().strip("\n"))] if node.text().strip() else []
        else:
            lead = _item_label(node, counts) if node.tag == "li" else lead
            if node.tag in BLOCKS:
                waiting.append((node, True))
            waiting += ((one, False) for one in reversed(list(node.iter(include_text=True))))


def _declared_date(tree: Any) -> str:
    """Only a date that the page declares: one in its text is usually about something else."""
    head = "".join(one.html for one in tree.css("meta, time, script[type='application/ld+json']")[:200])
    if not re.search(r"(?:19|20)\d\d", head):
        return ""
    import htmldate

    return htmldate.find_date(f"<html><body>{head}</body></html>", extensive_search=False, original_date=True) or ""


def _article(tree: Any) -> str:
    """A web page's main text, if it is most of the page, and has no merged cells that would be misread."""
    import trafilatura

    if tree.css_first("td[rowspan], td[colspan], th[rowspan], th[colspan]"):
        return ""
    found = trafilatura.extract(tree.html, output_format="markdown", include_comments=False, fast=True) or ""
    return found if len(found) > max(250, len(tidy(tree.body.text())) / 4) else ""


def read_html_text(html: str, url: str = "", css: str = "") -> Document:
    tree = _as_seen(re.sub(r"^\s*<\?xml[^>]*>", "", html), css)
    if not tree.body:
        return Document([])
    links: dict[str, str] = {}
    for anchor in tree.css("a[href]")[:MAX_LINKS]:
        with suppress(ValueError):
            link = urldefrag(urljoin(url, (anchor.attributes["href"] or "").strip())).url
            if link.startswith(("http://", "https://")):
                links[link] = links.get(link) or one_line(anchor.text(), 100)
    title = next((tidy(one.text()) for tag in ("title", "h1") for one in tree.css(tag) if one.text().strip()), "")
    published = _declared_date(tree)
    for node in _innermost_first(tree.css(UNSEEN)):
        node.decompose()
    article = _article(tree) if url else ""
    return Document([Part("", [Markdown(article)] if article else list(_blocks(tree.body)))], title, published, links)


def read_html(data: bytes, content_type: str = "", url: str = "") -> Document:
    from w3lib.encoding import html_to_unicode

    return read_html_text(html_to_unicode(content_type, data)[1], url)


def read_epub(data: bytes) -> Document:
    package = Package(data)
    index = next(package.xml("META-INF/container.xml").iter("{*}rootfile")).get("full-path")
    book = package.xml(index)
    files = {one.get("id"): package.beside(index, one.get("href")) for one in book.iter("{*}item")}
    locked = {one.get("URI") for one in package.xml("META-INF/encryption.xml").iter("{*}CipherReference")}
    sheets = (name for name in files.values() if name.endswith(".css") and name in package.names)
    document, css = Document([]), "".join(package.zip.read(name).decode(errors="replace") for name in sheets)
    for number, chapter in enumerate((files[one.get("idref")] for one in book.iter("{*}itemref")), 1):
        if chapter in locked:
            document.gaps.append(f"section {number} is copy-protected")
            continue
        closed = re.sub(
            rb"<(title|script|a|span|div|p|td)((?:\s[^<>]*)?)/>", rb"<\1\2></\1>", package.zip.read(chapter)
        )
        document.parts += [
            Part(f"section {number}", part.blocks) for part in read_html_text(decode(closed), css=css).parts
        ]
    document.title = title_of(tidy(book.findtext(".//{*}title") or ""), "", document)
    return document
