"""Whether a document keeps a template's contract: its headings in order, and no slot empty or unchanged."""

import re

from autoagent.core.markdown import LIST_ITEM, bare, cells, footnotes, headings, is_rule, mask_code, without
from autoagent.templates.blanks import SLOT
from autoagent.templates.slots import Slot
from autoagent.templates.template import Template

Line = list[str | Slot]


def _words(text: str) -> str:
    text = re.sub(r"^\s*(?:#+\s*)?(?:\d+(?:\.\d+)*[.)]\s+)?", "", LIST_ITEM.sub("", text))
    return " ".join(re.findall(r"[^\W_]+", bare(text).casefold()))


def _fits(line: Line, text: str, *, open_end: bool = False) -> bool:
    """Whether the text has the line's own words in order, with something in place of each slot."""
    pieces = [_words(part) for part in line if isinstance(part, str)]
    words, at = _words(text), 0
    if len(pieces) == 1:
        return words == pieces[0]
    for number, piece in enumerate(pieces):
        gap = 1 if number and not (open_end and number == len(pieces) - 1 and not piece) else 0
        found = words.find(piece, at + gap) if piece else at + gap
        if found < 0 or found > len(words):
            return False
        at = found + len(piece)
    return True


def _shown(line: Line) -> str:
    return "".join(part if isinstance(part, str) else f"{{{part.words}}}" for part in line).strip()


def _row_filled(line: Line, body: list[str]) -> bool:
    wanted = cells("".join(part if isinstance(part, str) else "{x}" for part in line))
    rows = [n for n, text in enumerate(body) if "|" in text and not is_rule(text)]
    for row in (cells(body[n]) for n in rows if not is_rule("".join(body[n + 1 : n + 2]))):
        pairs = zip(wanted, row, strict=False)
        if len(row) >= len(wanted) and all(bool(b) if "{x}" in a else _words(a) == _words(b) for a, b in pairs):
            return True
    return False


def _line_filled(line: Line, body: list[str], template: list[Line]) -> bool:
    """A labelled slot's value may follow on its line or below it, but not be the template's next line."""
    others = [other for other in template if other is not line and _words(str(other[0]))]
    for number, text in enumerate(body):
        if _fits(line, text):
            return True
        if _fits(line, text, open_end=True):
            below = next((text for text in body[number + 1 :] if text.strip()), "")
            if _words(below) and not any(_fits(other, below, open_end=True) for other in others):
                return True
    return False


def _empty_slots(section: list[Line], body: list[str], heading: str) -> list[str]:
    problems = []
    labelled = [line for line in section if _words(" ".join(part for part in line if isinstance(part, str)))]
    own = [
        text
        for text in body
        if text.strip(" -*_|:>") and not any(_fits(line, text, open_end=True) for line in labelled)
    ]
    for line in (line for line in section if len(line) > 1):
        slot = next(part for part in line if isinstance(part, Slot))
        if slot.place == "cell":
            filled = _row_filled(line, body)
        elif line in labelled:
            filled = _line_filled(line, body, section)
        else:
            filled = any(_words(text) != _words(slot.words) or not slot.words for text in own)
        if not filled:
            shown, named = _shown(line).replace("{}", "").strip(), line in labelled or not heading
            problems.append(f'"{shown}" is missing or empty' if named else f'the section "{heading}" is empty')
    return problems


def problems(template: Template, document: str) -> list[str]:
    """What keeps the document from conforming."""
    document = without(document, footnotes(document))
    lines, outline = document.split("\n"), headings(document)
    unchanged = {slot.words.casefold() for slot in template.slots}
    left = (" ".join(words.split()).strip(" .…") for words in SLOT.findall(mask_code(document)))
    found = [f"{{{words}}} is not filled in" for words in dict.fromkeys(left) if words.casefold() in unchanged]
    blanks = dict.fromkeys(slot.written for slot in template.slots if re.search(r"[^\W_]", slot.written))
    found += [f"{written} is not filled in" for written in blanks if written in document]
    wanted = {one.line: one for one in headings("\n".join(map(_shown, template.lines)))}
    starts, matched, position = [-1], [-1], 0
    for number in wanted:
        line = template.lines[number]
        match = next((n for n in range(position, len(outline)) if _fits(line, outline[n].text)), None)
        if match is None:
            found.append(f'the heading "{_shown(line)}" is missing or out of order')
        else:
            starts.append(number)
            matched.append(match)
            position = match + 1
    for start, match, after in zip(starts, matched, [*matched[1:], len(outline)], strict=True):
        end = next((number for number in wanted if number > start), len(template.lines))
        first = outline[match].end if match >= 0 else 0
        last = outline[after].line if after < len(outline) else len(lines)
        body = [text for text in lines[first:last] if not text.startswith("#") or not wanted]
        found += _empty_slots(template.lines[start + 1 : end], body, wanted[start].text if start >= 0 else "")
    return found if document.strip() else ["the document is empty"]
