"""A document as every export reads it: its tree, its footnotes, its tables, and the values that need a second look."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin

from autoagent.core.markdown import MARKER, bare, footnotes
from autoagent.core.text import one_line, plain
from autoagent.evidence.citations import COMPUTED
from autoagent.evidence.quantities import quantities

_FLAG = re.compile(r"\b(Unsure(?=: )|Not found|Not checked(?= \())")


class Flag(StrEnum):
    UNSURE = "Unsure"
    NOT_FOUND = "Not found"
    NOT_CHECKED = "Not checked"
    EDITED = "Edited by hand"


HIGHLIGHTS = {Flag.UNSURE: "FFF1C2", Flag.NOT_FOUND: "FFE3E0", Flag.NOT_CHECKED: "FFE3E0", Flag.EDITED: "DCECFF"}


class Note(NamedTuple):
    """A calculation has its `working`, with a marker after each cited figure, and no source."""

    source: str
    quotation: str
    working: str = ""

    def __str__(self) -> str:
        return f"{self.source}: “{self.quotation}”" if self.quotation else self.source


@dataclass
class Value:
    """A cell, a paragraph or a list's item. `place` names it for a reader."""

    markdown: str
    line: int  # counted from 1
    place: str
    row: str = ""  # the first cell of its row
    flag: Flag | None = None

    @property
    def text(self) -> str:
        return bare(self.markdown)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(MARKER.findall(self.markdown)))


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Value]]

    def holds_figures(self, column: int) -> bool:
        texts = [row[column].text for row in self.rows if row[column].flag in (None, Flag.EDITED)]
        figures = [text for text in texts if len(text) < 24 and re.match(r"\W{0,2}(?:[A-Z]{1,3} ?)?\W?\d", text)]
        return bool(column and texts) and figures == texts and all(len(quantities(text)) == 1 for text in texts)


class _Markdown(MarkdownIt):
    """Raw HTML stays text, and a link may lead only to the web, an address or another file."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"]).use(footnote_plugin, inline=False)

    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"https?://|mailto:|(?![/\\]{2})[^:]*$", url.strip(), re.I))


def note_in(definition: str) -> Note:
    if definition.startswith(COMPUTED):
        return Note(bare(definition), "", definition.removeprefix(COMPUTED))
    source, colon, quotation = definition.partition(': "')
    is_quoted = colon and quotation.endswith('"')
    return Note(bare(source), bare(quotation[:-1])) if is_quoted else Note(bare(definition), "")


class Report:
    """`rendered` is the document as code last wrote it, and `dictated` the values that the user gave in a revision."""

    def __init__(self, text: str, rendered: str = "", dictated: Collection[str] = ()) -> None:
        self.text = re.sub("[\ufffe\uffff]", "", plain(text))
        self.notes = {note.label: note_in(note.text) for note in footnotes(self.text)}
        self.blocks = [one for one in SyntaxTreeNode(_Markdown().parse(self.text)).children if _is_body(one)]
        self.values: dict[SyntaxTreeNode, Value] = {}  # by the node that holds its words
        self.tables: dict[SyntaxTreeNode, Table] = {}
        self.title = ""
        self._heading = ""
        for block in self.blocks:
            self._read(block)
        self.numbers = {label: number for number, label in enumerate(self._cited(), 1)}
        if rendered and rendered != text:
            self._flag_edits(Report(rendered))
        for value in self.values.values():
            is_dictated = not value.labels and any(value.text.endswith(one) for one in dictated)
            value.flag = Flag.EDITED if is_dictated else value.flag

    def _read(self, node: SyntaxTreeNode) -> None:
        if node.type == "heading":
            self._heading = bare(node.children[0].content)
            self.title = self.title or self._heading
        elif node.type == "table":
            self._read_table(node)
        elif node.type == "paragraph":
            words = bare(node.children[0].content)
            label = re.match(r"(?!Unsure: )(.{1,80}?)[:?] ", words)
            self._add(node.children[0], (node.map or (0,))[0], label[1] if label else self._heading)
        else:
            for child in node.children:
                self._read(child)

    def _read_table(self, node: SyntaxTreeNode) -> None:
        top, *rows = [row for part in node.children for row in part.children]
        table = Table(self._heading, [bare(cell.children[0].content) for cell in top.children], [])
        for row in rows:
            lead, line = bare(row.children[0].children[0].content), (row.map or (0,))[0]
            places = [": ".join(filter(None, [one_line(lead, 60), head])) for head in table.header]
            cells = zip(row.children, places, strict=True)
            table.rows.append([self._add(cell.children[0], line, place, lead) for cell, place in cells])
        self.tables[node] = table

    def _add(self, inline: SyntaxTreeNode, line: int, place: str, row: str = "") -> Value:
        found = _FLAG.search(inline.content)
        self.values[inline] = Value(inline.content, line + 1, place, row, Flag(found[1]) if found else None)
        return self.values[inline]

    def _cited(self) -> list[str]:
        """In the order of reading. A calculation's figures follow it."""
        labels: dict[str, None] = {}
        waiting = [node.meta["label"] for node in self.walk() if node.type == "footnote_ref"][::-1]
        while waiting:
            label = waiting.pop()
            if label in self.notes and label not in labels:
                labels[label] = None
                waiting += MARKER.findall(self.notes[label].working)[::-1]
        return list(labels)

    def _flag_edits(self, rendered: "Report") -> None:
        untouched = {(one.row, one_line(one.markdown)) for one in rendered.values.values()}
        for value in self.values.values():
            if value.text and (value.row, one_line(value.markdown)) not in untouched:
                value.flag = value.flag or Flag.EDITED

    def walk(self) -> Iterator[SyntaxTreeNode]:
        return (node for block in self.blocks for node in block.walk())

    @property
    def flagged(self) -> list[Value]:
        return [value for value in self.values.values() if value.flag]

    def in_words(self, label: str) -> str:
        """A footnote for a format in which one cannot cite another, so a calculation's quotes its figures itself."""
        note = self.notes[label]
        figures = [str(self.notes[one]) for one in dict.fromkeys(MARKER.findall(note.working)) if one in self.notes]
        return f"{note}. From {'; '.join(figures)}" if figures else str(note)

    def sources_of(self, value: Value) -> str:
        """A calculation speaks for the figures that it cites."""
        labels = [one for one in value.labels if one in self.notes]
        inner = {one for label in labels for one in MARKER.findall(self.notes[label].working)}
        return "\n".join(self.in_words(label) for label in labels if label not in inner)


def _is_body(node: SyntaxTreeNode) -> bool:
    return node.type != "footnote_block"
