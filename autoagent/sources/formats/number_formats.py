"""Shows numbers as their Excel formats do. anydoc knows the formats, but holds a whole sheet in memory.

So each distinct number goes through it in a small workbook of our own.
"""

import re
from collections.abc import Collection
from decimal import Decimal
from xml.sax.saxutils import quoteattr

from autoagent.sources.formats.packages import packed

AT_ONCE = 20_000
_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_DIGITS = re.compile(r"\d[\d,]*(?:\.\d+)?|\.\d+")


def _links(**targets: str) -> str:
    links = "".join(f'<Relationship Id="{kind}" Type="{_KINDS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>'
    )


def _workbook(code: str, values: list[float]) -> bytes:
    """The second column keeps a row whose number is shown as nothing."""
    rows = "".join(f'<row><c s="1"><v>{value!r}</v></c><c><v>0</v></c></row>' for value in values)
    formats = f'<numFmts><numFmt numFmtId="164" formatCode={quoteattr(code)}/></numFmts>'
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="worksheet"/></sheets>'
    return packed(
        {
            "_rels/.rels": _links(officeDocument="xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": _links(worksheet="sheet.xml", styles="styles.xml"),
            "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_KINDS}">{sheets}</workbook>',
            "xl/styles.xml": f'<styleSheet {_MAIN}>{formats}<cellXfs><xf/><xf numFmtId="164"/></cellXfs></styleSheet>',
            "xl/sheet.xml": f"<worksheet {_MAIN}><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def formatted(code: str, values: Collection[float]) -> dict[float, str]:
    import anydoc

    shown, waiting = {}, list(values)
    for batch in (waiting[at : at + AT_ONCE] for at in range(0, len(waiting), AT_ONCE)):
        (table,) = (block.table for block in anydoc.to_document(_workbook(code, batch), "xlsx").blocks if block.table)
        for value, row in zip(batch, table.grid, strict=True):
            cell = row[0].cell if len(row) > 1 else None
            text = " ".join(
                "".join(
                    one.text or "" for block in (cell.blocks if cell else []) for one in block.content or []
                ).split()
            )
            is_told_by_colour = value < 0 and re.search("[1-9]", text) and not re.search("[-−(]|CR|DR", text)
            shown[value] = f"-{text}" if is_told_by_colour else text
    return shown


def in_full(shown: str, value: float) -> str:
    """The text with the digits that its rounding hides, or nothing if it hides none."""
    found = _DIGITS.findall(shown)
    if len(found) != 1:
        return ""
    number, exact = Decimal(found[0].replace(",", "")), abs(Decimal(f"{value:.15g}"))
    half = Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
    for scale in (2, 0) if "%" in shown else (0, -3, -6, -9):
        if abs(exact.scaleb(scale) - number) <= half:
            return "" if exact.scaleb(scale) == number else shown.replace(found[0], f"{exact.scaleb(scale):f}")
    return ""
