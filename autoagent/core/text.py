"""Small tools for text of any origin."""

import hashlib
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from autoagent.core.errors import Refused

# C0 and C1 controls but tab and newline, direction overrides, and halves of surrogate pairs.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
URL = re.compile(r"https?://(?:[^\s<>\"`()\[\]|，。；）]|\([^\s()<>]*\)|\[[0-9a-f:]+\])+", re.I)
ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "cp1252",
    "cp1250",
    "cp1251",
    "gb18030",
    "big5hkscs",
    "cp932",
    "cp949",
]
PRIOR: dict[str | None, float] = {"Windows-1252": 1.5}  # by far the commonest, and its £ and ñ are Ł and ń in 1250


def decode(data: bytes) -> str:
    """Text as people save it, with Unix line ends."""
    import chardet

    found = chardet.detect_all(data, ignore_threshold=True, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    encoding = max(found, key=lambda one: one["confidence"] * PRIOR.get(one["encoding"], 1))["encoding"]
    if not encoding or "\0" in (text := data.decode(encoding, "replace")):
        raise Refused("it is not a text file, or its encoding is unknown (save it as UTF-8)")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def plain(text: str) -> str:
    """Without the characters that a terminal would act on."""
    return CONTROL.sub("", text)


def one_line(text: str, limit: int = 0) -> str:
    line = " ".join((text[: limit * 4] if limit else text).split())
    return line[: limit - 1] + "…" if limit and len(line) > limit else line


def digest(data: bytes | str) -> str:
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()[:32]


def slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.casefold()))[:60].strip("-")


def urls(text: str) -> list[str]:
    return [found.rstrip(".,;:!?*'’”") for found in URL.findall(text)] if "://" in text else []


def some(names: Iterable[str], limit: int = 20) -> str:
    """A list for a message, cut short where it is long."""
    items = list(names)
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more if items else "none"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_this_machine(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(?:\.\d+){3}", urlsplit(url).hostname or ""))
