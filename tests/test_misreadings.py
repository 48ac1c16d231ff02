"""A source reaches the model and the footnote as its author sees it."""

import io
import re

import openpyxl
from honest import COMPLETE, OFF
from stage import do

from autoagent.sources.formats.packages import ROOT_LINKS, Package, packed
from autoagent.sources.formats.readers import read_document


def workbook(value, number_format="General"):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Name", "Price"])
    book.active.append(["Acme", value])
    book.active["B2"].number_format = number_format
    book.save(file)
    return file.getvalue()


def test_xlsx_values_read_as_excel_shows_them(honest):
    wrong = []
    for value, number_format, right in [
        (12, '0"%"', "12%"),
        (12.5, "0.0\\%", "12.5%"),
        (501, "00000", "00501"),
        (4.2, '"$"0.0"M"', "$4.2M"),
        (10, "[$CHF] 0", "CHF"),
    ]:
        rig = honest()
        rig.put("sources/a.xlsx", workbook(value, number_format))
        rig.fill()
        wrong += [(number_format, re.findall('Price: (.*)"', rig.get("sheet.md")))] * (right not in rig.get("sheet.md"))
    assert not wrong


def test_xlsx_formula_without_a_value_is_reported(honest):
    rig = honest()
    rig.put("sources/a.xlsx", workbook("=2*5"))
    rig.fill()
    assert '"notice"' in rig.out or "source_failed" in rig.out


def _read(honest, name, content):
    rig = honest(
        [do("read_file", file=f"sources/{name}"), do("search_files", directory="sources", query="Acme Globex price")]
    )
    rig.put(f"sources/{name}", content)
    rig.run("Read my documents", *OFF)
    return rig, rig.steps[-1].partition(f"sources/{name}:")[2]


def test_superscripts_do_not_join_numbers(honest):
    rig = honest()
    rig.put(
        "sources/a.html", "<html><body><p>The Acme price is $50<sup>1</sup> for 10<sup>6</sup> calls.</p></body></html>"
    )
    rig.fill()
    assert "$501" not in rig.get("sheet.md")


def test_stray_quote_in_csv_loses_no_rows(honest):
    rig, shown = _read(honest, "a.csv", 'Vendor,Note,Price\nAcme,"Best in class,10\nGlobex,slow,20\nInitech,fine,30\n')
    assert "Vendor: Globex" in shown or "Cannot read" in rig.out


def test_unclosed_tags_are_read(honest):
    rig = honest()
    rig.put("sources/a.html", "<html><body>" + "<font size=2>Some old text.<br>" * 600 + "The Acme price is 10 EUR.")
    assert rig.fill() == COMPLETE


def test_rowspan_keeps_columns(honest):
    rig = honest([do("search_files", directory="sources", query="Seats")])
    rig.put(
        "sources/a.html",
        "<html><body><table><tr><th>Vendor</th><th>Seats</th><th>Price</th></tr>"
        '<tr><td rowspan="2">Acme</td><td>5</td><td>10</td></tr><tr><td>50</td><td>80</td></tr></table></body></html>',
    )
    rig.run("Read my documents", *OFF)
    assert "Seats: 50; Price: 80" in rig.steps[-1]


def test_a_workbook_with_no_link_to_its_main_part_is_read():
    package = Package(workbook(12))
    data = packed({name: package.zip.read(name) for name in package.names if name != ROOT_LINKS})
    assert read_document(data, "a.xlsx") == read_document(workbook(12), "a.xlsx")
