import datetime
import time
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import parse_number, quantities
from autoagent.evidence.support import Quoted, figures, unsupported
from autoagent.evidence.units import Unit, is_currency, unit_in

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def cases(table):
    """Rows of claim | quotation | heading | label."""
    return [line.strip() for line in table.strip().splitlines()]


def missing(case):
    claim, text, heading, label = [*(part.strip() for part in case.split("|")), "", ""][:4]
    return unsupported(claim, [Quoted(text, heading)], label)


REFUSED = """
    $5M | $5B
    $5 | $5 million
    $5 billion | $5 million
    $5 million | $5
    12% | The margin was -12%.
    -12% | 12%
    fell 12% | −12%
    5 kg | 5 mg
    It rose by $5. | It rose 5%.
    500 EUR | USD 500
    €500 | $500
    CAD 500 | US$500
    9 March 1874 | 9 October 1874
    9 March | 9 October
    9 October 1875 | 9 October 1874 and 1875
    March 1932 | October 1932
    2024-04-03 | 2024-03-04
    4/3/2024 | 3/4/2024
    2012-04-09 | 04.09.2012
    USD900 | USD 500
    ninety staff | twelve staff
    ten staff | twelve staff
    drei Monate | zwei Monate
    三年 | 两年
    1,250 kg | 1.250 kg
    1.250 kg | 1,250 kg
    The port is `8443`. | The port is 80.
    8440 | port 8443
    2 years | 2 months
    two years | two (2) months
    2 months | 2-3 years
    $1 | one of the best
    $5 million | It cost $5 and reached millions
    1870 | 1874
    about 1870 | 1874
    $2 billion | $1.577 billion
    $1.5 billion | $1.577 billion
    1.2 | 1.25
    120 | 1,200
    12 | 1.2
    200 | 1 200 000 people
    11 | It happened once.
    10 | 十分重要
    3.11.8 | 3.11.7
    10-Q | 10-K
    A350 | A380
    Q3 | Q2
    $3 | the third time
    9 staff | 9 October 1874
    5 | https://example.org/5
    $1,577 billion | (1,577) | (Millions)
    €1,577 million | 1,577 | Dollars in millions
    €1,577 | 1,577 | Dollars in millions
    12 million | 12% | (Millions)
    $2,018 million | Net sales; 2018: $32,765 | (Millions)
    4.2 EUR | Company: Acme; Price (EUR millions): 4.2
    7 million | Price (EUR millions): 4.2; Staff: 7
    611.3 | $611.3 billion | | Revenue ($M)
    1,577 | 1,577 | (in thousands) | Revenue ($M)
    5 | €5 million | | Revenue ($M)
    123456789012345678901234567891 | 123456789012345678901234567890
"""
ACCEPTED = """
    1200 | 1,200 people
    1,200 | 1.200 Mitarbeiter
    1.2 million | 1 200 000 people
    633 | Sales 553 633
    $5m | 5,000,000
    5 metres | 5m
    3.50 | 3,5 Prozent
    25 boats | twenty-five boats
    124 | one hundred and twenty-four
    200 | between one hundred and two hundred
    324 | dreihundertvierundzwanzig
    97 | quatre-vingt-dix-sept
    35 | treinta y cinco
    11 years | once años
    $5 million | five million dollars
    500,000 | half a million
    12% | 百分之十二
    1932-03-09 | 9 March 1932
    until 1918 | 1914–18
    １２万 | 120000
    120 million yen | 1億2000万円
    611,300 | $611.3 billion | | Revenue ($M)
    611,300 (2023) | $611.3 billion in 2023 | | Revenue ($M)
    1,577 | Capex: 1,577 | | Capex ($M)
    $1,577 million | (1,577) | (Millions)
    1,577 | (1,577) | (Millions)
    1577 | (1,577) | (Millions)
    -1,577 | $(1,577) | (Millions)
    $1.6 billion | (1,577) | (Millions)
    $32.8 billion in FY2018 | Net sales; 2018: $32,765; 2017: $31,657 | (Millions)
    $32,765 million | Net sales (millions); 2018: $32,765
    $31,657 million | Net sales $ 32,765 $ 31,657 | (Millions)
    $8.89 | Per share; 2018: $8.89 | (in millions, except per share data)
    22.4% | Margin; 2018: 22.4 | Dollars in millions
    4.2 million EUR | Company: Acme; Price (EUR millions): 4.2
    4.2 | Company: Acme; Price (EUR millions): 4.2
    0.01 | 0.0142
    5% | 4.81%
    1.3 | 1.25
    -1.3 | -1.25
    about 1,200 | 1,234
    2012-09-04 | 9/4/12
    9/4/12 | 9/4/12
    1874 | 9 October 1874
    October 1874 | 9 October 1874
    9 October | October 9, 1874
    9 October 1874 | 9–12 October 1874
    March 1932 | in March and April 1932
    10 EUR in 2026 | The price is 10 EUR. | Acme prices 2026
    March 2026 | The price is 10 EUR. | Prices of 3 March 2026
    December 31, 2018 | Years ended December 31; 2018: 5
    1874 | 一八七四年
    2 years | two (2) years
    2 years | the second anniversary
    24 months | 2 years
    a 2-year term | twenty-four months
    3 years | 三年
    1.5 km | 1,500 m
    500 mg | 0.5 g
    €1.2 million | €1,2 Mio.
    €1.2 billion | 1.234 Mio. €
    €500,000 | TEUR 500
    $0.50 | 50 cents
    5 | 5 kg
    5 kg | Weight: 5
    USD 5 | $5
    $5 | 5 Canadian dollars
    ¥5 | JPY 5
    ¥5 | 5元
    £1,200 | 1,200 pounds
    $5 million | $5-10 million
    20 | 10-20
    10% | 5%-10%
    3.11.7 | Python 3.11.7.
    Python 3.11 | Python 3.11.7
    its 10-K | Form 10-K
    COVID-19 | COVID-19
    Q3 | the third quarter
    CO2 | carbon dioxide
    2.5 | 2½
    Revenue ($M): 611,300 | $611.3 billion
    €5,000 | 5 | in 1.000 €
    24-36 months | 2-3 years
    1,250 tonnes | 1.250 Tonnen
    12 people | on 5 May 12 people came
    $1500 | It costs 1500 per seat: a lot
    $1,577 million | Dollars in millions: Capex; 2018: 1,577
    one of the first, both | nothing
    Once, an elf would seize it. Es sei so. Ten en cuenta. | nothing
    一些人十分高兴，千万不要去四川 | nothing
"""


@pytest.mark.parametrize("case", cases(REFUSED))
def test_a_different_quantity_is_refused(case):
    assert missing(case)


@pytest.mark.parametrize("case", cases(ACCEPTED))
def test_the_same_quantity_is_accepted(case):
    assert missing(case) == []


@pytest.mark.parametrize(
    "text, unit",
    [
        ("(in millions, except per share data)", Unit(6)),
        ("(in millions, except percentages)", Unit(6)),
        ("in millions, except shares in thousands", Unit(6)),
        ("(Millions)", Unit(6)),
        ("Dollars in thousands", Unit(3, "$")),
        ("Revenue ($M)", Unit(6, "$")),
        ("Price (EUR millions)", Unit(6, "EUR")),
        ("What was 3M's FY2018 revenue in USD billions?", Unit(9, "USD")),
        ("in Mio. €", Unit(6, "EUR")),
        ("TEUR", Unit(3, "EUR")),
        ("$000", Unit(3, "$")),
        ("£'000", Unit(3, "GBP")),
        ("(000s)", Unit(3)),
        ("en miles de euros", Unit(3, "EUR")),
        ("单位：万元", Unit(4, "CNY")),
        ("Margin (%)", Unit(0, "%")),
        ("in percent", Unit(0, "%")),
        ("Weight (kg)", Unit(0, "kg")),
        ("Length (m)", Unit(0, "m")),
        ("Distance in miles", Unit(0, "mile")),
        ("Term (years)", Unit(0, "year")),
        ("A deal of $5 million", Unit()),
        ("5 million euros and 10,000 staff", Unit()),
        ("3M", Unit()),
        ("Nashville, TN", Unit()),
        ("Item 1(g)", Unit()),
        ("Year ended December 31", Unit()),
        ("Price(s)", Unit()),
    ],
)
def test_the_unit_that_a_caption_states(text, unit):
    assert unit_in(text) == unit


def test_currencies():
    assert [name for name in ["USD", "$", "%", "kg", ""] if is_currency(name)] == ["USD", "$"]


def test_quantities_keep_their_place_sign_and_unit():
    text = "On 9 May 2020, $(1,577) and −3.5% in FY2018; COVID-19 cost 10-20 million, see https://example.org/7"
    found = quantities(text)
    assert [one.written for one in found] == ["$(1,577)", "−3.5%", "2018", "19", "10", "20 million"]
    assert [one.value for one in found] == [1577, Decimal("-3.5"), 2018, 19, 10, 20]
    assert [one.unit for one in found[:2]] == [Unit(0, "$"), Unit(0, "%")]
    assert [one.written for one in found if one.bracketed] == ["$(1,577)"]


def test_figures_are_those_in_digits():
    assert figures("Two ships emitted CO2 for $5 million on 9 May 2020.[^1]") == ["$5 million", "9 May 2020"]


@pytest.mark.parametrize(
    "text, readings",
    [
        ("2012-09-04T10:00", [(2012, 9, 4)]),
        ("9/4/12", [(2012, 9, 4), (2012, 4, 9)]),
        ("04.09.2012", [(2012, 9, 4)]),
        ("31-Dec-18", [(2018, 12, 31)]),
        ("Oct. 9th 1874", [(1874, 10, 9)]),
        ("the 18th day of April, 2001", [(2001, 4, 18)]),
        ("this 8th day of February 1999", [(1999, 2, 8)]),
        ("the twenty-first day of June, 1999", [(1999, 6, 21)]),
        ("March 1932", [(1932, 3, 0)]),
        ("9. Oktober 1874", [(1874, 10, 9)]),
        ("9 de octubre de 1874", [(1874, 10, 9)]),
        ("1er août 1874", [(1874, 8, 1)]),
        ("2012年9月4日", [(2012, 9, 4)]),
        ("一八七四年", [(1874, 0, 0)]),
        ("Section 5 may apply as they march 20 miles", []),
        ("In March 5,000 came", []),
        ("3.11.7", []),
    ],
)
def test_dates(text, readings):
    assert [reading for date in dates(text) for reading in date.readings] == readings


@pytest.mark.parametrize(
    "cell, value",
    [
        ("1,200", "1200"),
        ("553 633", "553633"),
        ("1.200,50 €", "1200.50"),
        ("$4.20", "4.20"),
        ("−3", "-3"),
        ("12%", "12"),
        ("$(1,577)", "-1577"),
        (" 1.5E-3 ", "0.0015"),
    ],
)
def test_a_cell_that_is_a_number(cell, value):
    assert parse_number(cell) == Decimal(value)


@pytest.mark.parametrize("cell", ["", ".", "Acme", "NaN", "5 kg", "1.2.3", "2012-09-04", "(5", "10-20", "²"])
def test_a_cell_that_is_no_number(cell):
    assert parse_number(cell) is None


def test_the_decimal_comma_decides_a_doubtful_cell():
    assert parse_number("1,200", decimal_comma=True) == Decimal("1.2")
    assert parse_number("1.200", decimal_comma=True) == 1200


def spellings(number):
    grouped = f"{number:,}"
    millions = f"{Decimal(number).scaleb(-6):f}"
    return [f"${number}", f"USD {grouped}", f"{grouped.replace(',', ' ')} dollars", f"${millions} million"]


@quick
@given(st.integers(1, 10**12), st.integers(0, 3), st.integers(0, 3))
def test_any_respelling_is_accepted(number, first, second):
    assert unsupported(spellings(number)[first], [Quoted(f"It cost {spellings(number)[second]} in all.")]) == []


@quick
@given(st.integers(1, 10**12), st.integers(1, 9), st.integers(0, 12), st.integers(0, 3))
def test_any_changed_digit_is_caught(number, change, place, spelling):
    assert unsupported(spellings(number + change * 10**place)[spelling], [Quoted(f"It cost ${number:,}.")])


PARTS = st.tuples(
    st.sampled_from(["", "-"]),
    st.sampled_from(["", " million", " billion"]),
    st.sampled_from([" USD", " EUR", " kg", " percent", " years"]),
)


@quick
@given(st.integers(1, 999), PARTS, PARTS)
def test_any_change_of_sign_scale_or_unit_is_caught(number, claimed, quoted):
    claim, text = (f"It was {sign}{number}{scale}{name}." for sign, scale, name in (claimed, quoted))
    assert bool(unsupported(claim, [Quoted(text)])) == (claimed != quoted)


FORMATS = st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%b. %d, %Y", "%Y年%m月%d日"])


@quick
@given(st.dates(datetime.date(1500, 1, 1), datetime.date(2100, 1, 1)), st.integers(0, 400), FORMATS, FORMATS)
def test_a_date_backs_itself_and_no_other(day, shift, first, second):
    claim = (day + datetime.timedelta(shift)).strftime(first)
    assert bool(unsupported(claim, [Quoted(day.strftime(second))])) == bool(shift)


PIECES = [*"0123456789 .,-()$%/:;'½万年月十〇ſİ²", "000", "May ", " million", "two ", "hundred ", "e", "FY", "; ", ": "]
NOISE = st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=30).map("".join))


@quick
@given(NOISE, NOISE)
def test_any_text_is_read_and_backs_itself(text, other):
    parse_number(text)
    unsupported(text, [Quoted(other, text)], other)
    assert all(text[one.start : one.end] == one.written for one in quantities(text, words=True))
    assert unsupported(text, [Quoted(text)]) == []


@pytest.mark.parametrize("piece", ["1", "1,", "111 ", "two ", "hundred ", "$", "(", " ", "十", "9 May ", "a: 1; "])
def test_long_texts_take_no_long_time(piece):
    text = piece * 3000
    started = time.process_time()
    unsupported(text, [Quoted(text, text)], text)
    assert time.process_time() - started < 3
