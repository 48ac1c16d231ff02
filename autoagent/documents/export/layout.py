"""The widths of a table's columns on paper, for the formats that do not fit them by themselves."""

from unicodedata import east_asian_width

from autoagent.documents.export.report import Report, Table

UPRIGHT, SIDEWAYS = 92, 140  # letters across a page, in a table's type
MARGINS = 3  # letters, in each cell
LONGEST_WORD = 26  # a longer one, such as an address, may break
UNBROKEN = 14  # a cell this short stays on one line


def letters(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def _needs(table: Table, column: int) -> tuple[int, int]:
    """The width at which no word or figure breaks, and that at which no line does."""
    cells = [(row[column].text, 2 * len(row[column].labels)) for row in table.rows]
    words = [letters(word) + marks for text, marks in [*cells, (table.header[column], 1)] for word in text.split()]
    whole = [letters(text) + marks for text, marks in cells]
    short = [size for size in whole if size <= UNBROKEN or table.holds_figures(column)] if len(whole) < 500 else []
    least = min(LONGEST_WORD, max([1, *words, *short]))
    return least + MARGINS, min(60, max(least, *whole, letters(table.header[column]) // 2)) + MARGINS


def page_width(report: Report) -> int:
    """A page lies on its side where a table needs that."""
    tables = [[_needs(table, n) for n in range(len(table.header))] for table in report.tables.values()]
    is_cramped = any(sum(least for least, _ in one) > UPRIGHT * 0.9 and len(one) > 4 for one in tables)
    return SIDEWAYS if is_cramped else UPRIGHT


def column_shares(table: Table, width: int) -> list[float]:
    """Of the page's width. Each column gets what it needs, and the rest goes to those with long text."""
    needs = [_needs(table, column) for column in range(len(table.header))]
    spare, wished = max(0, width - sum(least for least, _ in needs)), sum(most - least for least, most in needs)
    sizes = [least + (most - least) * min(1.0, spare / max(1, wished)) for least, most in needs]
    return [size / sum(sizes) for size in sizes]
