"""What the workspace remembers of a filled document, for `refresh`, for merging hand edits and for hindsight."""

import difflib
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple

from autoagent.core.markdown import bare, footnotes, without
from autoagent.core.text import decode, one_line
from autoagent.templates.revisions import Revision
from autoagent.workspace.files import Files
from autoagent.workspace.stores.database import Database
from autoagent.workspace.stores.records import RecordStore

KEPT_ATTEMPTS = 20
SHOWN_ATTEMPTS = 3


class Attempt(NamedTuple):
    """Versions of the document: as code rendered it, and as it was written with the hand edits merged in."""

    rendered: str
    written: str
    run: str
    feedback: list[str]
    edits: list[str]
    owners: list[str] | None = None  # the subject of each rendered line; version 0.1.0 kept none
    revisions: list[Revision] | None = None  # all that it was rendered with


@dataclass
class Record:
    path: str
    template: str
    template_text: str
    goal: str
    topic: str
    web: bool
    language: str = ""
    private: bool = False  # its template's words came from the user's documents
    is_answer: bool = False
    is_research: bool = False
    notes: str = ""
    options: dict[str, object] = field(default_factory=dict)  # the model and network rules that it was made under
    seals: list[str] | None = None
    sources: list[str] | None = None  # the originals that it was given; version 0.1.0 kept none
    form: str = ""  # the version of its Word template
    replacing: str = ""  # the version of the file that its last attempt is about to replace, or was when it was killed
    attempts: list[Attempt] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    given: list[str] = field(default_factory=list)  # the template's own words, and the subjects' names
    queries: list[str] = field(default_factory=list)
    evidence: list[int] = field(default_factory=list)

    @classmethod
    def load(cls, db: Database, path: str) -> "Record | None":
        stored = RecordStore(db).get(path)
        if stored is None:
            return None
        known = {one.name for one in fields(cls)}  # earlier versions kept more
        values: dict[str, Any] = {name: value for name, value in stored.items() if name in known}
        values.update(path=path, attempts=[Attempt(*one) for one in values["attempts"]])
        return cls(**values)

    @classmethod
    def find(cls, files: Files, path: str) -> "Record | None":
        """The file's own, or else a copy of that of the document which it was renamed or copied from."""
        record = cls.load(files.db, path)
        if record or not files.exists(path):
            return record
        lines = _telling_lines(files.text(path))

        def overlap(one: "Record") -> tuple[float, bool]:
            kept = [attempt.written for attempt in one.attempts[-3:] if files.versions.has(attempt.written)]
            fixed = _telling_lines(one.template_text)
            theirs = [_telling_lines(decode(files.versions.read(version))) - fixed for version in kept]
            shares = [len(lines & written) / len(written) for written in theirs if written]
            return max(shares, default=0.0), not files.exists(one.path)

        best = max(cls.all(files.db), key=overlap, default=None)
        return replace(best, path=path) if best and overlap(best)[0] >= 0.5 else None

    @property
    def subjects(self) -> list[str]:
        return [name for name in self.given if name not in self.template_text]

    @classmethod
    def all(cls, db: Database) -> list["Record"]:
        return list(filter(None, (cls.load(db, path) for path in RecordStore(db).paths())))

    def save(self, db: Database) -> None:
        self.attempts = self.attempts[-KEPT_ATTEMPTS:]
        RecordStore(db).keep(self.path, asdict(self))

    def note_edits(self, files: Files) -> None:
        """Add to the last attempt what the user has changed in it since."""
        if not self.attempts or not files.exists(self.path) or not files.versions.has(self.attempts[-1].written):
            return
        old, new = (
            _prose(text) for text in (decode(files.versions.read(self.attempts[-1].written)), files.text(self.path))
        )
        changes = (line for line in difflib.unified_diff(old, new, n=0, lineterm="") if line[:2] not in "--++@@")
        edits = [f"{'Removed' if line[0] == '-' else 'Wrote'}: {one_line(line[1:], 200)}" for line in changes]
        self.attempts[-1] = self.attempts[-1]._replace(edits=edits[:12])

    def hindsight(self, files: Files, room: int) -> str:
        """The earlier attempts in order, each with the feedback and hand edits that it got."""
        attempts = [one for one in self.attempts[-SHOWN_ATTEMPTS:] if files.versions.has(one.rendered)]
        if not any(one.feedback or one.edits for one in attempts):
            return ""
        parts = []
        for number, attempt in enumerate(attempts, 1):
            text = one_line(" / ".join(_prose(decode(files.versions.read(attempt.rendered)))), room // len(attempts))
            reactions = [f"Feedback: {one}" for one in attempt.feedback] + [
                f"Hand edit. {one}" for one in attempt.edits
            ]
            parts.append("\n".join([f"Attempt {number} (not a source): {text}", *reactions]))
        return "\n\n".join(parts)


def _prose(text: str) -> list[str]:
    return [bare(line) for line in without(text, footnotes(text)).split("\n") if line.strip()]


def _telling_lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n") if line.strip()}
