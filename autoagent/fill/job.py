"""What a document is for, as every stage of filling needs to know it."""

from collections.abc import Callable
from dataclasses import dataclass

from autoagent.core.prompts import section


@dataclass(frozen=True)
class Job:
    """`guidance` gives the user's standing instructions and latest notes. Pages stored before `newer_than` are stale."""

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
    private: bool = False  # the template's words came from the user's documents, so only the topic is searched for
    closing: bool = False  # the run is ending, so there are no more searches

    @property
    def wishes(self) -> str:
        """For a prompt."""
        return section("Instructions from the user", self.guidance()) + section("Hints (not a source)", self.hints)

    @property
    def users_words(self) -> str:
        return f"{self.goal}\n{self.guidance()}"

    @property
    def in_english(self) -> bool:
        return self.language.casefold().startswith("en") if self.language else self.goal.isascii()
