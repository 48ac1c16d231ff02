"""PDFs whose words are placed by hand. Places are in points from the top left corner."""

REGULAR, BOLD, TYPEWRITER, CHINESE = "F1", "F2", "F3", "F4"
_LATIN = "<< /Type /Font /Subtype /Type1 /BaseFont /{} /Encoding /WinAnsiEncoding >>"
_FONTS = {
    REGULAR: _LATIN.format("Helvetica"),
    BOLD: _LATIN.format("Helvetica-Bold"),
    TYPEWRITER: _LATIN.format("Courier"),
    CHINESE: "<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< "
    "/Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /DW 1000 /W [1 95 500] "
    "/CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>] >>",
}


def text(x, y, words, font=REGULAR, size=10, spacing=0):
    coded = words.encode("utf-16-be" if font == CHINESE else "cp1252")
    return f"BT /{font} {size} Tf {spacing} Tw {x} {842 - y} Td <{coded.hex()}> Tj ET\n"


def lines(x, y, *texts, font=REGULAR):
    return "".join(text(x, y + 12 * number, words, font) for number, words in enumerate(texts))


def row(y, places, *cells, font=REGULAR):
    return "".join(text(x, y, cell, font) for x, cell in zip(places, cells, strict=True) if cell)


def rule(y, left, right):
    return f"{left} {842 - y} {right - left} 0.5 re f\n"


def sideways(page):
    return f"q 0 1 -1 0 842 0 cm\n{page}Q\n"


def pdf(*pages, title="", trailer="", annotations=""):
    fonts = " ".join(f"/{name} {font}" for name, font in _FONTS.items())
    kids = " ".join(f"{6 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842] >>",
        f"<< /Font << {fonts} >> >>",
        f"<< /Title ({title}) >>",
    ]
    for page in pages:
        objects.append(f"<< /Length {len(page)} >>\nstream\n{page}\nendstream")
        contents = f"/Contents {len(objects)} 0 R /Annots [{annotations}]"
        objects.append(f"<< /Type /Page /Parent 2 0 R /Resources 3 0 R {contents} >>")
    return pdf_file(objects, f"/Info 4 0 R {trailer} ")


def pdf_file(objects, trailer=""):
    """The first object is the catalogue."""
    body, offsets = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(len(body))
        body += f"{number} 0 obj\n{content}\nendobj\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n" + "".join(f"{at:010} 00000 n \n" for at in offsets)
    end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode("latin-1")
