"""Bar charts, drawn from a document's own table. A bar stands only for a figure that its citation supports.

In the markdown a chart is an image whose title names the table's columns, or rows, so each export can draw it anew.
"""

from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from html import escape
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from autoagent.core.text import one_line
from autoagent.documents.export.report import Flag, Report, Value
from autoagent.evidence.quantities import Quantity, quantities
from autoagent.fill.chart import SERIES_GAP, SUFFIX

WIDTH, ROW, HEAD, LETTER = 640, 30, 34, 7.4  # pixels
MOST_BARS = 100
FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
Supported = Collection[tuple[int, str]]  # the line and words of each value that verifies


class Bar(NamedTuple):
    """Without a `size`, `text` says why."""

    label: str
    size: Decimal | None
    text: str


class Series(NamedTuple):
    name: str
    bars: list[Bar]


class Chart(NamedTuple):
    title: str
    file: str
    series: list[Series]


def _figure(value: Value, supported: Supported) -> Quantity | None:
    found = quantities(value.text)
    is_sound = value.flag in (None, Flag.EDITED) and (value.line, value.text) in supported
    return found[0] if is_sound and len(found) == 1 and not found[0].identifier else None


def _bars(cells: list[tuple[str, Value]], supported: Supported) -> list[Bar]:
    figures = [_figure(value, supported) for _, value in cells]
    units = Counter(one.unit.name for one in figures if one and one.unit.name)
    usual = units.most_common(1)[0][0] if units else ""
    bars = []
    for (label, value), figure in zip(cells, figures, strict=True):
        if not figure:
            bars.append(Bar(label, None, value.flag if value.flag and value.flag != Flag.EDITED else "No cited figure"))
        elif figure.unit.name not in ("", usual):
            bars.append(Bar(label, None, f"{value.text} (another unit)"))
        else:
            size = figure.value.scaleb(figure.unit.scale)
            bars.append(Bar(label, -abs(size) if figure.bracketed else size, value.text))
    return bars


def _series(report: Report, name: str, line: int, supported: Supported) -> Series | None:
    """From the nearest table that has a column or a row of this name."""
    tables = [table for table in report.tables.values() if table.rows]
    for table in sorted(tables, key=lambda one: min(abs(row[0].line - line) for row in one.rows)):
        if name in table.header[1:]:
            column = table.header.index(name, 1)
            return Series(name, _bars([(row[0].text, row[column]) for row in table.rows[:MOST_BARS]], supported))
        for row in table.rows:
            if row[0].text == name:
                return Series(name, _bars(list(zip(table.header, row, strict=True))[1:], supported))
    return None


def charts_in(report: Report, supported: Supported) -> dict[SyntaxTreeNode, Chart]:
    """By the node of each one's image."""
    charts = {}
    for inline, value in report.values.items():
        for image in inline.children:
            if image.type == "image" and str(image.attrs["src"]).endswith(SUFFIX):
                names = str(image.attrs.get("title", "")).split(SERIES_GAP)
                series = [one for name in names if (one := _series(report, name, value.line, supported))]
                charts[image] = Chart(image.content, str(image.attrs["src"]), series)
    return charts


def _text(x: float, y: float, words: str, look: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {look}>{escape(words)}</text>'


def _panel(series: Series, top: int) -> list[str]:
    """Each series has its own scale, which starts at zero."""
    labels, texts = (
        [one_line(words, 32) for words in part] for part in zip(*((b.label, b.text) for b in series.bars), strict=True)
    )
    left = 24 + LETTER * max(map(len, labels))
    room = max(60.0, WIDTH - left - 24 - LETTER * max(map(len, texts)))
    sizes = [float(bar.size or 0) for bar in series.bars]
    low, high = min(0.0, *sizes), max(0.0, *sizes)
    scale = room / ((high - low) or 1)
    zero, shapes = left - low * scale, [_text(12, top + 20, series.name, 'font-size="13" fill="#59636e"')]
    for number, (bar, size) in enumerate(zip(series.bars, sizes, strict=True)):
        y, ink = top + HEAD + number * ROW, "#1f2328" if bar.size is not None else "#8a5a00"
        shapes.append(_text(left - 10, y + 15, labels[number], 'font-size="13" text-anchor="end" fill="#1f2328"'))
        if bar.size is not None:
            start, length = zero + min(0.0, size) * scale, max(1.0, abs(size) * scale)
            shapes.append(f'<rect x="{start:.1f}" y="{y}" width="{length:.1f}" height="21" fill="#2f6fb3"/>')
        shapes.append(_text(zero + max(0.0, size) * scale + 6, y + 15, texts[number], f'font-size="13" fill="{ink}"'))
    return [*shapes, f'<path d="M{zero:.1f} {top + HEAD - 4}v{ROW * len(sizes)}" stroke="#8c959f"/>']


def as_svg(chart: Chart) -> str:
    shapes, top = [_text(12, 24, one_line(chart.title, 70), 'font-size="16" font-weight="bold" fill="#1f2328"')], 28
    for series in (one for one in chart.series if one.bars):
        shapes += _panel(series, top)
        top += HEAD + ROW * len(series.bars)
    if top == 28:
        shapes.append(_text(12, top := 48, "Its table is no longer in the document.", 'font-size="13" fill="#8a5a00"'))
    size = f'width="{WIDTH}" height="{top + 10}" viewBox="0 0 {WIDTH} {top + 10}"'
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONTS}">{paper}{"".join(shapes)}</svg>\n'


def described(chart: Chart) -> str:
    """For a reader who cannot see it."""
    series = (f"{one.name}: {'; '.join(f'{bar.label} {bar.text}' for bar in one.bars)}" for one in chart.series)
    return ". ".join([chart.title, *series])
