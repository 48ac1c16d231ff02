"""Figures with their units: read from passages, put through formulas, and written in the unit that a slot asks for."""

import re
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from autoagent.core.errors import Mistake
from autoagent.core.passage import Passage
from autoagent.evidence.citations import as_evidence
from autoagent.evidence.quantities import Quantity, quantities
from autoagent.evidence.results import work_out
from autoagent.evidence.support import Quoted, unsupported
from autoagent.evidence.units import Unit, is_currency, unit_in

SCALE_WORDS = {3: "thousand", 6: "million", 9: "billion", 12: "trillion"}
SIGNS = {"$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
_NAME = re.compile(r"\b[a-z]\w*\b(?!\()")


class Figure(NamedTuple):
    """`value` is as its passage writes it, and `unit` is what its cell, column head or caption says of it."""

    value: Decimal
    unit: Unit
    passage: int
    quote: str = ""
    written: str = ""


class Mention(NamedTuple):
    """A figure where it stands. `head` is its column's, in a table."""

    quantity: Quantity
    head: str
    figure: Figure


def mentions(passage: Passage, text: str = "") -> list[Mention]:
    """The figures of a passage, or of these words of it."""
    found = []
    for head, value in passage.cells or [("", text or passage.text)]:
        around = [unit_in(head), unit_in(passage.cells[0].value), unit_in(passage.heading)] if passage.cells else []
        for one in quantities(value, words=not passage.cells):
            units = [one.unit, *around]
            name = next((unit.name for unit in units if unit.name), "")
            scale = 0 if name == "%" else next((unit.scale for unit in units if unit.scale), 0)
            found.append(Mention(one, head, Figure(one.value, Unit(scale, name), passage.id, text, one.written)))
    return found


def figure_for(said: str, label: str, passage: Passage) -> Figure:
    """The passage's own figure behind what the model wrote. The model decides its sign and scale."""
    written = quantities(said, words=True)
    if not written:
        raise Mistake(f"{said!r} is no number")
    claimed, heading = written[0], as_evidence(passage).heading
    scale = claimed.unit.scale or unit_in(label).scale
    candidates = sorted(mentions(passage), key=lambda one: abs(one.figure.value) != abs(claimed.value))
    for quantity, head, figure in candidates:
        cell = f"{head}: {quantity.written}" if head else quantity.written
        if not unsupported(claimed.written, [Quoted(cell, heading)], label):
            negative = claimed.value < 0 or claimed.bracketed
            same_digits = abs(figure.value) == abs(claimed.value)
            unit = Unit(scale if same_digits else figure.unit.scale, figure.unit.name or claimed.unit.name)
            return figure._replace(value=-abs(figure.value) if negative else abs(figure.value), unit=unit)
    raise Mistake(f"{claimed.written} is not in p{passage.id}")


def names_in(expression: str) -> list[str]:
    return list(dict.fromkeys(_NAME.findall(expression)))


def _written_out(expression: str, figures: Mapping[str, Figure], scale: int, stretch: int = 0) -> str:
    """With each figure and its marker in place of its name, all brought to one scale."""

    def operand(name: re.Match[str]) -> str:
        figure = figures[name[0]]
        shift = figure.unit.scale - scale + stretch if _is_amount(figure, scale) else 0
        text = f"{figure.value:,f}[^p{figure.passage}]"
        if shift:
            text += f" {'*' if shift > 0 else '/'} {10 ** abs(shift)}"
        return f"({text})" if shift or figure.value < 0 else text

    return _NAME.sub(operand, expression)


def _is_amount(figure: Figure, scale: int) -> bool:
    return figure.unit.name != "%" and bool(figure.unit.scale or not scale or is_currency(figure.unit.name))


def working(expression: str, figures: Mapping[str, Figure], wanted: Unit) -> tuple[str, Unit]:
    """The expression over cited figures, and its result's unit. Raises Mistake."""
    unknown = [name for name in names_in(expression) if name not in figures]
    if unknown:
        raise Mistake(f"{unknown[0]} in the formula is neither one of its figures nor a slot with a number")
    used = [figures[name] for name in names_in(expression)]
    scales = {one.unit.scale for one in used if one.unit.name != "%"}
    scale = max(scales, default=0)
    text = _written_out(expression, figures, scale)
    # Stretching the amounts tenfold tells a sum, which keeps their unit, from a ratio, which has none.
    plain, stretched = work_out(text), work_out(_written_out(expression, figures, scale, 1))
    keeps_unit = abs(stretched - 10 * plain) <= abs(plain) / 10**6
    is_ratio = not keeps_unit and abs(stretched - plain) <= abs(plain) / 10**6
    if not (keeps_unit or is_ratio):
        text, scale = _written_out(expression, figures, 0), 0
    names = {one.unit.name for one in used} - {""}
    if all(one.unit.name == "%" for one in used) and used:
        return text, Unit(0, "%" if "/" not in expression or wanted.name == "%" else "")
    if is_ratio:
        has_hundred = bool(re.search(r"\*\s*100\b(?!\.\d)|\b100\s*\*", expression))
        if wanted.name == "%" and not has_hundred:
            return f"({text}) * 100", Unit(0, "%")
        return text, Unit(0, "%" if has_hundred else "")
    currencies = [name for name in names if is_currency(name)]
    alike = len(names) == 1 and keeps_unit and not re.search(r"[*/]\s*\(*[a-z]", expression)
    return text, Unit(scale, currencies[0] if len(currencies) == 1 else names.pop() if alike else "")


def unit_words(unit: Unit) -> str:
    """What follows a result in its footnote."""
    if unit.name == "%":
        return "%"
    scale = SCALE_WORDS.get(unit.scale) or ("万" if unit.scale == 4 else "亿" if unit.scale == 8 else "")
    return "".join(f" {word}" for word in (scale, unit.name) if word)


def written(value: Decimal, unit: Unit, wanted: Unit, decimals: int | None, stated: Unit) -> str:
    """In the scale that is wanted. What its label has `stated` of the unit is not repeated."""
    scale = wanted.scale if wanted.scale and unit.name != "%" and (unit.scale or abs(value) >= 1000) else unit.scale
    amount = value.scaleb(unit.scale - scale)
    if decimals is None:
        places = max(0, -int(amount.normalize().as_tuple().exponent))
        decimals = places if places <= 3 else max(2, 1 - amount.adjusted())
    rounded = _rounded(amount, decimals)
    digits = f"{abs(rounded):,f}"
    sign = "-" if rounded < 0 else ""
    if unit.name == "%":
        return f"{sign}{digits}%"
    if stated.scale == scale and stated.name and (scale or unit.name):
        return f"{sign}{digits}"
    symbol = SIGNS.get(unit.name, "")
    return f"{sign}{symbol}{digits}{unit_words(Unit(scale, '' if symbol else unit.name))}"


def _rounded(amount: Decimal, decimals: int) -> Decimal:
    return amount.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP, Context(prec=120))
