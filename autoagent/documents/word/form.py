"""Fills the user's own Word file in place, from the lines of its markdown twin."""

import io
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from autoagent.core.markdown import LIST_ITEM, MARKER, bare, cells, footnotes, is_rule, without
from autoagent.core.text import plain
from autoagent.documents.export.charts import Chart
from autoagent.documents.export.word import add_chart
from autoagent.documents.pairing import pair
from autoagent.documents.word.notes import Footnotes
from autoagent.documents.word.text import set_text
from autoagent.sources.formats.word import W
from autoagent.templates.template import Template
from autoagent.templates.word import Unit, WordTemplate, children, node_text, own_nodes, row_cells

BLANK = "\x02"


def _words(markdown: str) -> str:
    """Without its markup, but with its markers."""
    kept = MARKER.sub(lambda marker: f"\x03{marker[1]}\x04", re.sub("[\ufffe\uffff]", "", plain(markdown)))
    kept = re.sub(r"_{3,}", lambda line: "\x05" * len(line[0]), kept)  # one that is left for a signature
    return bare(kept).replace("\x03", "[^").replace("\x04", "]").replace("\x05", "_")


def _own_part(line: str, unit: Unit) -> str:
    lead = unit.lead.rstrip()
    if line.startswith(lead):
        return line[len(lead) :].strip()
    return re.sub(r"^#+ ", "", LIST_ITEM.sub("", line))  # the user has changed the label


class _Form:
    def __init__(self, data: bytes, template: Template, notes: dict[str, str]) -> None:
        self.word, self._notes = WordTemplate(data), notes
        self._footnotes = Footnotes(self.word.document)
        self._blocks = list(self.word.body)
        self._pristine = [deepcopy(block) for block in self._blocks]
        self._shapes: dict[int, str] = {}  # each line of the template, with a sign for each blank
        for origin, line in zip(template.origins, template.lines, strict=True):
            self._shapes[origin] = "".join(part if isinstance(part, str) else BLANK for part in line)
        self._places = {n: self._place(unit) for n, unit in enumerate(self.word.units) if unit and unit.in_body}
        self._used: set[int] = set()
        self._block, self._nodes = -1, list[Any]()  # the block of the body that is being filled, and its elements
        self._in_block: set[int] = set()
        self._last: Any = None  # the last paragraph or row that was written
        self._end: Any = None  # the last block of the body

    def _place(self, unit: Unit) -> tuple[int, int]:
        """The block of the body that it lies in, and its number among that block's elements."""
        top = next(one for one in (unit.element, *unit.element.iterancestors()) if one.getparent() is self.word.body)
        return self._blocks.index(top), list(top.iter()).index(unit.element)

    def _references(self, labels: Sequence[str]) -> list[Any]:
        runs: list[Any] = []
        for label in (one for one in dict.fromkeys(labels) if one in self._notes):
            if runs:
                runs.append(self._footnotes.comma())
            runs.append(self._footnotes.reference(self._note(label)))
        return runs

    def _note(self, label: str) -> str:
        """A footnote cannot cite another, so a calculation's note quotes its figures itself."""
        operands = [one for one in dict.fromkeys(MARKER.findall(self._notes[label])) if one in self._notes]
        texts = [bare(self._notes[one]) for one in (label, *operands)]
        return re.sub("[\ufffe\uffff]", "", plain(". From ".join(texts[:2]) + "".join(f"; {one}" for one in texts[2:])))

    def _copy_block(self, number: int) -> None:
        """With the empty paragraphs and pictures that stand before it."""
        filled = {block for block, _ in self._places.values()}
        first = max((one + 1 for one in filled if one < number), default=number)
        for block in map(deepcopy, self._pristine[first : number + 1]):
            for mark in list(block.iter(f"{W}bookmarkStart", f"{W}bookmarkEnd")):
                if mark is not block:
                    mark.getparent().remove(mark)
            self._end.addnext(block)
            self._end = block

    def _element(self, origin: int) -> Any:
        """The template's own the first time, and after that a copy."""
        number, inner = self._places[origin]
        is_row = self.word.units[origin].element.tag == f"{W}tr"  # type: ignore[union-attr]
        if (
            number == self._block
            and origin in self._in_block
            and (is_row or inner)
            and self._last.tag == self._nodes[inner].tag
        ):
            self._last.addnext(copy := deepcopy(list(self._pristine[number].iter())[inner]))
            return copy
        if number != self._block or origin in self._in_block:
            if any(self._places[one][0] == number for one in self._used):
                self._copy_block(number)
            else:
                self._end = self._blocks[number]
            self._block, self._nodes, self._in_block = number, _numbered(self._end, self._pristine[number]), set()
        self._in_block.add(origin)
        self._used.add(origin)
        return self._nodes[inner]

    def write(self, line: str, origin: int) -> None:
        unit = self.word.units[origin] if origin >= 0 else None
        if not unit:
            self._add(line)
            return
        shape = self._shapes.get(origin, line)
        element = self._element(origin) if unit.in_body else unit.element
        if element.tag == f"{W}tr":
            self._row(element, line, shape)
        elif line != shape and line.split() != (unit.lead + unit.text).split():
            notes = self._references if unit.in_body else lambda _: []
            set_text(element, _words(_own_part(line, unit)), _own_part(shape, unit).split(BLANK), notes)
        self._last = element if unit.in_body else self._last

    def _row(self, row: Any, line: str, shape: str) -> None:
        for cell, text, old in zip(row_cells(row), cells(line), cells(shape), strict=False):
            if text != old:
                first, *rest = children(cell, f"{W}p")
                set_text(first, _words(text), old.split(BLANK), self._references)
                for paragraph in rest:
                    paragraph.getparent().remove(paragraph)

    def _add(self, line: str) -> None:
        """A line that the template has no place for: a section's text, a further item, or the user's own."""
        last = self._last
        if line.lstrip().startswith("|") and last is not None and last.tag == f"{W}tr":
            last.addnext(row := deepcopy(last))
            for run in list(row.iter(f"{W}r")):
                run.getparent().remove(run)
            self._row(row, line, "|" + f" {BLANK} |" * len(row_cells(row)))
            self._last = row
            return
        paragraph = self.word.document.add_paragraph()
        level, is_item = len(line) - len(line.lstrip("#")), bool(LIST_ITEM.match(line))
        is_like_last = last is not None and last.tag == f"{W}p" and not level and self.word.is_like(last, is_item)
        style = f"Heading {level}" if level else "List Bullet" if is_item else ""
        text = _words(LIST_ITEM.sub("", line.lstrip("# ")))
        if is_like_last and (look := last.find(f"{W}pPr")) is not None:
            paragraph._p.insert(0, look := deepcopy(look))
            look[:] = [one for one in look if one.tag not in (f"{W}sectPr", f"{W}rPr")]
        elif style in self.word.document.styles:
            paragraph.style = style
        elif is_item:
            text = f"• {text}"
        set_text(paragraph._p, text, [], self._references)
        if last is not None and last.tag == f"{W}p" and last.getparent().tag == f"{W}tc" and not level:
            last.addnext(paragraph._p)
        elif self._end is None:
            self.word.body.insert(0, paragraph._p)
            self._end = paragraph._p
        else:
            self._end.addnext(paragraph._p)
            self._end = paragraph._p
        self._last = paragraph._p

    def draw(self, chart: Chart) -> None:
        """In place of the words of the last paragraph, which are its title."""
        from docx.text.paragraph import Paragraph

        self._last.clear_content()
        add_chart(Paragraph(self._last, self.word.document._body), chart)

    def finish(self) -> bytes:
        for origin in (one for one in self._places if one not in self._used):
            element = self.word.units[origin].element  # type: ignore[union-attr]
            holder = element.getparent()
            if element.tag == f"{W}p" and (holder.tag != f"{W}body" or element.find(f".//{W}sectPr") is not None):
                set_text(element, "", [], self._references)
            else:
                holder.remove(element)
        self._footnotes.save()
        self.word.document.save(file := io.BytesIO())
        return file.getvalue()


def _numbered(block: Any, pristine: Any) -> list[Any]:
    """A block's elements under the numbers that they have in the pristine one, whose bookmarks it may lack."""
    present, nodes = iter(block.iter()), []
    waiting = next(present)
    for original in pristine.iter():
        is_there = waiting is not None and waiting.tag == original.tag
        nodes.append(waiting if is_there else None)
        waiting = next(present, None) if is_there else waiting
    return nodes


def _body(text: str) -> list[str]:
    return without(text, footnotes(text)).rstrip().split("\n")


def filled_form(
    data: bytes, template: Template, rendered: str, sources: Sequence[int], text: str, charts: Sequence[Chart] = ()
) -> bytes:
    """`sources` has the template's line for each rendered one. `text` is the twin, with any hand edits."""
    form, lines = _Form(data, template, {note.label: note.text for note in footnotes(text)}), _body(text)
    rendered_at = {now: before for before, now in pair(_body(rendered), lines).items()}
    for number, line in enumerate(lines):
        if line.strip() and not is_rule(line):
            before = rendered_at.get(number)
            source = sources[before] if before is not None and before < len(sources) else -1
            form.write(line, template.origins[source] if source >= 0 else -1)
            for chart in (one for one in charts if f"]({one.file} " in line):
                form.draw(chart)
    return form.finish()


def with_words(data: bytes, change: Callable[[str], str]) -> bytes:
    """The file with the text of each paragraph changed."""
    word = WordTemplate(data)
    margins = [unit.element for unit in word.units if unit and not unit.in_body]
    for paragraph in dict.fromkeys([*word.body.iter(f"{W}p"), *margins]):
        text = "".join(map(node_text, own_nodes(paragraph)))
        changed = change(text)
        if changed != text:
            set_text(paragraph, changed, re.split(r"\{[^{}]*\}", text), lambda _: [])
    word.document.save(file := io.BytesIO())
    return file.getvalue()
