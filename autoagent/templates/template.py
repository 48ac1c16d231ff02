"""Parses a markdown template into a tree of text, slots and repeating parts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from autoagent.core.errors import Mistake
from autoagent.core.markdown import LIST_ITEM, bare, cells, headings, is_rule, mask_code
from autoagent.core.passage import Cell
from autoagent.templates.blanks import FOUND, MAX_SLOTS, SLOT, with_slots
from autoagent.templates.slots import Place, Slot, with_settings

MAX_CHARACTERS = 200_000
KNOWN_KEYS = ("required", "output", "slots")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)
_HEADING = re.compile(r"(#{1,6}) ")


class LineEnd(str):
    """A line break that knows which line of the template it ends."""

    line: int

    @classmethod
    def of(cls, line: int) -> "LineEnd":
        end = cls("\n")
        end.line = line
        return end


@dataclass(frozen=True)
class Repeat:
    """A section, row or item that stands once for each subject that the research finds."""

    subject: Slot
    parts: tuple["Part", ...]


Part = str | Slot | Repeat


@dataclass(frozen=True)
class Template:
    """`lines` hold text and slots, with the implied slots made plain."""

    name: str
    text: str
    required: bool | None
    output: str
    lines: list[list[str | Slot]]
    origins: list[int]  # each line's number as it was written, or -1 for one that was added
    warnings: list[str]

    def parts(self, understood: Mapping[Slot, Slot]) -> tuple[Part, ...]:
        """The lines as a tree of repeating parts, with each slot as it was understood."""
        return _tree([[part if isinstance(part, str) else understood[part] for part in line] for line in self.lines], 0)

    @property
    def slots(self) -> list[Slot]:
        return [part for line in self.lines for part in line if isinstance(part, Slot)]

    @property
    def literals(self) -> list[str]:
        """Its own words, piece by piece."""
        pieces = (LIST_ITEM.sub("", part) for line in self.lines for part in line if isinstance(part, str))
        return [cell.strip(" #") for piece in pieces for cell in piece.split("|") if cell.strip(" #")]

    @property
    def title(self) -> str:
        first = next((line for line in self.lines if isinstance(line[0], str) and line[0].startswith("# ")), [])
        return bare(" ".join(part for part in first if isinstance(part, str))).strip("# :")


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    found = _FRONT_MATTER.match(text)
    if not found or not re.match(r"\s*(?:#.*\n\s*)*(?:[\w -]+:|$)", found[1] or ""):
        if re.match(r"\s*---[ \t]*\n\s*(?:required|output|slots) *:", text, re.I):
            raise Mistake("its front matter has no closing ---")
        return {}, text
    import yaml

    try:
        meta = yaml.load((found[1] or "").expandtabs(2), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise Mistake(f"its front matter is not valid YAML ({' '.join(str(error).split())[:200]})") from None
    if not isinstance(meta, dict):
        raise Mistake("its front matter must be lines of `key: value`, with a space after the colon")
    return {key.lower(): value for key, value in meta.items()}, text[found.end() :]


def _key(text: str) -> str:
    return bare(text).strip("{}: ").casefold().replace("_", " ")


def _names(slot: Slot) -> list[str]:
    """What front matter may call it."""
    return [_key(words) for words in (slot.words, slot.label, slot.lead) if words]


def _specs(meta: dict[str, Any]) -> dict[str, dict[str, Any]]:
    slots = meta.get("slots") or {}
    if not isinstance(slots, dict) or not all(isinstance(spec, dict | str) for spec in slots.values()):
        raise Mistake("`slots` in its front matter must map each slot's words to its settings")
    specs = {
        _key(name): {"type": spec} if isinstance(spec, str) else {key.lower(): value for key, value in spec.items()}
        for name, spec in slots.items()
    }
    values = [one for spec in specs.values() for v in spec.values() for one in (v if isinstance(v, list) else [v])]
    if not all(isinstance(value, str) for value in values):
        raise Mistake("a slot's settings in its front matter are nested too deep; check the indents")
    return specs


def _lead_in(text: str) -> str:
    return bare(SLOT.sub("…", LIST_ITEM.sub("", text))).strip(" :：-–—#>…")


def _describe(line: str, found: re.Match[str], header: list[str], heading: str, above: str) -> Slot:
    """A slot, read together with its heading, row or list item."""
    words, before, after = (
        FOUND.sub("", line[slice(*found.span(1))]).strip(" .…"),
        line[: found.start()],
        line[found.end() :],
    )
    place: Place
    if header:
        column = len(re.findall(r"(?<!\\)\|", before.strip().removeprefix("|")))
        row, title = cells(line), bare([*header, *[""] * column, ""][column])
        pairs = enumerate(zip(header, row, strict=False))
        fixed = [Cell(bare(head), bare(cell)) for n, (head, cell) in pairs if n != column and not SLOT.search(cell)]
        return Slot(words, title, "cell", heading, tuple(cell for cell in fixed if re.search(r"\w", cell.value)))
    lead, rest = _lead_in(before), _lead_in(after).strip(" .")
    if _HEADING.match(line):
        return Slot(words, lead, "heading", heading)
    if words and SLOT.search(before) and not bare(before).endswith((":", "：")):
        return Slot(words, "", "inline", heading)  # the sentence's earlier blanks would only mislead
    if lead or rest:
        return Slot(words, f"{lead} … {rest}".strip() if rest else lead, "inline", heading)
    place = "item" if LIST_ITEM.match(line) else "block"
    return Slot(words, above or heading, place, heading)


def _lines(body: str, specs: dict[str, dict[str, Any]], written: list[str]) -> Iterator[list[str | Slot]]:
    lines, masks = body.split("\n"), mask_code(body).split("\n")
    header: list[str] = []
    heading = above = ""
    for number, (line, masked) in enumerate(zip(lines, masks, strict=True)):
        if "|" not in masked or is_rule(masked):
            header = cells(lines[number - 1]) if is_rule(masked) and number else []
        parts: list[str | Slot] = []
        at = 0
        for found in SLOT.finditer(masked):
            slot = _describe(line, found, header, heading, above)
            unbraced = FOUND.match(found[1])
            if unbraced:
                slot = replace(slot, written=written[int(unbraced[1])])
            spec = next((specs[name] for name in _names(slot) if name in specs), {})
            parts += [line[at : found.start()], with_settings(replace(slot, line=number), spec)]
            at = found.end()
        yield [*parts, line[at:]]
        if _HEADING.match(masked):
            heading, above = _lead_in(line), ""
        elif masked.strip():  # a question or a label on the line before introduces a slot
            introduces = not parts and re.search(r"(?:[:：?？]_*|\*\*)$", line.strip())
            above = _lead_in(line) if introduces else ""


def _level(line: list[str | Slot]) -> int:
    found = _HEADING.match(line[0]) if isinstance(line[0], str) else None
    return len(found[1]) if found else 0


def _tree(lines: list[list[str | Slot]], first: int, inside: Slot | None = None) -> tuple[Part, ...]:
    """`first` is the number of the first of these lines."""
    parts: list[Part] = []
    number = 0
    while number < len(lines):
        line, end = lines[number], number + 1
        subject = next((one for one in line if isinstance(one, Slot) and one.repeat and one is not inside), None)
        indent = len(str(line[0])) - len(str(line[0]).lstrip())
        while subject and end < len(lines):
            if _level(line) and 0 < _level(lines[end]) <= _level(line):
                break
            if not _level(line) and not (LIST_ITEM.match(str(line[0])) and str(lines[end][0])[: indent + 1].isspace()):
                break
            end += 1
        is_list = subject and subject.place == "item" and len(line) == 3 and end == number + 1
        if subject and is_list:  # a lone repeating item is a list, whose items need no names
            parts += [
                *(replace(subject, kind="list") if part is subject else part for part in line),
                LineEnd.of(first + number),
            ]
        elif subject and not (inside and inside in line):
            parts.append(Repeat(subject, _tree(lines[number:end], first + number, subject)))
        else:
            parts += [*line, LineEnd.of(first + number)]
            end = number + 1
        number = end
    return tuple(parts)


def parse(name: str, text: str, braces_only: bool = False, has_all_slots: bool = True) -> Template:
    """Raises Mistake with the cause. Unless it `has_all_slots`, its front matter may describe some that are gone."""
    if len(text) > MAX_CHARACTERS:
        raise Mistake(f"it is longer than the limit of {MAX_CHARACTERS:,} characters")
    meta, body = front_matter(text)
    if not body.strip():
        raise Mistake("it is empty")
    required, output, specs = str(meta.get("required", "")).lower(), meta.get("output", ""), _specs(meta)
    if required not in ("", "true", "yes", "on", "false", "no", "off") or not isinstance(output, str):
        raise Mistake("in its front matter, `required` must be true or false, and `output` a file's name")
    if len(SLOT.findall(mask_code(body))) + len(headings(body)) > 4 * MAX_SLOTS or body.count("\n") > 40 * MAX_SLOTS:
        raise Mistake(f"it has more than the limit of {MAX_SLOTS} slots")
    found, written = with_slots(body, braces_only)
    lines = list(_lines("\n".join(line.text for line in found), specs, written))
    is_required = required in ("true", "yes", "on") if required else None
    warnings = []
    unknown = [key for key in meta if key not in KNOWN_KEYS]
    if unknown:
        advice = f"it knows {', '.join(KNOWN_KEYS)}, and a slot's settings are indented under slots"
        warnings.append(f"{', '.join(unknown)} in its front matter is ignored: {advice}")
    template = Template(name, text, is_required, output, lines, [line.origin for line in found], warnings)
    if len(template.slots) > MAX_SLOTS:
        raise Mistake(f"it has more than the limit of {MAX_SLOTS} slots")
    stray = set(specs) - {name for slot in template.slots for name in _names(slot)}
    if stray and has_all_slots:
        raise Mistake(f"its front matter describes {', '.join(sorted(stray))}, but no slot has those words")
    return template


def usable(template: Template) -> Template:
    """Raises Mistake for one that would come back as it is."""
    if not template.slots:
        raise Mistake("it has no blank to fill; mark each as {words}, [words], ____, an empty cell or an empty section")
    return template
