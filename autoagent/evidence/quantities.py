"""The quantities in a text: each figure with its sign, scale and unit."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from autoagent.evidence.dates import Date, dates, full_year, without
from autoagent.evidence.numerals import digit_values, normalized, numerals
from autoagent.evidence.units import CURRENCY_SYMBOL, NO_UNIT, Unit, is_currency, name_of, units_after


@dataclass(frozen=True)
class Quantity:
    written: str
    start: int
    end: int
    value: Decimal  # the likeliest reading, signed, not multiplied by its scale; its exponent is its precision
    unit: Unit = NO_UNIT  # only what is written at the figure
    bracketed: bool = False  # as in accounts, where it may be negative
    other_values: tuple[Decimal, ...] = ()  # 1.200 may be twelve hundred
    other_units: tuple[Unit, ...] = ()  # "5m" may be millions, and so may the 5 of "5 to 10 million"
    range_name: str = ""  # the "year" that the 2 of "2-3 years" is in
    prefix: str = ""  # the letters of a name such as A380 or COVID-19
    identifier: bool = False  # such as 3.11.7 or 10-K, which only the same string backs
    approximate: bool = False  # "about 1,200", whose zeros are no digits to check
    in_words: bool = False
    cardinal: bool = True

    @property
    def units(self) -> tuple[Unit, ...]:
        """Each unit that it may be in."""
        return (Unit(0, self.range_name),) if self.range_name else (self.unit, *self.other_units)

    @property
    def may_be_year(self) -> bool:
        return self.unit == NO_UNIT and bool(_YEAR.fullmatch(normalized(self.written).strip("()")))


_YEAR = re.compile("1[0-9]{3}|20[0-9]{2}|2100")
_FRACTIONS = "¼½¾⅓⅔⅛⅜⅝⅞"
_FIGURE = re.compile(
    rf"""(?=[0-9.{_FRACTIONS}]) (?:
      (?P<code> [0-9]{{1,3}}-[A-Z]\b (?![-'’]) )
    | (?P<fraction> (?:[0-9]{{1,9}}[ ]?)? [{_FRACTIONS}] )
    | (?P<power> (?:(?P<times>[0-9]{{1,3}}(?:\.[0-9]{{1,15}})?)[ ]?[×x·][ ]?)? 10 (?P<up>⁻?[⁰¹²³⁴-⁹]{{1,2}}) )
    | (?P<scientific> [0-9](?:\.[0-9]{{1,15}})? [eE][-+]?[0-9]{{1,2}} \b )
    | [1-9][0-9]{{0,2}} (?:[ '’][0-9]{{3}}){{1,6}} (?:\.[0-9]+ | ,[0-9]{{1,2}})? (?![0-9]|[.,][0-9])
    | [0-9]+ (?:[.,][0-9]+)*
    | (?<![^\s($]) \.[0-9]+
    )""",
    re.X,
)
_MINUS = r"(?:(?<![0-9A-Za-zÀ-ÿ%)\]€$£°.\0+/–-])[-–]|\b(?i:minus|negative|menos|moins)[ ])"
_BEFORE = re.compile(
    rf"""(?P<sign>{_MINUS})? (?P<outer>\()?
    (?: (?<![A-Za-z]) (?P<thousands>T(?=EUR|€))? (?P<currency>{CURRENCY_SYMBOL})
        [ ]{{0,3}} (?P<inner>\()? (?P<late>-)? )?
    \Z""",
    re.X,
)
_PREFIX = re.compile(r"(?:[A-Za-z]{1,12}|[A-Z]{2,12}-)\Z")
_ABOUT = re.compile(
    r"(?:[~≈约約]|\b(?:about|around|roughly|nearly|approx\w*\.?|ca\.|etwa|rund|unos|environ)) ?\Z", re.I
)
_RANGE = re.compile(r" ?[-–—~至到] ?| (?:to|and|or|bis|und|a|y|à|et) ")
_REPEATED = re.compile(r" \([0-9.,]{1,20}\)")  # two (2) years
_MARKED = re.compile(r"(?<![0-9.,])[0-9]+(?:[.,][0-9]+)+")
_COMMA_COUNTRY = re.compile(
    r"TEUR|[0-9] ?(?:€|Mio|Mrd|Tsd|Millionen|Milliard|millones|Prozent|Euro\b|Tonnen|toneladas|Meter|metros)"
)
_MOST_DIGITS = 20  # a longer figure is a serial number


def _decimal_mark(text: str) -> str:
    """The decimal mark that a text is seen to use, or "" if that is not clear."""
    marks = set()
    for digits in _MARKED.findall(text):
        point, comma = digit_values(digits)
        if (point is None) != (comma is None):
            marks.add("," if point is None else ".")
    if marks:
        return marks.pop() if len(marks) == 1 else ""
    return "," if _COMMA_COUNTRY.search(text) else ""


def _values(match: re.Match[str], mark: str, unit: Unit) -> list[Decimal]:
    """What a figure may mean, likeliest first."""
    digits = match[0]
    if match["code"] or sum(map(str.isdigit, digits)) > _MOST_DIGITS:
        return []
    if match["power"]:
        exponent = unicodedata.normalize("NFKC", match["up"]).replace("−", "-")
        return [Decimal(match["times"] or 1).scaleb(int(exponent))]
    if match["fraction"]:
        return [int(digits[:-1] or 0) + Decimal(f"{unicodedata.numeric(digits[-1]):.3g}")]
    if match["scientific"] or digits.isdigit():
        return [Decimal(digits)]
    point, comma = digit_values(digits)
    if point is None or comma is None or point == comma:
        return [value for value in (point, comma) if value is not None][:1]
    if mark == ",":
        return [comma, point] if "," in digits else [comma]
    # Three decimals are rare in a count or a price in euros, but not in a measurement.
    may_be_grouped = not mark and "." in digits and not unit.scale and unit.name in ("", "EUR")
    return [point, comma] if may_be_grouped else [point]


def _figures(text: str) -> Iterator[re.Match[str]]:
    for match in _FIGURE.finditer(text):
        if "," in match[0] and digit_values(match[0]) == (None, None):  # a list, as in 1,2,3
            for item in re.finditer("[^,]+", match[0]):
                yield from _FIGURE.finditer(text, match.start() + item.start(), match.start() + item.end())
        else:
            yield match


def _units_after(text: str, end: int, currency: str, is_year: bool) -> tuple[list[Unit], int]:
    units, unit_end = units_after(text, end, currency)
    if is_currency(units[0].name) and not units[0].scale and unit_end > end:
        following = text[unit_end : unit_end + 2]
        if following[:1].isdigit() or ((is_year or currency) and following.strip(" (").isdigit()):
            return [Unit(0, currency)], end  # it is the next figure's currency
    if is_year and not currency and units[0] == Unit(0, "year"):
        return [NO_UNIT], end
    return units, unit_end


def _in_digits(original: str, text: str) -> Iterator[Quantity]:
    mark, taken = _decimal_mark(text), 0
    for match in _figures(text):
        start, end = match.span()
        if start < taken:  # the 2 of km2
            continue
        window = max(taken, start - 16)
        before = _BEFORE.search(text, window, start)
        assert before  # every part of the pattern is optional
        currency = name_of(before["currency"] or "")
        named = None if before[0] else _PREFIX.search(text, window, start)
        prefix = named[0].rstrip("-") if named else ""
        opened = before["outer"] or before["inner"]
        closed_early = bool(opened) and text.startswith(")", end)
        is_year = bool(_YEAR.fullmatch(match[0]))
        units, taken = [NO_UNIT], end
        if not prefix and not match["code"]:
            units, taken = _units_after(text, end + 1 if closed_early else end, currency, is_year)
        if before["thousands"]:
            units = [Unit(3, currency)]
        bracketed = closed_early or (bool(opened) and text.startswith(")", taken))
        if bracketed and not closed_early:
            taken += 1
        start = before.end("outer") if before["outer"] and not bracketed else before.start()

        values = _values(match, mark, units[0])
        if before["sign"] or before["late"]:
            values = [-value for value in values]
        if prefix == "FY" and len(match[0]) == 2 and match[0].isdigit():
            values.append(Decimal(full_year(match[0])))
        if not values:
            start, taken = match.span()
            yield Quantity(original[start:taken], start, taken, Decimal(0), identifier=True)
            continue
        if text.endswith("百分之", 0, start):
            units = [Unit(0, "%")]
        yield Quantity(
            original[start:taken], start, taken, values[0], units[0],
            bracketed=bracketed and values[0] >= 0,
            other_values=tuple(values[1:]),
            other_units=tuple(units[1:]),
            prefix=prefix,
            approximate=match[0].endswith("0") and bool(_ABOUT.search(text, max(0, start - 16), start)),
        )  # fmt: skip


def _in_words(original: str, text: str) -> Iterator[Quantity]:
    for start, end, value, cardinal, needs_unit in numerals(text):
        repeated = _REPEATED.match(text, end)
        units, unit_end = units_after(text, repeated.end() if repeated else end)
        if text.endswith("百分之", 0, start):
            units = [Unit(0, "%")]
        if not cardinal and "anniversary" not in text[end:unit_end].lower() and value < 100:
            units, unit_end = [NO_UNIT], end  # the second year
        if needs_unit and units[0] == NO_UNIT:
            continue
        if text.endswith(("minus ", "negative "), 0, start):
            value = -value
        end = end if repeated else unit_end
        yield Quantity(original[start:end], start, end, value, units[0], in_words=True, cardinal=cardinal)


def _joined(text: str, found: list[Quantity]) -> list[Quantity]:
    """Makes one quantity of 1億2000万."""
    joined: list[Quantity] = []
    for one in found:
        last = joined[-1] if joined else None
        if last and last.end == one.start and last.written[-1] in "万萬亿億兆" and one.unit.scale < last.unit.scale:
            value = last.value.scaleb(last.unit.scale - one.unit.scale) + one.value.copy_sign(last.value)
            unit = Unit(one.unit.scale, one.unit.name or last.unit.name)
            joined[-1] = Quantity(text[last.start : one.end], last.start, one.end, value, unit)
        else:
            joined.append(one)
    return joined


def _share_within_ranges(text: str, found: list[Quantity]) -> None:
    for index, (first, last) in enumerate(pairwise(found)):
        gap = text[first.end : last.start]
        if first.may_be_year:
            if gap in ("-", "–", "/") and len(last.written) == 2 and last.unit == NO_UNIT:  # 1914–18
                year = first.value // 100 * 100 + last.value
                found[index + 1] = replace(last, other_values=(year if year > first.value else year + 100,))
        elif not first.unit.scale and last.unit.scale and _RANGE.fullmatch(gap):
            shared = Unit(last.unit.scale, first.unit.name or last.unit.name)
            found[index] = replace(found[index], other_units=(shared,))
        elif first.unit == NO_UNIT and gap in ("-", "–", " to "):
            found[index] = replace(found[index], range_name=last.unit.name)


def quantities_outside(text: str, its_dates: list[Date], words: bool) -> list[Quantity]:
    """As `quantities`, for a caller who has the dates already."""
    plain = without(normalized(text), its_dates)
    found = _joined(text, list(_in_digits(text, plain)))
    if words:
        candidates = sorted([*found, *_in_words(text, plain)], key=lambda one: one.start)
        found = []
        for one in candidates:
            if not one.in_words or not found or one.start >= found[-1].end:  # not the "million" of "5 million"
                found.append(one)
    _share_within_ranges(plain, found)
    return found


def quantities(text: str, words: bool = False) -> list[Quantity]:
    """The figures of a text in order, but for those in dates and links. With `words`, numbers in words too."""
    return quantities_outside(text, dates(text), words)


_CELL = re.compile(
    rf"""(?P<sign>[-–+])? (?P<outer>\()? (?:{CURRENCY_SYMBOL}[ ]*)? (?P<inner>\()? (?P<late>-)?
    (?P<digits> [0-9]{{1,3}} (?:[ '’][0-9]{{3}})+ (?:[.,][0-9]+)? | [0-9]+ (?:[.,][0-9]+)* | \.[0-9]+ )
    (?P<exponent>[eE][-+]?[0-9]{{1,3}})? (?P<early>\))? (?P<trailing>-)?
    (?:[ ]?(?:%|{CURRENCY_SYMBOL}))? (?P<closed>\))?""",
    re.X,
)
_DIGIT = re.compile(r"\d")


def parse_number(cell: str, decimal_comma: bool = False) -> Decimal | None:
    """The value of a spreadsheet cell that holds one number, or None. `decimal_comma` decides 1,200 and 1.200."""
    if cell.isdecimal() or (not decimal_comma and cell.replace(".", "", 1).isdecimal()):
        return Decimal(cell)
    if cell.isalpha() or not _DIGIT.search(cell):
        return None
    match = _CELL.fullmatch(normalized(cell).strip())
    if not match:
        return None
    brackets = match[0].count("(")
    if brackets > 1 or brackets != match[0].count(")") or (match["sign"] and match["late"]):
        return None
    point, comma = digit_values(match["digits"])
    value = comma if point is None or (decimal_comma and comma is not None) else point
    if value is None:
        return None
    if match["exponent"]:
        value = value.scaleb(int(match["exponent"][1:]))
    is_negative = brackets or match["late"] or match["trailing"] or match["sign"] in ("-", "–")
    return value.copy_negate() if is_negative else value
