"""The value of a numeral, in digits or in words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from autoagent.core.text import URL
from autoagent.evidence.units import LETTER

_NARROW = str.maketrans("０１２３４５６７８９．％＄￥￡（）：；／－−‑\xa0\u2009\u2007", "0123456789.%$¥£():;/---   ")
_NOT_PROSE = re.compile(rf"{URL.pattern}|\[\^[\w-]{{1,40}}\]", re.I)
_WITH_POINT = re.compile(r"(?:[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(?:\.[0-9]+)?")
_WITH_COMMA = re.compile(r"(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]+)(?:,[0-9]+)?")
_GROUP_MARKS = re.compile("[ '’]")


def normalized(text: str) -> str:
    """With one form of each digit, sign and space, and without links and footnote markers. Offsets are kept."""
    if "://" in text or "[^" in text:
        text = _NOT_PROSE.sub(lambda match: "\0" * len(match[0]), text)
    return text if text.isascii() else text.translate(_NARROW).replace("\u202f", " ")


def digit_values(digits: str) -> tuple[Decimal | None, Decimal | None]:
    """The value if the decimal mark is a point, and the value if it is a comma."""
    digits = _GROUP_MARKS.sub("", digits)
    point = Decimal(digits.replace(",", "")) if _WITH_POINT.fullmatch(digits) else None
    comma = Decimal(digits.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(digits) else None
    return point, comma


class Numeral(NamedTuple):
    start: int
    end: int
    value: Decimal
    cardinal: bool = True  # not "second", "two-thirds" or "several hundred"
    needs_unit: bool = False  # also an ordinary word, as Spanish "once" is in English


def _counted(words: str, first: int, step: int = 1) -> dict[str, int]:
    """Spellings of one value are joined by a slash."""
    return {word: first + n * step for n, group in enumerate(words.split()) for word in group.split("/")}


_GERMAN_ONES = _counted("ein zwei drei vier fünf sechs sieben acht neun", 1)
_GERMAN_TENS = _counted("zwanzig dreißig/dreissig vierzig fünfzig sechzig siebzig achtzig neunzig", 20, 10)
_CARDINALS = {
    **_counted("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen", 0),
    **_counted("sixteen seventeen eighteen nineteen", 16),
    **_counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
    **_GERMAN_ONES,
    **_GERMAN_TENS,
    **{f"{one}und{ten}": a + b for one, a in _GERMAN_ONES.items() for ten, b in _GERMAN_TENS.items()},
    **_counted("eins/eine/einem/einen/einer/eines", 1),
    **_counted("zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn", 10),
    **_counted("un/uno/una/une dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince", 1),
    **_counted("dieciséis diecisiete dieciocho diecinueve veinte veintiuno/veintiún veintidós veintitrés", 16),
    **_counted("veinticuatro veinticinco veintiséis veintisiete veintiocho veintinueve", 24),
    **_counted("treinta cuarenta cincuenta sesenta setenta ochenta noventa", 30, 10),
    **_counted("cien/ciento doscientos trescientos cuatrocientos quinientos seiscientos setecientos", 100, 100),
    **_counted("ochocientos novecientos", 800, 100),
    **_counted("deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize", 2),
    **_counted("vingt/vingts trente quarante cinquante soixante", 20, 10),
}
ENGLISH_ORDINALS = {
    **_counted("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth", 1),
    **_counted("fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth", 14),
    **_counted("twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth", 20, 10),
}
_GERMAN_ORDINALS = _counted("erste zweite dritte vierte fünfte sechste siebte achte neunte zehnte", 1)
_ORDINALS = {
    **ENGLISH_ORDINALS,
    **{stem + ending: n for stem, n in _GERMAN_ORDINALS.items() for ending in ("", "n", "r", "s", "m")},
    **_counted("primer/primero/primera segundo/segunda tercer/tercero/tercera cuarto/cuarta quinto/quinta", 1),
    **_counted("première deuxième troisième quatrième cinquième", 1),
}
_MULTIPLIERS = {"dozen": 12, "dutzend": 12, "hundred": 100, "hundert": 100, "cent": 100, "cents": 100}
_MULTIPLIERS |= dict.fromkeys(["thousand", "tausend", "mil", "mille"], 1000)
_MULTIPLIERS |= dict.fromkeys(["million", "millionen", "millions", "millón", "millones"], 10**6)
_MULTIPLIERS |= {"billion": 10**9}
_VALUES = _CARDINALS | _ORDINALS | _MULTIPLIERS
_AMBIGUOUS = {"once", "elf", "seize", "sept", "neuf", "quince", "mil", "mille", "un", "una", "une", "ein", "eine"}
_AMBIGUOUS |= {"einem", "einen", "einer", "eines"}
_NOT_A_NUMBER = re.compile(r"(?:ten|dos) [A-Z][a-z]|[Tt]en (?:en|cuidado|presente)\b|dos and\b|DOS|SIX|Acht\b(?! )")
_FRACTION = re.compile(r"[- ](?:thirds|fourths|fifths|tenths)\b|-quarters\b")
_WORD = re.compile(f"{LETTER}+")
_GERMAN_MULTIPLIER = re.compile("(hundert|tausend)(?:und)?")
_JOINT = re.compile(rf"(?:[ -](?P<link>and|y|et))?[ \n-](?P<word>{LETTER}+)")


def _parts(word: str) -> list[str]:
    """The number words in a word: several in a German compound, none in an ordinary word."""
    word = word.lower()
    if word in _VALUES:
        return [word]
    if len(word) > 80 or ("hundert" not in word and "tausend" not in word):
        return []
    parts = [part for part in _GERMAN_MULTIPLIER.split(word) if part]
    return parts if all(part in _VALUES for part in parts) else []


def _room_after(word: str) -> int:
    """A word must be worth less than this to add to the one before it."""
    value = _VALUES.get(word, 0)
    if value >= 100:
        return 100
    if word.startswith(("soixante", "vingt")):  # soixante-douze
        return 20
    return 10 if value in (20, 30, 40, 50, 60, 70, 80, 90) or word == "dix" else 0


def _sum(words: list[str]) -> int | None:
    """The value of number words in a row, or None if they are not one number."""
    total, group, largest = 0, 0, 10**12
    for previous, word in zip(["", *words], words, strict=False):
        value = _VALUES[word]
        if previous in _ORDINALS or (word.startswith("cent") and previous in ("one", "two", "five", "ten", "fifty")):
            return None
        if word not in _MULTIPLIERS:
            room = _room_after(previous)
            if previous == "quatre" and value == 20:
                group += 76
            elif not group or value < room:
                group += value
            else:
                return None
        elif value < 1000:
            if group >= 100 or (word == "cents" and not 1 < group < 10):
                return None
            group = (group or 1) * value
        elif value < largest:
            total, group, largest = total + (group or 1) * value, 0, value
        else:
            return None
    return total + group


def _longest_run(text: str, words: list[str], end: int) -> tuple[list[str], int]:
    """Adds the words that carry a number on."""
    steps = [(words, end)]
    while (joint := _JOINT.match(text, end)) and (more := _parts(joint["word"])):
        after_multiplier = words[-1] in _MULTIPLIERS
        if joint["link"] and after_multiplier != (joint["link"] == "and"):
            break
        if more == ["second"] and not joint[0].startswith("-"):  # a thirty second pause
            break
        if _sum(words + more) is None:
            if more[0] in _MULTIPLIERS and more[0] in words:  # one hundred and two hundred
                return next(step for step in reversed(steps) if step[0][-1] in _MULTIPLIERS or step is steps[0])
            break
        words, end = words + more, joint.end()
        steps.append((words, end))
    if len(steps) > 1 and _VALUES[words[-1]] >= 10**6 and all(_VALUES[word] < 10**6 for word in words[:-1]):
        return steps[-2]  # the "million" of "five million" is its unit
    return words, end


def _latin_numerals(text: str) -> Iterator[Numeral]:
    end = 0
    for match in _WORD.finditer(text):
        start = match.start()
        if start < end or not (words := _parts(match[0])) or _NOT_A_NUMBER.match(text, start):
            continue
        words, end = _longest_run(text, words, match.end())
        total = _sum(words)
        if total is None or words in (["cent"], ["cents"], ["millions"], ["millionen"], ["millones"]):
            continue
        value = Decimal(total)
        vague = len(words) == 1 and words[0] in _MULTIPLIERS and not text.endswith((" a ", "A "), 0, start)
        if text.endswith(("half a ", "Half a "), 0, start):
            value /= 2
        if text.startswith(" and a half", end):
            value, end = value + Decimal("0.5"), end + len(" and a half")
        cardinal = not vague and words[-1] not in _ORDINALS and not _FRACTION.match(text, end)
        yield Numeral(start, end, value, cardinal, needs_unit=len(words) == 1 and words[0] in _AMBIGUOUS)


_CHINESE_DIGITS = _counted("〇/零 一 二/两/兩 三 四 五 六 七 八 九", 0)
_CHINESE_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_CHINESE = re.compile(
    "(?<![几幾数數])(?<!百分之)(?:百分之)?([一二两兩三四五六七八九十][〇零一二两兩三四五六七八九十百千万萬亿億]{0,20})"
)
_COUNTER = re.compile("[个個人名家次件台位座条条种種项本所份倍岁歳つ]")


def chinese_value(numeral: str) -> int:
    total = section = digits = 0
    for character in numeral:
        if character in _CHINESE_DIGITS:
            digits = digits * 10 + _CHINESE_DIGITS[character]
            continue
        power = _CHINESE_POWERS[character]
        if power < 10**4:
            section += (digits or 1) * power
        elif total < power:
            total, section = (total + section + digits) * power, 0
        else:
            total, section = total + (section + digits) * power, 0
        digits = 0
    return total + section + digits


def _chinese_numerals(text: str) -> Iterator[Numeral]:
    for match in _CHINESE.finditer(text):
        numeral = match[1]
        has_power = any(character in _CHINESE_POWERS for character in numeral)
        if len(numeral) > 1 and not has_power:  # "two or three", or a name
            continue
        ordinal = text.endswith("第", 0, match.start())
        certain = ordinal or len(match[0]) > 1 or _COUNTER.match(text, match.end())
        yield Numeral(match.start(1), match.end(), Decimal(chinese_value(numeral)), not ordinal, not certain)


def numerals(text: str) -> list[Numeral]:
    """The numbers that a text writes in words, in order."""
    found = list(_latin_numerals(text))
    return found if text.isascii() else sorted([*found, *_chinese_numerals(text)])
