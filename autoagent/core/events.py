"""What happens in a run. The journal stores these events, and every view of a run derives from them."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Literal, TypedDict

WebWish = Literal["unsaid", "asked", "forbidden"]


@dataclass(kw_only=True)
class Event:
    """`agent` is empty for the main agent. `step` and `call` name the command that caused the event."""

    type: ClassVar[str]
    agent: str = ""
    step: int = 0
    call: int = 0
    at: float = field(default_factory=time.time)

    def __init_subclass__(cls) -> None:
        cls.type = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    def to_dict(self) -> dict[str, Any]:
        return {"type": self.type, **vars(self)}


Emit = Callable[[Event], None]


@dataclass
class RunStarted(Event):
    """The first record of a journal, with the format's version. `inputs` changes when the run's documents do."""

    version: int
    run: str
    goal: str
    options: dict[str, Any]
    inherited: dict[str, Any]
    outputs: list[str]
    seals: list[str] | None = None
    inputs: str = ""


@dataclass
class RunResumed(Event):
    """The run goes on, with these options."""

    options: dict[str, Any]
    seals: list[str] | None = None
    inputs: str = ""


@dataclass
class ModelChosen(Event):
    """The model in use, and why."""

    model: str
    why: str
    embedded: bool


class Deliverable(TypedDict):
    """`file` is empty where the user named none. Which of the other fields are set depends on the form."""

    form: Literal["template", "table", "answer", "report", "other"]
    file: str
    template: str
    topic: str
    questions: list[str]
    row: str
    columns: list[str]
    folders: bool


class Context(TypedDict):
    name: str
    close: bool


@dataclass
class Briefed(Event):
    """What the user's words ask for. `inputs` are files to read, and `orders` those that the user says to follow."""

    work: list[Deliverable] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    orders: list[str] = field(default_factory=list)
    templates: list[str] = field(default_factory=list)
    web: WebWish = "unsaid"
    language: str = ""
    notes: int = 0
    contexts: list[Context] = field(default_factory=list)
    delegated: dict[str, str] = field(default_factory=dict)  # a sub-agent's task, by the file that it is to write

    @property
    def outputs(self) -> list[str]:
        return [one["file"] for one in self.work if one["file"]]

    @property
    def topic(self) -> str:
        return next((one["topic"] for one in self.work if one["topic"]), "")


class Change(TypedDict):
    do: Literal["write", "move", "delete"]
    path: str
    to: str


@dataclass
class Planned(Event):
    """A led model's file changes, and what was asked for that it will not do."""

    changes: list[Change]
    unmet: list[str]
    has_read: bool = False


@dataclass
class Spent(Event):
    """One paid call. `cost` is None where the price is not known."""

    tokens: int
    cost: float | None
    steps: int


@dataclass
class Replied(Event):
    """A step: the commands that are about to run, or the fault that keeps them from running."""

    commands: list[dict[str, Any]]
    braindump: str = ""
    essence: str = ""
    plan: str = ""
    fault: str = ""


@dataclass
class CommandStarted(Event):
    """The intent, recorded before any effect."""

    name: str


@dataclass
class CommandDone(Event):
    """A command's result, as the model sees it. `news` fingerprints it, and is empty if it brought nothing."""

    name: str
    ok: bool
    text: str
    news: str = ""


@dataclass
class FileChanged(Event):
    """A file is about to go from one kept version to another. None means absent. `was_ours` is false for the user's."""

    path: str
    before: str | None
    after: str | None
    was_ours: bool = False


@dataclass
class Noted(Event):
    """News for the model. A note with a `key` stays in the prompt until another with that key replaces it."""

    text: str
    key: str = ""
    by_user: bool = False


@dataclass
class TemplateSeen(Event):
    """A template's last good text, or None once it is deleted."""

    name: str
    text: str | None
    required: bool


@dataclass
class ContextChanged(Event):
    """The current context; empty for none."""

    name: str


@dataclass
class Folded(Event):
    """Steps up to this one have left the prompt."""

    through: int


@dataclass
class Reading(Event):
    """What the model is about to read, and for which slots. Not stored in the journal."""

    places: str
    slots: str


@dataclass
class SlotDone(Event):
    """One slot is `filled`, `unsure`, `not found` or `not checked`."""

    file: str
    label: str
    status: str
    value: str
    done: int
    total: int


@dataclass
class DocumentFilled(Event):
    """A document was rendered from a template. `remarks` say why a slot is unsure or short, or where it was sought."""

    template: str
    file: str
    version: str
    values: dict[str, str]
    found: int
    not_found: list[str]
    not_checked: list[str]
    unsure: list[str] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)
    out_of_budget: bool = False
    left_out: list[str] = field(default_factory=list)


@dataclass
class AgentStarted(Event):
    """A sub-agent was given its task."""

    name: str
    task: str


@dataclass
class AgentDeleted(Event):
    """A sub-agent was dismissed."""

    name: str


@dataclass
class SourceFailed(Event):
    """A document, page or search could not be read."""

    location: str
    cause: str


@dataclass
class Assumed(Event):
    """An assumption made in place of asking."""

    text: str


@dataclass
class Notice(Event):
    """A warning for the user."""

    text: str


@dataclass
class Waiting(Event):
    """A pause before trying again."""

    seconds: float
    cause: str


@dataclass
class Progress(Event):
    """Long work, such as a download. Not stored in the journal."""

    what: str
    done: int
    total: int


@dataclass
class RowDone(Event):
    """A row of a batch has ended."""

    goal: str
    status: str


@dataclass
class Rewound(Event):
    """Journal lines from `line` up to this one no longer count, but for what they spent."""

    line: int


@dataclass
class RunEnded(Event):
    """The outcome. `reason` is the answer where the goal needs no file, and `account` is the run's page."""

    status: str
    reason: str
    files: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    usage: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, int] = field(default_factory=dict)
    cited: list[str] = field(default_factory=list)
    account: str = ""
    exit_code: int = 0
    caveat: str = ""  # which files rest on no source
    advice: str = ""  # what would help with what was not found


@cache
def _types() -> dict[str, type[Event]]:
    return {kind.type: kind for kind in Event.__subclasses__()}


def from_dict(record: dict[str, Any]) -> Event:
    return _types()[record.pop("type")](**record)


def ignore(_: Event) -> None:
    """A listener for those who want no events."""
