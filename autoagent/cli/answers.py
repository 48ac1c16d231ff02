"""Cited markdown as a person reads it in a terminal: plain words, and numbered sources."""

import re

from autoagent.core.markdown import MARKER, footnotes, mask_code, without

_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_BOLD = re.compile(r"(?<![\w\\*])\*\*(?=\S)(.+?)(?<=\S)\*\*(?![\w*])")


def readable(text: str) -> str:
    notes = footnotes(text)
    known, numbers = {note.label: note.text for note in notes}, dict[str, int]()

    def shown(markdown: str) -> str:
        def numbered(marker: re.Match[str]) -> str:
            return f"[{numbers.setdefault(marker[1], len(numbers) + 1)}]" if marker[1] in known else marker[0]

        markdown = _BOLD.sub(r"\1", MARKER.sub(numbered, markdown))
        masked = mask_code(markdown)  # code keeps its backslashes
        return _ESCAPE.sub(lambda found: found[1] if masked[found.start()] == "\\" else found[0], markdown)

    if not notes:
        return text
    body, sources = shown(without(text, notes).strip()), list[str]()
    while len(sources) < len(numbers):  # a calculation's note adds those of its figures
        label = list(numbers)[len(sources)]
        sources.append(f"[{numbers[label]}] {shown(known[label])}")
    return "\n\n".join([body, "\n".join(sources)]).strip()
