"""A PDF, set by Typst. Every word of the document goes in as a string, so none is read as markup or code."""

import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

from markdown_it.tree import SyntaxTreeNode

from autoagent.core.errors import UsageError
from autoagent.core.markdown import MARKER
from autoagent.core.text import one_line
from autoagent.documents.export.charts import Chart, as_svg, described
from autoagent.documents.export.layout import SIDEWAYS, column_shares, page_width
from autoagent.documents.export.report import HIGHLIGHTS, Report

WRAPPERS = {"strong": "strong", "em": "emph", "s": "strike", "blockquote": "quote(block: true)"}
STYLE = """
#let sans = ("Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans", "Libertinus Serif")
#set text(font: sans, size: 10pt)
#set par(leading: 0.7em, spacing: 1.2em)
#set page(paper: "a4", margin: 2cm, numbering: "1 / 1")
#show heading: set block(above: 1.6em, below: 0.9em)
#show link: set text(fill: rgb("#0b5cad"))
#show table: set text(size: 9pt)
#show table.cell.where(y: 0): strong
#set table.cell(breakable: false)
#set table(stroke: (x: none, y: 0.5pt + luma(200)), inset: 5pt, fill: (_, y) => if y == 0 { luma(242) })
"""


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _picture(chart: Chart) -> str:
    return f'#image(bytes({_string(as_svg(chart))}), format: "svg", width: 15cm, alt: {_string(described(chart))})'


def _set(source: str, **options: Any) -> bytes:
    import typst

    with tempfile.TemporaryDirectory() as empty:  # the only folder that it may read
        try:
            compile_: Any = typst.compile
            return bytes(compile_(source.encode(), root=empty, **options))
        except typst.TypstError as error:
            raise UsageError(f"The document cannot be set as a PDF: {one_line(str(error), 200)}.") from None


def as_png(chart: Chart) -> bytes:
    return _set(f"#set page(width: auto, height: auto, margin: 0pt)\n{_picture(chart)}", format="png", ppi=220)


class _Source:
    def __init__(self, report: Report, charts: Mapping[SyntaxTreeNode, Chart]) -> None:
        self._report, self._charts, self.width = report, charts, page_width(report)

    def _citation(self, label: str, follows_another: bool = False) -> str:
        number, comma = self._report.numbers.get(label), "," if follows_another else ""
        return f"#sym.wj#super(typographic: false, link(<source-{number}>)[{comma}{number}])" if number else ""

    def nodes(self, nodes: Iterable[SyntaxTreeNode]) -> str:
        return "".join(map(self._node, nodes))

    def _node(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "text" | "softbreak":
                return f"#{_string(node.content or ' ')}" if node.content or node.type == "softbreak" else ""
            case "hardbreak":
                return "#linebreak()"
            case "hr":
                return "#line(length: 100%)\n\n"
            case "code_inline" | "fence" | "code_block":
                return f"#raw({_string(node.content.rstrip())}, block: {str(node.block).lower()})"
            case "footnote_ref":
                before = node.previous_sibling
                return self._citation(node.meta["label"], before is not None and before.type == node.type)
            case "image":
                return _picture(self._charts[node]) if node in self._charts else f"#{_string(node.content)}"
            case "table":
                return self._table(node)
            case "bullet_list" | "ordered_list":
                opening = "list(" if node.type == "bullet_list" else f"enum(start: {int(node.attrs.get('start', 1))}, "
                return f"#{opening}{', '.join(f'[{self.nodes(item.children)}]' for item in node.children)})\n\n"
        inner, value = self.nodes(node.children), self._report.values.get(node)
        if value and value.flag:
            return f'#highlight(fill: rgb("#{HIGHLIGHTS[value.flag]}"), extent: 1pt)[{inner}]'
        if node.type == "heading":
            return f"#heading(level: {int(node.tag[1])})[{inner}]\n\n"
        if node.type == "link" and node.attrs["href"]:
            return f"#link({_string(str(node.attrs['href']))})[{inner}]"
        if node.type in WRAPPERS:
            return f"#{WRAPPERS[node.type]}[{inner}]"
        return f"{inner}\n\n" if node.type == "paragraph" and not node.hidden else inner

    def _table(self, node: SyntaxTreeNode) -> str:
        table = self._report.tables[node]
        rows = (row for part in node.children for row in part.children)
        top, *body = ("".join(f"[{self.nodes(cell.children)}], " for cell in row.children) for row in rows)
        widths = "".join(f"{share:.3f}fr, " for share in column_shares(table, self.width))
        sides = "".join("right, " if table.holds_figures(n) else "left, " for n in range(len(table.header)))
        return f"#table(columns: ({widths}), align: ({sides}), table.header({top}), {''.join(body)})\n\n"

    def sources(self) -> str:
        items, numbers = [], self._report.numbers
        for label, number in numbers.items():
            note = self._report.notes[label]
            pieces = MARKER.split(f"Computed: {note.working}") if note.working else [str(note)]
            words = _string("".join(f" [{numbers.get(one, one)}]" if n % 2 else one for n, one in enumerate(pieces)))
            items.append(f"[#metadata(none)<source-{number}>#{words}], ")
        return f"#heading(level: 2)[Sources]\n#set text(8pt)\n#enum(spacing: 0.9em, {''.join(items)})" if items else ""


def to_pdf(report: Report, charts: Mapping[SyntaxTreeNode, Chart]) -> bytes:
    source = _Source(report, charts)
    about = f"#set document(title: {_string(report.title or 'Report')}, date: none)\n"
    page = f"#set page(flipped: {str(source.width == SIDEWAYS).lower()})\n"
    return _set(about + STYLE + page + source.nodes(report.blocks) + source.sources())
