"""Reads a Word template as markdown, remembering which paragraph, cell or row each line stands for."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from autoagent.core.errors import Refused
from autoagent.core.text import one_line
from autoagent.sources.formats.packages import Package
from autoagent.sources.formats.word import W, is_on
from autoagent.templates.blanks import SLOT, is_only_a_blank

_PLAIN_BLANK = r"\{.*\}|\[[^\W\d].*\]"
_CHARACTERS = {f"{W}tab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}


@dataclass
class Unit:
    """`lead` starts its line in the markdown but is not its own text: a heading's #, or the label in the next cell."""

    element: Any  # a paragraph or a table's row
    text: str
    lead: str = ""
    in_body: bool = True


def own_nodes(paragraph: Any) -> Iterator[Any]:
    """Its text, tabs and breaks, without those of a text box in it, or of what is hidden."""
    for node in paragraph.iter(f"{W}t", *_CHARACTERS):
        run = node.getparent()
        is_own = run.tag == f"{W}r" and next(node.iterancestors(f"{W}p")) is paragraph
        if is_own and not is_on(run, f"{W}rPr/{W}vanish") and node.get(f"{W}type") != "page":
            yield node


def node_text(node: Any) -> str:
    return _CHARACTERS.get(node.tag) or node.text or ""


def prompt_around(node: Any) -> Any:
    """The content control whose prompt this text is, if any."""
    controls = node.iterancestors(f"{W}sdt")
    return next((one for one in controls if one.find(f"{W}sdtPr/{W}showingPlcHdr") is not None), None)


def _text(paragraph: Any) -> str:
    pieces, seen = [], []
    for node in own_nodes(paragraph):
        control = prompt_around(node)
        if control is None:
            pieces.append(node_text(node))
        elif control not in seen:
            seen.append(control)
            name = control.find(f"{W}sdtPr/{W}alias")
            words = (
                name.get(f"{W}val") if name is not None else "".join(one.text or "" for one in control.iter(f"{W}t"))
            )
            pieces.append(f"{{{re.sub(r'[{}]', '', words).strip('[] ')}}}")
    return one_line("".join(pieces))


def children(parent: Any, *tags: str) -> Iterator[Any]:
    """Also those inside content controls."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag in (f"{W}sdt", f"{W}sdtContent"):
            yield from children(child, *tags)


def row_cells(row: Any) -> list[Any]:
    return list(children(row, f"{W}tc"))


def _cell_text(cell: Any) -> str:
    return one_line(" ".join(map(_text, children(cell, f"{W}p"))))


def _is_bold(paragraph: Any) -> bool:
    runs = [node.getparent() for node in own_nodes(paragraph) if node_text(node).strip()]
    return bool(runs) and all(is_on(run, f"{W}rPr/{W}b") for run in runs)


def _is_open(cell: Any) -> bool:
    """Empty or only a blank, and not the lower part of a merged cell."""
    merged = cell.find(f"{W}tcPr/{W}vMerge")
    is_covered = merged is not None and merged.get(f"{W}val") != "restart"
    return not is_covered and cell.find(f".//{W}drawing") is None and is_only_a_blank(_cell_text(cell))


def _is_label(cell: Any) -> bool:
    text = _cell_text(cell)
    return 0 < len(text) <= 200 and not is_only_a_blank(text) and not SLOT.search(text)


class WordTemplate:
    """`units` has one entry for each line of `text`: None for a line that only markdown needs."""

    def __init__(self, data: bytes) -> None:
        import docx

        try:
            Package(data)
            self.document: Any = docx.Document(io.BytesIO(data))
        except Refused:
            raise
        except Exception as error:  # each layer has its own errors for a damaged file
            raise Refused(f"it is damaged, or no Word file ({one_line(str(error), 80)})") from None
        self.body = self.document.element.body
        self._styles = {one.style_id: (one.name or "").lower() for one in self.document.styles}
        self._has_title = any(self._style(one) == "title" for one in self.body.iter(f"{W}p"))
        self.units: list[Unit | None] = []
        self._lines: list[str] = []
        self._read(self.body)
        self._read_text_boxes()
        self._read_margins()
        self.text = "\n".join(self._lines) + "\n"

    def _style(self, paragraph: Any) -> str:
        style = paragraph.find(f"{W}pPr/{W}pStyle")
        return "" if style is None else self._styles.get(style.get(f"{W}val"), "")

    def is_like(self, paragraph: Any, is_item: bool) -> bool:
        """Whether a new item or plain paragraph can look as this one does."""
        style = self._style(paragraph)
        if style.startswith(("heading", "title", "subtitle")) or paragraph.find(f"{W}pPr/{W}outlineLvl") is not None:
            return False
        return is_item == (paragraph.find(f"{W}pPr/{W}numPr") is not None or style.startswith(("list b", "list n")))

    def _add(self, unit: Unit | None, line: str = "", is_item: bool = False) -> None:
        last = self._lines[-1] if self._lines else ""
        goes_on = is_item and (last.startswith("|") if line.startswith("|") else last.lstrip().startswith("- "))
        if last and not goes_on:
            self._lines.append("")
            self.units.append(None)
        self._lines.append(line or (unit.lead + unit.text if unit else "").rstrip())
        self.units.append(unit)

    def _heading_level(self, paragraph: Any, text: str) -> int:
        """A bold line with room under it is a heading too, except in a letterhead."""
        style, outline = self._style(paragraph), paragraph.find(f"{W}pPr/{W}outlineLvl")
        if style == "title":
            return 1
        named = re.fullmatch(r"heading (\d)", style)
        if named:
            return min(6, int(named[1]) + self._has_title)
        if outline is not None and int(outline.get(f"{W}val", 9)) < 9:
            return min(6, int(outline.get(f"{W}val")) + 1 + self._has_title)
        following = paragraph.getnext()
        has_room = following is not None and following.tag == f"{W}p" and is_only_a_blank(_text(following))
        is_short = len(text) < 60 and not re.search(r"[:：?？_\[{<]", text)
        return 4 if has_room and is_short and _is_bold(paragraph) and len(self._lines) > 3 else 0

    def _paragraph(self, paragraph: Any) -> None:
        text = _text(paragraph)
        if not text:
            return
        depth = paragraph.find(f"{W}pPr/{W}numPr/{W}ilvl")
        level = self._heading_level(paragraph, text)
        if level:
            self._add(Unit(paragraph, text, "#" * level + " "))
        elif paragraph.find(f"{W}pPr/{W}numPr") is not None or self._style(paragraph).startswith(("list b", "list n")):
            self._add(
                Unit(paragraph, text, "  " * (0 if depth is None else int(depth.get(f"{W}val", 0))) + "- "),
                is_item=True,
            )
        else:
            self._add(Unit(paragraph, text))

    def _read(self, parent: Any) -> None:
        for block in children(parent, f"{W}p", f"{W}tbl"):
            if block.tag == f"{W}p":
                self._paragraph(block)
            elif not self._grid(rows := list(children(block, f"{W}tr"))):
                self._form(rows)

    def _grid(self, rows: list[Any]) -> bool:
        """A table with a head over each column."""
        titles = 1 if len(rows) > 2 and len(row_cells(rows[0])) == 1 else 0
        grid = [row_cells(row) for row in rows[titles:]]
        if (
            len(grid) < 2
            or len(grid[0]) < 2
            or len(set(map(len, grid))) > 1
            or any(row.find(f".//{W}tbl") is not None for row in rows)
        ):
            return False
        heads = [_cell_text(cell) for cell in grid[0]]
        if not all(map(_is_label, grid[0][1:])) or (not heads[0] and len(heads) == 2) or heads[0].endswith((":", "：")):
            return False
        if (
            len(heads) == 2
            and all(_is_bold(row[0].find(f".//{W}p")) for row in grid)
            and not _is_bold(grid[0][1].find(f".//{W}p"))
        ):
            return False  # labels down the side, and the first value is given
        if titles:
            for cell in row_cells(rows[0]):
                self._read(cell)
        for number, (row, cells) in enumerate(zip(rows[titles:], grid, strict=True)):
            line = "| " + " | ".join(_cell_text(cell).replace("|", "\\|") for cell in cells) + " |"
            self._add(Unit(row, line), line, is_item=bool(number))
            if not number:
                self._add(None, "|" + " --- |" * len(cells), is_item=True)
        return True

    def _form(self, rows: list[Any]) -> None:
        """An open cell belongs to the label on its left, or else to the one above it."""
        grid, used = [row_cells(row) for row in rows], []
        for top, cells in enumerate(grid):
            for left, cell in enumerate(cells):
                below = grid[top + 1] if top + 1 < len(grid) and len(grid[top + 1]) == len(cells) else []
                is_row_of_labels = below and all(map(_is_label, cells)) and all(map(_is_open, below))
                beside = below[left : left + 1] if is_row_of_labels else cells[left + 1 : left + 2]
                if cell in used:
                    continue
                if beside and _is_label(cell) and _is_open(beside[0]):
                    used.append(beside[0])
                    label, paragraph = _cell_text(cell).rstrip(":： "), beside[0].find(f".//{W}p")
                    lead = f"- {label} " if label.endswith(("?", "？")) else f"- {label}: "
                    self._add(Unit(paragraph, _text(paragraph), lead), is_item=True)
                else:
                    self._read(cell)

    def _read_text_boxes(self) -> None:
        """Only their lines that have a blank. Word allows no footnote there."""
        for box in list(self.body.iter(f"{W}txbxContent")):
            blank = [one for one in box.iter(f"{W}p") if re.search(rf"{_PLAIN_BLANK}|___", _text(one))]
            second_copy = next(box.iterancestors("{*}Fallback"), None)  # for old programs; it would stay blank
            if blank and second_copy is not None:
                second_copy.getparent().remove(second_copy)
                continue
            for paragraph in blank:
                self._add(Unit(paragraph, _text(paragraph), in_body=False))

    def _read_margins(self) -> None:
        """Only their lines that have a slot in braces or brackets."""
        related = self.document.part.rels.values()
        for part in (one.target_part for one in related if one.reltype.endswith(("/header", "/footer"))):
            for paragraph in part.element.iter(f"{W}p"):
                if re.search(_PLAIN_BLANK, text := _text(paragraph)):
                    self._add(Unit(paragraph, text, in_body=False))
