"""A passage: the unit that is indexed, shown and cited."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

CITABLE = ("file", "web", "tool")
RESULTS = ("calculation", "query")  # made by code from what is citable, and cited with their working


class Cell(NamedTuple):
    head: str
    value: str

    def __str__(self) -> str:
        return f"{self.head}: {self.value}" if self.head else self.value


@dataclass(frozen=True)
class Passage:
    id: int
    text: str
    place: str  # page or sheet
    heading: str
    location: str  # URL or workspace path
    title: str
    published: str
    kind: str
    fetched: float
    cells: tuple[Cell, ...] = ()  # for a table's row

    @property
    def marker(self) -> str:
        return f"[^p{self.id}]"

    @property
    def citable(self) -> bool:
        return self.kind in CITABLE or self.kind in RESULTS

    @property
    def context(self) -> str:
        """The title and headings that it stands under."""
        return " > ".join(dict.fromkeys(part for part in (self.title, *self.heading.split(" > ")) if part))

    def __str__(self) -> str:
        return f"{self.marker} ({self.context}) {self.text}" if self.citable else self.text


def row_text(row: Iterable[Cell]) -> str:
    return "; ".join(map(str, row))


BY_OCR = "by OCR"


def page_place(number: int, by_ocr: bool = False) -> str:
    return f"p. {number}, {BY_OCR}" if by_ocr else f"p. {number}"


def without_ocr(place: str) -> str:
    return place.removesuffix(f", {BY_OCR}")
