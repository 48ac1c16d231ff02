"""A Word document, with real footnotes."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

from markdown_it.tree import SyntaxTreeNode

from autoagent.core.markdown import MARKER
from autoagent.documents.export.charts import Chart, described
from autoagent.documents.export.layout import SIDEWAYS, column_shares, page_width
from autoagent.documents.export.pdf import as_png
from autoagent.documents.export.report import HIGHLIGHTS, Report
from autoagent.documents.word.notes import Footnotes, parsed
from autoagent.sources.formats.word import W


def _shade(properties: Any, colour: str) -> None:
    properties.append(properties.makeelement(f"{W}shd", {f"{W}val": "clear", f"{W}fill": colour}))


def add_chart(paragraph: Any, chart: Chart) -> None:
    from docx.shared import Inches

    shape = paragraph.add_run().add_picture(io.BytesIO(as_png(chart)), width=Inches(5.8))
    shape._inline.docPr.set("descr", described(chart))


class _Word:
    def __init__(self, report: Report, charts: Mapping[SyntaxTreeNode, Chart]) -> None:
        import docx
        from docx.enum.section import WD_ORIENT
        from docx.shared import Cm

        self.document: Any = docx.Document()
        self.footnotes = Footnotes(self.document)
        self._report, self._charts, self._width = report, charts, page_width(report)
        page = self.document.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        if self._width == SIDEWAYS:
            page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, Cm(29.7), Cm(21)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
        self.document.styles["Normal"].font.name = "Calibri"

    def _cite(self, paragraph: Any, node: SyntaxTreeNode) -> None:
        before = node.previous_sibling
        if before is not None and before.type == node.type:
            paragraph._p.append(self.footnotes.comma())
        label = node.meta["label"]
        note = self._report.notes.get(label)
        if note:
            beside = {one.meta["label"] for one in node.siblings if one.type == node.type}
            text = str(note) if beside >= set(MARKER.findall(note.working)) else self._report.in_words(label)
            paragraph._p.extend(self.footnotes.shared_reference(label, text))

    def _inline(self, paragraph: Any, node: SyntaxTreeNode, styles: frozenset[str], shade: str) -> None:
        for child in node.children:
            if child.type == "footnote_ref":
                self._cite(paragraph, child)
            elif child in self._charts:
                add_chart(paragraph, self._charts[child])
            elif child.children:
                self._inline(paragraph, child, styles | {child.type}, shade)
                if child.type == "link" and child.children[0].content != child.attrs["href"]:
                    paragraph.add_run(f" ({child.attrs['href']})")
            else:
                run = paragraph.add_run({"softbreak": " ", "hardbreak": "\n"}.get(child.type, child.content))
                run.bold, run.italic = bool({"strong", "th"} & styles) or None, "em" in styles or None
                run.font.strike = "s" in styles or None
                if shade:
                    _shade(run._r.get_or_add_rPr(), shade)

    def _words(self, paragraph: Any, holder: SyntaxTreeNode) -> None:
        inline = holder.children[0]
        value = self._report.values.get(inline)
        self._inline(
            paragraph, inline, frozenset([holder.type]), HIGHLIGHTS[value.flag] if value and value.flag else ""
        )

    def _table(self, node: SyntaxTreeNode) -> None:
        from docx.enum.style import WD_STYLE_TYPE
        from docx.enum.text import WD_ALIGN_PARAGRAPH
        from docx.shared import Pt

        styles, page, source = self.document.styles, self.document.sections[0], self._report.tables[node]
        if "Table Text" not in styles:
            look = styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH)
            look.base_style, look.font.size = styles["Normal"], Pt(9.5)
            look.paragraph_format.space_before = look.paragraph_format.space_after = Pt(2)
        table, room = (
            self.document.add_table(0, len(source.header), "Table Grid"),
            page.page_width - 2 * page.left_margin,
        )
        table.autofit, look = False, styles["Table Text"].style_id
        for column, share in zip(table.columns, column_shares(source, self._width), strict=True):
            column.width = round(room * share)
        figures = [source.holds_figures(column) for column in range(len(source.header))]
        for row in (row for part in node.children for row in part.children):
            added = table.add_row()
            rules = added._tr.get_or_add_trPr()
            rules.append(rules.makeelement(f"{W}cantSplit"))
            if row.children[0].type == "th":
                rules.append(rules.makeelement(f"{W}tblHeader"))
            for cell, holder, is_figure in zip(added.cells, row.children, figures, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = look
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_figure else None
                self._words(paragraph, holder)
                if holder.type == "th":
                    _shade(cell._tc.get_or_add_tcPr(), "EEF1F4")
        self.document.add_paragraph()

    def _numbering(self, style: str, start: int) -> int:
        """A list of its own, so that it does not go on counting from the last."""
        lists = self.document.part.numbering_part.element
        shared = lists.num_having_numId(self.document.styles[style].element.pPr.numPr.numId.val)
        own = lists.add_num(shared.abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(start)
        return int(own.numId)

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        kind, level = "Bullet" if node.type == "bullet_list" else "Number", f" {min(depth + 1, 3)}" if depth else ""
        style = f"List {kind}{level}"
        number = self._numbering(style, int(node.attrs.get("start", 1))) if kind == "Number" else 0
        for item in node.children:
            rest, paragraph = item.children, self.document.add_paragraph(style=style)
            if rest and rest[0].type == "paragraph":
                self._words(paragraph, rest[0])
                rest = rest[1:]
            if number:
                own = f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{number}"/></w:numPr>'
                paragraph._p.get_or_add_pPr().append(parsed(own))
            self.blocks(rest, f"List Continue{level}", depth + 1)

    def blocks(self, nodes: Iterable[SyntaxTreeNode], style: str | None = None, depth: int = 0) -> None:
        for node in nodes:
            if node.type == "heading":
                self._words(self.document.add_heading(level=int(node.tag[1])), node)
            elif node.type == "paragraph":
                self._words(self.document.add_paragraph(style=style), node)
            elif node.type in ("bullet_list", "ordered_list"):
                self._list(node, depth)
            elif node.type == "table":
                self._table(node)
            elif node.type in ("fence", "code_block"):
                self.document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = "Courier New"
            else:
                self.blocks(node.children, "Quote" if node.type == "blockquote" else style, depth)


def to_docx(report: Report, charts: Mapping[SyntaxTreeNode, Chart]) -> bytes:
    word = _Word(report, charts)
    word.blocks(report.blocks)
    word.footnotes.save()
    about = word.document.core_properties
    about.title, about.author, about.comments = report.title[:250], "", ""
    word.document.save(file := io.BytesIO())
    return file.getvalue()
