"""Numbers, whichever ordinary way they are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from autoagent.core.text import URL

_NUMBER = re.compile(
    r"(?<![A-Za-z\d])(\d{1,3}(?:[ '’]\d{3})+(?![\d])(?:[.,]\d+)?|\d+(?:[.,]\d+)*)"
    r"(?: ?(thousand|million|billion|trillion|bn|mn|万|亿|億)(?![a-z])|([kmb])\b)?",
    re.I,
)
_POWERS = {"thousand": 3, "k": 3, "million": 6, "m": 6, "mn": 6, "billion": 9, "b": 9, "bn": 9, "trillion": 12}
_POWERS |= {"万": 4, "亿": 8, "億": 8}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
_WORDS |= {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"dozen": 12, "hundred": 100, "thousand": 1000}
_WORDS |= {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def _readings(digits: str) -> set[Decimal]:
    """1,200 is twelve hundred; 1.200 may be too; 1,5 is one and a half."""
    digits, found = re.sub(r"[ '’]", "", digits), set()
    if re.fullmatch(r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d+)?", digits):
        found.add(Decimal(digits.replace(",", "")))
    if re.fullmatch(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,(?:\d{1,2}|\d{4,})|0,\d+", digits):
        found.add(Decimal(digits.replace(".", "").replace(",", ".")))
    return found


def figures(text: str) -> list[tuple[str, set[Decimal]]]:
    """Each number written in digits, with the values that it may mean."""
    text = unicodedata.normalize("NFKC", re.sub("(?<=\\d)(?=[¼-¾⅐-⅞])|[²³¹]", " ", URL.sub(" ", text)))
    found = []
    for match in _NUMBER.finditer(text):
        if not (values := _readings(match[1][:60])):  # a date or a version, such as 1.2.2024
            found += [(part, {Decimal(part)}) for part in re.findall(r"\d+", match[1])]
            continue
        scaled = {value.scaleb(_POWERS.get((match[2] or match[3] or "").lower(), 0)) for value in values}
        found.append((match[0], scaled if match[2] else scaled | values))  # "5m" may be metres
    return found


def stated(text: str) -> set[Decimal]:
    """The values that a text gives, in digits or in words."""
    values = set()
    for written, readings in figures(text):
        values |= readings | {Decimal(part) for part in re.findall(r"\d+", written) if " " in written.strip()[:4]}
    for first, last in re.findall(r"\b(\d\d)\d\d[–/-](\d\d)\b", text):
        values.add(Decimal(first + last))  # 1914–18
    for first, second, scale in re.findall(r"([a-z]+)(?:-([a-z]+))?(?= (hundred|thousand|[mb]illion)|)", text.lower()):
        if first in _WORDS:
            number = Decimal(_WORDS[first] + _WORDS.get(second, 0))
            values.add(number.scaleb(_POWERS.get(scale, 2)) if scale else number)
    return values


def unsupported(claim: str, evidence: str, calculated: Iterable[Decimal] = ()) -> list[str]:
    """The claim's numbers that are neither in the evidence nor a rounding of something calculated."""
    if not (wanted := figures(claim)):
        return []
    known, results = stated(evidence), list(calculated)
    if re.search(r"\d{4}-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d月", claim):
        known |= {Decimal(n) for n, month in enumerate(MONTHS, 1) if re.search(rf"\b{month}", evidence, re.I)}

    def is_calculated(value: Decimal, written: str) -> bool:
        step = value.normalize() if written[-1].isalpha() else value
        exponent = int(step.as_tuple().exponent)
        rounded = (abs(one).scaleb(-exponent).to_integral_value(ROUND_HALF_UP).scaleb(exponent) for one in results)
        return value in rounded

    return [
        written
        for written, values in wanted
        if not values & known and not any(is_calculated(value, written) for value in values)
    ]
