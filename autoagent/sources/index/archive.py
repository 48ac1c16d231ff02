"""All that the agent has read: snapshots, their passages, and the links that it was shown."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from autoagent.core.errors import Refused
from autoagent.core.passage import CITABLE
from autoagent.core.settings import redact
from autoagent.core.text import digest, one_line, plain, urls
from autoagent.sources.document import Block, Document, Heading, Part, Table, as_markdown
from autoagent.sources.index.cutting import LONGEST, Cutter
from autoagent.workspace.stores.database import READ_AGAIN, Database
from autoagent.workspace.stores.passages import PassageRow, PassageStore, Source

MAX_CHARACTERS = 50_000_000
BATCH = 5000  # passages
Check = Callable[[int, int], None]


class Archive(PassageStore):
    """Puts documents into the store, and reads them back."""

    def __init__(self, db: Database, keys: Iterable[str] = ()) -> None:
        super().__init__(db)
        self._keys = list(keys)

    def clean(self, text: str) -> str:
        """Without keys, terminal controls, or anything that could pass for one of our markers."""
        return redact(plain(text), self._keys).replace("[^p", "[p")

    def _cleaned(self, block: Block) -> Block:
        if isinstance(block, Table):
            rows = [list(map(self.clean, row)) for row in (block.above, block.header, *block.rows)]
            return replace(block, above=rows[0], header=rows[1], rows=rows[2:])
        if isinstance(block, Heading):
            return Heading(block.level, self.clean(block.text))
        return replace(block, text=self.clean(block.text))

    def store(
        self, location: str, kind: str, document: Document, stamp: str = "-", check: Check = lambda *_: None
    ) -> Source:
        """`check` is told now and then how far it is. If that raises, nothing is stored."""
        parts, text = document.parts, _text_of(document.parts)
        if len(text) > MAX_CHARACTERS:
            raise Refused(f"it has more than the limit of {MAX_CHARACTERS:,} characters")
        if self.clean(text) != text:
            parts = [Part(self.clean(place), list(map(self._cleaned, blocks))) for place, blocks in parts]
            text = _text_of(parts)
        title = one_line(self.clean(document.title), 150) or location.rpartition("/")[2] or location
        with self.db.transaction():
            old, version = self.source(location), digest(text)
            changed = not old or old.stamp in ("", READ_AGAIN) or (old.version, old.title) != (version, title)
            source = self.keep_source(location, kind, title, document.published, stamp, version)
            if changed:
                batches = _in_batches(_rows(parts), lambda position: check(position, len(text)))
                self.replace_passages(source, batches, old.title if old else title)
            if changed and kind in CITABLE:
                self.keep_snapshot(source, text)
                self.show(urls(text))
            if changed and document.sheets:
                self.keep_sheets(source, [vars(one) for one in replace(document, parts=parts).sheets])
            self.show(document.links)
        return source

    def sheets(self, location: str, current: bool = True) -> Iterator[list[Table]]:
        """A spreadsheet's tables as they are, and unless `current`, then as they were. Other sources have none."""
        for tables in self.stored_sheets(location, current):
            yield [Table(**one) for one in tables]

    def marked(self, source: Source, offset: int, size: int, stop: int | None = None) -> tuple[str, int, int]:
        """About `size` characters of a source with a marker before each passage, where they end, and its length.

        With `stop`, the source is taken to end there.
        """
        text = self.snapshot(source)[:stop]
        last = min(offset + size, len(text) - 1)
        shown, at, page = "", offset, ""
        for number, (position, place, heading, words, row) in self.starting_between(source, offset, last):
            if shown and len(shown) + position - at + len(words) > size:
                return shown + text[at:position], position, len(text)
            opens_in_table = row and offset and not shown and position == offset
            shown += text[at:position]
            if place != page:
                shown += f"({place}) "
            if opens_in_table:
                shown += f"({heading}) ({words})\n"
            shown += f"[^p{number}] "
            at, page = position, place
        end = min(len(text), at + max(size - len(shown), LONGEST))
        return shown + text[at:end], end, len(text)


def _text_of(parts: list[Part]) -> str:
    return "\n\n".join("\n\n".join(map(as_markdown, blocks)) for _, blocks in parts)


def _rows(parts: list[Part]) -> Iterator[PassageRow]:
    offset, encode = 0, json.JSONEncoder(ensure_ascii=False).encode
    for place, blocks in parts:
        cutter = Cutter()
        for one in cutter.cuts(blocks):
            yield PassageRow(offset + one.start, place, one.heading, one.text, encode(one.cells) if one.cells else "")
        offset += sum(map(len, cutter.text)) + 2 * max(1, len(cutter.text))


def _in_batches(rows: Iterator[PassageRow], check: Callable[[int], None]) -> Iterator[list[PassageRow]]:
    while batch := list(islice(rows, BATCH)):
        check(batch[0].position)
        yield batch
