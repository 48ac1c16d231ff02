"""Reads the JSON in a model's reply. It mends damage that has one reading, and never guesses."""

import json
import re
from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 40
MAX_STARTS = 200
_GAP = re.compile(r"(?:\s+|//[^\n]*|#[^\n]*|/\*.*?\*/)*+", re.S)
_STRING = {quote: re.compile(rf"{quote}((?:[^{quote}\\]++|\\.)*+){quote}", re.S) for quote in "\"'"}
_WORD = re.compile(r"[A-Za-z_]\w*")
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,3})?")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_START = re.compile(r"""</?think(?:ing)?>|\{(?=\s*(?:["'#/]|[A-Za-z_]\w*\s*:))""")
_CONTROL = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_LITERALS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}


class Ambiguous(str):
    """A string whose backslashes can be read in two ways. Fine in a thought, a fault in an argument."""


class _Damage(Exception):
    pass


def _unescape(raw: str) -> str:
    if "\\" not in raw:
        return raw
    found = _ESCAPE.findall(raw)
    stray = any(len(one) == 1 and one not in "ntrbf\"'/\\" for one in found)

    def replace(match: re.Match[str]) -> str:
        one = match[1]
        if len(one) == 5:
            return chr(int(one[1:], 16))
        return _CONTROL.get(one) or (one if one in "\"'/\\" else match[0])

    text = _ESCAPE.sub(replace, raw).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # Beside a stray escape, "\t" may be a tab or the start of "\theta".
    return Ambiguous(text) if stray and any(len(one) == 5 or one in "ntrbf\\" for one in found) else text


class _Reader:
    def __init__(self, text: str, at: int) -> None:
        self.text, self.at = text, at

    def peek(self) -> str:
        gap = _GAP.match(self.text, self.at)
        self.at = gap.end() if gap else self.at
        if self.at >= len(self.text):
            raise _Damage("it is cut off before its end")
        return self.text[self.at]

    def fail(self, expected: str) -> _Damage:
        near = json.dumps(self.text[max(0, self.at - 20) : self.at + 20], ensure_ascii=False)
        return _Damage(f"expected {expected} near {near}; escape any quote inside a string")

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise _Damage(f"it is nested more than {MAX_DEPTH} deep")
        first = self.peek()
        if first in "{[":
            return self.members(depth) if first == "{" else self.items(depth)
        if first in _STRING:
            string = _STRING[first].match(self.text, self.at)
            if not string:
                self.at = len(self.text)
                raise _Damage("it is cut off inside a string")
            self.at = string.end()
            return _unescape(string[1])
        found = _NUMBER.match(self.text, self.at) or _WORD.match(self.text, self.at)
        if not found or (found.re is _WORD and found[0] not in _LITERALS):
            raise self.fail("a value")
        self.at = found.end()
        if found.re is _WORD:
            return _LITERALS[found[0]]
        return int(found[0]) if found[0].lstrip("-").isdigit() else float(found[0])

    def separator(self, closer: str, after: Any) -> None:
        """A comma may be missing only where no string could have ended early."""
        start = self.at
        if self.peek() == ",":
            self.at += 1
        elif self.peek() != closer and isinstance(after, str) and "\n" not in self.text[start : self.at]:
            raise self.fail(f"a comma or {closer}")

    def items(self, depth: int) -> list[Any]:
        self.at += 1
        items = []
        while self.peek() != "]":
            items.append(self.value(depth + 1))
            self.separator("]", items[-1])
        self.at += 1
        return items

    def members(self, depth: int) -> dict[str, Any]:
        self.at += 1
        members: dict[str, Any] = {}
        while self.peek() != "}":
            word = _WORD.match(self.text, self.at)
            if word:
                key, self.at = word[0], word.end()
            elif self.peek() in _STRING:
                key = self.value(depth + 1)
            else:
                raise self.fail("a key")
            if self.peek() != ":":
                raise self.fail("a colon")
            self.at += 1
            value = self.value(depth + 1)
            if members.setdefault(key, value) != value:
                raise _Damage(f'the key "{key}" is given twice')
            self.separator("}", value)
        self.at += 1
        return members


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from strings_in(one)


def objects_in(text: str) -> tuple[list[dict[str, Any]], str]:
    """The objects outside any reasoning, and what is wrong with a damaged one that looks like a reply."""
    found: list[dict[str, Any]] = []
    problem, at, thinking = "", 0, False
    for _ in range(MAX_STARTS):
        start = _START.search(text, at)
        if not start:
            return ([], "it ends inside its reasoning") if thinking else (found, problem)
        at = start.end()
        if start[0].startswith("</"):
            found, problem, thinking = [], "", False
        elif start[0] != "{":
            thinking = thinking or not found
        else:
            reader = _Reader(text, start.start())
            try:
                found.append(reader.members(0))
                at = reader.at
                if re.match(r"""[^{}\n]*["']\s*\}\s*\}""", text[at : at + 2000]):
                    problem = "a string seems to go on after the object's end; escape any quote inside a string"
            except _Damage as damage:
                if re.search(r"""\b(?:commands?|args)["']?\s*:""", text[start.start() : reader.at]) or not found:
                    keyed = re.match(r"""\{\s*["']?\w+["']?\s*:""", text[start.start() : start.start() + 80])
                    problem = problem or (str(damage) if keyed else "")
                # A closing tag inside a broken draft still ends the reasoning.
                tag = re.search(r"</think(?:ing)?>", text[at : reader.at]) if thinking else None
                at = at + tag.start() if tag else max(at, reader.at if problem else at)
    return [], f"it holds more than {MAX_STARTS} objects"
