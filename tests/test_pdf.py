"""A PDF's layout survives as markdown."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from pdf_pages import BOLD, CHINESE, TYPEWRITER, lines, pdf, row, rule, sideways, text

from autoagent.core.errors import Refused
from autoagent.sources.document import Document
from autoagent.sources.formats.readers import read_document

PLACES = (50, 300, 380)
HARVEST = (
    row(100, PLACES, "Fruit", "Picked", "Sold", font=BOLD)
    + row(114, PLACES, "Apples", "120", "95")
    + row(128, PLACES, "Pears", "80", "61")
)
HARVEST_TABLE = "| Fruit | Picked | Sold |\n| --- | --- | --- |\n| Apples | 120 | 95 |\n| Pears | 80 | 61 |"
LEFT = (
    "The river rises in the hills and runs to the",
    "west through a valley that the ice has cut,",
    "where it feeds the mills of three villages and",
    "then widens into a shallow lake.",
)
RIGHT = (
    "Herons nest along the shore of the lake in",
    "spring, and the wardens count them from a",
    "boat on the first calm morning of the month",
    "before the reeds grow tall.",
)


def read_pdf(data):
    found = read_document(data, "a.pdf")
    return SimpleNamespace(pages=[Document([part]).text for part in found.parts], title=found.title)


def read(*parts):
    return read_pdf(pdf("".join(parts))).pages[0]


def test_pages_and_title():
    found = read_pdf(pdf(text(50, 100, "One"), "", text(50, 100, "An orchard"), title="Orchard"))
    assert found.pages == ["One", "", "An orchard"]
    assert found.title == "Orchard"


def test_what_cannot_be_read_is_refused():
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >> /ID [<00> <00>]"
    with pytest.raises(Refused, match="it has a password"):
        read_pdf(pdf(HARVEST, trailer=lock))
    with pytest.raises(Refused, match="it is a damaged PDF"):
        read_pdf(b"%PDF-1.4 and no more")
    with pytest.raises(Refused, match="it has no text"):
        read_pdf(pdf(rule(100, 50, 300)))
    with pytest.raises(Refused, match="limit of 5,000 pages"):
        read_pdf(pdf(*[""] * 5001))


def test_threads_may_read_at_once():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(read, [HARVEST] * 12))
    assert found == [HARVEST_TABLE] * 12


def test_headings_and_paragraphs():
    page = read(text(50, 60, "The valley", size=16), lines(50, 90, *LEFT), text(50, 160, "Birds", BOLD))
    assert page == f"## The valley\n\n{' '.join(LEFT)}\n\n## Birds"


def test_a_hyphen_at_the_end_of_a_line_stays_only_in_a_compound():
    page = read(
        lines(50, 90, "The long-term plan needs the agree-", "ment of all who hold any of the long-", "term lets.")
    )
    assert page == "The long-term plan needs the agreement of all who hold any of the long-term lets."


def test_two_columns_read_one_after_the_other():
    by_column = lines(50, 100, *LEFT) + lines(280, 100, *RIGHT)
    by_line = "".join(row(100 + 12 * n, (50, 280), LEFT[n], RIGHT[n]) for n in range(4))
    assert read(by_column) == f"{' '.join(LEFT)}\n\n{' '.join(RIGHT)}"
    assert read(by_line) == f"{' '.join(LEFT)}\n\n{' '.join(RIGHT)}"


def test_numbered_clauses_are_paragraphs():
    page = read(text(50, 100, "7."), lines(80, 100, *LEFT), text(50, 148, "8."), lines(80, 148, *RIGHT))
    assert page == f"7. {' '.join(LEFT)}\n\n8. {' '.join(RIGHT)}"


def test_justified_lines_are_no_table():
    page = read(
        text(50, 100, "the mill and the weir are", spacing=8), text(50, 112, "the work of the monks", spacing=9)
    )
    assert page == "the mill and the weir are the work of the monks"


def test_a_figure_keeps_its_row_its_year_and_its_unit():
    signed = (50, 290, 310, 370, 390)
    page = read(
        text(50, 60, "Orchard accounts", BOLD),
        text(50, 72, "(in thousands)"),
        text(295, 100, "Year ended March 31,", BOLD),
        row(114, (305, 385), "2031", "2030", font=BOLD),
        text(50, 128, "Takings", BOLD),
        row(142, signed, "Cider", "$", "1,577", "$", "(940"),
        text(415, 142, ")"),
        text(50, 156, "Fruit sold at the gate and at the"),
        row(168, (60, 310, 390), "weekly market", "212", "198"),
        row(182, (50, 310, 390), "Grants", "", "75"),
    )
    assert page.split("\n\n")[-1].split("\n") == [
        "Table: Orchard accounts (in thousands)",
        "|  | Year ended March 31, 2031 | Year ended March 31, 2030 |",
        "| --- | --- | --- |",
        "| Takings |  |  |",
        "| Cider | $1,577 | $(940) |",
        "| Fruit sold at the gate and at the weekly market | 212 | 198 |",
        "| Grants |  | 75 |",
    ]


def test_heads_span_their_own_columns():
    places = (50, 200, 260, 340, 400)
    page = read(
        row(86, (225, 365), "North", "South"),
        row(100, places, "Model", "Mean", "Best", "Mean", "Best"),
        rule(104, 50, 430),
        row(116, places, "Small", "61.2", "70.4", "58.0", "66.1"),
        row(130, places, "Large", "72.9", "80.3", "69.5", "77.7"),
    )
    assert page.startswith("| Model | North Mean | North Best | South Mean | South Best |")


def test_a_note_at_the_top_of_the_page_reaches_every_table():
    second = text(50, 200, "Berries", BOLD) + row(220, PLACES, "Red", "5", "4") + row(234, PLACES, "Black", "7", "6")
    page = read(text(50, 70, "(in tonnes)"), HARVEST, second)
    assert "Table: (in tonnes)\n| Fruit |" in page
    assert "Table: Berries (in tonnes)\n|  |  |  |\n| --- | --- | --- |\n| Red | 5 | 4 |" in page


def test_a_sentence_introduces_a_table():
    page = read(text(50, 76, "It was a wet year. The growers reported the following weights, in tonnes:"), HARVEST)
    assert page.endswith(f"Table: The growers reported the following weights, in tonnes:\n{HARVEST_TABLE}")


def test_a_table_goes_on_over_the_page():
    rest = row(60, PLACES, "Plums", "44", "40") + row(74, PLACES, "Figs | dates", "9", "8")
    pages = read_pdf(pdf(text(50, 80, "Harvest", BOLD) + HARVEST, rest)).pages
    assert pages[1].startswith("Table: Harvest\n| Fruit | Picked | Sold |\n")
    assert pages[1].endswith("| Figs \\| dates | 9 | 8 |")


def test_a_german_invoice():
    places = (50, 90, 300, 360, 450)
    page = read(
        row(100, places, "Pos.", "Bezeichnung", "Menge", "Einzelpreis", "Gesamt", font=BOLD),
        row(116, places, "1", "Gießkanne aus Zink mit", "2", "12,50 €", "25,00 €"),
        text(90, 128, "abnehmbarer Brause"),
        row(144, places, "2", "Schubkarre", "1", "1.089,00 €", "1.089,00 €"),
        row(164, places, "", "", "", "Summe", "1.114,00 €"),
    )
    assert page.split("\n") == [
        "| Pos. | Bezeichnung | Menge | Einzelpreis | Gesamt |",
        "| --- | --- | --- | --- | --- |",
        "| 1 | Gießkanne aus Zink mit abnehmbarer Brause | 2 | 12,50 € | 25,00 € |",
        "| 2 | Schubkarre | 1 | 1.089,00 € | 1.089,00 € |",
        "|  |  |  | Summe | 1.114,00 € |",
    ]


def test_a_ruled_table_of_text():
    page = read(
        row(100, (50, 160, 340), "Task", "How", "Who", font=BOLD),
        lines(50, 118, "Winter", "Pruning") + lines(160, 118, "Cut out dead wood.", "Burn it.") + text(340, 118, "Ana"),
        text(50, 148, "Picking") + lines(160, 148, "Lift and twist.", "Never pull.") + text(340, 148, "Ben"),
        *(rule(y, 45, 400) for y in (88, 105, 135, 165)),
    )
    assert page.split("\n")[2:] == [
        "| Winter Pruning | Cut out dead wood. Burn it. | Ana |",
        "| Picking | Lift and twist. Never pull. | Ben |",
    ]


def test_chinese():
    page = read(
        lines(50, 60, "果园位于河谷的南坡今年春天雨水充足所以苹果和梨的", "收成都比去年好。", font=CHINESE),
        text(50, 100, "单位：吨", CHINESE),
        row(120, PLACES, "品种", "2031年", "2030年", font=CHINESE),
        row(134, PLACES, "苹果", "120", "95", font=CHINESE),
        row(148, PLACES, "香梨", "80", "61", font=CHINESE),
    )
    assert page.startswith("果园位于河谷的南坡今年春天雨水充足所以苹果和梨的收成都比去年好。\n\n")
    assert "单位：吨 品种\n| 品种 | 2031年 | 2030年 |\n| --- | --- | --- |\n| 苹果 | 120 | 95 |" in page


def test_a_typewritten_table_and_one_with_dots():
    typed = lines(50, 100, "Red apples    120   95", "Ripe pears     80   61", font=TYPEWRITER)
    dotted = lines(50, 100, "Apples ........................ 120", "Pears ......................... 80")
    assert read(typed).endswith("| Red apples | 120 | 95 |\n| Ripe pears | 80 | 61 |")
    assert read(dotted).endswith("| Apples | 120 |\n| Pears | 80 |")


def test_a_table_that_lies_on_its_side():
    assert read(sideways(HARVEST)) == HARVEST_TABLE


def test_the_mark_of_a_note_does_not_change_a_number():
    page = read(text(50, 100, "We sold 120"), text(105.6, 96, "3", size=6), text(112, 100, "crates."))
    assert page == "We sold 120³ crates."


def test_signatures_stay_with_their_party():
    page = read(
        row(100, (50, 300), "MILL LTD", "WEIR GMBH", font=BOLD),
        row(120, (50, 300), "Name: Ana Roe", "Name: Ben Doe"),
        row(132, (50, 300), "Title: Director", "Title: Partner"),
    )
    assert page.endswith("| Name: Ana Roe | Name: Ben Doe |\n| Title: Director | Title: Partner |")


def test_running_heads_and_page_numbers_go():
    pages = [text(50, 30, "River survey") + lines(50, 100, *LEFT) + text(290, 800, str(n)) for n in range(1, 7)]
    found = read_pdf(pdf(*pages)).pages
    assert found[0] == f"River survey\n\n{' '.join(LEFT)}"
    assert found[5] == " ".join(LEFT)


def test_struck_words_are_marked_and_underlined_ones_are_not():
    page = text(72, 100, "Notice is ninety days sixty days.", TYPEWRITER) + rule(97, 132, 198) + rule(102, 204, 270)
    page += text(200, 300, "2026") + rule(297, 72, 500)  # a chart's line
    assert read_document(pdf(page), "a.pdf").text == "Notice is [struck out: ninety days] sixty days.\n\n2026"


def test_what_a_reader_wrote_on_the_page():
    notes = [
        "/Subtype /StrikeOut /Rect [132 740 168 751] /QuadPoints [132 751 168 751 132 740 168 740]",
        "/Subtype /FreeText /Rect [120 636 300 652] /Contents (the harbour master)",
        "/Subtype /Text /Rect [10 10 20 20] /Contents (Ask about weekends.)",
        "/Subtype /Text /F 2 /Rect [10 10 20 20] /Contents (Hidden.)",
    ]
    page = text(72, 100, "Notice is ninety days.", TYPEWRITER) + text(72, 201, "Signed by")
    found = read_document(pdf(page, annotations="".join(f"<< /Type /Annot {one} >>" for one in notes)), "a.pdf").text
    assert found.split("\n\n") == [
        "Notice is [struck out: ninety] days.",
        "Signed by the harbour master",
        "Comment: Ask about weekends.",
    ]
