"""Whether quotations back the figures and dates of a claim."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from autoagent.evidence.dates import Date, Reading, dates, months_in, without
from autoagent.evidence.numerals import normalized
from autoagent.evidence.quantities import Quantity, quantities_outside
from autoagent.evidence.units import NO_UNIT, Unit, is_currency, sizes, unit_in


class Quoted(NamedTuple):
    text: str
    heading: str = ""  # the title, headings or table caption that the quotation stands under


class _Use(Enum):
    """Which claims an amount in the evidence may back."""

    STATED = auto()  # those in a unit that fits
    BARE = auto()  # those without a unit: all that the 380 of A380 can back
    UNSCALED = auto()  # under a caption that may not apply to it: any but those in another currency
    UNKNOWN = auto()  # nothing says what it counts, so the claim's label may


class _Cell(NamedTuple):
    start: int
    value_start: int  # after the column head
    unit: Unit  # what the column head states


_COLUMN_HEAD = re.compile(r"(?:\A|; |\n)([^;:\n]{1,120}): ")
_DIGIT = re.compile(r"\d")


def _cells(text: str) -> list[_Cell]:
    heads = {match.start(): match for match in _COLUMN_HEAD.finditer(text)}
    cells = []
    for start in sorted({0, *(match.start() for match in re.finditer("; |\n", text))}):
        head = heads.get(start)
        cells.append(_Cell(start, head.end(), unit_in(head[1])) if head else _Cell(start, start, NO_UNIT))
    return cells


def _cell_at(cells: list[_Cell], position: int) -> _Cell:
    return cells[bisect_left(cells, position + 1, key=lambda cell: cell.start) - 1]


def _column_unit(cells: list[_Cell], position: int) -> Unit:
    cell = _cell_at(cells, position)
    return cell.unit if position >= cell.value_start else NO_UNIT


def _under(own: Unit, stated: Unit) -> Unit:
    """A figure's unit, completed by a head or a label. A scale for money is none for a percentage."""
    if not own.name:
        return Unit(own.scale or stated.scale, stated.name)
    if own.name == stated.name or is_currency(own.name) or (not stated.name and own.name in ("t", "m²", "kWh")):
        is_vaguer = own.name in ("$", "¥") and is_currency(stated.name) and sizes(own.name, stated.name)
        return Unit(own.scale or stated.scale, stated.name if is_vaguer else own.name)
    return own


def _is_prose(figure: Quantity) -> bool:
    """Words such as "one" and "second" are more often prose than figures."""
    return figure.in_words and not (figure.cardinal and (abs(figure.value) >= 2 or figure.unit.scale))


def _meanings(figure: Quantity, column: Unit, caption: Unit) -> Iterator[tuple[Unit, _Use]]:
    """The units that a quoted figure may be in."""
    for own in figure.units:
        if own == NO_UNIT and (figure.prefix or _is_prose(figure)):
            yield own, _Use.BARE
            continue
        in_column = _under(own, column)
        in_full = _under(in_column, caption)
        yield in_full, _Use.STATED
        if in_full == NO_UNIT:
            yield in_full, _Use.UNKNOWN
        if in_full.scale != in_column.scale:
            yield Unit(0, in_full.name), _Use.STATED if in_column.name else _Use.UNSCALED
        if in_column.scale != own.scale:
            yield NO_UNIT, _Use.BARE


def _values(figure: Quantity) -> list[Decimal]:
    values = [figure.value, *figure.other_values]
    return values + [-value for value in values] if figure.bracketed else values


def _neighbours(figure: Quantity) -> list[Quantity]:
    """The parts of 553 633, which may be two columns of a table."""
    parts = figure.written.split(" ")
    if len(parts) < 2 or not all(part.isascii() and part.isdigit() and part[0] != "0" for part in parts):
        return []
    return [Quantity(part, figure.start, figure.end, Decimal(part)) for part in parts]


def _tolerance(figure: Quantity, value: Decimal, unit: Unit) -> Decimal:
    """Half of the claim's last digit, or 0 if the claim is not to be taken as rounded."""
    if figure.prefix or not value:
        return Decimal(0)
    _, digits, exponent = value.as_tuple()
    last = int(exponent)
    if figure.approximate and not figure.may_be_year and last == 0:
        last = max(0, min(int(value.normalize().as_tuple().exponent), len(digits) - 2))
    if len(digits) < 2 and last >= 0 and unit.name != "%":
        return Decimal(0)
    return Decimal(5).scaleb(last - 1)


def _holds(amounts: list[Decimal], wanted: Decimal, tolerance: Decimal, size: Decimal) -> bool:
    """Whether one of the sorted amounts, times its unit's size, rounds half up to the wanted one."""
    low, high = wanted - tolerance, wanted + tolerance
    index = bisect_left(amounts, low, key=lambda amount: amount * size)
    for amount in amounts[index : index + 2]:
        rounds_away = high if wanted > 0 else low
        if amount * size == wanted or (amount * size <= high and amount * size != rounds_away):
            return True
    return False


class _Evidence:
    """All that some quotations state, arranged for looking up."""

    def __init__(self, evidence: Sequence[Quoted], thorough: bool) -> None:
        """Numbers in words and the figures of headings are read only if `thorough`."""
        self._amounts: dict[tuple[str, _Use], set[Decimal]] = defaultdict(set)
        self._identifiers: set[str] = set()
        self._prefixes: set[str] = set()
        self._dates: set[Reading] = set()
        self._ambiguous_dates: set[tuple[Reading, ...]] = set()
        self._days: set[tuple[int, int]] = set()  # month and day, of whichever year
        self._years: set[int] = set()
        self._undated: list[str] = []
        captions = {heading: unit_in(heading) for heading in {one.heading for one in evidence}}
        if thorough:
            for heading in filter(None, captions):
                self._read(heading, NO_UNIT, words=True)
        for one in evidence:
            self._read(one.text, captions[one.heading], words=thorough)
        self._amounts["", _Use.BARE].update(map(Decimal, self._years))
        self._sorted = {kind: sorted(amounts) for kind, amounts in self._amounts.items()}
        self._lone_months: set[int] | None = None

    def _read(self, text: str, caption: Unit, words: bool) -> None:
        its_dates = dates(text)
        self._undated.append(without(text, its_dates))
        for date in its_dates:
            if len(date.readings) > 1:
                self._ambiguous_dates.add(date.readings)
            else:
                self._dates.add(date.readings[0])
            for year, month, day in date.readings:
                self._years.add(year)
                self._dates.add((year, month, 0))
                self._days.update([(month, day), (month, 0)])
        self._years.discard(0)
        cells = _cells(text)
        # A row's name may state its unit, and so may running text.
        lead = text.partition("; ")[0]
        if cells[0].unit == NO_UNIT or not _DIGIT.search(lead, cells[0].value_start):
            stated = unit_in(lead)
            if stated.scale or len(cells) > 1:
                caption = _under(stated, caption)
        for figure in quantities_outside(text, its_dates, words):
            ends_head = figure.end + len(": ") == _cell_at(cells, figure.start).value_start
            if ends_head and figure.may_be_year:
                self._years.add(int(figure.value))
                continue
            for one in (figure, *_neighbours(figure)):
                self._add(one, _column_unit(cells, figure.start), caption)

    def _add(self, figure: Quantity, column: Unit, caption: Unit) -> None:
        if figure.identifier:
            written = normalized(figure.written)
            self._identifiers.update([written, ".".join(written.split(".")[:2])])  # 3.11.7 is a 3.11
            return
        self._prefixes.add(figure.prefix)
        if figure.may_be_year:
            self._years.add(int(figure.value))
        for unit, use in _meanings(figure, column, caption):
            self._amounts[unit.name, use].update(value.scaleb(unit.scale) for value in _values(figure))

    def backs_date(self, date: Date) -> bool:
        if len(date.readings) > 1 and date.readings in self._ambiguous_dates:
            return True
        for reading in date.readings:
            year, month, day = reading
            swapped = (year, day, month)
            if reading in self._dates or (not month and year in self._years):
                return True
            # An ambiguous date backs either of its readings, but not itself with day and month swapped.
            if len(date.readings) == 1 and {(reading, swapped), (swapped, reading)} & self._ambiguous_dates:
                return True
            if not year and (month, day) in self._days:
                return True
            if not day and (not year or year in self._years) and month in self._months_without_a_year():
                return True
            if year in self._years and (0, month, day) in self._dates:  # the year stands elsewhere
                return True
        return False

    def _months_without_a_year(self) -> set[int]:
        if self._lone_months is None:
            self._lone_months = months_in(" ".join(self._undated))
        return self._lone_months

    def backs(self, figure: Quantity, label: Unit) -> bool:
        if normalized(figure.written) in self._identifiers:
            return True
        if figure.identifier:
            return False
        if _is_word(figure) and figure.prefix not in self._prefixes:  # but Q2 is no evidence for Q3
            return True
        for own in figure.units:
            unit = own if figure.prefix else _under(own, label)
            if self._has(figure, unit, {_Use.STATED, _Use.BARE, _Use.UNSCALED}):
                return True
            if unit != own and self._has(figure, own, set(_Use) if figure.may_be_year else {_Use.UNKNOWN}):
                return True
        return False

    def _has(self, figure: Quantity, unit: Unit, uses: set[_Use]) -> bool:
        for (name, use), amounts in self._sorted.items():
            if use not in uses or (use is _Use.BARE and unit.name):
                continue
            is_open = not name or not unit.name or (use is _Use.UNSCALED and not is_currency(unit.name))
            both = (Decimal(1), Decimal(1)) if is_open else sizes(unit.name, name)
            if not both:
                continue
            size = both[0].scaleb(unit.scale)
            for value in _values(figure):
                tolerance = Decimal(0) if use is _Use.BARE else _tolerance(figure, value, unit)
                if _holds(amounts, value * size, tolerance * size, both[1]):
                    return True
        return False


def _claimed(text: str, words: bool) -> list[Quantity | Date]:
    """The figures and dates to check, in order."""
    its_dates = dates(text)
    found = quantities_outside(text, its_dates, words)
    checked = [one for one in found if not _is_prose(one)]
    return sorted([*checked, *its_dates], key=lambda one: one.start)


def unsupported(claim: str, evidence: Sequence[Quoted], label: str = "") -> list[str]:
    """The claim's figures and dates that no evidence backs. `label` is the head or lead-in that it stands under."""
    missing = _claimed(claim, words=True)
    cells, labelled = _cells(claim), unit_in(label)

    def is_backed(found: Quantity | Date, known: _Evidence) -> bool:
        if isinstance(found, Date):
            return known.backs_date(found)
        return known.backs(found, _under(_column_unit(cells, found.start), labelled))

    for thorough in (False, True):  # the quick reading mostly settles it
        if missing:
            known = _Evidence(evidence, thorough)
            missing = [one for one in missing if not is_backed(one, known)]
    return [one.written for one in missing]


def figures(text: str) -> list[str]:
    """The written form of each figure or date in digits."""
    found = _claimed(text, words=False) if _DIGIT.search(text) else []
    return [one.written for one in found if _DIGIT.search(one.written) and not _is_word(one)]


def _is_word(found: Quantity | Date) -> bool:
    """As CO2 and B2B are."""
    return isinstance(found, Quantity) and bool(found.prefix) and len(found.written) == 1
