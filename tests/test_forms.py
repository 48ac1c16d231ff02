"""Forms as people write them, in markdown, plain text and Word."""

import re
import zipfile
from itertools import pairwise

import docx
import pytest
from docx.oxml import parse_xml
from honest import COMPLETE, OFF
from hypothesis import given
from hypothesis import strategies as st
from stage import do, write
from test_fill import meaning
from test_formats import XMLNS, saved

from autoagent.documents.word.text import set_text
from autoagent.templates.folder import starters
from autoagent.templates.template import parse
from autoagent.templates.word import node_text, own_nodes


def blanks(text):
    return [slot.blank for slot in parse("t.md", text).slots]


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("# T\n\n**Owner:**\n\n**Status**:\n", ["Owner: {}", "Status: {}"]),
        ("Deadline: ____\nDate: __/__/____ \nPlace: ........\n", ["Deadline: {}", "Date: {}", "Place: {}"]),
        ("Price: [insert price]\n\nTown: <town>\n", ["Price: {insert price}", "Town: {town}"]),
        ("# T\n\n## Price\n\nTBD\n\n## Risks\n\n- Worst: TODO\n", ["Price: {}", "Worst: {}"]),
        ("| Shop | Price | Town |\n|---|---|---|\n| Alder | | TBC |\n", ["Price: {}", "Town: {}"]),
        ("| No. | Shop | Price |\n|---|---|---|\n| 1 | | |\n| 2 | | |\n", ["Shop: {one row per shop}", "Price: {}"]),
        ("Please answer these.\n\nWho owns it?\nWhen did it open?\n", ["Who owns it?: {}", "When did it open?: {}"]),
        ("1. Market\n   1.1 Prices\n2. Outlook\n", ["1.1 Prices: {}", "Outlook: {}"]),
        ("Why?\n__________\n__________\n", ["Why?: {}"]),
        ("The price is ${price}.\n", ["The price is $: {price}"]),
        ("{{#shops}}\n- {{name}}: {{price}}\n{{/shops}}\n", ["{one entry for each shops}", "{price}"]),
        ("负责人：\n日期：＿＿＿\n", ["负责人: {}", "日期: {}"]),
    ],
)
def test_blanks(text, wanted):
    assert [re.sub(r"^.*\}.*: (?=\{price)|^…: ", "", one) for one in blanks(text)] == wanted
    assert blanks(f"\n{text}\n\n".replace(":\n", ": \n")) == blanks(text)


@pytest.mark.parametrize(
    "text",
    [
        "See [the guide](https://example.org/a_b___c) and [this][1], <https://example.org> or <me@example.org>."
        "\n\n[1]: a.md",
        "- [ ] Call\n- [x] Write",
        'A <b>bold</b> word,<br>and <span class="x">more</span>. <!-- [a note] -->',
        "Text.\n\n___\n\nMore, with a[i], a note[^1], [12] and \\[this\\]. `Owner: ____`",
        "The terms are these:\n\n- Pay on time.\n\nWho pays?\n\nThe tenant does.",
        "| A | B |\n|---|---|\n| 1 | - |",
    ],
)
def test_what_is_no_blank(text):
    assert blanks(f"# T\n\n{text}\n\nPrice: {{price}}\n") == ["Price: {price}"]


PIECES = [
    "# H\n",
    "Owner:\n",
    "- ",
    "____",
    "[x y]",
    "<z>",
    "TBD",
    "| a | b |\n",
    "|---|---|\n",
    "| | |\n",
    "\n",
    "{q}",
    "?",
    "`",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_form_parses_with_none_of_our_marks_left(text):
    template = parse("t.md", f"Start.\n\n{text}")
    assert "\x01" not in repr(template.lines).replace("\\x01", "\x01")
    assert len(template.origins) == len(template.lines)


def test_a_template_with_no_blank_or_odd_front_matter_is_not_taken_in_silence(honest):
    rig = honest()
    rig.put("templates/prose.md", "# Policy\n\nWe pay on time.\n")
    rig.put("templates/odd.md", "---\nslots:\nprice:\n  type: number\n---\nPrice: {price}\n")
    rig.put("templates/form.pdf", "x")
    assert rig.cli("run", "Fill it", "-t", "prose") == 2
    assert "no blank to fill" in rig.err
    rig.run("Say hello", *OFF)
    assert re.search(
        "form.pdf: a template is.*price in its front matter is ignored.*prose.md: it has no blank", rig.out, re.S
    )


def test_the_templates_command_shows_how_each_slot_is_understood(honest):
    rig = honest()
    rig.put("templates/t.txt", "Deadline: ____\n")
    rig.side["interpret"] = meaning(Deadline={"kind": "date", "question": "When is it due?"})
    assert rig.cli("templates", "t") == 0
    assert rig.out == "Deadline: {}  [date]\n    written: ____\n    asks: When is it due?\n"


@pytest.mark.parametrize("name", starters())
def test_each_starter_has_slots_and_no_warning(name):
    template = parse(name, starters()[name].read_text(encoding="utf-8"))
    assert (bool(template.slots), template.warnings) == (True, [])


def test_a_reference_to_nothing_that_was_read_is_a_fault(honest):
    entries = "- Orrin, P. (2019). Kelp growth. Weeds 12(3).\n- Vale, M. (2021). Tides.\n"
    rig = honest([do("read_file", file="sources/a.md"), write("r.md", f"# Kelp\n\n{entries}")])
    rig.put("sources/a.md", "Tides, by M. Vale, 2021.\n")
    assert rig.run("Write r.md", *OFF) == (3, "incomplete")
    assert re.findall("reference to (\\w+)", rig.out.splitlines()[-1]) == ["Orrin"]


def form():
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "HARBOUR TRUST, {city}"
    word.add_heading("Sheet", 0)
    word.add_table(1, 2).cell(0, 0).text = "Owner"
    line = word.add_paragraph()
    line.add_run("Deadline: ").bold = True
    line.add_run("___")
    line.add_run("____")
    prompt = '<w:sdtPr><w:alias w:val="budget"/><w:showingPlcHdr/></w:sdtPr>'
    control = f"<w:sdt {XMLNS}>{prompt}<w:sdtContent><w:r><w:t>Click here.</w:t></w:r></w:sdtContent></w:sdt>"
    word.add_paragraph("Budget: ")._p.append(parse_xml(control))
    word.add_heading("Risks", 1)
    word.add_heading("Vendors", 1)
    table = word.add_table(3, 2, "Light Grid")
    table.cell(0, 0).text, table.cell(0, 1).text = "Vendor", "Price"
    word.add_paragraph("Signature: ______")
    return saved(word)


@pytest.fixture
def filled(honest):
    rig = honest([do("fill_template", name="form", file="out.docx")])
    rig.own("form.docx", form())
    facts = [
        "The owner is Orla.",
        "The deadline is May.",
        "The budget is small.",
        "Risks are tides.",
        "The city is Leeds.",
    ]
    rig.put("sources/a.md", "\n\n".join(facts))
    rig.put("sources/v.csv", "Vendor,Price\nAcme,10 EUR\nGlobex,20 EUR\nHooli,30 EUR\n")
    rig.side["interpret"] = meaning(Signature={"kind": "leave"})
    assert rig.run("Fill in out.docx", "-t", "form.docx", *OFF) == COMPLETE
    return rig


def rows(word):
    return [[cell.text for cell in row.cells] for table in word.tables for row in table.rows]


def test_a_word_template_is_filled_in_place(filled):
    word = docx.Document(filled.root / "out.docx")
    texts = ["".join(map(node_text, own_nodes(one._p))) for one in word.paragraphs]
    assert texts == [
        "Sheet",
        "Deadline: The deadline is May.",
        "Budget: The budget is small.",
        "Risks",
        "Risks are tides.",
        "Vendors",
        "Signature: ______",
    ]
    assert [(run.text, run.bold) for run in word.paragraphs[1].runs[:2]] == [
        ("Deadline: ", True),
        ("The deadline is May.", None),
    ]
    assert [row[0] for row in rows(word)] == ["Owner", "Vendor", "Acme", "Globex", "Hooli"]
    assert (rows(word)[0][1], word.tables[1].style.name) == ("The owner is Orla.", "Light Grid")
    assert word.sections[0].header.paragraphs[0].text == "HARBOUR TRUST, The city is Leeds."
    with zipfile.ZipFile(filled.root / "out.docx") as file:
        assert 'sources/a.md: "The owner is Orla."' in file.read("word/footnotes.xml").decode()
        assert file.read("word/document.xml").count(b"<w:footnoteReference ") == 7
    assert filled.cli("verify", "out.md") == 0


def test_refresh_carries_the_twins_edits_and_new_values_into_word(filled):
    filled.edit("out.md", "## Vendors", "My own remark.\n\n## Vendors")
    filled.put("sources/v.csv", "Vendor,Price\nAcme,11 EUR\n")
    assert filled.cli("refresh", "out.md", *OFF) == 0
    word = docx.Document(filled.root / "out.docx")
    assert rows(word)[2:] == [["Acme", "Vendor: Acme; Price: 11 EUR"]]
    assert [one.text for one in word.paragraphs][4:7] == ["Risks are tides.", "My own remark.", "Vendors"]


def test_a_word_file_that_the_user_edited_stays(filled):
    word = docx.Document(filled.root / "out.docx")
    word.add_paragraph("Mine.")
    filled.put("out.docx", mine := saved(word))
    assert filled.cli("refresh", "out.md", *OFF) == 0
    assert (filled.root / "out.docx").read_bytes() == mine
    assert "out (2).docx" in filled.err


def test_a_blank_in_a_text_box(honest):
    word, box = docx.Document(), "<w:txbxContent><w:p><w:r><w:t>Owner: ____</w:t></w:r></w:p></w:txbxContent>"
    both = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    word.add_paragraph("City: ____")._p.append(parse_xml(f'<w:r {XMLNS} xmlns:mc="urn:mc">{both}</w:r>'))
    rig = honest([do("fill_template", name="form", file="out.docx")])
    rig.own("form.docx", saved(word))
    rig.put("sources/a.md", "The owner is Orla.\n\nThe city is Leeds.")
    assert rig.run("Fill in out.docx", "-t", "form.docx", *OFF) == COMPLETE
    lines = docx.Document(rig.root / "out.docx").element.body.iter("{*}p")
    texts = ["".join(map(node_text, own_nodes(one))) for one in lines]
    assert texts == ["City: The city is Leeds.", "Owner: The owner is Orla."]


def test_a_chart_in_a_word_template(honest):
    word = docx.Document()
    table = word.add_table(3, 2)
    for row, texts in zip(table.rows, [("Firm", "Price"), ("Alder", ""), ("Birch", "")], strict=True):
        row.cells[0].text, row.cells[1].text = texts
    word.add_paragraph("{chart: price}")
    rig = honest([do("fill_template", name="form", file="out.docx")])
    rig.own("form.docx", saved(word))
    rig.put("sources/a.md", "Alder price: $1,200\n\nBirch price: $900")
    assert rig.run("Fill in out.docx", "-t", "form.docx", *OFF) == COMPLETE
    made = docx.Document(rig.root / "out.docx")
    assert len(made.inline_shapes) == 1
    assert [one.text for one in made.paragraphs if "chart" in one.text] == []


def test_a_batch_gives_each_row_its_word_file(honest):
    word = docx.Document()
    word.add_heading("Sheet for {Vendor}", 1)
    word.add_paragraph("City: ____")
    rig = honest([do("fill_template", name="form", file="form.docx")])
    rig.own("form.docx", saved(word))
    rig.own("v.csv", "Vendor\nAcme\n")
    rig.own("facts.md", "The city of Acme is Leeds.")
    assert rig.cli("batch", "v.csv", "--goal", "Profile {Vendor}", "-t", "form.docx", "-s", "facts.md", *OFF) == 0
    (made,) = (one for one in rig.root.rglob("form.docx") if one.with_suffix(".md").exists())
    texts = ["".join(map(node_text, own_nodes(one._p))) for one in docx.Document(made).paragraphs]
    assert texts == ["Sheet for Acme", "City: The city of Acme is Leeds."]


def test_a_word_section_repeats_with_its_table(honest):
    word = docx.Document()
    word.add_heading("{one section per vendor}", 1)
    word.add_table(1, 2).cell(0, 0).text = "Price"
    word.add_heading("End", 1)
    word.add_paragraph("Thank you.")
    rig = honest([do("fill_template", name="form", file="out.md")])
    rig.put("templates/form.docx", saved(word))
    rig.put("sources/v.csv", "Vendor,Price\nAcme,10 EUR\nGlobex,20 EUR\n")
    assert rig.run("Fill in my template templates/form.docx", *OFF) == COMPLETE
    body = docx.Document(rig.root / "out.docx").element.body
    assert ["".join(block.xpath(".//w:t/text()"))[-6:] for block in body[:-1]] == [
        "Acme",
        "10 EUR",
        "Globex",
        "20 EUR",
        "End",
        "k you.",
    ]


WORDS = st.lists(st.sampled_from(["pay", "the", "12", "€", "<b>", "&"]), min_size=1, max_size=4).map(" ".join)


@given(WORDS, WORDS, WORDS, st.sets(st.integers(1, 30)))
def test_a_blank_is_replaced_wherever_word_split_its_runs(before, value, after, splits):
    old, line = f"{before} [the blank] {after}", docx.oxml.OxmlElement("w:p")
    ends = [0, *sorted(splits), 99]
    for start, end in pairwise(ends):
        line.add_r().text = old[start:end]
    set_text(line, f"{before} {value} {after}", [f"{before} ", f" {after}"], lambda _: [])
    assert "".join(map(node_text, own_nodes(line))) == f"{before} {value} {after}"
