"""What a command is handed, built-in or from a pack."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from autoagent.core.command import Command
from autoagent.core.errors import Mistake, Refused
from autoagent.core.events import Emit
from autoagent.core.settings import Settings
from autoagent.core.text import some
from autoagent.documents.make import DocumentMaker, Request
from autoagent.evidence.results import Queries
from autoagent.memory.instructions import standing
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.sources.document import Document
from autoagent.sources.web.privacy import private_words
from autoagent.templates.folder import Folder
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState


class Team(Protocol):
    def start(self, session: "Session", name: str, task: str, prompt: str, after: list[str]) -> str: ...
    def message(self, session: "Session", name: str, message: str) -> str: ...


@dataclass(frozen=True)
class Documents:
    """For the commands that fill templates and query tables."""

    templates: Folder
    maker: DocumentMaker
    queries: Queries
    request: Request


@dataclass(frozen=True)
class Caller:
    """The agent that gave the command, and where it stands."""

    context: str
    step: int
    call: int
    commands: Mapping[str, Command]
    team: Team
    finish: Callable[[str, list[str]], str]


@dataclass(frozen=True)
class Session:
    settings: Settings
    files: Files
    model: Model
    sources: Sources
    state: RunState
    emit: Emit
    attended: bool  # the user approved this very step
    page: int  # the most characters that a result may have
    documents: Documents
    caller: Caller

    def check_web(self) -> None:
        if not (self.documents.request.web or self.attended or self.settings.offline):
            raise Refused("This run keeps to the user's documents. They can allow the web with --web.")

    def check_search(self, query: str) -> None:
        """Raise unless these words may go to a search service."""
        self.check_web()
        if self.attended:
            return
        own = (name for name in self.documents.templates.names if self.files.last_written(f"templates/{name}") is None)
        public = [
            self.state.users_words,
            standing(self.files),
            *(self.state.templates[name].text or "" for name in own),
        ]
        names = [path.removeprefix("sources/").rpartition(".")[0] for path in self.files.workspace.files("sources")]
        words = private_words(query, self.sources.archive, "\n".join(public), names)
        if words:
            raise Mistake(
                f"Not sent, as these words come from the user's documents: {some(words)}. Search without them."
            )

    def check_url(self, url: str) -> None:
        """Raise unless the network rules let the model open this address."""
        network = self.sources.web.network
        try:
            network.check(url)
        except Refused as error:
            raise Refused(f"Cannot open {url}: {error}.") from None
        if url not in self.state.users_words:
            self.check_web()
        if not (self.attended or self.settings.any_url or network.is_named(url) or self.sources.archive.was_shown(url)):
            raise Mistake("You were never shown that address. Open one from a search result, a page or the user.")

    def citable(self, location: str, text: str, title: str = "", published: str = "") -> str:
        """Store text from the world as a source, and give it with its markers. Never pass the model's own words."""
        archive, is_page = self.sources.archive, location.startswith(("http://", "https://"))
        if is_page:
            archive.show([location])
        source = archive.store(location, "web" if is_page else "tool", Document.of_text(text, title, published))
        shown, end, length = archive.marked(source, 0, self.page - 100)
        return shown + ("\n(There is more. Use recall to search it.)" if end < length else "")
