"""The files that a piece of free work is about, as a small model is shown them."""

import re
from contextlib import suppress

from autoagent.core.errors import AgentError
from autoagent.core.events import Briefed
from autoagent.core.mentions import files_in
from autoagent.sources.formats.readers import BINARY, read_document
from autoagent.workspace.files import Files

MOST_FILES = 30
GLIMPSE = 400  # characters of a file that is not shown whole


def as_files(texts: dict[str, str]) -> str:
    return "".join(f'<file path="{path}">\n{text}\n</file>\n' for path, text in texts.items())


class RelevantFiles:
    def __init__(self, files: Files, brief: Briefed, words: str) -> None:
        self._files, self._brief, self._words = files, brief, words

    def text(self, path: str) -> str:
        with suppress(AgentError, OSError):
            is_binary = path.lower().endswith((*BINARY, ".rtf", ".eml"))
            return read_document(self._files.require(path), path).text if is_binary else self._files.text(path)
        return ""

    def excerpt(self, path: str) -> str:
        """Without long runs of characters that are no words."""
        return re.sub(r"\S{200,}", "", self.text(path))

    def named(self) -> list[str]:
        """The files that the user names, those that a file to follow names in turn, and those in a named folder."""
        found = dict.fromkeys([*self._brief.inputs, *filter(self._files.exists, self._brief.outputs)])
        followed = list(self._brief.orders)
        for path in followed:  # grows meanwhile
            named = [name for name in files_in(self.text(path)) if self._files.exists(name) and name not in found]
            found |= dict.fromkeys(named)
            if len(followed) < MOST_FILES:
                followed += named
        in_folders = [path for path in self._listing() if "/" in path and path.partition("/")[0] in self._words]
        return list(dict.fromkeys([*found, *in_folders]))

    def _listing(self) -> list[str]:
        return [path for path in self._files.workspace.listing() if not path.startswith(("templates/", "contexts/"))]

    def paths(self) -> list[str]:
        return self.named() or self._listing()
