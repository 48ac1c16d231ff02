"""Finds the words of a search that could only have come from the user's documents."""

from autoagent.core.language import keywords, stem, stems
from autoagent.sources.index.archive import Archive
from autoagent.workspace.stores.words import Scope, WordIndex


def private_words(query: str, archive: Archive, public: str, names: list[str]) -> list[str]:
    """Those that a document or its name has, and that neither the `public` text nor any page that was read has."""
    index, known, in_names = WordIndex(archive), stems(public), stems(" ".join(names))

    def is_private(word: str) -> bool:
        if stem(word) in known or not (stem(word) in in_names or index.has(word, Scope(["file"]))):
            return False
        return not index.has(word, Scope(["web"]))

    return [word for word in keywords(query) if is_private(word)]
