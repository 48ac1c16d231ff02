"""The formats that anydoc reads: docx, odt, odp and rtf. It knows their numbering, fields and equations."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from autoagent.core.errors import Refused
from autoagent.core.text import count
from autoagent.sources.document import Block, Document, Heading, Paragraph, Part
from autoagent.sources.formats.grids import Grid, Span, table_blocks
from autoagent.sources.formats.marks import TICKED, UNTICKED, raised, struck, tidy
from autoagent.sources.formats.packages import Package, attribute

LARGE_PICTURE = 30_000  # bytes; smaller ones are logos and icons
_ROMAN = ((100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return "-"
    label = str(number)
    if marker.endswith("alpha") and number > 0:
        label = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif marker.endswith("roman") and 0 < number < 400:
        label = ""
        for value, letters in _ROMAN:
            label, number = label + letters * (number // value), number % value
    return f"{label.upper() if marker.startswith('upper') else label}."


class _Walker:
    def __init__(self, data: bytes, kind: Any) -> None:
        import anydoc

        try:
            self.parsed = anydoc.to_document(data, kind)
        except anydoc.EncryptedError:
            raise Refused("it has a password") from None
        except anydoc.ResourceLimitError:
            raise Refused("it is past the limit of size or nesting for this format; split it") from None
        self.notes = {note.id: number for number, note in enumerate(self.parsed.notes, 1)}
        self.links: dict[str, str] = {}

    def inline(self, pieces: Iterable[Any]) -> str:
        runs = groupby(pieces, lambda one: bool(one.style and one.style.strike))
        texts = ((is_struck, "".join(map(self._piece, run))) for is_struck, run in runs)
        return "".join(struck(text) if is_struck else text for is_struck, text in texts)

    def _piece(self, one: Any) -> str:
        match one.kind:
            case "text":
                return str(one.text)
            case "link":
                words = self.inline(one.content)
                if one.target.value.startswith(("http://", "https://")):
                    self.links[one.target.value] = words
                return words
            case "note_ref":
                return raised(str(self.notes.get(one.note_id, "")))
            case "checkbox":
                return TICKED if one.checked else UNTICKED
            case "math":
                return str(one.text)
        return "\n" if one.kind == "line_break" else ""

    def text(self, blocks: Iterable[Any]) -> str:
        """On one line, for a cell or a note."""
        inner = Document([Part("", list(self.blocks(blocks)))])
        return tidy(inner.text.replace("| --- ", ""))

    def grid(self, table: Any) -> Grid:
        grid = Grid([], header_rows=table.header_rows if table.header_rows > 1 else 0)  # one row is only its guess
        for top, slots in enumerate(table.grid):
            cells = [slot.cell for slot in slots]
            grid.rows.append([self.text(cell.blocks) if cell else "" for cell in cells])
            for left, cell in enumerate(cells):
                if cell and cell.row_span + cell.col_span > 2:
                    grid.spans.append(Span(top, left, top + cell.row_span - 1, left + cell.col_span - 1))
                runs = [one for block in (cell.blocks if cell else ()) for one in block.content or () if one.style]
                if runs and all(one.style.bold or not one.text.strip(": ") for one in runs):
                    grid.bold.add((top, left))
        return grid

    def _items(self, listed: Any, depth: int) -> Iterator[Block]:
        for number, item in enumerate(listed.items, listed.start):
            lead = "  " * depth + (item.marker_label or _label(listed.marker, number))
            for place, block in enumerate(self.blocks(item.blocks, depth + 1)):
                yield Paragraph(f"{lead} {block.text}") if not place and isinstance(block, Paragraph) else block

    def blocks(self, blocks: Iterable[Any], depth: int = 0) -> Iterator[Block]:
        for block in blocks:
            if block.kind == "list":
                yield from self._items(block.list, depth)
            elif block.kind == "table" and block.table.kind == "data":
                yield from table_blocks(self.grid(block.table))
            elif block.kind == "table":
                inner = (one for row in block.table.grid for slot in row if slot.cell for one in slot.cell.blocks)
                yield from self.blocks(inner, depth)
            elif block.kind == "block_quote":
                yield from self.blocks(block.blocks, depth)
            elif text := (block.text or self.inline(block.content or ())).strip():
                text = re.sub(r"[ \t]+", " ", text)
                yield Heading(block.level, tidy(text)) if block.kind == "heading" else Paragraph(text)


def read_text_document(data: bytes, kind: str) -> Document:
    walker = _Walker(data, kind)
    blocks = list(walker.blocks(walker.parsed.blocks))
    blocks += [
        Paragraph(f"{raised(str(walker.notes[one.id]))} {walker.text(one.blocks)}") for one in walker.parsed.notes
    ]
    title = next((one.text for one in blocks[:5] if isinstance(one, Heading)), "")
    document = Document([Part("", blocks)], title, links=walker.links)
    pictures = [one.data for one in walker.parsed.assets if one.media_type.startswith("image/")]
    pictures = [one for one in pictures if len(one) > LARGE_PICTURE or not blocks]
    if pictures and len(document.text) < 300:  # scans that were pasted in
        from autoagent.sources.formats.pictures import add_pictures

        add_pictures(document, pictures)
    elif pictures:
        document.gaps.append(f"any text in its {count(len(pictures), 'picture')} is not read")
    return document


def read_rtf(data: bytes) -> Document:
    def up(found: re.Match[bytes]) -> bytes:
        digits = "".join(c if c.isascii() else f"\\uc1\\u{ord(c)}?" for c in raised(found[2].decode()))
        return found[1] + digits.encode()

    superscript = rb"(\\(?:super|up[1-9]\d?)(?![a-z\d])(?:\s*\\(?!nosupersub|plain|par\b)[a-z]+-?\d*)*\s*)([-+]?\d+)"
    return read_text_document(re.sub(superscript, up, data), "rtf")


def _remove(nodes: list[Any]) -> None:
    from lxml import etree

    for node in nodes:
        node.tag = "removed"
    if nodes:
        etree.strip_elements(nodes[0].getroottree(), "removed", with_tail=False)


def is_raised(text_properties: Any) -> bool:
    return bool(re.match(r"super|[1-9]", attribute(text_properties, "text-position")))


def read_open_document(data: bytes, kind: str) -> Document:
    """anydoc leaves raised type, page headers and comments out, so they are first written into the text."""
    package = Package(data)
    content, styles = package.xml("content.xml"), package.xml("styles.xml")

    properties = [one for root in (content, styles) for one in root.iter("{*}text-properties")]
    lifted = {attribute(one.getparent(), "name") for one in properties if is_raised(one)}
    for span in content.iter("{*}span"):
        if attribute(span, "style-name") in lifted and span.text:
            span.text = raised(span.text)
    comments = [
        tidy(" ".join(text for one in note.iter("{*}p") for text in one.itertext()))
        for note in content.iter("{*}annotation")
    ]
    margins = [tidy("".join(one.itertext())) for one in styles.iter("{*}header", "{*}footer")] if kind == "odt" else []
    _remove(list(content.iter("{*}annotation")))
    document = read_text_document(package.changed({"content.xml": content}), kind)
    document.parts[0].blocks.extend(Paragraph(f"Comment: {text}") for text in comments if text)
    document.parts[0].blocks.extend(margin_blocks(margins))
    return document


def margin_blocks(texts: Iterable[str]) -> list[Block]:
    return [
        Paragraph(f"In the page's header or footer: {text}")
        for text in dict.fromkeys(texts)
        if re.search(r"[^\W\d]", text)
    ]
