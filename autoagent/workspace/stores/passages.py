"""Sources with their snapshots, passages and sheets, and the links that were shown."""

import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import unquote

from autoagent.core.language import split_cjk
from autoagent.core.passage import BY_OCR, CITABLE, Cell, Passage, without_ocr
from autoagent.core.text import digest, plain
from autoagent.workspace.stores.database import Database
from autoagent.workspace.stores.kept import KeptValues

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


class PassageRow(NamedTuple):
    position: int  # in its snapshot
    place: str
    heading: str
    text: str
    cells: str  # as JSON, for a table's row


def passage_in(row: Any) -> Passage:
    """From a row of the query PASSAGES."""
    stored = json.loads(row[9]) if row[9] else ()
    return Passage(*row[:9], cells=tuple(Cell(*one) for one in stored))  # type: ignore[misc]


def same_url(url: str) -> str:
    """One spelling for addresses that differ in nothing that a server would see."""
    scheme, _, rest = url.partition("#")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme.lower()}://{host.lower()}{slash}{unquote(path)}".rstrip("/")


def _words(number: int, title: str, heading: str, text: str) -> tuple[int, str, str]:
    return number, split_cjk(heading if heading.startswith(title) else f"{title} {heading}"), split_cjk(text)


class PassageStore:
    """A passage keeps its id for as long as its text stays in its source, and is kept after that for `verify`."""

    def __init__(self, db: Database) -> None:
        self.db, self.kept = db, KeptValues(db)

    def keep_source(self, location: str, kind: str, title: str, published: str, stamp: str, version: str) -> Source:
        old = self.source(location)
        values = (old.id if old else None, location, kind, title, published, time.time(), stamp, version)
        return Source(*self.db.rows("insert or replace into sources values (?,?,?,?,?,?,?,?) returning *", *values)[0])

    def keep_snapshot(self, source: Source, text: str) -> None:
        packed = zlib.compress(text.encode(), 1)
        self.db.rows("insert or ignore into snapshots values (?, ?, ?)", source.id, source.version, packed)

    def snapshot(self, source: Source) -> str:
        sql = "select text from snapshots where source = ? and version = ?"
        return self._unpacked(self.db.value(sql, source.id, source.version))

    def keep_sheets(self, source: Source, tables: list[dict[str, Any]]) -> None:
        packed = zlib.compress(json.dumps(tables).encode(), 1)
        self.db.rows("insert or ignore into sheets values (?, ?, ?)", source.id, source.version, packed)

    def stored_sheets(self, location: str, current: bool) -> Iterator[list[dict[str, Any]]]:
        sql = "select t.tables from sheets t join sources s on s.id = t.source"
        sql += " where s.location = ? and (t.version = s.version) >= ? order by t.version = s.version desc"
        for (packed,) in self.db.rows(sql, location, current):
            yield json.loads(self._unpacked(packed))

    def replace_passages(self, source: Source, batches: Iterable[list[PassageRow]], old_title: str) -> None:
        """In batches, so that a long source is never held whole."""
        known: dict[tuple[str, ...], list[int]] = defaultdict(list)
        sql = "select id, place, heading, text from passages where source = ? and live order by position desc"
        for number, *content in self.db.rows(sql, source.id):
            known[tuple(content)].append(number)
        for batch in batches:
            new, moved = [], []
            for one in batch:
                same = known.get((one.place, one.heading, one.text))
                if same and old_title == source.title:
                    moved.append((one.position, one.cells, same.pop()))
                else:
                    new.append(one)
            self.db.many("update passages set position = ?, cells = ? where id = ?", moved)
            numbered = list(enumerate(new, self.newest() + 1))
            rows = [(number, source.id, *one) for number, one in numbered]
            self.db.many("insert into passages values (?, ?, ?, 1, ?, ?, ?, ?)", rows)
            words = [_words(number, source.title, one.heading, one.text) for number, one in numbered]
            self.db.many("insert into words(rowid, heading, text) values (?, ?, ?)", words)
        self._unindex([(n, heading, text) for (_, heading, text), ids in known.items() for n in ids], old_title)

    def starting_between(self, source: Source, first: int, last: int) -> list[tuple[int, PassageRow]]:
        """The passages at these positions of the snapshot, with their ids."""
        sql = "select id, position, place, heading, text, cells from passages"
        sql += " where source = ? and live = 1 and position between ? and ? order by position, id"
        return [(row[0], PassageRow(*row[1:])) for row in self.db.rows(sql, source.id, first, last)]

    def passages_after(self, number: int, limit: int) -> list[Passage]:
        sql = f"{PASSAGES} where p.id > ? and p.live order by p.id limit ?"
        return [passage_in(row) for row in self.db.rows(sql, number, limit)]

    def ever_read(self) -> dict[str, str]:
        """The kind of each citable source, by its location, retired ones included."""
        return dict(self.db.rows(f"select location, kind from sources where kind in {CITABLE}"))

    def source(self, location: str) -> Source | None:
        rows = self.db.rows("select * from sources where location = ?", location)
        return Source(*rows[0]) if rows else None

    def sources(self, kind: str) -> list[Source]:
        rows = self.db.rows("select * from sources where kind = ? and stamp != '' order by location", kind)
        return [Source(*row) for row in rows]

    def has_sources(self) -> bool:
        return bool(self.db.value(f"select 1 from sources where kind in {CITABLE} and stamp != '' limit 1"))

    def retire(self, location: str) -> None:
        """Take a source out of every search. Its snapshots stay."""
        with self.db.transaction():
            source = self.source(location)
            if source and source.stamp:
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

    def texts(self, location: str) -> list[str]:
        """Every reading of a citable source: its snapshots, and its table rows with their headers."""
        source = self.source(location)
        if not source:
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

    def _unpacked(self, packed: bytes) -> str:
        try:
            return zlib.decompress(packed).decode()
        except (zlib.error, TypeError) as error:
            raise self.db.damaged(error) from None

    def _unindex(self, rows: list[Any], title: str) -> None:
        words = [_words(number, title, heading, text) for number, heading, text in rows]
        self.db.many("insert into words(words, rowid, heading, text) values ('delete', ?, ?, ?)", words)
        self.db.many("update passages set live = 0 where id = ?", [row[:1] for row in rows])
