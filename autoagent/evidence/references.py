"""Finds references in a reference list's form that name nothing that was read."""

import re
from collections.abc import Iterator

from autoagent.core.markdown import LIST_ITEM, MARKER, bare, mask_code
from autoagent.sources.index.archive import Archive
from autoagent.workspace.stores.words import Scope, WordIndex

_DOI = re.compile(r"(?<![\w/.])10\.\d{4,9}/[^\s\]>,;]*\w")
_ENTRY = re.compile(
    r"(?:\[\d+\] )?(?:(?:[A-Z]\. ?){1,3}(?P<after>[A-Z][\w'’-]+)(?:,| and| et al)"
    r"|(?P<before>[A-Z][\w'’-]+)(?:,? (?:[A-Z]\.|[A-Z]{1,2}[,.]|et al\.)|(?= \(\d{4}\)\.)))"
    r".*?\b(?P<year>1[5-9]\d\d|20\d\d)\b"
)


def unread_references(text: str, archive: Archive, users_words: str) -> Iterator[tuple[int, str]]:
    """Each with its line. One is known if its DOI, or its first author and its year, stand in one source."""
    index = WordIndex(archive)

    def sources_with(words: str) -> set[str]:
        return index.locations(words.replace('"', " "), Scope()) | ({""} if words in users_words else set())

    for number, line in enumerate(mask_code(text).split("\n"), 1):
        if MARKER.search(line) or "://" in line:
            continue
        entry, doi = _ENTRY.match(bare(LIST_ITEM.sub("", line))), _DOI.search(line)
        if doi and not sources_with(doi[0]) and not archive.was_shown(f"https://doi.org/{doi[0]}"):
            yield number, f"the DOI {doi[0]} is in no source"
        elif (
            entry
            and not doi
            and not sources_with(author := entry["after"] or entry["before"]) & sources_with(entry["year"])
        ):
            yield number, f"the reference to {author}, {entry['year']} names nothing that was read"
