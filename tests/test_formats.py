"""Each format reads as its author sees it. The files in files/ are two that are built here, saved by LibreOffice."""

import io
import json
import os
import re
import signal
import time
from datetime import date
from email.message import EmailMessage
from functools import partial
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.comments import Comment
from papers import docx as plain_docx
from papers import xlsx
from pdf_pages import BOLD, pdf, text
from PIL import Image, ImageDraw, ImageFont
from stage import do

from autoagent.core.errors import Refused
from autoagent.evidence.columns import open_sheets
from autoagent.evidence.support import Quoted, unsupported
from autoagent.sources.formats.packages import packed
from autoagent.sources.formats.readers import read_document
from autoagent.sources.formats.workers import Workers
from autoagent.sources.index.cutting import Cutter

FILES = Path(__file__).with_name("files")
XMLNS = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def saved(thing, **options):
    thing.save(file := io.BytesIO(), **options)
    return file.getvalue()


def passages(data, name):
    return [one.text for part in read_document(data, name).parts for one in Cutter().cuts(part.blocks)]


def lease():
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Lease QZ-208"
    word.add_heading("Boathouse lease", 1)
    line = word.add_paragraph("The tank holds 10")
    line.add_run("4").font.superscript = True
    word.add_comment(line.add_run(" litres, for a fee of "), "Check the valve.", author="Clerk")
    line.add_run("£90").font.strike = True
    line.add_run("£75 at the café.")
    for clause in ("Rent is due monthly.", "Boats are stored dry."):
        word.add_paragraph(clause, style="List Number")
    table = word.add_table(4, 3)
    rows = [("Shed", "Boats", ""), ("", "Sail", "Motor"), ("East", "4", "7"), ("", "6", "2")]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, words in zip(row.cells, texts, strict=True):
            cell.text = words
    for one, other in (((0, 1), (0, 2)), ((0, 0), (1, 0)), ((2, 0), (3, 0))):
        table.cell(*one).merge(table.cell(*other))
    return saved(word)


def berths():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Berths"
    fees = [["North", 1200.5, 0.045, date(2026, 3, 4)], [None, 980, 0.05, date(2026, 4, 5)], ["Old", 111, 0.01]]
    heads = [["Berth fees"], [], ["Pier", "Fee", None, "Since"], [None, "Summer", "Winter"]]
    for row in [*heads, *fees, [], [], ["Keeper", "Hours"], ["Day", 8], ["Night", 12]]:
        sheet.append(row)
    for cells in ("B3:C3", "A3:A4", "D3:D4", "A5:A6"):
        sheet.merge_cells(cells)
    for row in (5, 6, 7):
        sheet.cell(row, 2).number_format, sheet.cell(row, 3).number_format = "[$CHF] #,##0", "0.0%"
    sheet.row_dimensions[7].hidden, sheet["B5"].comment = True, Comment("Under review", "Clerk")
    office, draft = book.create_sheet("Office"), book.create_sheet("Draft")
    for row in (["Harbour", "Tern Point"], ["Opened", 1902], ["Warden", "none"]):
        office.append(row)
    draft.append(["Plan", "Cost"])
    draft.append(["Dredge", 5])
    draft.sheet_state = "hidden"
    return saved(book)


@pytest.mark.parametrize("name", ["lease.docx", "lease.odt", "lease.rtf"])
def test_a_text_document(name):
    found = passages(lease() if name.endswith("docx") else (FILES / name).read_bytes(), name)
    whole = " ".join(found)
    assert "The tank holds 10⁴ litres, for a fee of [struck out: £90] £75 at the café." in whole
    assert "2. Boats are stored dry." in whole
    assert "Shed: East; Boats Sail: 6; Boats Motor: 2" in found
    assert name.endswith("rtf") or re.search("Check the valve.*QZ-208", whole)


@pytest.mark.parametrize("name", ["berths.xlsx", "berths.ods", "berths.xls"])
def test_a_workbook(name):
    data = berths() if name.endswith("xlsx") else (FILES / name).read_bytes()
    found = passages(data, name)
    assert "Pier: North; Fee Summer: CHF 980; Fee Winter: 5.0%; Since: 2026-04-05" in found
    assert "Keeper: Night; Hours: 12" in found
    assert "Opened: 1902" in " ".join(found)
    assert any(re.fullmatch("Pier: Old; Fee Summer: CHF 111;.* Hidden row: yes", one) for one in found)
    assert any(re.match("Comment on cell B5: .*Under review", one) for one in found)
    document = read_document(data, name)
    assert [part.place for part in document.parts] == ["sheet Berths", "sheet Office", "sheet Draft (hidden)"]
    total = open_sheets(document.sheets).query("SELECT SUM(fee_summer) FROM berths WHERE pier = 'North'")
    assert total.rows == [(2180.5,)]  # with the digits that the format hides


def ods(rows):
    spaces = " ".join(f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for one in ("table", "text"))
    content = f'<document {spaces}><table:table table:name="S">{rows}</table:table></document>'
    return packed({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def ods_row(*cells, times=1):
    shape = '<table:table-cell table:number-columns-repeated="{1}"><text:p>{0}</text:p></table:table-cell>'
    inner = "".join(shape.format(*cell) for cell in cells)
    return f'<table:table-row table:number-rows-repeated="{times}">{inner}</table:table-row>'


def test_repeated_cells_of_an_ods_file_count_each_time():
    rows = ods_row(("Boat", 1), ("In", 1), ("Out", 1)) + ods_row(("Auk", 1), (4, 2), times=2) + ods_row(times=10**6)
    assert passages(ods(rows), "a.ods") == ["Boat: Auk; In: 4; Out: 4"] * 2
    with pytest.raises(Refused, match="5,000,000 cells"):
        read_document(ods(ods_row((1, 16_000), times=10**6)), "a.ods")


@pytest.mark.parametrize(
    "rows, wanted",
    [
        ([["Item", "Price"], ["Rope", 12], [], ["Tar", "n/a"], ["Oar", 9]], "Item: Oar; Price: 9"),
        ([["Item", "Price", None, "Pier", "Boats"], ["Rope", 12, None, "East", 4], ["Tar", 7]], "Pier: East; Boats: 4"),
        (
            [[None, 2025, None, 2026], ["Site", "Staff", "Visits", "Staff", "Visits"], ["Alder", 1, 2, 3, 4]],
            "2026 Visits: 4",
        ),
        ([["Owner:", "Clerk", "Room:", "B"], ["Floor:", 2, "Keys:", 5]], "Keys: 5"),
    ],
    ids=["a gap in the data", "side by side", "heads that are not merged", "a form"],
)
def test_the_shapes_of_a_sheet(rows, wanted):
    assert any(one.endswith(wanted) and "Rope" not in one for one in passages(xlsx(S=rows), "a.xlsx"))


def test_words_own_devices():
    word = docx.Document()
    runs = (
        '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'
        '</w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r><w:r><w:t>Fire</w:t></w:r>'
        '<w:r><w:sym w:font="Wingdings" w:char="F0A8"/><w:t>Flood</w:t></w:r>'
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>9</w:t></w:r><w:r><w:t>40</w:t></w:r>"
    )
    word.element.body.insert(0, parse_xml(f"<w:p {XMLNS}>{runs}</w:p>"))
    assert passages(saved(word), "a.docx") == ["☒Fire☐Flood40"]
    assert "Landlord: Birch" in passages(plain_docx([["Tenant", "Alder"], ["Landlord", "Birch"]]), "a.docx")[0]


def test_slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Ferry plan", "Ask about bikes."
    table = slide.shapes.add_table(2, 2, 0, 2_000_000, 9, 9).table
    for number, words in enumerate(("Route", "Fare", "Isle", "6")):
        table.cell(*divmod(number, 2)).text = words
    assert passages(saved(deck), "a.pptx") == ["Route: Isle; Fare: 6", "Speaker's notes: Ask about bikes."]
    assert read_document(saved(deck), "a.pptx").parts[0].place == "slide 1"


def test_a_book():
    index = '<package><manifest><item id="a" href="a.xhtml"/><item id="s" href="s.css"/></manifest>'
    index += '<spine><itemref idref="a"/></spine></package>'
    book = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="b/i.opf"/></container>',
        "b/i.opf": index,
        "b/s.css": "span.up { vertical-align: super }",
        "b/a.xhtml": '<html><head><title/></head><body><p>It has 45<span class="up">2</span> huts.</p></body></html>',
    }
    assert passages(packed(book), "a.epub") == ["It has 45² huts."]


def test_mail_with_attachments():
    mail = EmailMessage()
    mail["Subject"] = "Déjà vu"
    mail.set_content("The deposit is £300.", charset="latin-1", cte="quoted-printable")
    mail.add_attachment(lease(), maintype="application", subtype="octet-stream", filename="lease.docx")
    mail.add_attachment(b"\0\1", maintype="application", subtype="octet-stream", filename="x.bin")
    document = read_document(bytes(mail), "a.eml")
    assert (document.title, document.parts[1].place) == ("Déjà vu", "attachment lease.docx")
    assert "£300" in document.text
    assert document.gaps[0].startswith("the attachment x.bin cannot be read")


def test_mail_whose_lines_were_padded():
    data = b"Subject: Fees \r\nContent-Transfer-Encoding: quoted-printable \r\n \r\nThe fee is 1,= \r\n200. \r\n"
    assert passages(data, "a.eml")[-1] == "The fee is 1,200."


def test_json():
    data = json.dumps({"port": {"town": "Tromsø"}, "boats": [{"name": "Auk", "crew": 4}, {"name": "Tern"}]})
    assert passages(data.encode(), "a.json") == ["port.town: Tromsø", "name: Auk; crew: 4", "name: Tern"]
    assert "line 1" in read_document(b'{"a": }', "a.json").gaps[0]


def scan():
    picture = Image.new("RGB", (1240, 700), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(30)
    pen.text((100, 80), "The penalty is 700 euros a day.", "black", font)
    for top, row in enumerate([("Charge", "Amount", "Days"), ("Mooring", "350", "12"), ("Lifting", "1,200", "3")]):
        for left, words in zip((100, 500, 800), row, strict=True):
            pen.text((left, 300 + 48 * top), words, "black", font)
    return picture


def test_a_scan_is_read_with_its_table_and_its_quotations_say_so(stage):
    stage.put("sources/a.pdf", saved(scan().rotate(1, fillcolor="white"), format="PDF"))
    cite = do("write_to_file", file="a.md", text="It is 700 euros.[^p1] Lifting is 1,200.[^p3]")
    assert stage.run("Read", do("read_file", file="a.pdf", page=1), cite).status == "complete"
    assert '[^p1]: sources/a.pdf, p. 1, by OCR: "The penalty is 700 euros a day."' in stage.get("a.md")
    assert "Charge: Lifting; Amount: 1,200; Days: 3" in stage.get("a.md")


def test_a_scan_that_was_pasted_into_word():
    word = docx.Document()
    word.add_picture(io.BytesIO(saved(scan(), format="BMP")))
    part = read_document(saved(word), "a.docx").parts[-1]
    assert part.place == "picture 1, by OCR"
    assert part.blocks[0].text == "The penalty is 700 euros a day."
    word.add_paragraph("The terms follow. " * 20)
    assert read_document(saved(word), "a.docx").gaps == ["any text in its 1 picture is not read"]


def test_a_photograph_on_its_side():
    assert "700 euros" in read_document(saved(scan().rotate(90, expand=True), format="JPEG"), "a.jpg").text


def test_a_sentence_over_a_page_break_has_no_page_number_in_it():
    start = "After a long debate it was agreed that the number of berths in the basin will be"
    pages = [
        text(50, 100, start) + text(290, 800, "Page 1 of 2"),
        text(50, 100, "140 from May.") + text(290, 800, "Page 2 of 2"),
    ]
    assert f"{start} 140 from May." in passages(pdf(*pages), "a.pdf")[0]


@pytest.mark.parametrize("declared", ["EX-10.23 5 dex1023.htm", "0000909832-22-000021", "Microsoft Word - draft"])
def test_a_title_is_one_that_a_person_would_recognise(declared):
    page = (
        text(50, 60, "EX-10.23 5 dex1023.htm")
        + text(50, 100, "Supply Agreement", size=18)
        + text(50, 140, "It is agreed as follows, by both sides.")
    )
    assert read_document(pdf(page, title=declared), "a.pdf").title == "Supply Agreement"


def test_a_stamp_or_a_numbered_section_is_no_title():
    body = "It is agreed as follows by both sides, who have read it and have signed it on the day that is given."
    page = (
        text(450, 40, "EXECUTION COPY", BOLD, size=14)
        + text(50, 70, "Exhibit 10.2", BOLD, size=14)
        + text(240, 100, "Supply Agreement", BOLD, size=12)
        + text(50, 140, body)
        + text(50, 180, "I. DELIVERY", BOLD, size=18)
        + text(50, 220, body)
    )
    assert read_document(pdf(page), "a.pdf").title == "Supply Agreement"


@pytest.mark.parametrize(
    ("name", "title"), [("OSTWICK_2021.pdf", "Ostwick Ferries"), ("000123.pdf", "Harbour Office Ostwick Ferries")]
)
def test_of_equal_headings_the_files_name_tells_the_title(name, title):
    body = "It is reported as follows by the owners, who have read it and have signed it on the day that is given."
    page = text(220, 60, "Harbour Office", size=16) + text(220, 140, "Ostwick Ferries", size=16) + text(50, 200, body)
    assert read_document(pdf(page), name).title == title


def test_a_power_is_not_its_base():
    assert unsupported("3,000,000 litres", [Quoted("3 × 10⁶ litres")]) == []
    assert unsupported("10⁹ litres", [Quoted("10⁶ litres")]) == ["10⁹ litres"]


@pytest.mark.parametrize(
    "task, cause",
    [(partial(time.sleep, 60), "limit of 3 s"), (partial(signal.raise_signal, signal.SIGSEGV), "crashed")],
)
def test_a_parser_that_hangs_or_crashes_costs_only_its_file(task, cause):
    workers = Workers(seconds=3)
    with pytest.raises(Refused, match=cause):
        workers.run(task)
    assert workers.run(os.getpid) != os.getpid()
    workers.close()


@given(
    st.sampled_from(["lease.odt", "lease.rtf", "berths.ods", "berths.xls"]),
    st.floats(0, 1),
    st.binary(min_size=1, max_size=9),
)
def test_a_damaged_file_is_read_or_refused(name, place, junk):
    data = (FILES / name).read_bytes()
    at = int(place * len(data))
    try:
        assert read_document(data[:at] + junk + data[at + len(junk) :], name).parts is not None
    except Refused as error:
        assert str(error).startswith("it")


CELLS = st.text('ab1 |,"', max_size=5).map(lambda cell: " ".join(cell.split()))


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5))
def test_each_html_cell_stays_under_its_head(rows):
    body = "".join(f"<tr><td>row{n}<td>{one}<td>{other}" for n, (one, other) in enumerate(rows))
    found = passages(f"<table><tr><th>Row<th>A<th>B{body}</table>".encode(), "a.html")
    pairs = [zip(("Row", "A", "B"), (f"row{n}", *row), strict=True) for n, row in enumerate(rows)]
    assert found == ["; ".join(f"{head}: {cell}" for head, cell in row if cell) for row in pairs]
