"""Dates, whichever ordinary way they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from autoagent.evidence.numerals import ENGLISH_ORDINALS, chinese_value, normalized
from autoagent.evidence.units import LETTER, any_of

Reading = tuple[int, int, int]  # year, month and day, with 0 for a part that is not given


@dataclass(frozen=True)
class Date:
    written: str
    start: int
    end: int
    readings: tuple[Reading, ...]  # two for 9/4/12, month first


_MONTH_NAMES = [
    "january jan januar jänner enero janvier janv",
    "february feb februar febrero février févr",
    "march mar märz mär marzo mars",
    "april apr abril abr avril avr",
    "may mai mayo",
    "june jun juni junio juin",
    "july jul juli julio juillet juil",
    "august aug agosto août",
    "september sep sept septiembre septembre",
    "october oct oktober okt octubre octobre",
    "november nov noviembre novembre",
    "december dec dezember dez diciembre dic décembre déc",
]
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ORDINARY_WORDS = {"may", "march", "mar", "august"}
_LAST_DAYS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)

_MAY_HOLD_DATE = re.compile(r"[\d年月]|day of|(?:st|nd|rd|th) of", re.I)
_START = r"(?<![0-9A-Za-z$€£])(?<![0-9][.,/])"
_END = r"(?![0-9%]|[.,/][0-9])"
_YEAR = "(?P<year>[12][0-9]{3})"
_DAY = r"[0-3]?[0-9](?:st|nd|rd|th|er|º)?"
_DAY_IN_WORDS = rf"(?:(?:twenty|thirty)[- ])?{any_of(ENGLISH_ORDINALS)}"
_UNTIL = r"(?:\.?[-–]|\.? (?:[-–]|to|and|bis|und|al|y|au|et) )"
_MONTH_NAME = re.compile(rf"(?<!{LETTER})(?=[adefjmnos]){any_of(_MONTHS)}", re.I)

# What may stand before and after the name of a month.
_DAY_BEFORE = re.compile(
    rf"""{_START} (?:(?P<first>{_DAY}) {_UNTIL.replace(" ", "[ ]")})?
    (?: (?P<day>{_DAY}) (?:\.?\s{{0,2}} | - | \s(?:day\s)?of\s | \sde\s) | (?P<word>{_DAY_IN_WORDS}) \s(?:day\s)?of\s )
    \Z""",
    re.I | re.X,
)
_YEAR_AFTER = re.compile(rf"(?:\.?,?\s{{0,2}}|-|\s(?:of|del?)\s){_YEAR}{_END}", re.I)
_SHORT_YEAR_AFTER = re.compile(rf"-(?P<year>[0-9]{{2}}){_END}")
_DAY_AFTER = re.compile(
    rf"\.?\s{{1,2}}(?:the\s)?(?:(?P<first>{_DAY}){_UNTIL})?(?P<day>{_DAY})"
    rf"(?:(?:\s?,\s{{0,2}}|\s{{1,2}}){_YEAR}{_END}|{_END}(?!{LETTER}|\s(?:[mb]illion|percent)))",
    re.I,
)

_IN_DIGITS = re.compile(
    rf"""(?=[0-9]) {_START} (?:
      (?P<iso>[12][0-9]{{3}} (?P<mark>[-/.]) [0-9]{{1,2}} (?P=mark) [0-9]{{1,2}})
    | (?P<dotted>[0-9]{{1,2}} \.[ ]? [0-9]{{1,2}} \.[ ]? [12][0-9]{{3}} | [0-9]{{2}} \. [0-9]{{2}} \. [0-9]{{2}})
    | (?P<either>[0-9]{{1,2}} (?P<slash>[-/]) [0-9]{{1,2}} (?P=slash) (?:[12][0-9]{{3}} | [0-9]{{2}}))
    | (?P<month>(?:1[89]|20)[0-9]{{2}} - [01][0-9] (?!-[0-9]) | [01][0-9] / (?:19|20)[0-9]{{2}})
    ) {_END}""",
    re.X,
)
_CHINESE_PART = "[0-9]{1,2}|[一二三四五六七八九十]{1,3}"
_CHINESE_YEAR = "[〇零一二三四五六七八九]{4}"
_IN_CHINESE = re.compile(
    rf"""(?<![0-9]) (?:(?P<year>[0-9]{{4}}|{_CHINESE_YEAR}) [ ]?年[ ]?)? (?P<month>{_CHINESE_PART}) [ ]?月
    (?:[ ]? (?P<day>{_CHINESE_PART}) [ ]?[日号號])? | (?P<alone>{_CHINESE_YEAR}) 年""",
    re.X,
)


def full_year(digits: str) -> int:
    if len(digits) > 2:
        return int(digits)
    return int(digits) + (2000 if int(digits) < 50 else 1900)


def _day(written: str) -> int:
    if written[0].isdigit():
        return int(re.sub("[^0-9]", "", written))
    values = ENGLISH_ORDINALS | {"twenty": 20, "thirty": 30}
    return sum(values.get(word, 0) for word in re.split("[- ]", written.lower()))


def _exists(reading: Reading) -> bool:
    _, month, day = reading
    return 1 <= month <= 12 and day <= _LAST_DAYS[month - 1]


_Found = tuple[int, int, list[Reading]]


def _with_month_names(text: str) -> Iterator[_Found]:
    taken = 0
    for name in _MONTH_NAME.finditer(text):
        month = _MONTHS.get(name[0].lower(), 0)
        before = _DAY_BEFORE.search(text, max(taken, name.start() - 30), name.start())
        after = _DAY_AFTER.match(text, name.end())
        if before and after and after["year"]:
            before = None  # on page 3 March 5, 2020
        days = before or after
        dated = _YEAR_AFTER.match(text, name.end()) if before or not after else after
        if before and not dated and before[0].endswith("-"):
            dated = _SHORT_YEAR_AFTER.match(text, name.end())
        year = full_year(dated["year"]) if dated and dated["year"] else 0
        if not (days or year) or (name[0] in _ORDINARY_WORDS and not (days and year)):
            continue
        start = before.start() if before else name.start()
        taken = dated.end() if dated else name.end()
        if days and days["first"]:  # 9–12 October
            yield start, days.end("first"), [(year, month, _day(days["first"]))]
            start = days.start("day") if days["day"] else days.start("word")
        yield start, taken, [(year, month, _day(days["day"] or days["word"]) if days else 0)]


def _in_digits(text: str) -> Iterator[_Found]:
    for match in _IN_DIGITS.finditer(text):
        parts = re.findall("[0-9]+", match[0])
        first, second = int(parts[0]), int(parts[1])
        if match["month"]:
            is_season = second == first % 100 + 1  # 2011-12
            readings = [] if is_season else [(max(first, second), min(first, second), 0)]
        elif not first or not second or (match["iso"] and not int(parts[2])):
            readings = []
        elif match["iso"]:
            readings = [(first, second, int(parts[2]))]
        elif match["dotted"] or first == second:
            readings = [(full_year(parts[2]), second, first)]
        else:
            readings = [(full_year(parts[2]), first, second), (full_year(parts[2]), second, first)]
        yield match.start(), match.end(), readings


def _chinese_part(written: str | None) -> int:
    if not written:
        return 0
    return int(written) if written.isascii() else chinese_value(written)


def _in_chinese(text: str) -> Iterator[_Found]:
    for match in _IN_CHINESE.finditer(text):
        year = _chinese_part(match["year"] or match["alone"])
        yield match.start(), match.end(), [(year, _chinese_part(match["month"]), _chinese_part(match["day"]))]


def dates(text: str) -> list[Date]:
    """The dates in a text, in order. A year in digits with nothing else is not one."""
    if not _MAY_HOLD_DATE.search(text):
        return []
    plain = normalized(text)
    candidates = [*_with_month_names(plain), *_in_digits(plain)]
    if "年" in plain or "月" in plain:
        candidates += _in_chinese(plain)
    found: list[Date] = []
    for start, end, readings in sorted(candidates):
        real = tuple(one for one in readings if _exists(one) or (one[1:] == (0, 0) and plain[end - 1] == "年"))
        if real and (not found or start >= found[-1].end):
            found.append(Date(text[start:end], start, end, real))
    return found


def without(text: str, found: list[Date]) -> str:
    """The text with its dates blanked out. Offsets are kept."""
    pieces, position = [], 0
    for date in found:
        pieces += [text[position : date.start], "\0" * (date.end - date.start)]
        position = date.end
    return "".join(pieces) + text[position:]


def months_in(text: str) -> set[int]:
    """The months that a text names."""
    return {_MONTHS.get(name.lower(), 0) for name in _MONTH_NAME.findall(text) if name not in _ORDINARY_WORDS}
