"""PowerPoint files: each slide's text, tables, charts and notes."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from autoagent.sources.document import Block, Document, Heading, Paragraph, Part, Table
from autoagent.sources.formats.grids import Grid, Span, table_blocks
from autoagent.sources.formats.marks import raised, struck, tidy
from autoagent.sources.formats.packages import Package


def _line(paragraph: Any) -> str:
    pieces = []
    for run in paragraph.iterchildren("{*}r", "{*}br", "{*}fld"):
        text, look = run.findtext("{*}t", " "), run.find("{*}rPr")
        settings = {} if look is None else look.attrib
        text = raised(text) if settings.get("baseline", "0")[0] not in "0-" else text
        pieces.append(struck(text) if settings.get("strike", "noStrike") != "noStrike" else text)
    return tidy("".join(pieces))


def _lines(holder: Any) -> list[str]:
    return [line for paragraph in holder.iter("{*}p") if (line := _line(paragraph))]


def _table(table: Any) -> list[Block]:
    grid = Grid([])
    for top, row in enumerate(table.rows):
        grid.rows.append(["" if cell.is_spanned else " ".join(_lines(cell._tc)) for cell in row.cells])
        for left, cell in enumerate(row.cells):
            if cell.is_merge_origin:
                grid.spans.append(Span(top, left, top + cell.span_height - 1, left + cell.span_width - 1))
            if table.first_row and not top:
                grid.bold.add((top, left))
    return table_blocks(grid)


def _chart(chart: Any) -> Iterator[Block]:
    title = " ".join(_lines(chart.chart_title._element)) if chart.has_title else ""
    for plot in chart.plots:
        columns = {one.name or "Value": ["" if v is None else f"{v:.15g}" for v in one.values] for one in plot.series}
        rows = [[str(label), *values] for label, *values in zip(plot.categories, *columns.values(), strict=False)]
        yield Table("", [f"Chart {title}".strip()], ["", *columns], rows)


def _blocks(shapes: Iterable[Any], title: Any, gaps: list[str]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda one: (one != title, one.top or 0, one.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _blocks(shape.shapes, title, gaps)
        elif getattr(shape, "has_table", False):
            yield from _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif shape == title and (lines := _lines(shape._element)):
            yield Heading(1, " ".join(lines))
        elif shape.has_text_frame:
            if not shape._element.xpath(".//p:ph[@type='sldNum']"):
                yield from map(Paragraph, _lines(shape._element))
        elif shape._element.tag.endswith("graphicFrame") or (shape.width or 0) > 4_000_000:  # about half a slide
            gaps.append("a picture or diagram")


def read_pptx(data: bytes) -> Document:
    import pptx

    Package(data)  # refuses one that unpacks to too much
    document, unread = Document([]), []
    for number, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        gaps: list[str] = []
        blocks = list(_blocks(slide.shapes, slide.shapes.title, gaps))
        if slide.has_notes_slide and (frame := slide.notes_slide.notes_text_frame) and frame.text.strip():
            blocks.append(Paragraph(f"Speaker's notes: {tidy(frame.text)}"))
        hidden = " (hidden)" if slide.element.get("show") in ("0", "false") else ""
        document.parts.append(Part(f"slide {number}{hidden}", blocks))
        if gaps:
            unread.append(str(number))
    if unread:
        document.gaps.append(f"the pictures and diagrams on slide {', '.join(unread[:30])} are not read")
    first = document.parts[0].blocks[:1] if document.parts else []
    document.title = next((one.text for one in first if isinstance(one, Heading)), "")
    return document
