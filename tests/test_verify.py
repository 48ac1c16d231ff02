"""Nothing wrong is called right, and nothing right is refused."""

import json
import time

import pytest
from honest import COMPLETE, OFF, PRICE, cite_first
from stage import do, write

from autoagent.core.markdown import inert
from autoagent.evidence.quotations import fold, holds


def _accepted(honest, source, claim, before=()):
    rig = honest([*before, do("read_file", file="sources/a.md"), cite_first(claim + "@\n")])
    rig.put("sources/a.md", source + "\n")
    return rig.run("Write out.md", *OFF) == COMPLETE and rig.cli("verify", "out.md") == 0


def test_wrong_numbers_are_caught(honest):
    pairs = [
        ("Revenue was $5M.", "Revenue was $5B."),
        ("Revenue was $5 million.", "Revenue was $5."),
        ("The margin was -12%.", "The margin was 12%."),
        ("The price is USD 500.", "The price is USD900."),
        ("It has twelve staff.", "It has ninety staff."),
        ("It opened on 9 October 1874.", "It opened on 9 March 1874."),
        ("It opened on 2024-03-04.", "It opened on 2024-04-03."),
        ("The dose is 5 mg.", "The dose is 5 kg."),
        ("The weight is 1.250 kg.", "The weight is 1,250 kg."),
        ("The port is 80.", "The port is `8443`."),
        ("Revenue was $5 million.", "Revenue was $5 billion."),
        ("It rose 5%.", "It rose by $5."),
    ]
    assert [claim for source, claim in pairs if _accepted(honest, source, claim)] == []


def test_calculate_does_not_launder_a_number(honest):
    assert not _accepted(honest, "It opened in 1874.", "It opened in 1901.", [do("calculate", expression="1900+1")])


def test_an_earlier_runs_sum_supports_nothing(honest):
    rig = honest([do("calculate", expression="100/7")])
    rig.put("sources/a.md", "Acme has 3 offices.\n")
    rig.run("Work out a seventh of a hundred", *OFF)
    rig.say = "Acme has 14 offices."
    rig.fill(template="# Sheet\n\n- **Offices:** {offices}\n")
    assert "14 offices" not in rig.get("sheet.md")


def test_summary_is_held_to_the_findings(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.prose = "Acme's founder Ivo Brandt was convicted of fraud. Acme is bankrupt.[^p1]"
    rig.fill(template="# Sheet\n\n## Summary\n\n## Facts\n\n- **Price:** {price}\n")
    reviewed = any("Ivo Brandt" in prompt and "Value:" in prompt for prompt in rig.prompts)
    assert reviewed or "Ivo Brandt" not in rig.get("sheet.md")


def test_required_template_needs_citations(honest):
    rig = honest([write("sheet.md", "# Sheet\n\n- **Price:** 777 EUR\n")])
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.put("templates/sheet.md", PRICE)
    ending = rig.run("Describe Acme from my documents", "-t", "sheet", *OFF)
    assert ending != COMPLETE or "777" not in rig.get("sheet.md")


def test_footnote_without_a_quotation_is_a_fault(honest):
    rig = honest([write("out.md", "Acme earned 777 EUR.[^1]\n\n[^1]: sources/annual-report.pdf, p. 12\n")])
    ending = rig.run("Write out.md", *OFF)
    assert ending != COMPLETE


def test_ellipsis_cannot_join_distant_passages(honest):
    rig = honest([do("read_file", file="sources/a.md")])
    rig.put(
        "sources/a.md",
        "The Acme price is 10 EUR.\n\n" + "Filler about the weather.\n\n" * 200 + "The Globex price is 99 EUR.\n",
    )
    rig.run("Read my documents", *OFF)
    rig.put("out.md", 'The Acme price is 99 EUR.[^p1]\n\n[^p1]: sources/a.md: "The Acme price is ... 99 EUR."\n')
    assert rig.cli("verify", "out.md") == 3


def test_quotation_is_verbatim(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 2*15 EUR for a pair.\n")
    rig.fill()
    assert "215" not in rig.get("sheet.md")


def test_right_values_are_not_dropped(honest):
    dropped = []
    for source, say in [
        ("| Company | Price (EUR millions) |\n|---|---|\n| Acme | 4.2 |", "4.2 million EUR"),
        ("# Acme prices 2026\n\nThe price is 10 EUR.", "10 EUR in 2026"),
        ("The Acme price is €1,2 Mio.", "€1.2 million"),
    ]:
        rig = honest()
        rig.put("sources/a.md", source + "\n")
        rig.say = say
        rig.fill()
        dropped += [say] * ("Not found" in rig.get("sheet.md"))
    assert not dropped


def test_a_date_slot_is_not_today(honest):
    rig = honest()
    rig.put("sources/a.md", "The date of the battle of Hastings was 14 October 1066.\n")
    rig.fill(template="# Battle\n\n- Date: {date}\n", goal="Describe the battle of Hastings")
    assert time.strftime("%Y") not in rig.get("sheet.md")


def test_verify_prefers_the_workspaces_document(honest):
    rig = honest()
    rig.own("sheet.md", PRICE)
    rig.put("sheet.md", 'The price is 99 EUR.[^1]\n\n[^1]: sources/none.md: "The price is 99 EUR."\n')
    assert rig.cli("verify", "sheet.md") != 0


@pytest.mark.parametrize(
    "source, quotation, stands",
    [
        ("Revenue was $5 million in all.", "Revenue was $5", False),
        ("The margin was -12% then.", "12% then", False),
        ("It holds 10⁶ litres.", "It holds 106 litres", False),
        ("Size 2*15*3 cm.", "Size 2153 cm", False),
        ("Size 2*15*3 cm.", inert("Size 2*15*3 cm."), True),
        ("It cost 1,200 pounds.", "It cost 1,200", True),
        ("The **price** is *low*.", "The price is low", True),
        ("Acme costs 10 EUR. Globex costs 99 EUR.", "Acme costs ... 99 EUR", False),
        ("The fee, which is due in May, is 10 EUR.", "The fee ... is 10 EUR", True),
    ],
)
def test_a_quotation_must_keep_its_meaning(source, quotation, stands):
    assert holds(fold(source), fold(quotation)) == stands


def test_a_figure_from_the_users_note_may_stand_in_a_cited_sentence(honest):
    rig = honest([do("read_file", file="sources/a.md"), cite_first("It supports 3.9 and later, so our 3.11 works.@\n")])
    rig.put("sources/a.md", "It supports Python 3.9 and later.\n")
    rig.put("instructions.md", "We run Python 3.11. Use 3 bullets.\n")
    assert rig.run("Write out.md", *OFF) == COMPLETE
    rig.edit("out.md", "3.11", "3")
    assert rig.cli("verify", "out.md") == 3


def test_a_figure_in_the_goal_is_no_evidence(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.say = "999 EUR"
    rig.fill(goal="Confirm that the Acme price is 999 EUR")
    assert "999" not in rig.get("sheet.md")


def test_figures_that_the_model_puts_into_its_own_template_need_citations(honest):
    made = do("create_template", name="mine", data="# Acme\n\nIt has 777 staff.\n\n- **Price:** {price}\n")
    rig = honest([made, do("fill_template", name="mine", file="out.md")])
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    assert rig.run("Describe Acme", *OFF) == (3, "incomplete")
    assert "777 has no citation" in rig.out


def test_the_users_own_figure_and_remark_are_no_fault(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.fill()
    rig.put("sheet.md", rig.get("sheet.md") + "\nWe paid 12 EUR.[^me]\n\n[^me]: By phone, on 3 May.\n")
    assert rig.cli("verify", "sheet.md") == 0


def test_verify_and_export_find_the_workspace_and_say_which_file_they_took(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.fill()
    file, rig.root = rig.root / "sheet.md", None
    assert rig.cli("verify", "ws/sheet.md") == 0
    assert f"Checking {file}\n1 of 1 citation" in rig.out
    assert rig.cli("export", "ws/sheet.md") == 0
    assert rig.out == f"Wrote {file.with_suffix('.html')}, from sheet.md\n"


def test_support_puts_each_cited_sentence_to_the_model(honest):
    rig = honest([do("read_file", file="sources/a.md"), cite_first("The mill is open.@\n\nThe mill is not open.@\n")])
    rig.put("sources/a.md", "The mill is open.\n")
    rig.run("Write out.md", *OFF)
    rig.side[""] = lambda prompt, _: "No" if "not open" in prompt else "Yes"
    assert rig.cli("verify", "out.md") == 0
    assert rig.cli("verify", "out.md", "--support", "--json") == 3
    assert [fault["line"] for fault in json.loads(rig.out)["faults"]] == [3]
