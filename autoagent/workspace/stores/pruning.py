"""Deletes from the index what no document needs."""

import json
from collections.abc import Callable, Collection

from autoagent.workspace.stores.passages import PassageStore, Source


def prune_index(
    store: PassageStore,
    before: float,
    locations: Collection[str],
    passages: Collection[int],
    exists: Callable[[str], bool],
) -> int:
    """Spares the `locations` and `passages` that are cited, and files that still exist. Gives how many sources went."""
    db = store.db
    old = [Source(*row) for row in db.rows("select * from sources where fetched < ? and kind != 'memory'", before)]
    old = [one for one in old if one.location not in locations]
    old = [one for one in old if not (one.kind == "file" and one.stamp and exists(one.location))]
    with db.transaction():
        for source in old:
            store.retire(source.location)
            for table, column in (("passages", "source"), ("snapshots", "source"), ("sources", "id")):
                db.rows(f"delete from {table} where {column} = ?", source.id)
        # Of a source that stays, earlier snapshots stay only if a document cites it.
        kept = "select id from sources where location in (select value from json_each(?))"
        db.rows(
            f"delete from snapshots where source not in ({kept})"
            " and (source, version) not in (select id, version from sources)",
            json.dumps(list(locations)),
        )
        db.rows("delete from sheets where (source, version) not in (select source, version from snapshots)")
        db.rows(
            "delete from passages where not live and id not in (select value from json_each(?))",
            json.dumps(list(passages)),
        )
        db.rows("delete from vectors where passage not in (select id from passages where live)")
        db.rows("delete from cache where at < ? and (key like 'search:%' or key like 'report:%')", before)
        db.rows(
            "delete from cache where key like 'page:%'"
            " and json_extract(value, '$.url') not in (select location from sources)"
        )
        db.rows("insert into words(words) values ('optimize')")
    db.rows("vacuum")
    db.rows("pragma wal_checkpoint(truncate)")
    return len(old)
