"""Each export of a document with a PDF's table, a computed value, gaps, a hand edit and a chart."""

import base64
import csv
import io
import re
import zipfile
from datetime import datetime

import docx
import openpyxl
import pypdfium2
import pytest
from honest import COMPLETE, OFF
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_pages import BOLD, pdf, row, sideways, text
from PIL import Image
from stage import passages_in, slots_in
from test_fill import ABSENT, meaning, value
from test_formats import saved, scan

import autoagent
from autoagent.documents.export.pdf import to_pdf
from autoagent.documents.export.pictures import Wanted, pictures_of
from autoagent.documents.export.report import Report

PLACES = (50, 300, 380)
TABLE = row(100, PLACES, "Firm", "Price", "Days", font=BOLD) + "".join(
    row(114 + 14 * n, PLACES, name, price, days)
    for n, (name, price, days) in enumerate([("Alder", "$1,200", "4"), ("Birch", "$900", "3"), ("Cedar", "$50", "1")])
)
FORM = """# Offers

| Firm | Price | Per day | Start |
|---|---|---|---|
| Alder | {} | {} | {} |
| Birch | {} | {} | {} |

{chart: price}
"""
HOSTILE = (
    '# T <script>x</script> #read("/etc/passwd")\n\n[a](javascript:alert(1)) ![i](https://example.org/i.png)\n\n'
    "| A | B |\n|---|---|\n| =1+1 | -5[^1] |\n\n1. a\n2. b\n\nThen.\n\n1. c\n\n"
    '[^1]: Page, https://example.org/a: "=It <img src=x> is so."\n'
)


def draft(prompt, _):
    def answer(asked):
        firm = asked.partition(">")[2] if asked.startswith("Offers") else asked
        name = re.search("Alder|Birch", firm)[0]
        label, words = next(one for one in passages_in(prompt).items() if f"Firm: {name}" in one[1])
        price, days = re.search(r"Price: (\S+); Days: (\d)", words).groups()
        if "Per day" in asked:
            figures = [{"name": n, "figure": one, "passage": label} for n, one in (("a", price), ("b", days))]
            return {"figures": figures, "formula": "a / b", "decimals": 0}
        if "Start" in asked:
            start = [label for label, words in passages_in(prompt).items() if f"{name} can start" in words]
            return value("4 March 2026", start[0]) if start else ABSENT
        return value(price, label)

    return {key: answer(asked) for key, asked in slots_in(prompt).items()}


@pytest.fixture
def offers(honest):
    rig = honest()
    rig.put("sources/quotes 1.pdf", pdf(text(50, 100, "Quotes for the pier."), TABLE))
    rig.put("sources/mail.md", "Thank you for asking. Alder can start on 4 March 2026. Tides permitting.")
    rig.side |= {"draft": draft, "interpret": meaning(**{"Price": {"kind": "number"}, "Per day": {"kind": "number"}})}
    assert rig.fill(template=FORM, goal="Compare the offers") == COMPLETE
    return rig


def exported(rig, to):
    return autoagent.export("sheet.md", to, workspace=rig.root)[0]


def highlighted(png):
    """The box around the yellow."""
    picture = Image.open(io.BytesIO(png))
    return Image.frombytes("L", picture.size, picture.tobytes()).point(lambda index: 255 * (index > 7)).getbbox()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from autoagent.core.settings import Settings
    from autoagent.sources.web.browser import FLAGS, find_chromium

    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=find_chromium(Settings()), args=FLAGS) as one,
    ):
        yield one


@pytest.mark.parametrize("width", [1200, 375])
def test_a_citation_opens_its_evidence(offers, browser, width):
    offers.edit("sheet.md", "4 March 2026", "5 March 2026")
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto(exported(offers, "html").as_uri())
    assert page.locator(".check li").all_inner_texts() == ["Alder: Start Edited by hand", "Birch: Start Not found"]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    shown = page.locator(".card:popover-open")
    page.locator("td .cite").nth(1).focus()
    page.keyboard.press("Enter")
    assert re.fullmatch(r"1,200\[1] / 4\[1] = 300", shown.locator(".working").inner_text())
    shown.locator(".cite").first.click()
    card = shown.filter(has=page.locator("img"))
    assert card.locator("a").get_attribute("href") == "./sources/quotes%201.pdf#page=2"
    assert highlighted(base64.b64decode(card.locator("img").get_attribute("src").partition(",")[2]))
    for _ in range(2):
        page.keyboard.press("Escape")
    page.locator(".edited .cite").click()
    assert shown.locator("mark").inner_text() == "Alder can start on 4 March 2026."
    assert "Tides permitting." in shown.inner_text()


def test_html_is_inert(stage, browser):
    stage.put("doc.md", HOSTILE)
    (file,) = autoagent.export("doc.md", workspace=stage.root)
    page, loads = browser.new_page(), []
    page.on("request", lambda request: loads.append(request.url))
    page.goto(file.as_uri())
    page.locator(".cite").click()
    assert "=It <img src=x> is so." in page.locator(".card").inner_text()
    assert loads == [file.as_uri()]
    assert page.locator("script, img, a[href^=javascript]").count() == 0


def test_only_neighbouring_citations_have_a_comma(stage):
    stage.put("doc.md", 'One.[^a] Two.[^b][^a]\n\n[^a]: x.md: "a"\n[^b]: x.md: "b"\n')
    assert autoagent.export("doc.md", workspace=stage.root)[0].read_text().count('class="comma"') == 1


@pytest.mark.parametrize("page", [TABLE, sideways(TABLE)], ids=["upright", "on its side"])
def test_a_picture_marks_the_cell_and_shows_the_heads(page):
    rows = [Wanted(1, words, [words.split()[1]], "Firm Price Days") for words in ("Alder $1,200 4", "Cedar $50 1")]
    first, last = map(highlighted, pictures_of(pdf(page), rows))
    assert abs(first[0] - last[0]) < 5  # the same column
    assert first[2] - first[0] < 100  # one cell
    assert last[1] - first[1] > 30  # both pictures start at the heads


def test_no_picture_where_the_page_has_another_figure():
    assert pictures_of(pdf(TABLE), [Wanted(1, "Alder $1,300 4")]) == [None]


def test_a_picture_of_a_scan():
    (png,) = pictures_of(saved(scan(), format="PNG"), [Wanted(1, "The penalty is 700 euros a day.", by_ocr=True)])
    left, _, right, _ = highlighted(png)
    assert right - left > 300


def test_docx_has_real_footnotes_and_the_chart(offers):
    file = exported(offers, "docx")
    word = docx.Document(file)
    assert word.tables[0].cell(1, 1).text == "$1,200"
    assert len(word.inline_shapes) == 1
    with zipfile.ZipFile(file) as parts:
        assert "quotes 1.pdf, p. 2: “Firm: Alder; Price: $1,200" in parts.read("word/footnotes.xml").decode()
        assert parts.read("word/document.xml").count(b"<w:footnoteReference ") == 5


def test_lists_restart_in_docx(stage):
    stage.put("doc.md", HOSTILE)
    items = docx.Document(autoagent.export("doc.md", "docx", workspace=stage.root)[0]).paragraphs
    a, b, c = (one._p.pPr.numPr.numId.val for one in items if one.style.name == "List Number")
    assert a == b != c


def test_xlsx_is_typed_and_keeps_its_sources(offers):
    book = openpyxl.load_workbook(exported(offers, "xlsx"))
    assert book.sheetnames == ["Offers", "Chart", "Sources"]
    assert [cell.value for cell in book["Offers"][2]] == ["Alder", 1200, 300, datetime(2026, 3, 4)]
    assert book["Offers"]["B2"].number_format == '"$"#,##0'
    assert "Price: $1,200" in book["Offers"]["C2"].comment.text


@pytest.mark.parametrize(
    "written, typed",
    [("$5.2 billion", 5.2e9), ("4.5%", 0.045), ("-12", -12), ("30 days", 30), ("2024", 2024)]
    + [(one, one) for one in ("007", "01/02/2024", "1.200", "A380", "3.11.7", "Unsure: 5", "=1+1", "2-3 years")],
)
def test_what_is_a_number_in_xlsx(stage, written, typed):
    stage.put("doc.md", f"| A | B |\n|---|---|\n| x | {written} |\n")
    cell = openpyxl.load_workbook(autoagent.export("doc.md", "xlsx", workspace=stage.root)[0]).active["B2"]
    assert cell.value == typed
    assert cell.data_type != "f"


def test_csv_keeps_its_sources_and_a_file_of_the_users_stays(stage):
    stage.put("doc.md", HOSTILE)
    assert stage.cli("export", "doc.md", "--to", "csv") == 0
    assert list(csv.reader(io.StringIO(stage.get("doc.csv")[1:]))) == [
        ["A", "B", "B (source)"],
        ["'=1+1", "-5", "Page, https://example.org/a: “=It <img src=x> is so.”"],
    ]
    stage.put("doc.csv", "the user's own")
    assert stage.cli("export", "doc.md", "--to", "csv") == 2
    assert stage.get("doc.csv") == "the user's own"


def words_of(data):
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data)).split())


def test_pdf(offers):
    words = words_of(exported(offers, "pdf").read_bytes())
    assert words.count("$1,200") == 3  # in the table, the chart and the sources
    assert "Computed: " in words
    assert '#read("/etc/passwd")' in words_of(to_pdf(Report(HOSTILE), {}))


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from([*'#$[]"\\*_`<>@|-/ \n', "a", "1. ", "[^a]", "|---|\n", "[x]()", "\n\n"]), max_size=30))
def test_any_markdown_can_be_set(pieces):
    assert to_pdf(Report("".join(pieces) + '\n\n[^a]: b: "c"\n'), {}).startswith(b"%PDF")


def test_a_chart_has_only_cited_figures_and_follows_refresh(offers):
    assert '![Price](sheet-price.chart.svg "Price")' in offers.get("sheet.md")
    assert offers.cli("verify", "sheet.md") == 0
    offers.edit("sheet.md", "| $900", "| $990")
    offers.put(
        "sources/quotes 1.pdf",
        pdf(text(50, 100, "Quotes for the pier."), TABLE.replace(b"1,200".hex(), b"1,600".hex())),
    )
    assert offers.cli("refresh", "sheet.md", *OFF) == 0
    texts = re.findall(r">([^<]+)</text>", offers.get("sheet-price.chart.svg"))
    assert texts[2:] == ["Alder", "$1,600", "Birch", "No cited figure"]
