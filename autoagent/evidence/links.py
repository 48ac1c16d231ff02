"""Checks a document's links: each was seen in a source, or leads to a file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from autoagent.core.markdown import mask_code
from autoagent.core.text import urls
from autoagent.sources.index.archive import Archive

_LOCAL_LINK = re.compile(r"(?<!\\)\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))[^()\n]*\)")


def link_targets(text: str) -> list[str]:
    return [unquote((one or other).partition("#")[0]) for one, other in _LOCAL_LINK.findall(text)]


def link_faults(text: str, archive: Archive, folders: Sequence[Path]) -> Iterator[tuple[int, str]]:
    """Each with its line. A file may lie relative to any of the `folders`."""
    for number, line in enumerate(mask_code(text).split("\n"), 1):
        for url in dict.fromkeys(urls(re.sub(r"\\(?=\W)", "", line))):
            if not archive.was_shown(url) and not archive.was_shown(url.rstrip("_")):
                yield number, f"the link {url} was never seen in any source"
        for target in link_targets(line):
            if target.startswith(("//", "www.")):
                if not archive.was_shown(f"https://{target.lstrip('/')}"):
                    yield number, f"the link {target} was never seen in any source"
            elif re.fullmatch(r"[^:\0]{1,255}", target) and not any((one / target).exists() for one in folders):
                yield number, f"the link {target} leads to no file"
