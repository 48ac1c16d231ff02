"""JSON and JSON Lines. A list of records is a table, and any other value stands under the path of its keys."""

import json
from collections.abc import Iterator
from typing import Any

from autoagent.core.errors import Refused
from autoagent.core.text import decode
from autoagent.sources.document import Block, Document, Paragraph, Part, Table
from autoagent.sources.formats.marks import tidy

MOST_DEPTH = 100
MOST_COLUMNS = 200


def _shown(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(one, dict | list) for one in value):
        return ", ".join(map(_shown, value))
    return tidy(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _flat(record: dict[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{path}{key}.")
        else:
            yield tidy(f"{path}{key}"), "" if value is None else _shown(value)


def _blocks(value: Any, path: list[str]) -> Iterator[Block]:
    name = ".".join(path)
    if len(path) > MOST_DEPTH:
        raise Refused(f"it is nested deeper than the limit of {MOST_DEPTH}")
    if isinstance(value, list) and len(value) > 1 and all(isinstance(one, dict) for one in value):
        records = [dict(_flat(one)) for one in value]
        header = list(dict.fromkeys(key for record in records for key in record))
        if 0 < len(header) <= MOST_COLUMNS:
            yield Table(name, [name] if name else [], header, [[one.get(key, "") for key in header] for one in records])
            return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _blocks(inner, [*path, tidy(key)])
    elif isinstance(value, list) and any(isinstance(one, dict | list) for one in value):
        for number, inner in enumerate(value, 1):
            yield from _blocks(inner, [*path, str(number)])
    else:
        yield Paragraph(f"{name}: {_shown(value)}" if name else _shown(value))


def read_json(data: bytes) -> Document:
    """Numbers keep their digits, so 1.10 stays 1.10."""
    text, values, at = decode(data).strip(), [], 0
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    try:
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value)
            while at < len(text) and text[at].isspace():
                at += 1
    except json.JSONDecodeError as error:
        document = Document.of_text(text)
        document.gaps.append(f"it is not valid JSON (line {error.lineno}: {error.msg}), so it is read as plain text")
        return document
    except RecursionError:
        raise Refused(f"it is nested deeper than the limit of {MOST_DEPTH}") from None
    blocks = list(_blocks(values[0] if len(values) == 1 else values, []))
    return Document([Part("", blocks)], is_spreadsheet=bool(blocks) and all(isinstance(one, Table) for one in blocks))
