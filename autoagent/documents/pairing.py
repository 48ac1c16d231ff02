"""Finds which line of one version of a document became which line of another."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from autoagent.core.language import WORD
from autoagent.core.markdown import MARKER

ALIKE = 0.5
MOST_COMPARED = 200  # lines on each side of a line, in a changed stretch


def _words(line: str) -> list[str]:
    """Markers count as words: each belongs to one value."""
    return MARKER.findall(line) + WORD.findall(MARKER.sub(" ", line.casefold()))


def likeness(one: str, other: str) -> float:
    first, second = Counter(_words(one)), Counter(_words(other))
    return 2 * (first & second).total() / max(1, first.total() + second.total())


def form(line: str) -> str:
    """A heading's level, a row, or other text."""
    start = line.lstrip().partition(" ")[0]
    return "|" if start.startswith("|") else start if start and not start.strip("#") else "text" if start else ""


def _likest(old: Mapping[int, str], new: Mapping[int, str]) -> Iterator[tuple[int, int]]:
    """Pairs of lines that are alike, the likest first."""
    olds, news = list(old), list(new)
    scored = []
    for place, a in enumerate(olds):
        near = place * len(news) // len(olds)
        for b in news[max(0, near - MOST_COMPARED) : near + MOST_COMPARED]:
            if form(old[a]) == form(new[b]) and (score := likeness(old[a], new[b])) >= ALIKE:
                scored.append((-score, abs(a - b), a, b))
    for _, _, a, b in sorted(scored):
        yield a, b


class _Pairs:
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.found: dict[int, int] = {}
        self.old, self.new = dict(enumerate(old)), dict(enumerate(new))  # those that are left

    def add(self, a: int, b: int) -> None:
        if a in self.old and b in self.new:
            self.found[a] = b
            del self.old[a], self.new[b]

    def add_moved(self) -> None:
        times = Counter(self.old.values()) + Counter(self.new.values())
        where = {line: b for b, line in self.new.items() if line.strip() and times[line] == 2}
        for a, line in list(self.old.items()):
            if line in where:
                self.add(a, where[line])

    def add_rewritten(self, olds: range, news: range) -> None:
        """What is left of a changed stretch pairs up in order, where it has the same form."""
        waiting = [b for b in news if b in self.new]
        for a in (a for a in olds if a in self.old):
            same = [b for b in waiting if form(self.new[b]) == form(self.old[a])]
            if same:
                waiting = waiting[waiting.index(same[0]) + 1 :]
                self.add(a, same[0])


def pair(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """The place in `new` of each old line that is still there, whether it was changed, moved or neither."""
    pairs, changed = _Pairs(old, new), []
    for tag, a, b, c, d in SequenceMatcher(lambda line: not line, old, new, autojunk=len(new) > 3000).get_opcodes():
        if tag == "equal":
            pairs.found |= zip(range(a, b), range(c, d), strict=True)
        else:
            changed.append((range(a, b), range(c, d)))
    for a, b in pairs.found.items():
        del pairs.old[a], pairs.new[b]
    pairs.add_moved()
    for a, b in _likest(dict(pairs.old), dict(pairs.new)):
        pairs.add(a, b)
    for olds, news in changed:
        pairs.add_rewritten(olds, news)
    return pairs.found
