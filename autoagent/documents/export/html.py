"""One HTML page. A citation is a button that opens its evidence, which needs no script."""

import base64
import re
from collections.abc import Iterable, Mapping
from html import escape
from itertools import groupby
from pathlib import Path

from markdown_it.tree import SyntaxTreeNode

from autoagent.core.markdown import MARKER, bare
from autoagent.core.passage import Passage
from autoagent.core.text import URL, count, urls
from autoagent.documents.export.charts import Chart, as_svg, described
from autoagent.documents.export.evidence import REACH, Evidence
from autoagent.documents.export.report import Flag, Note, Report

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
LONGEST_TIED = 16  # letters
LISTED_OPEN = 8  # values to check; a longer list starts folded


def _linked(text: str) -> str:
    def anchor(found: re.Match[str]) -> str:
        url = urls(found[0])[0]
        return f'<a href="{escape(url)}" rel="noreferrer">{escape(url)}</a>{escape(found[0][len(url) :])}'

    pieces = zip(URL.split(text), [*map(anchor, URL.finditer(text)), ""], strict=True)
    return "".join(escape(before) + link for before, link in pieces)


def _image(kind: str, data: bytes, words: str) -> str:
    return f'<img alt="{escape(words)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _rows(evidence: Evidence) -> str:
    heads = list(dict.fromkeys(cell.head for row in [evidence.passage, *evidence.around] for cell in row.cells))

    def line(row: Passage) -> str:
        values, is_cited = {cell.head: escape(cell.value) for cell in row.cells}, row == evidence.passage
        marked = (evidence.stressed or heads) if is_cited else []
        cells = (f"<mark>{values.get(head, '')}</mark>" if head in marked else values.get(head, "") for head in heads)
        return f"<tr{' class=cited' if is_cited else ''}>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"

    caption = f"<caption>{escape(evidence.passage.heading)}</caption>" if evidence.passage.heading else ""
    top = "".join(f"<th>{escape(head)}</th>" for head in heads)
    rows = "".join(map(line, evidence.around))
    return f'<div class="wide" tabindex="0"><table>{caption}<tr>{top}</tr>{rows}</table></div>'


def _passage(evidence: Evidence, quotation: str) -> str:
    text = " ".join(bare(one.text) for one in evidence.around)
    before, found, after = text.partition(quotation.replace(" … ", " "))
    if not found:
        before, found, after = text.partition(bare(evidence.passage.text))
    before = f"… {before[-REACH:].partition(' ')[2]}" if len(before) > REACH else before
    after = f"{after[:REACH].rpartition(' ')[0]} …" if len(after) > REACH else after
    return f'<p class="passage">{escape(before)}<mark>{escape(found)}</mark>{escape(after)}</p>'


class _Page:
    def __init__(
        self, report: Report, charts: Mapping[SyntaxTreeNode, Chart], evidence: Mapping[str, Evidence]
    ) -> None:
        self._report, self._charts, self._evidence = report, charts, evidence
        self._anchors = {id(value): f"check-{number}" for number, value in enumerate(report.flagged, 1)}

    def _citation(self, label: str, follows_another: bool = False, in_working: bool = False) -> str:
        number = self._report.numbers.get(label)
        if not number:
            return ""
        comma = '<sup class="comma">,</sup>' if follows_another else ""
        opens = f'popovertarget="source-{number}" aria-label="Source {number}"'
        shown = f"[{number}]" if in_working else number  # in a sum, a bare one would read as a power
        return f'{comma}<button class="cite" {opens}><sup>{shown}</sup></button>'

    def nodes(self, nodes: Iterable[SyntaxTreeNode]) -> str:
        """A word and its citations stay on one line."""
        pieces, last = list[str](), None
        for is_citation, run in groupby(nodes, lambda node: node.type == "footnote_ref"):
            group = list(run)
            shown = [self._node(node) for node in group]
            if is_citation and last is not None and last.type == "text":
                words, space, word = last.content.rpartition(" ")
                pieces[-1] = escape(words + space + word[:-LONGEST_TIED])
                shown = ['<span class="tied">', escape(word[-LONGEST_TIED:]), *shown, "</span>"]
            pieces += shown
            last = group[-1]
        return "".join(pieces)

    def _node(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "text":
                return escape(node.content)
            case "softbreak":
                return "\n"
            case "hardbreak" | "hr":
                return f"<{node.tag}>"
            case "code_inline":
                return f"<code>{escape(node.content)}</code>"
            case "fence" | "code_block":
                return f"<pre><code>{escape(node.content)}</code></pre>\n"
            case "footnote_ref":
                before = node.previous_sibling
                return self._citation(node.meta["label"], before is not None and before.type == node.type)
            case "image":
                chart = self._charts.get(node)
                return _image("svg+xml", as_svg(chart).encode(), described(chart)) if chart else escape(node.content)
            case "link":
                return f'<a href="{escape(str(node.attrs["href"]))}" rel="noreferrer">{self.nodes(node.children)}</a>'
            case "inline":
                return self._value(node)
            case "table":
                return self._table(node)
        if node.hidden:  # a paragraph of a tight list
            return self.nodes(node.children)
        start = f' start="{int(node.attrs["start"])}"' if "start" in node.attrs else ""
        return f"<{node.tag}{start}>{self.nodes(node.children)}</{node.tag}>"

    def _value(self, inline: SyntaxTreeNode) -> str:
        value, words = self._report.values.get(inline), self.nodes(inline.children)
        if not value or not value.flag:
            is_a_short_name = value and value.row == value.text and " " not in value.text and len(words) <= LONGEST_TIED
            return f'<span class="tied">{words}</span>' if is_a_short_name else words
        tag = ' <small class="tag">edited</small>' if value.flag == Flag.EDITED else ""
        return f'<span id="{self._anchors[id(value)]}" class="flag {value.flag.name.lower()}">{words}{tag}</span>'

    def _table(self, node: SyntaxTreeNode) -> str:
        table, lines = self._report.tables[node], []
        looks = [' class="figure"' if table.holds_figures(column) else "" for column in range(len(table.header))]
        for part in node.children:
            cells = (zip(row.children, looks, strict=True) for row in part.children)
            rows = ("".join(f"<{c.tag}{look}>{self.nodes(c.children)}</{c.tag}>" for c, look in row) for row in cells)
            lines.append(f"<{part.tag}>{''.join(f'<tr>{row}</tr>' for row in rows)}</{part.tag}>")
        return f'<div class="wide" tabindex="0"><table>{"".join(lines)}</table></div>\n'

    def to_check(self) -> str:
        flagged = self._report.flagged
        items = "".join(
            f'<li><a href="#{self._anchors[id(one)]}">{escape(one.place or "The text")}</a> '
            f'<span class="flag {one.flag.name.lower()}">{one.flag}</span></li>'
            for one in flagged
            if one.flag
        )
        state, title = " open" if len(flagged) <= LISTED_OPEN else "", f"{count(len(flagged), 'value')} to check"
        return f'<details class="check"{state}><summary>{title}</summary><ul>{items}</ul></details>\n' if items else ""

    def _working(self, note: Note) -> str:
        pieces = MARKER.split(note.working)
        return "".join(
            self._citation(piece, in_working=True) if number % 2 else escape(piece)
            for number, piece in enumerate(pieces)
        )

    def _shown(self, note: Note, evidence: Evidence | None) -> str:
        if note.working:
            return f'<p class="working">{self._working(note)}</p>'
        if evidence and evidence.picture:
            picture = _image("png", evidence.picture, "The cited part of the page")
            return f'<div class="page">{picture}</div><p class="source"><q>{escape(note.quotation)}</q></p>'
        if evidence and evidence.passage.kind == "query":
            query, result = escape(evidence.passage.heading), escape(note.quotation)
            return f'<pre><code>{query}</code></pre><p class="passage">Result: <mark>{result}</mark></p>'
        if evidence and note.quotation:
            return _rows(evidence) if evidence.passage.cells else _passage(evidence, note.quotation)
        return f'<p class="passage"><q>{escape(note.quotation)}</q></p>' if note.quotation else ""

    def card(self, label: str) -> str:
        note, evidence, number = self._report.notes[label], self._evidence.get(label), self._report.numbers[label]
        name = "Computed" if note.working else _linked(note.source)
        remarks = []
        if evidence and evidence.link:
            place = f" at {evidence.passage.place.partition(',')[0]}" if "#page=" in evidence.link else ""
            remarks.append(f'<a href="{escape(evidence.link)}" rel="noreferrer">Open the source{escape(place)}</a>')
        if evidence and evidence.is_outdated:
            remarks.append('<span class="flag unsure">The source has changed since this was read.</span>')
        hides = f'popovertarget="source-{number}" popovertargetaction="hide"'
        close = f'<button class="close" {hides} aria-label="Close">×</button>'
        return (
            f'<aside class="card" id="source-{number}" popover role="dialog" aria-label="Source {number}">'
            f'<header><p class="source"><b>{number}.</b> {name}</p>{close}</header>'
            f'{self._shown(note, evidence)}<p class="source">{" ".join(remarks)}</p></aside>\n'
        )

    def sources(self) -> str:
        items = []
        for label in self._report.numbers:
            note = self._report.notes[label]
            quoted = f"<q>{escape(note.quotation)}</q>" if note.quotation else ""
            named = f'<span class="source">{_linked(note.source)}</span>'
            items.append(f"<li>{f'Computed: {self._working(note)}' if note.working else quoted + named}</li>\n")
        return f"<footer><h2>Sources</h2><ol>{''.join(items)}</ol></footer>" if items else ""


def to_html(report: Report, charts: Mapping[SyntaxTreeNode, Chart], evidence: Mapping[str, Evidence]) -> bytes:
    page, style = _Page(report, charts, evidence), Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    top = 1 if report.blocks and report.blocks[0].tag == "h1" else 0
    body = page.nodes(report.blocks[:top]) + page.to_check() + page.nodes(report.blocks[top:])
    return (
        f'<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">\n<title>{escape(report.title or "Report")}</title>\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">\n<style>\n{style}</style>\n</head>\n'
        f"<body>\n<main>\n{body}{page.sources()}</main>\n{''.join(map(page.card, report.numbers))}</body>\n</html>\n"
    ).encode()
