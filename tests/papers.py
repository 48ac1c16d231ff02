"""Real PDF, docx and xlsx files, made from text."""

import io
import textwrap

from pdf_pages import pdf_file

from autoagent.sources.formats.readers import read_document


def pdf(*pages):
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]
    for page in pages:
        lines = [line for paragraph in page.split("\n") for line in textwrap.wrap(paragraph, 85)]
        escaped = (line.replace("(", "\\(").replace(")", "\\)") for line in lines)
        stream = "BT /F1 11 Tf 14 TL 50 780 Td " + " ".join(f"({line}) Tj T*" for line in escaped) + " ET"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        resources = "/MediaBox [0 0 595 842] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects)} 0 R >>")
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"
    return pdf_file(objects)


def docx(*blocks):
    """A block is a heading (# ...), a paragraph, or a table as a list of rows."""
    import docx as word

    document, file = word.Document(), io.BytesIO()
    for block in blocks:
        if isinstance(block, list):
            table = document.add_table(0, len(block[0]))
            for row in block:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        elif block.startswith("#"):
            document.add_heading(block.lstrip("# "), block.count("#"))
        else:
            document.add_paragraph(block)
    document.save(file)
    return file.getvalue()


def xlsx(**sheets):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def read_csv(data):
    return read_document(data, "a.csv").sheets
