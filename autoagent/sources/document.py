"""What every reader gives: parts, such as pages or sheets, made of headings, paragraphs and tables."""

from dataclasses import dataclass, field
from typing import NamedTuple

CAPTION = "Table: "  # starts the line above a table that gives its title and unit


class Heading(NamedTuple):
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Markdown:
    """Text that was written as markdown or plain text, and is kept to the letter."""

    text: str


@dataclass(frozen=True)
class Table:
    """With its spans resolved: a merged cell stands in each row that it covers, and each column has one head.

    `name` is its sheet's, and `above` what stood over the header.
    `exact` has the columns that are shown rounded, in full.
    """

    name: str
    above: list[str]
    header: list[str]
    rows: list[list[str]]
    exact: dict[str, list[str]] = field(default_factory=dict)  # by the column's number

    @property
    def place(self) -> str:
        return f"sheet {self.name}" if self.name else ""

    @property
    def caption(self) -> str:
        return " ".join(self.above)


Block = Heading | Paragraph | Markdown | Table


class Part(NamedTuple):
    place: str  # a page, slide or sheet, or nothing
    blocks: list[Block]


@dataclass
class Document:
    """`links` map URLs to their words. `gaps` say what could not be read, and why."""

    parts: list[Part]
    title: str = ""
    published: str = ""
    links: dict[str, str] = field(default_factory=dict)
    is_spreadsheet: bool = False
    gaps: list[str] = field(default_factory=list)

    @classmethod
    def of_text(cls, text: str, title: str = "", published: str = "") -> "Document":
        return cls([Part("", [Markdown(text)])], title, published)

    @property
    def sheets(self) -> list[Table]:
        """The tables that can be queried."""
        blocks = (block for part in self.parts for block in part.blocks)
        return [block for block in blocks if isinstance(block, Table)] if self.is_spreadsheet else []

    @property
    def text(self) -> str:
        return "\n\n".join(map(as_markdown, (block for part in self.parts for block in part.blocks)))


def row_line(cells: list[str]) -> str:
    line = " | ".join(cells)
    if line.count("|") >= len(cells):
        line = " | ".join(cell.replace("|", "\\|") for cell in cells)
    return f"| {line} |"


def table_top(table: Table) -> str:
    caption = [f"{CAPTION}{table.caption}"] if table.above else []
    return "\n".join([*caption, row_line(table.header), row_line(["---"] * len(table.header))])


def as_markdown(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {block.text}"
    if isinstance(block, Table):
        return "\n".join([table_top(block), *map(row_line, block.rows)])
    return block.text
