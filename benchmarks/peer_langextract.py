"""LangExtract fills a register of the contracts in WORKSPACE/sources. Run it with a Python that has
langextract[openai] and pypdfium2.

python benchmarks/peer_langextract.py BASE_URL WORKSPACE
"""

import sys
from collections import Counter
from pathlib import Path

import langextract as lx
import pypdfium2

COLUMNS = {"party": "Parties", "effective_date": "Effective date", "governing_law": "Governing law", "term": "Term"}
TASK = (
    "From this part of a contract, extract the names of the parties, the effective date, the state or country whose "
    "law governs it, and how long it lasts. Use the exact words of the text. Leave out what it does not state."
)
EXAMPLE = lx.data.ExampleData(
    "This Agreement is made as of March 3, 2015 between Harbour Tools Ltd and Fenwick Labs Inc. It is governed by the "
    "laws of the State of Ohio, and ends after four years.",
    [
        lx.data.Extraction("effective_date", "March 3, 2015"),
        lx.data.Extraction("party", "Harbour Tools Ltd"),
        lx.data.Extraction("party", "Fenwick Labs Inc."),
        lx.data.Extraction("governing_law", "Ohio"),
        lx.data.Extraction("term", "four years"),
    ],
)


def row(file, config):
    """Each cell has the commonest extraction that LangExtract could place in the text, or two for the parties."""
    text = "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(file))
    found = lx.extract(text, TASK, [EXAMPLE], config=config, max_char_buffer=4000, max_workers=1, show_progress=False)
    cells = [file.name]
    for kind in COLUMNS:
        placed = [one for one in found.extractions if one.extraction_class == kind and one.char_interval]
        counts = Counter(" ".join(one.extraction_text.split()) for one in placed)
        print(file.name, kind, dict(counts), flush=True)
        cells.append("; ".join(value for value, _ in counts.most_common(2 if kind == "party" else 1)) or "Not found")
    return cells


def main(base_url, workspace):
    options = {"base_url": base_url, "api_key": "none", "temperature": 0, "max_output_tokens": 500}
    config = lx.factory.ModelConfig("local", "OpenAILanguageModel", options)
    rows = [["File", *COLUMNS.values()], ["---"] * (len(COLUMNS) + 1)]
    rows += [row(file, config) for file in sorted(Path(workspace, "sources").glob("*.pdf"))]
    Path(workspace, "register.md").write_text("".join(f"| {' | '.join(cells)} |\n" for cells in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
