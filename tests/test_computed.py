"""Calculations and queries: code does them, the footnote shows them, and `verify` redoes them."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from papers import pdf, read_csv, xlsx
from stage import do, slots_in, write
from test_fill import drafts, filled, meaning, value

import autoagent
from autoagent.core.errors import Mistake
from autoagent.evidence import sql
from autoagent.evidence.columns import open_sheets
from autoagent.evidence.results import work_out
from autoagent.evidence.units import Unit
from autoagent.fill.figures import Figure, working
from autoagent.fill.small.figures import plan_in
from autoagent.fill.small.lookups import Lookups

ACCOUNTS = (
    "Table: Results (in thousands of EUR)\n| | 2026 | 2025 |\n|---|---|---|\n"
    "| Sales | 4,800 | 4,000 |\n| Profit | (240) | 0 |\n"
)
ORDERS = 'Day,Shop,Paid\n2026-01-05,Aldi,"1,200.50"\n2026-02-01,Lidl,80\n2026-02-09,aldi,n/a\n2027-03-01,Spar,19.50\n'


def formula(text, decimals=1, **figures):
    cited = [{"name": name, "figure": figure, "passage": passage} for name, (figure, passage) in figures.items()]
    return {"figures": cited, "formula": text, "decimals": decimals}


def faults(stage, old, new):
    stage.put("changed.md", stage.get("out.md").replace(old, new))
    return [fault.text for fault in autoagent.verify("changed.md", workspace=stage.root).faults]


def ask(table, query):
    return open_sheets(read_csv(table.encode())).query(query).rows


@pytest.fixture
def accounts(stage):
    stage.put("sources/a.md", ACCOUNTS)
    stage.put("templates/t.md", "| Sales (EUR millions) | Margin (%) | Growth |\n|---|---|---|\n| {} | {} | {} |\n")
    stage.side["interpret"] = meaning(**{"{}": {"kind": "number"}})
    return stage


def test_a_formula_stands_on_cited_figures_and_other_cells_in_one_scale(accounts):
    said = {
        "s1": value("4.8", "p1"),
        "s2": formula("a / s1", a=("-240 thousand", "p2")),
        "s3": formula("(s1 - a) / a * 100", 0, a=("4,000 thousand", "p1")),
    }
    accounts.side["draft"] = lambda *_: said
    assert filled(accounts).status == "complete"
    text = accounts.get("out.md")
    assert re.sub(r"\[\^p\d+\]", "", text.split("\n")[2]) == "| 4.8 | -5.0% | 20% |"
    assert "Computed: ((-240[^p2]) / 4,800[^p1]) × 100 = -5%" in text
    assert 'sources/a.md, Results (in thousands of EUR): "Sales; 2026: 4,800; 2025: 4,000"' in text
    assert faults(accounts, "", "") == []
    assert "comes to -5" in faults(accounts, "= -5%", "= -6%")[-1]
    assert "not in [^p2]" in str(
        faults(accounts, "240[^p2]) / 4,800[^p1]) × 100 = -5", "480[^p2]) / 4,800[^p1]) × 100 = -10")
    )
    assert "is not in the quotation" in faults(accounts, "-5.0%", "5.0%")[0]


@pytest.mark.parametrize(
    "wrong, cause",
    [
        (formula("a / b", a=("240", "p2"), b=("0", "p2")), "divides by zero"),
        (formula("a / b", a=("240", "p2")), "b in the formula"),
        (formula("a * 1.19", a=("240", "p2")), "gives 1.19"),
        (formula("a * 2", a=("241", "p2")), "241 is not in p2"),
        (formula("a * 2", a=("240", "p99")), "not among the passages"),
        (formula("s1 * 2"), "has no value"),
    ],
)
def test_a_bad_formula_goes_back_with_its_cause(accounts, wrong, cause):
    accounts.side["draft"] = lambda prompt, _: {
        key: wrong if key == "s2" else {"absent": ""} for key in slots_in(prompt)
    }
    filled(accounts)
    assert cause in drafts(accounts)[1]


def test_a_query_fills_a_slot_after_a_failure_and_verify_redoes_it(stage):
    stage.put("sources/orders.csv", ORDERS)
    stage.put("templates/t.md", "Spent: {in all}\n")
    tries = iter(["SELECT SUM(cost) FROM t", "SELECT SUM(paid)\nFROM t -- all"])
    stage.side["draft"] = lambda *_: {"s1": {"file": "orders.csv", "sql": next(tries)}}
    assert filled(stage).status == "complete"
    assert "no such column: cost" in drafts(stage)[1]
    assert (
        stage.get("out.md")
        == 'Spent: 1300[^p5]\n\n[^p5]: sources/orders.csv, query `SELECT SUM(paid) FROM t`: "1300"\n'
    )
    assert "another result" in faults(stage, "1300", "1400")[0]
    assert "another result" in faults(stage, "SUM", "MAX")[0]


def test_query_table_and_calculate_give_results_that_can_be_cited(stage):
    stage.put(
        "sources/a.xlsx", xlsx(Old=[["Boat", "Crew"], ["Tern", 3]], New=[["Boat", "Crew"], ["Auk", 4], ["Skua", 5]])
    )
    query = do("query_table", file="a.xlsx", sql="select sum(crew) from new")
    report = write("out.md", "They carry 9.[^p4] That is 4.5 each.[^p5]\n")
    ended = stage.run("Count", query, do("calculate", expression="9[^p4] / 2"), report, offline=True)
    assert stage.outputs[:2] == ["[^p4] 9", "[^p5] 9 / 2 = 4.5"]
    assert ended.status == "complete"
    assert "sources/a.xlsx, sheet New, query" in stage.get("out.md")


@pytest.mark.parametrize("expression", ["1900 + 1", "555", "1874[^p1] + 27", "1901[^p1] * 1"])
def test_calculate_launders_no_number(stage, expression):
    stage.put("sources/a.md", "It opened in 1874.")
    stage.run("Add", do("read_file", file="a.md"), do("calculate", expression=expression), offline=True)
    assert "cannot be cited" in stage.outputs[1]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "DROP TABLE t",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA table_info(t)",
        "SELECT sql FROM sqlite_master",
        "SELECT shop FROM t; DELETE FROM t",
        "SELECT 777",
        "SELECT 777 FROM t",
        'SELECT "invented", shop FROM t',
        "SELECT random(), shop FROM t",
        "SELECT zeroblob(999999999), shop FROM t",
    ],
)
def test_a_query_changes_nothing_and_reads_nothing_else(query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheets = open_sheets(read_csv(ORDERS.encode()))
    with pytest.raises(Mistake):
        sheets.query(query)
    assert sheets.query("SELECT COUNT(*) FROM t").rows == [(4,)]
    assert list(tmp_path.iterdir()) == []


def test_an_endless_query_is_stopped(monkeypatch):
    monkeypatch.setattr(sql, "SECONDS", 0.1)
    with pytest.raises(Mistake, match="longer than the limit"):
        ask(ORDERS, "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT MAX(x + paid) FROM n, t")


@pytest.mark.parametrize(
    "table, query, result",
    [
        ("Ort;Betrag\nA;1.200,50 €\nB;3,00 €\n", "SELECT SUM(betrag) FROM t", 1203.5),
        ("Name,Sum\nA,(5)\nB,$12\nC,–\n", "SELECT MIN(sum) FROM t", -5),
        ("Zip,N\n00501,1\n10001,2\n", "SELECT zip FROM t WHERE n = 1", "00501"),
        ("Day,N\n25/03/2026,1\n02/04/2026,2\n", "SELECT MAX(day) FROM t", "2026-04-02"),
        ("Day,N\n01/03/2026,1\n02/04/2026,2\n", "SELECT MAX(day) FROM t", "02/04/2026"),
        ("Shop,Paid\nA,100\nB,50\nC,70\nSumme,220\n", "SELECT SUM(paid) FROM t", 220),
        ("Shop,Paid\nA,1\nB,2\nC,3\n", "SELECT SUM(paid) FROM t", 6),
        ("Order,Order,城市\n1,2,北京\n", "SELECT 城市 FROM t WHERE order_ = 1", "北京"),
    ],
)
def test_columns_as_people_fill_them(table, query, result):
    assert ask(table, query) == [(result,)]


@pytest.mark.parametrize(
    "question, filters, take, column, result",
    [
        ("How often at Aldi?", ["shop has aldi"], "count", "shop", [2]),
        ("What was paid in 2026?", ["day has 2026"], "sum", "paid", [1280.5]),
        ("Which came after Lidl?", ["shop has lidl"], "next row", "shop", ["aldi"]),
        ("Was Lidl or Spar dearer?", ["shop has lidl", "shop has spar"], "highest paid", "day", ["Lidl"]),
        ("Which cost over 50?", ["paid > 50"], "all", "shop", ["Aldi", "Lidl"]),
    ],
)
def test_a_small_models_look_ups_become_sql(question, filters, take, column, result):
    sheets = open_sheets(read_csv(ORDERS.encode()))
    query = Lookups(sheets.relations[0], question).sql(filters, take, column)
    assert [row[0] for row in sheets.query(query).rows] == result


def test_a_cell_with_no_number_is_not_the_lowest():
    sheets = open_sheets(read_csv(b"Name,Size\na,3 acts\nb,unknown\nc,2 acts\n"))
    query = Lookups(sheets.relations[0], "Which is shortest?").sql([], "lowest size", "name")
    assert sheets.query(query).rows == [("c",)]


@given(st.text("ab'%\"; -(", min_size=1, max_size=8))
def test_no_cell_or_question_breaks_a_look_up(text):
    cell = text.replace('"', '""')
    sheets = open_sheets(read_csv(f'Name,N\n"x {cell} y",1\nz,2\n'.encode()))
    lookups = Lookups(sheets.relations[0], f"x {text} y?")
    for name in lookups.named:
        assert sheets.query(lookups.sql([name], "all", "n")).rows == [(1,)]


@given(st.integers(1, 10**6), st.integers(1, 10**6), st.sampled_from([0, 3, 6]), st.sampled_from([0, 3, 6]))
def test_figures_in_different_scales_are_brought_to_one(first, second, one_scale, other_scale):
    figures = {
        "a": Figure(Decimal(first), Unit(one_scale, "EUR"), 1),
        "b": Figure(Decimal(second), Unit(other_scale, "EUR"), 2),
    }
    a, b = first * 10**one_scale, second * 10**other_scale
    for expression, expected in (("a + b", a + b), ("a / b", a / b)):
        text, unit = working(expression, figures, Unit())
        assert float(work_out(text).scaleb(unit.scale)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "words, expression, names",
    [
        ("year-end stock", "a", ["year-end stock"]),
        (
            "(loans 2020) / ((stock 2019 + stock 2020) / 2)",
            "(a) / ((b + c) / 2)",
            ["loans 2020", "stock 2019", "stock 2020"],
        ),
        ("rate = wages (gross) - tax", "a - b", ["wages", "tax"]),
        ("stock / 1000", "a", ["stock"]),
        ("((broken +", "a", ["wanted"]),
    ],
)
def test_a_formula_in_words_is_taken_apart(words, expression, names):
    plan = plan_in("wanted", [], words)
    assert (plan.expression, list(plan.names.values())) == (expression, names)


def test_a_page_is_read_by_number_and_one_file_can_be_searched(stage):
    stage.put(
        "sources/a.pdf", pdf(*(f"Chapter {n} is about the quay. " * 40 for n in range(1, 30)), "The lamp is red.")
    )
    stage.put("sources/b.md", "The lamp is green.")
    reads = [do("read_file", file="a.pdf", page=page) for page in (2, "2-3", 99)]
    stage.run(
        "Read", *reads, do("read_file", file="a.pdf"), do("search_files", directory="sources/a.pdf", query="lamp")
    )
    assert set(re.findall(r"Chapter (\d+)", stage.outputs[0])) == {"2"}
    assert set(re.findall(r"Chapter (\d+)", stage.outputs[1])) == {"2", "3"}
    assert "p. 1 to p. 30" in stage.outputs[2]
    assert "It ends at p. 30" in stage.outputs[3]
    assert re.fullmatch(r"\[\^p\d+\] sources/a.pdf, p. 30: The lamp is red.", stage.outputs[4])
