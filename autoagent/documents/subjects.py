"""Keeps evidence to its subject, so that one vendor's price cannot land in another's row."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from autoagent.core.language import CJK, STOP_WORDS, sentences
from autoagent.documents.markdown import bare
from autoagent.sources.passages import Passage

_ROW = re.compile(r"[^;:]{1,80}: [^;]*; [^;:]{1,80}: ")


class Subject(NamedTuple):
    """`location` is set where the subject is a document. A name from the user's documents is not `public`."""

    name: str
    public: bool = True
    location: str = ""


def fields(text: str) -> list[tuple[str, str]]:
    """The headers and values of a table row's passage. Empty for any other text."""
    if not _ROW.match(text):
        return []
    return [(name, value) for name, _, value in (one.partition(": ") for one in re.split(r"; (?=[^;:]{1,80}: )", text))]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", bare(text).casefold())


class Names:
    """Finds the subjects that a text names: in full, or by a first word that no other subject shares."""

    def __init__(self, names: Iterable[str]) -> None:
        words = {name: _words(name) for name in names if _words(name)}
        self._aliases = {" ".join(parts): name for name, parts in words.items()}
        for name, (first, *_) in words.items():
            shared = any(first in parts for other, parts in words.items() if other != name)
            if not shared and len(first) > 3 and first not in STOP_WORDS:
                self._aliases.setdefault(first, name)
        longest_first = sorted(self._aliases, key=len, reverse=True)
        forms = (re.escape(one) if CJK.search(one) else rf"\b{re.escape(one)}\b" for one in longest_first)
        self._pattern = re.compile("|".join(forms) or r"(?!)")

    def found_in(self, text: str) -> list[str]:
        return [self._aliases[alias] for alias in self._pattern.findall(" ".join(_words(text)))]

    def focus(self, passage: Passage, subject: str) -> Passage | None:
        """The passage, cut down to what it says of this subject."""
        places = [*reversed(passage.heading.split(" > ")), passage.title, passage.location.rpartition("/")[2]]
        around = next((set(found) for place in places if (found := self.found_in(place))), set())
        current = around if len(around) == 1 else set()
        if row := fields(passage.text):
            if any(subject in self.found_in(header) for header, _ in row):  # a column for each subject
                kept = [(header, value) for header, value in row if set(self.found_in(header)) <= {subject}]
            else:
                owner = next((found[0] for _, value in row if (found := self.found_in(value))), None)
                kept = row if owner == subject or (owner is None and current == {subject}) else []
            text = "; ".join(f"{header}: {value}" for header, value in kept)
        else:
            said = []
            for sentence in sentences(passage.text):
                current = set(self.found_in(sentence)) or current
                if subject in current:
                    clauses = re.split(r";\s|,? (?:while|whereas|but|and) |, ", sentence) if len(current) > 1 else []
                    said.append(self._clauses_on(clauses, subject) or sentence)
            text = " ".join(said)
        return replace(passage, text=text) if text else None

    def _clauses_on(self, clauses: list[str], subject: str) -> str:
        """Of "A costs 5, while B costs 7", the half about one of them. Nothing where the names share a verb."""
        kept, mine = [], False
        for clause in clauses:
            if found := self.found_in(clause):
                if len(_words(clause)) <= len(_words(found[0])) + 1:
                    return ""
                mine = subject in found
            if mine:
                kept.append(clause)
        return ", ".join(kept)
