"""Scales, currencies and measures: how they are spelled, and which can be compared."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Unit:
    scale: int = 0  # a power of ten
    name: str = ""  # "%", "USD", "mg", "year" and so on; "$" and "¥" where the country is not said


NO_UNIT = Unit()

# In the lists of spellings, "_" is a space. Words match in any case, symbols only as given.
_SCALE_WORDS = {
    3: "thousand thousands tausend tsd. tsd mil miles mille milliers 千",
    4: "万 萬",
    5: "lakh lakhs",
    6: "million millions millionen mio. mio mill. mln mn millón millon millones 百万 百萬",
    7: "crore crores 千万 千萬",
    8: "亿 億",
    9: "billion billions bn bln milliarde milliarden mrd. mrd milliard milliards md mds mil_millones "
    "miles_de_millones 十亿 十億",
    12: "trillion trillions tn trn billionen bio. billón billones 万亿 兆",
}
SCALE_WORDS = {word.replace("_", " "): power for power, words in _SCALE_WORDS.items() for word in words.split()}
SCALE_LETTERS = {"k": 3, "K": 3, "m": 6, "M": 6, "mm": 6, "MM": 6, "b": 9, "B": 9, "T": 12}

_DOLLARS = {"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN"}
_CURRENCY_SYMBOLS = {code: code for code in _DOLLARS} | {
    "$": "$", "US$": "USD", "U.S.$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD",
    "HK$": "HKD", "S$": "SGD", "NT$": "TWD", "R$": "BRL", "€": "EUR", "£": "GBP", "¥": "¥", "₹": "INR", "₩": "KRW",
    "₽": "RUB", "Rs.": "INR", "Rs": "INR", "RMB": "CNY", "usd": "USD", "eur": "EUR", "gbp": "GBP", "chf": "CHF",
}  # fmt: skip
_CODES = "EUR GBP JPY CNY CHF INR KRW RUB BRL SEK NOK DKK PLN CZK HUF ZAR TRY AED SAR ILS THB IDR ARS CLP"
_CURRENCY_SYMBOLS |= {code: code for code in _CODES.split()}
_CURRENCY_WORDS = {
    "$": "dollar dollars dólar dólares",
    "USD": "us_dollar us_dollars u.s._dollar u.s._dollars us-dollar united_states_dollars 美元 米ドル",
    "CAD": "canadian_dollar canadian_dollars",
    "AUD": "australian_dollar australian_dollars",
    "HKD": "hong_kong_dollars 港元",
    "EUR": "euro euros 欧元 ユーロ",
    "GBP": "pounds_sterling british_pounds sterling 英镑",
    "JPY": "yen japanese_yen 円 日元",
    "CNY": "yuan renminbi 元 人民币",
    "CHF": "swiss_francs franken",
    "INR": "rupee rupees",
}
_CURRENCIES = {*_CURRENCY_SYMBOLS.values()}
_MAY_MEAN = {"$": _DOLLARS, "¥": {"JPY", "CNY"}, "pound": {"GBP", "lb"}}

# Name: what it measures, its size, its other symbols, its words.
_MEASURES = {
    "%": ("share", "1", "% pp", "percent per_cent pct percentage percentage_point percentage_points prozent "
          "prozentpunkte por_ciento porcentaje pour_cent pourcent パーセント 个百分点"),
    "‰": ("share", "0.1", "‰", "promille"),
    "bp": ("share", "0.01", "bp bps", "basis_point basis_points basispunkte"),
    "cent": ("money", "0.01", "¢", "cent cents centimes céntimos centavos"),
    "µg": ("mass", "1e-6", "µg μg mcg", "microgram micrograms mikrogramm"),
    "mg": ("mass", "1e-3", "mg", "milligram milligrams milligramm milligrammes miligramos 毫克"),
    "g": ("mass", "1", "g", "gram grams gramm gramme grammes gramos 克 グラム"),
    "kg": ("mass", "1e3", "kg Kg KG", "kilogram kilograms kilogramm kilogrammes kilogramos kilo kilos 公斤 千克"),
    "t": ("mass", "1e6", "t", "ton tons tonne tonnes tonnen toneladas metric_tons 吨 トン"),
    "lb": ("lb", "1", "lb lbs", ""),
    "pound": ("pound", "1", "", "pound pounds pfund"),
    "oz": ("oz", "1", "oz", "ounce ounces"),
    "nm": ("length", "1e-9", "nm", "nanometers nanometres"),
    "µm": ("length", "1e-6", "µm μm", "micrometers micrometres"),
    "mm": ("length", "1e-3", "mm", "millimeter millimeters millimetre millimetres millimètres milímetros 毫米"),
    "cm": ("length", "0.01", "cm", "centimeter centimeters centimetre centimetres zentimeter centímetros 厘米"),
    "m": ("length", "1", "m", "meter meters metern metre metres mètre mètres metro metros 米 メートル"),
    "km": ("length", "1e3", "km", "kilometer kilometers kilometern kilometre kilometres kilomètres kilómetros "
           "公里 千米"),
    "inch": ("inches", "1", "", "inch inches"),
    "ft": ("inches", "12", "ft", "foot feet"),
    "mile": ("inches", "63360", "mi", "mile miles meilen millas"),
    "m²": ("area", "1", "m² m2", "square_meters square_metres quadratmeter metros_cuadrados mètres_carrés 平方米"),
    "ha": ("area", "1e4", "ha", "hectare hectares hektar hectáreas 公顷"),
    "km²": ("area", "1e6", "km² km2", "square_kilometers square_kilometres square_km sq_km quadratkilometer "
            "kilómetros_cuadrados kilomètres_carrés 平方公里"),
    "ml": ("volume", "1e-3", "ml mL", "milliliter milliliters millilitres mililitros 毫升"),
    "l": ("volume", "1", "l L", "liter liters litre litres litro litros 升"),
    "m³": ("volume", "1e3", "m³ m3", "cubic_meters cubic_metres kubikmeter 立方米"),
    "km/h": ("km/h", "1", "km/h kph", "kilometers_per_hour kilometres_per_hour"),
    "mph": ("mph", "1", "mph", "miles_per_hour"),
    "°C": ("°C", "1", "°C °_C ℃", "degrees_celsius grad_celsius"),
    "°F": ("°F", "1", "°F °_F ℉", "degrees_fahrenheit"),
    "ms": ("time", "1e-3", "ms", "millisecond milliseconds"),
    "second": ("time", "1", "s sec", "second seconds sekunde sekunden segundos secondes 秒"),
    "minute": ("time", "60", "min mins", "minute minutes minuten minuto minutos 分钟 分間"),
    "hour": ("time", "3600", "h hr hrs", "hour hours stunde stunden hora horas heure heures 小时 个小时 時間"),
    "day": ("time", "86400", "", "day days business_days calendar_days working_days tag tage tagen día días jour "
            "jours 天 日間"),
    "week": ("time", "604800", "", "week weeks woche wochen semana semanas semaine semaines 周 週間"),
    "month": ("months", "1", "", "month months monat monate monaten mes meses mois 个月 個月 ヶ月 か月 カ月"),
    "year": ("months", "12", "yr yrs", "year years anniversary jahr jahre jahren año años ans année années 年 周年"),
}  # fmt: skip
for _prefix, _word, _size in [("", "", "1"), ("k", "kilo", "1e3"), ("M", "mega", "1e6"), ("G", "giga", "1e9"),
                              ("T", "tera", "1e12")]:  # fmt: skip
    for _symbol, _noun in [("W", "watt"), ("Wh", "watt-hour"), ("Hz", "hertz"), ("V", "volt"), ("B", "byte")]:
        _symbols = "" if _prefix + _symbol == "B" else _prefix + _symbol  # a lone B is a billion
        _MEASURES[_prefix + _symbol] = (_noun, _size, _symbols, f"{_word}{_noun} {_word}{_noun}s")


def _by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    return {one.replace("_", " "): name for name, listed in spellings.items() for one in listed.split()}


def any_of(spellings: Iterable[str]) -> str:
    """A pattern for the longest of the spellings that does not end inside a Latin word."""
    by_initial: dict[str, list[str]] = {}  # grouping makes the pattern several times faster
    for one in sorted(spellings, key=lambda one: (-len(one), one)):
        by_initial.setdefault(one[0], []).append(re.escape(one[1:]))
    groups = "|".join(f"{re.escape(initial)}(?:{'|'.join(rests)})" for initial, rests in by_initial.items())
    return f"(?:{groups}){WORD_EDGE}"


LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
WORD_EDGE = f"(?!(?<={LETTER}){LETTER})"
_SYMBOLS = _CURRENCY_SYMBOLS | _by_spelling({name: row[2] for name, row in _MEASURES.items()})
_WORDS = _by_spelling(_CURRENCY_WORDS) | _by_spelling({name: row[3] for name, row in _MEASURES.items()})
CURRENCY_SYMBOL = any_of(_CURRENCY_SYMBOLS)
_SCALE = re.compile(any_of(SCALE_WORDS), re.I)
_NAME = re.compile(f"(?i:{any_of(_WORDS)})|{any_of(_SYMBOLS)}")
_SCALED_CURRENCY = re.compile(f"(?P<letter>[TkKmM]|Md)(?P<currency>EUR|USD|CHF|GBP|SEK|NOK|DKK|[€$£]){WORD_EDGE}")
_LETTER_SCALE = re.compile(f"{any_of(SCALE_LETTERS)}(?![0-9²³&]|-{LETTER})")
_THOUSANDS = re.compile(r"['’]?000(?:['’]?s)?(?![0-9]|[.,][0-9])|(?<=in )1[.,]000(?= (?:€|EUR))")
_GAP = re.compile(r"[ \n*`]{0,4}")
_OF = re.compile(r" ?(?:of |de |d['’])?")
# Where a statement of a unit may start: not inside a word or a number.
_STARTS = re.compile(
    rf"(?<!{LETTER}){LETTER}|[$€£¥₹₩₽%‰°℃μµ千万萬百十亿億兆元円美欧日人]|(?<![0-9.,])['’]?000|(?<=in )1"
)
_AFTER_NUMBER = re.compile(r"(?:[0-9]|(?i:\b(?:a|one|two|three|four|five|six|seven|eight|nine|ten)))[ -]?\Z")
_AFTER_YEAR = re.compile(r"(?<![0-9$€£.,])(?:19|20)[0-9]{2} \Z")
_BEFORE_NUMBER = re.compile(r" ?\(?-?(?!000|(?:19|20)[0-9]{2}\b)[0-9]")
_INTRODUCED = re.compile(r"(?:[(\[:,/] ?|(?i:\b(?:in|en|as a|many) ))\Z")
_ASIDE = re.compile(r"(?:\(s|(?<![^0-9])\([a-z])\Z")  # Price(s), Item 1(g)
_CLOSED = re.compile(r" ?(?:[)\],;?.]|\Z)")


def is_currency(name: str) -> bool:
    return name in _CURRENCIES


def sizes(first: str, second: str) -> tuple[Decimal, Decimal] | None:
    """The size of each of two units on a common measure, or None if one cannot stand for the other."""
    if first == second or second in _MAY_MEAN.get(first, ()) or first in _MAY_MEAN.get(second, ()):
        return Decimal(1), Decimal(1)
    if is_currency(first) and is_currency(second):
        return None
    first_kind, first_size = _MEASURES.get(first, ("money", "1"))[:2]
    second_kind, second_size = _MEASURES.get(second, ("money", "1"))[:2]
    return (Decimal(first_size), Decimal(second_size)) if first_kind == second_kind else None


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def name_of(spelling: str) -> str:
    return _SYMBOLS.get(spelling) or _WORDS.get(spelling.lower(), "")


def _name_at(text: str, position: int) -> tuple[str, int]:
    match = _NAME.match(text, position)
    return (name_of(match[0]), match.end()) if match else ("", position)


def _scaled_currency_at(text: str, position: int) -> tuple[Unit, int] | None:
    """As in TEUR, k€ and M$."""
    match = _SCALED_CURRENCY.match(text, position)
    if not match:
        return None
    scale = {"t": 3, "k": 3, "m": 6, "md": 9}[match["letter"].lower()]
    return Unit(scale, name_of(match["currency"])), match.end()


def units_after(text: str, position: int, currency: str = "") -> tuple[list[Unit], int]:
    """What the words after a figure may mean, likeliest first, and where they end. `currency` stood before it."""
    start = _skip(_GAP, text, position)
    if text.startswith("-", position) and len(_name_at(text, position + 1)[0]) > 1:  # a 2-year term
        start = position + 1
    scaled = _scaled_currency_at(text, start)
    if scaled:
        return [scaled[0]], scaled[1]
    name, name_end = _name_at(text, start)
    word = _SCALE.match(text, start)
    letter = _LETTER_SCALE.match(text, start)
    if word and word.end() > name_end:
        scale, end = SCALE_WORDS.get(word[0].lower(), 0), word.end()
    elif letter and letter.end() >= name_end:
        scale, end = SCALE_LETTERS[letter[0]], letter.end()
    elif name and not (currency and not sizes(currency, name)) and text[position:name_end] != "s":  # not "1990s"
        return [Unit(0, name if currency in ("", "$", "¥") else currency)], name_end
    else:
        return [Unit(0, currency)], position

    counted, counted_end = _name_at(text, _skip(_OF, text, end))
    if currency and not (currency in _MAY_MEAN and counted in _MAY_MEAN[currency]):
        return [Unit(scale, currency)], end
    if is_currency(counted) or (counted and word):
        return [Unit(scale, counted)], counted_end
    if word:
        return [Unit(scale)], end
    # A letter alone: "5m" may be metres, and "4B" a flat.
    if name:
        return ([Unit(0, name), Unit(scale)] if text[start:end] == "m" else [Unit(0, name)]), end
    return ([Unit(scale)] if start == position else [Unit(scale), NO_UNIT]), end


def _stated_at(text: str, start: int, after_currency: bool) -> tuple[Unit, int]:
    """The part of a unit's statement that starts here, and where it ends."""
    scaled = _scaled_currency_at(text, start)
    if scaled:
        return scaled
    name, end = _name_at(text, start)
    if is_currency(name):
        after = _skip(_GAP, text, end)
        letter = _LETTER_SCALE.match(text, after)
        if letter:
            return Unit(SCALE_LETTERS[letter[0]], name), letter.end()
        return Unit(0, name), end
    word = _SCALE.match(text, start)
    letter = _LETTER_SCALE.match(text, start)
    thousands = _THOUSANDS.match(text, start)
    if thousands:
        return Unit(3), thousands.end()
    if not (name or word or letter):
        return NO_UNIT, start
    introduced = _INTRODUCED.search(text, max(0, start - 6), start)
    if word and word.end() > end:
        counted, counted_end = _name_at(text, _skip(_OF, text, word.end()))
        # Not "it reached millions", nor "Nashville, TN".
        is_state = word[0] in ("TN", "MD", "MN")
        if after_currency or counted or (introduced and not is_state) or word[0] == text:
            return Unit(SCALE_WORDS.get(word[0].lower(), 0), counted), counted_end if counted else word.end()
    if word and word[0].lower() == "miles" and (text.endswith("en ", 0, start) or text.startswith(" de ", end)):
        return Unit(3), end
    if name == "%" and (introduced or text[start] == "%"):
        return Unit(0, name), end
    if name and introduced and _CLOSED.match(text, end) and not _ASIDE.search(text, max(0, end - 3), end):
        is_rate = text[start - 1] == "/"
        is_heading = name in ("year", "month", "day") and text[start:end].lower() == name
        return NO_UNIT if is_rate or is_heading else Unit(0, name), end
    if letter and introduced and letter[0] in ("K", "k", "M", "MM"):
        counted, _ = _name_at(text, _skip(_GAP, text, letter.end()))
        if is_currency(counted) or text.startswith(")", letter.end()):
            return Unit(SCALE_LETTERS[letter[0]]), letter.end()
    return NO_UNIT, start


def unit_in(text: str) -> Unit:
    """The unit that a caption, column head, label or question states for bare figures."""
    text = text.replace("：", ":").replace("（", "(").replace("）", ")").replace("％", "%").replace("\xa0", " ")
    scale, name, position = 0, "", 0
    for match in _STARTS.finditer(text):
        start = match.start()
        if start < position:
            continue
        unit, position = _stated_at(text, start, after_currency=is_currency(name))
        if not (unit.scale or unit.name):
            continue
        window = max(0, start - 8)
        if _AFTER_NUMBER.search(text, window, start) and not _AFTER_YEAR.search(text, window, start):
            position = units_after(text, start)[1]  # all of it belongs to that number
        elif unit.scale or not _BEFORE_NUMBER.match(text, position):
            is_exception = "except" in text[max(0, start - 40) : start].lower()
            scale = scale or unit.scale
            if not name and not is_exception:
                name = unit.name
    return Unit(scale, name)
