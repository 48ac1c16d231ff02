"""The changes that the user has asked for in one document. They are laid over its template, which stays as it is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypedDict

from autoagent.core.errors import Mistake
from autoagent.core.markdown import bare, headings, is_rule, raw_cells
from autoagent.templates.slots import Slot, with_length
from autoagent.templates.template import Template, front_matter, parse


class Revision(TypedDict):
    """`target` is a column, row, heading or label, and `row` narrows it to one subject. `text` is the new words."""

    do: str
    target: str
    row: str
    text: str


def _tables(lines: list[str]) -> list[range]:
    found = []
    for start in (n - 1 for n, line in enumerate(lines) if n and is_rule(line)):
        found.append(range(start, next((n for n in range(start, len(lines)) if "|" not in lines[n]), len(lines))))
    return found


def _table_with(lines: list[str], head: str) -> range:
    """The table that has this column, or with none named, the widest."""
    tables = [one for one in _tables(lines) if not head or head in map(bare, raw_cells(lines[one.start]))]
    if not tables:
        raise Mistake(f"it has no column {head}" if head else "it has no table")
    return max(tables, key=lambda one: len(raw_cells(lines[one.start])))


def _row(cells: Sequence[str]) -> str:
    return f"|{'|'.join(cells)}|"


def _add_column(lines: list[str], change: Revision) -> None:
    table = _table_with(lines, "")
    if change["text"].casefold() in (bare(one).casefold() for one in raw_cells(lines[table.start])):
        raise Mistake(f"it has a column {change['text']} already")
    for place, number in enumerate(table):
        lines[number] = _row([*raw_cells(lines[number]), [f" {change['text']} ", "---", " {} "][min(place, 2)]])


def _remove_column(lines: list[str], change: Revision) -> None:
    table = _table_with(lines, change["target"])
    column = list(map(bare, raw_cells(lines[table.start]))).index(change["target"])
    if not column:
        raise Mistake(f"the column {change['target']} names the rows, so it must stay")
    for number in table:
        lines[number] = _row([cell for n, cell in enumerate(raw_cells(lines[number])) if n != column])


def _add_row(lines: list[str], change: Revision) -> None:
    """Only to a table with fixed rows. One that repeats gets another subject instead."""
    for table in _tables(lines)[:1]:
        last = raw_cells(lines[table[-1]])
        if len(table) > 2 and "{" not in last[0] and bare(last[0]):
            lines.insert(table.stop, _row([f" {change['text']} ", *[" {} "] * (len(last) - 1)]))


def _remove_row(lines: list[str], change: Revision) -> None:
    rows = [number for table in _tables(lines) for number in table[2:]]
    lines[:] = [line for n, line in enumerate(lines) if n not in rows or bare(raw_cells(line)[0]) != change["target"]]


def _add_section(lines: list[str], change: Revision) -> None:
    lines += ["", f"## {change['text']}", "", "{}"]


def _remove_section(lines: list[str], change: Revision) -> None:
    outline = headings("\n".join(lines))
    found = next((one for one in outline if bare(one.text) == change["target"]), None)
    if not found:
        raise Mistake(f"its template has no section {change['target']}")
    end = next((one.line for one in outline if one.line > found.line and one.level <= found.level), len(lines))
    del lines[found.line : end]


def _rename(lines: list[str], change: Revision) -> None:
    old = re.escape(change["target"])
    heads = {table.start for table in _tables(lines)}
    for number, line in enumerate(lines):
        where = (
            rf"(^[\s*_]*|\|[\s*_]*){old}(?=[\s*_]*(?:\||$))"
            if number in heads
            else rf"(^[\s#*_-]*){old}(?=[*_\s]*(?::|$))"
        )
        renamed = re.sub(where, lambda found: found[1] + change["text"], line, count=1)
        if renamed != line:
            lines[number] = renamed
            return
    raise Mistake(f"its template has no heading, column or label {change['target']}")


def _add_chart(lines: list[str], change: Revision) -> None:
    end = _table_with(lines, "").stop
    lines[end:end] = ["", f"{{chart: {change['text']}}}"]


STRUCTURE: dict[str, Callable[[list[str], Revision], None]] = {
    "add_column": _add_column,
    "remove_column": _remove_column,
    "add_row": _add_row,
    "remove_row": _remove_row,
    "add_section": _add_section,
    "remove_section": _remove_section,
    "rename": _rename,
    "add_chart": _add_chart,
}


def revised_template(template: Template, revisions: Sequence[Revision]) -> tuple[Template, list[tuple[Revision, str]]]:
    """Also those that do not fit it, and why."""
    body = front_matter(template.text)[1]
    lines, failed = body.rstrip().split("\n"), []
    for one in (one for one in revisions if one["do"] in STRUCTURE):
        try:
            STRUCTURE[one["do"]](lines, one)
        except Mistake as error:
            failed.append((one, str(error)))
    if lines == body.rstrip().split("\n"):
        return template, failed
    text = template.text.removesuffix(body) + "\n".join(lines) + "\n"
    return parse(template.name, text, has_all_slots=False), failed


def revised_slot(slot: Slot, revisions: Sequence[Revision]) -> tuple[Slot, str]:
    """The slot as the user now means it, and its value if they have given that themselves."""
    names, rows = {slot.label, slot.lead, slot.words, slot.section}, ("", slot.subject, slot.document, slot.lead)
    dictated = ""
    for one in (one for one in revisions if one["target"] in names - {""} and one["row"] in rows):
        if one["do"] == "set_value":
            dictated = one["text"]
        elif one["do"] == "shorten":
            slot = with_length(slot, one["text"])
        elif one["do"] == "redo" and slot.kind not in ("chart", "leave"):
            label = "" if slot.kind == "name" else slot.label  # it would lead back to the old value
            slot = replace(
                slot, label=label, words=one["text"], question=one["text"], search=(), most_words=0, most_sentences=0
            )
            dictated = ""
    return slot, dictated
