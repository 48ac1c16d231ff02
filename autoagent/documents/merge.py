"""Three-way merge of a filled document. A hand edit stays with its subject, and the user wins a conflict."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from autoagent.core.language import WORD
from autoagent.core.markdown import LIST_ITEM, bare, cells, inert
from autoagent.core.text import one_line
from autoagent.documents.pairing import form, pair

HOMELESS = "Your edits to what is no longer listed"
Kept = tuple[int | None, str, str]  # a line's place in the new rendering, its owner, and its text


class Lines(NamedTuple):
    """A rendering. Each line's owner is the subject of the repeating part that it lies in, or is empty."""

    texts: Sequence[str]
    owners: Sequence[str]

    @classmethod
    def of(cls, text: str, owners: Sequence[str] = ()) -> "Lines":
        texts = text.rstrip().split("\n")
        return cls(texts, [*owners, *[""] * len(texts)][: len(texts)])

    def by_owner(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, owner in enumerate(self.owners):
            places[owner].append(place)
        return dict(places)


def _shown(line: str) -> str:
    return one_line(bare(line), 120) or "nothing"


def _split(row: str) -> list[str]:
    return re.split(r"(?<!\\)\|", row)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _stays_under(opening: str, line: str) -> bool:
    """Whether a line that the user added is still part of the section or item that `opening` began."""
    if form(opening).startswith("#"):
        return not form(line).startswith("#") or len(form(line)) > len(form(opening))
    return bool(LIST_ITEM.match(opening) and line.strip()) and _indent(line) > _indent(opening)


def _opens_with(line: str) -> str:
    return " ".join(WORD.findall(bare(cells(line)[0] if form(line) == "|" else line).casefold()))


class _Merge:
    def __init__(self, base: Lines, mine: Sequence[str], new: Lines) -> None:
        self.base, self.mine, self.new = base, mine, new
        self.notes: list[str] = []
        self._old_places, self._new_places = base.by_owner(), new.by_owner()
        self._my_owners: list[str] = []
        self._base_of = self._pair_mine()
        self._new_of: dict[int, int] = {}
        for owner, olds in self._old_places.items():
            news = self._new_places.get(owner, [])
            found = pair([base.texts[n] for n in olds], [new.texts[n] for n in news])
            self._new_of |= {olds[a]: news[b] for a, b in found.items()}

    def _pair_mine(self) -> dict[int, int]:
        """First finds where each subject begins in the user's file, since they may have sorted the rows or sections."""
        base, mine = self.base, self.mine
        openings = {places[0]: owner for owner, places in self._old_places.items() if owner}
        rough = {b: a for a, b in pair(base.texts, mine).items()}
        starts = {b: openings[a] for b, a in rough.items() if a in openings and self._is_same_subject(a, b)}
        inside: list[str] = []  # the subjects whose parts are open here, outermost first
        for number, line in enumerate(mine):
            is_fixed = number in rough and not base.owners[rough[number]] and line.strip()
            while inside and (is_fixed or not _stays_under(base.texts[self._old_places[inside[-1]][0]], line)):
                inside.pop()
            if number in starts:
                inside.append(starts[number])
            self._my_owners.append(inside[-1] if inside else "")
        my_places, base_of = Lines(mine, self._my_owners).by_owner(), dict[int, int]()
        for owner, olds in self._old_places.items():
            mys = my_places.get(owner, [])
            base_of |= {mys[b]: olds[a] for a, b in pair([base.texts[n] for n in olds], [mine[n] for n in mys]).items()}
        return base_of

    def _is_same_subject(self, old: int, my: int) -> bool:
        """A row that the user put in place of another is theirs, unless it keeps the name or a citation."""
        before, now = self.base.texts[old], self.mine[my]
        if form(before) != "|" or _opens_with(before) in _opens_with(now):
            return True
        return any(marker in now for marker in re.findall(r"\[\^p\d+\]", before))

    def _line(self, old: str, my: str, new: str) -> str:
        if my.rstrip() == old.rstrip() or my == new:
            return new
        if new == old:
            return my
        rows = [_split(one) for one in (old, my, new)]
        if len(rows[0]) > 1 and len(set(map(len, rows))) == 1:
            return "|".join(self._cell(*three) for three in zip(*rows, strict=True))
        return self._cell(old, my, new)

    def _cell(self, old: str, my: str, new: str) -> str:
        if new.strip() in (old.strip(), my.strip()):
            return my
        if my.strip() == old.strip():  # an editor may have padded it
            return new
        self.notes.append(f'Kept your "{_shown(my)}", where the sources now give "{_shown(new)}"')
        return my

    def _own_words(self, number: int) -> str:
        """What the user wrote in this line."""
        my, old = self.mine[number], self.base.texts[self._base_of[number]] if number in self._base_of else ""
        if form(my) == form(old) == "|":
            return "; ".join(cell for cell in cells(my) if cell and cell not in cells(old))
        return "" if my.strip() == old.strip() else LIST_ITEM.sub("", my).strip(" #")

    def _kept(self, homeless: list[str]) -> Iterator[Kept]:
        """The user's lines in the user's order."""
        for number, (my, owner) in enumerate(zip(self.mine, self._my_owners, strict=True)):
            old = self._base_of.get(number)
            if owner and owner not in self._new_places:
                words = self._own_words(number)
                if words:
                    homeless.append(f"- {inert(_name(owner))}: {words}")
                    self.notes.append(f'Kept your "{_shown(words)}" at the end, as {_name(owner)} is no longer listed')
            elif old is None:
                yield None, owner, my
            elif (new := self._new_of.get(old)) is not None:
                yield new, owner, self._line(self.base.texts[old], my, self.new.texts[new])
            elif my.strip() != self.base.texts[old].strip():
                yield None, owner, self._cell(self.base.texts[old], my, "")

    def _in_order(self, kept: list[Kept]) -> list[Kept]:
        """The new order, with the user's lines after those that they followed, unless the user has one of their own."""
        olds = [old for _, old in sorted(self._base_of.items()) if self.base.texts[old].strip()]
        if olds != sorted(olds):
            return kept
        places = accumulate((new for new, _, _ in kept), lambda last, new: last if new is None else new, initial=-1)
        return [line for _, line in sorted(zip(list(places)[1:], kept, strict=True), key=lambda one: one[0] or 0)]

    def _note_deletions(self) -> None:
        kept = set(self._base_of.values())
        for old, new in self._new_of.items():
            if old not in kept and bare(self.base.texts[old]) != bare(self.new.texts[new]):
                self._cell(self.base.texts[old], "", self.new.texts[new])

    def lines(self) -> list[str]:
        homeless: list[str] = []
        kept = self._in_order(list(self._kept(homeless)))
        self._note_deletions()
        merged = [text for _, _, text in kept]
        for at, block in sorted(self._additions(kept), key=lambda addition: addition[0])[::-1]:
            merged[at:at] = block
        if homeless:
            forms = {form(self.base.texts[places[0]]) for owner, places in self._old_places.items() if owner}
            heading = f"{'#' if '#' in forms else '##'} {HOMELESS}"
            merged += ([] if heading in merged else ["", heading, ""]) + homeless
        return merged

    def _additions(self, kept: list[Kept]) -> Iterator[tuple[int, list[str]]]:
        """Each run of new lines, and where it goes. A new subject never parts another from the user's notes on it."""
        where = {new: at for at, (new, _, _) in enumerate(kept) if new is not None}
        known, present = set(self._new_of.values()), set(self._my_owners)
        deleted = set(self._old_places) - present - {""}
        at, added = 0, {text for new, _, text in kept if new is None}
        for (is_known, owner), run in groupby(range(len(self.new.texts)), lambda n: (n in known, self.new.owners[n])):
            places = list(run)
            if is_known:
                at = next((where[n] + 1 for n in reversed(places) if n in where), at)
            elif owner not in deleted and not _has([self.new.texts[n] for n in places], added):
                while 0 < at < len(kept) and kept[at][1] == kept[at - 1][1] not in ("", owner):
                    at += 1
                block = [self.new.texts[n] for n in places]
                needs_gap = owner and form(block[0]).startswith("#") and at and kept[at - 1][2].strip()
                yield at, ["", *block] if needs_gap else block


def _has(block: list[str], added: set[str]) -> bool:
    """Whether the user has already added these very lines."""
    return any(block) and added.issuperset(filter(None, block))


def _name(owner: str) -> str:
    return owner.rpartition("\n")[2].removeprefix("sources/")


def merge(base: Lines, mine: str, new: Lines) -> tuple[str, list[str]]:
    """`base` is what was last rendered, and `mine` the file now. Also gives what the user must be told."""
    if Lines.of(mine).texts == new.texts:
        return mine.rstrip() + "\n", []
    merging = _Merge(base, mine.rstrip().split("\n"), new)
    return "\n".join(merging.lines()).rstrip() + "\n", merging.notes


def owners_by_name(text: str, names: Sequence[str]) -> list[str]:
    """For a rendering by version 0.1.0, which kept its subjects' names but not their lines."""
    subjects, owners, opening, owner = {bare(name) for name in names}, [], "", ""
    for line in text.split("\n"):
        lead = cells(line)[0] if form(line) == "|" else LIST_ITEM.sub("", line).partition(":")[0].strip("# ")
        if form(line) and bare(lead) in subjects:
            opening, owner = line, bare(lead)
        elif not _stays_under(opening, line):
            opening, owner = "", ""
        owners.append(owner)
    return owners
