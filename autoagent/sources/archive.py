"""All that the agent has read: snapshots, their passages, and the links that it was shown."""

import json
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from autoagent.core.errors import Refused
from autoagent.core.language import split_cjk
from autoagent.core.settings import redact
from autoagent.core.text import digest, one_line, plain, urls
from autoagent.sources.document import BY_OCR, Block, Document, Heading, Part, Table, as_markdown, without_ocr
from autoagent.sources.passages import CITABLE, LONGEST, Cell, Cutter, Passage
from autoagent.workspace.database import READ_AGAIN, Database

MAX_CHARACTERS = 50_000_000
BATCH = 5000  # passages
Check = Callable[[int, int], None]
COLUMNS = "p.id, p.text, p.place, p.heading, s.location, s.title, s.published, s.kind, s.fetched, p.cells"
PASSAGES = f"select {COLUMNS} from passages p join sources s on s.id = p.source"


class Source(NamedTuple):
    id: int
    location: str
    kind: str
    title: str
    published: str
    fetched: float
    stamp: str  # what tells cheaply that a file is unchanged; empty once the source is retired
    version: str


class Section(NamedTuple):
    position: int
    place: str
    heading: str


class TableAt(NamedTuple):
    location: str
    place: str
    caption: str
    rows: int


def passage_in(row: Any) -> Passage:
    """From a row of the query PASSAGES."""
    stored = json.loads(row[9]) if row[9] else ()
    return Passage(*row[:9], cells=tuple(Cell(*one) for one in stored))  # type: ignore[misc]


def same_url(url: str) -> str:
    """One spelling for addresses that differ in nothing that a server would see."""
    scheme, _, rest = url.partition("#")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme.lower()}://{host.lower()}{slash}{unquote(path)}".rstrip("/")


class Archive:
    """A passage keeps its id for as long as its text stays in its source, and is kept after that for `verify`."""

    def __init__(self, db: Database, keys: Iterable[str] = ()) -> None:
        self.db, self._keys = db, list(keys)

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

    def source(self, location: str) -> Source | None:
        rows = self.db.rows("select * from sources where location = ?", location)
        return Source(*rows[0]) if rows else None

    def sources(self, kind: str) -> list[Source]:
        rows = self.db.rows("select * from sources where kind = ? and stamp != '' order by location", kind)
        return [Source(*row) for row in rows]

    def has_sources(self) -> bool:
        return bool(self.db.value(f"select 1 from sources where kind in {CITABLE} and stamp != '' limit 1"))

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
            values = (old and old.id, location, kind, title, document.published, time.time(), stamp, version)
            source = Source(
                *self.db.rows("insert or replace into sources values (?,?,?,?,?,?,?,?) returning *", *values)[0]
            )
            if changed:
                self._index(source, parts, old.title if old else title, lambda at: check(at, len(text)))
            if changed and kind in CITABLE:
                packed = zlib.compress(text.encode(), 1)
                self.db.rows("insert or ignore into snapshots values (?, ?, ?)", source.id, version, packed)
                self.show(urls(text))
            if changed and document.sheets:
                tables = replace(document, parts=parts).sheets
                packed = zlib.compress(json.dumps([vars(one) for one in tables]).encode(), 1)
                self.db.rows("insert or ignore into sheets values (?, ?, ?)", source.id, version, packed)
            self.show(document.links)
        return source

    def _index(self, source: Source, parts: list[Part], old_title: str, check: Callable[[int], None]) -> None:
        """In batches, so that a long source is never held whole."""
        known: dict[tuple[str, ...], list[int]] = defaultdict(list)
        sql = "select id, place, heading, text from passages where source = ? and live order by position desc"
        for number, *content in self.db.rows(sql, source.id):
            known[tuple(content)].append(number)
        contents = _contents(parts)
        while batch := list(islice(contents, BATCH)):
            check(batch[0][0])
            new, moved = [], []
            for position, content, row in batch:
                if old_title == source.title and known.get(content):
                    moved.append((position, row, known[content].pop()))
                else:
                    new.append((source.id, position, *content, row))
            self.db.many("update passages set position = ?, cells = ? where id = ?", moved)
            numbered = list(enumerate(new, self.newest() + 1))
            self.db.many("insert into passages values (?, ?, ?, 1, ?, ?, ?, ?)", [(n, *row) for n, row in numbered])
            words = [_words(n, source.title, row[3], row[4]) for n, row in numbered]
            self.db.many("insert into words(rowid, heading, text) values (?, ?, ?)", words)
        self._unindex([(n, heading, text) for (_, heading, text), ids in known.items() for n in ids], old_title)

    def _unpacked(self, packed: bytes) -> str:
        try:
            return zlib.decompress(packed).decode()
        except (zlib.error, TypeError) as error:
            raise self.db.damaged(error) from None

    def _unindex(self, rows: list[Any], title: str) -> None:
        words = [_words(number, title, heading, text) for number, heading, text in rows]
        self.db.many("insert into words(words, rowid, heading, text) values ('delete', ?, ?, ?)", words)
        self.db.many("update passages set live = 0 where id = ?", [row[:1] for row in rows])

    def retire(self, location: str) -> None:
        """Take a source out of every search. Its snapshots stay."""
        with self.db.transaction():
            if (source := self.source(location)) and source.stamp:
                sql = "select id, heading, text from passages where source = ? and live"
                self._unindex(self.db.rows(sql, source.id), source.title)
                self.db.rows("update sources set stamp = '' where id = ?", source.id)

    def newest(self) -> int:
        """The highest passage id ever given."""
        return int(self.db.value("select seq from sqlite_sequence where name = 'passages'") or 0)

    def passages(self, ids: Iterable[int], live: bool = False) -> list[Passage]:
        """In the order asked. Unknown ids are left out."""
        wanted = list(ids)
        sql = f"{PASSAGES} where p.id in (select value from json_each(?)) and p.live >= ?"
        found = {row[0]: passage_in(row) for row in self.db.rows(sql, json.dumps(wanted), live)}
        return [found[number] for number in wanted if number in found]

    def passages_of(self, location: str, limit: int = -1) -> list[Passage]:
        sql = f"{PASSAGES} where s.location = ? and p.live = 1 order by p.position, p.id limit ?"
        return [passage_in(row) for row in self.db.rows(sql, location, limit)]

    def last_passages(self, location: str, limit: int) -> list[Passage]:
        sql = f"{PASSAGES} where s.location = ? and p.live = 1 order by p.position desc, p.id desc limit ?"
        return [passage_in(row) for row in reversed(self.db.rows(sql, location, limit))]

    def passages_at(self, location: str, place: str, limit: int = 400) -> list[Passage]:
        """Those of one page or sheet."""
        sql = f"{PASSAGES} where s.location = ? and p.place in (?, ?) and p.live = 1 order by p.position, p.id limit ?"
        return [passage_in(row) for row in self.db.rows(sql, location, place, f"{place}, {BY_OCR}", limit)]

    def around(self, passage: Passage, reach: int) -> list[Passage]:
        """The passages that start within `reach` characters of this one, itself included."""
        source, position = self.db.rows("select source, position from passages where id = ?", passage.id)[0]
        sql = f"{PASSAGES} where p.source = ? and p.live = 1 and p.position between ? and ? order by p.position, p.id"
        return [passage_in(row) for row in self.db.rows(sql, source, position - reach, position + reach)]

    def in_reading_order(self, ids: Iterable[int]) -> list[int]:
        sql = "select id from passages where id in (select value from json_each(?)) order by source, position, id"
        return [row[0] for row in self.db.rows(sql, json.dumps(list(ids)))]

    def is_shorter(self, locations: Iterable[str], characters: int) -> bool:
        """Whether these sources together have fewer characters. A long one is not measured to its end."""
        sql = "select total(size) from (select length(p.text) + 10 as size from passages p join sources s"
        sql += " on s.id = p.source where s.location in (select value from json_each(?)) and p.live = 1 limit ?)"
        return bool(self.db.value(sql, json.dumps(list(locations)), characters // 10 + 1) < characters)

    def outline(self, source: Source) -> list[Section]:
        """Where each page, sheet and heading starts."""
        sql = (
            "select min(position), place, heading from passages where source = ? and live = 1 group by 2, 3 order by 1"
        )
        return [Section(at, without_ocr(place), heading) for at, place, heading in self.db.rows(sql, source.id)]

    def tables(self, locations: Iterable[str], limit: int) -> list[TableAt]:
        """The tables with a caption or heading, in documents that are no spreadsheets."""
        sql = "select s.location, p.place, substr(p.heading, 1, instr(p.heading || ' > ', ' > ') - 1), count(*)"
        sql += " from passages p join sources s on s.id = p.source where s.location in (select value from json_each(?))"
        sql += " and p.live = 1 and p.cells != '' and p.heading != '' group by 1, 2, 3 order by min(p.id) limit ?"
        texts = sorted(set(locations) - self.spreadsheets())
        return [TableAt(*row) for row in self.db.rows(sql, json.dumps(texts), limit)]

    def sheets(self, location: str, current: bool = True) -> Iterator[list[Table]]:
        """A spreadsheet's tables as they are, and unless `current`, then as they were. Other sources have none."""
        sql = "select t.tables from sheets t join sources s on s.id = t.source"
        sql += " where s.location = ? and (t.version = s.version) >= ? order by t.version = s.version desc"
        for (packed,) in self.db.rows(sql, location, current):
            yield [Table(**one) for one in json.loads(self._unpacked(packed))]

    def spreadsheets(self) -> set[str]:
        sql = "select s.location from sheets t join sources s on s.id = t.source and t.version = s.version"
        return {row[0] for row in self.db.rows(sql)}

    def store_result(self, kind: str, working: str, result: str, origin: str = "", place: str = "") -> Passage:
        """Keep a calculation or a query, so that it has a marker. No search finds it."""
        location = f"{kind}:{digest(repr((working, result, origin, place)))}"
        with self.db.transaction():
            if not self.source(location):
                values = (location, kind, origin, time.time())
                source = self.db.value(
                    "insert into sources values (null, ?, ?, ?, '', ?, '-', '') returning id", *values
                )
                self.db.rows("insert into passages values (null, ?, 0, 1, ?, ?, ?, '')", source, place, working, result)
        return self.passages_of(location)[0]

    def marked(self, source: Source, offset: int, size: int, stop: int | None = None) -> tuple[str, int, int]:
        """About `size` characters of a source with a marker before each passage, where they end, and its length.

        With `stop`, the source is taken to end there.
        """
        packed = self.db.value("select text from snapshots where source = ? and version = ?", source.id, source.version)
        text = self._unpacked(packed)[:stop]
        sql = "select position, id, place, heading, text, cells from passages"
        sql += " where source = ? and live = 1 and position between ? and ? order by 1, 2"
        last = min(offset + size, len(text) - 1)
        shown, at, page = "", offset, ""
        for position, number, place, heading, words, row in self.db.rows(sql, source.id, offset, last):
            if shown and len(shown) + position - at + len(words) > size:
                return shown + text[at:position], position, len(text)
            opens_in_table = row and offset and not shown and position == offset
            shown += text[at:position]
            shown += f"({place}) " if place != page else ""
            shown += f"({heading}) ({words})\n" if opens_in_table else ""
            shown += f"[^p{number}] "
            at, page = position, place
        end = min(len(text), at + max(size - len(shown), LONGEST))
        return shown + text[at:end], end, len(text)

    def texts(self, location: str) -> list[str]:
        """Every reading of a citable source: its snapshots, and its table rows with their headers."""
        if not (source := self.source(location)):
            return []
        packed = self.db.rows("select text from snapshots where source = ?", source.id)
        texts = [self._unpacked(row[0]) for row in packed]
        if any("|" in text for text in texts):
            sql = "select group_concat(text, ' ¦ ') from passages where source = ? and text like '%: %'"
            texts.append(self.db.value(sql, source.id) or "")
        return texts

    def show(self, links: Iterable[str]) -> None:
        """Note links that came from the user or the world. Never pass text that the model wrote."""
        self.db.many("insert or ignore into shown values (?)", [(same_url(plain(link)),) for link in links])

    def was_shown(self, url: str) -> bool:
        return bool(self.db.value("select 1 from shown where url = ?", same_url(plain(url))))

    def calculated(self) -> list[Decimal]:
        """What `calculate` gave under index version 1, whose documents cite no working."""
        return [Decimal(row[0]) for row in self.db.rows("select value from calculated")]

    def calculated_in(self) -> list[str]:
        """The versions of the files that those results may stand in."""
        return [row[0] for row in self.db.rows("select written from calculated_in")]

    def cached(self, key: str, newer_than: float = 0.0) -> Any:
        value = self.db.value("select value from cache where key = ? and at >= ?", key, newer_than)
        return None if value is None else json.loads(value)

    def cache(self, key: str, value: Any) -> None:
        self.db.rows("insert or replace into cache values (?, ?, ?)", key, json.dumps(value), time.time())


def _text_of(parts: list[Part]) -> str:
    return "\n\n".join("\n\n".join(map(as_markdown, blocks)) for _, blocks in parts)


def _contents(parts: list[Part]) -> Iterator[tuple[int, tuple[str, str, str], str]]:
    """Each passage's offset in the snapshot, its place, heading and text, and its cells as they are stored."""
    offset, encode = 0, json.JSONEncoder(ensure_ascii=False).encode
    for place, blocks in parts:
        cutter = Cutter()
        for one in cutter.cuts(blocks):
            yield offset + one.start, (place, one.heading, one.text), encode(one.cells) if one.cells else ""
        offset += sum(map(len, cutter.text)) + 2 * max(1, len(cutter.text))


def _words(number: int, title: str, heading: str, text: str) -> tuple[int, str, str]:
    return number, split_cjk(heading if heading.startswith(title) else f"{title} {heading}"), split_cjk(text)
