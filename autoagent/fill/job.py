"""What a document is for, as every stage of filling needs to know it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from autoagent.core.language import stems
from autoagent.core.prompts import section
from autoagent.core.text import one_line
from autoagent.templates.revisions import Revision


@dataclass(frozen=True)
class Job:
    """`guidance` gives the user's instructions and latest notes. Pages stored before `newer_than` are stale."""

    goal: str
    topic: str
    language: str
    web: bool
    newer_than: float
    request: str = ""  # the words that ask for it, where the document is one answer
    hints: str = ""  # the agent's own, for this filling only
    started: float = 0.0
    since: str = ""
    guidance: Callable[[], str] = str
    hindsight: Callable[[], str] = str
    reading: Callable[[str, str], None] = lambda *_: None  # is told what is read, and for which slots
    is_research: bool = False  # each section is a question of its own, with its own searches
    private: bool = False  # the topic and the template may have words from the user's documents
    own_template: bool = False  # the model wrote it, so its figures are no more the user's than any other
    closing: bool = False  # the run is ending, so there are no more searches
    path: str = ""  # of the document
    revisions: Sequence[Revision] = ()
    kept: Mapping[str, str] | None = None  # during a revision, the document's values by name; they are not redone

    @property
    def is_revision(self) -> bool:
        return self.kept is not None

    @property
    def wishes(self) -> str:
        """For a prompt."""
        return section("Instructions from the user", self.guidance()) + section("Hints (not a source)", self.hints)

    @property
    def users_words(self) -> str:
        return f"{self.goal}\n{self.guidance()}"

    @property
    def searched_topic(self) -> str:
        """What may be sent to a search engine."""
        if not self.private:
            return self.topic or one_line(self.goal, 200)
        return " ".join(word for word in self.topic.split() if stems(word) <= stems(self.goal))

    @property
    def in_english(self) -> bool:
        return self.language.casefold().startswith("en") if self.language else self.goal.isascii()
