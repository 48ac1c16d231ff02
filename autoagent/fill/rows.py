"""Finds a figure's row in a long document as a reader would: first the table, by its title, then the row's label."""

from collections.abc import Callable, Mapping, Sequence

from autoagent.core.language import coverage, stems
from autoagent.core.passage import Passage
from autoagent.evidence.units import unit_in
from autoagent.sources.collection import Sources
from autoagent.workspace.stores.passages import TableAt

TABLES = 5  # for each title that is looked for
MOST_TABLES = 600
TITLE = 100  # characters of a caption; the rest is dates and units
FULL_TABLE = 25  # rows
IN_PARTS = 0.5
SAME_START = 0.3
AS_GOOD = 0.15  # how far a row may fall short of another with its label, and still be preferred


def label_of(row: Passage) -> str:
    return row.cells[0].value


def _standing(table: TableAt) -> float:
    """A long table under a title is likelier to be the one meant than a short one after a sentence."""
    words = table.caption[:TITLE].split()
    return min(table.rows, FULL_TABLE) / FULL_TABLE / 5 + sum(not word[0].islower() for word in words) / len(words) / 3


class RowFinder:
    """`by_meaning` says whether the embedding model knows the language."""

    def __init__(self, sources: Sources, by_meaning: bool) -> None:
        self._sources, self._archive, self._by_meaning = sources, sources.archive, by_meaning

    def _likeness(self, names: Sequence[str], texts: list[str]) -> list[float]:
        """To the nearest of the names. Shared words count both ways, so that a label with more in it loses."""
        meaning = self._sources.index.meaning if self._by_meaning else None
        best = [0.0] * len(texts)
        for name in names:
            near = (meaning.similarities(name, texts) if meaning and texts else []) or [0.0] * len(texts)
            shared = [(coverage(name, text) + coverage(text, name)) / 4 for text in texts]
            best = [max(old, one + other) for old, one, other in zip(best, near, shared, strict=True)]
        return best

    def tables(self, locations: Sequence[str], titles: Sequence[Sequence[str]]) -> dict[TableAt, float]:
        """The tables that each title may mean, by any of its names, and how far each falls short of the best."""
        tables = [one for one in self._archive.tables(locations, MOST_TABLES) if one.caption.strip()]
        found: dict[TableAt, float] = {}
        if tables:
            for names in titles:
                likeness = self._likeness(names, [one.caption[:TITLE] for one in tables])
                scores = {table: one + _standing(table) for one, table in zip(likeness, tables, strict=True)}
                for table in sorted(scores, key=lambda one: -scores[one])[:TABLES]:
                    found[table] = min(found.get(table, 1.0), max(scores.values()) - scores[table])
        return found

    def rows(
        self,
        names: Sequence[str],
        tables: Mapping[TableAt, float],
        others: Sequence[Passage],
        count_figures: Callable[[Passage], int],
    ) -> dict[Passage, float]:
        """One row for each label in these tables and in `others`, best first, with how well it fits."""
        penalties = {row: 0.35 for row in others if row.cells}
        for table, shortfall in tables.items():
            for row in self._archive.passages_at(table.location, table.place):
                if row.cells and row.heading.startswith(table.caption):
                    penalties[row] = min(shortfall, 0.3)
        rows = list(filter(count_figures, penalties))
        for row in (one for one in rows if count_figures(one) > 2):  # by quarter or by segment, so none is the whole
            penalties[row] += IN_PARTS
        scores = self._likeness(names, [label_of(row) for row in rows])
        fits = {row: score - penalties[row] for row, score in zip(rows, scores, strict=True)}
        for row in rows:  # "Net income of the group" is nearer to net income than "Income taxes, net" is
            if label_of(row).casefold().startswith(f"{names[0].casefold()} "):
                fits[row] += SAME_START
        by_label: dict[frozenset[str], list[Passage]] = {}
        for row in sorted(rows, key=lambda one: -fits[one]):
            by_label.setdefault(frozenset(stems(label_of(row))), []).append(row)

        def plainness(row: Passage) -> tuple[bool, bool, int]:
            """Notes and annexes repeat a row for parts of the whole. Best is the first with one figure and a unit."""
            return count_figures(row) == 1, bool(unit_in(row.heading).scale), -row.id

        found = {}
        for alike in by_label.values():
            near = [row for row in alike if fits[row] >= fits[alike[0]] - AS_GOOD]
            found[max(near, key=plainness)] = fits[alike[0]]
        return found
