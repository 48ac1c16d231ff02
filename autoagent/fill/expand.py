"""Expands a template's repeating parts: finds their subjects, and makes a copy for each."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from autoagent.core.command import choice, list_of, object_of, text_of
from autoagent.core.markdown import bare
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line, some
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.gather import Gatherer, as_text
from autoagent.fill.job import Job
from autoagent.fill.judge import LIKELY, Judge
from autoagent.fill.subjects import names
from autoagent.fill.tasks import Excerpt, Group, Task
from autoagent.model.client import Model
from autoagent.sources.index.archive import Archive
from autoagent.templates.revisions import Revision
from autoagent.templates.slots import MOST_REPEATS, Slot
from autoagent.templates.template import Part, Repeat
from autoagent.workspace.stores.passages import Source

MOST_SLOTS = 2000  # after the repeats are expanded
MOST_OPENINGS = 12
A_DOCUMENT = re.compile(r"(?:paper|source|document|study|article|file)s?", re.I)  # the manual's words for one row each
NO_COLUMN = "none of these"


class Subject(NamedTuple):
    """`location` is set where the subject is a document. A name from the user's documents is not `public`."""

    name: str
    public: bool = True
    location: str = ""


class SubjectFinder:
    def __init__(self, model: Model, archive: Archive, gatherer: Gatherer, job: Job) -> None:
        self._model, self._archive, self._gatherer, self._job = model, archive, gatherer, job

    def _names(self, name: str, text: str) -> list[str]:
        schema = object_of({"names": list_of(text_of(), 0, MOST_REPEATS + 1 if self._model.guided else 0)})
        found = (one_line(bare(one)).strip(" .") for one in self._model.ask_json(text, name, schema, 1500)["names"])
        return [one for one in found if 0 < len(one) < 80]

    def _in_goal(self, slot: Slot) -> list[Subject]:
        found = self._names("named_subjects", prompt("named_subjects", goal=self._job.goal, what=slot.each))
        named = [one for one in found if names(self._job.goal, one) and not names(one, slot.each.rstrip("s"))]
        return [Subject(one) for one in named] if len(named) > 1 else []

    def _is_a_document(self, slot: Slot, documents: list[Source]) -> bool:
        if A_DOCUMENT.fullmatch(slot.each):
            return True
        if len(documents) < 2 or documents[0].kind != "file":  # pages are whatever a search turned up
            return False
        if self._archive.spreadsheets() & {one.location for one in documents}:
            return False
        openings = [
            f"- {one.location}: {one_line(as_text(self._gatherer.opening(one.location, 150)), 240)}"
            for one in documents[:5]
        ]
        text = prompt("each_document", what=slot.each, documents="\n".join(openings))
        return bool(
            self._model.ask_json(text, "each_document", object_of({"answer": choice("no", "yes")}), 20)["answer"]
            == "yes"
        )

    def _in_sheets(self, slot: Slot, locations: list[str]) -> list[Subject]:
        """Every value of the column that the model points at."""
        columns: dict[str, list[str]] = {}
        for location in sorted(self._archive.spreadsheets() & set(locations))[:20]:
            for table in next(self._archive.sheets(location)):
                for number, head in enumerate(table.header[:30]):
                    values = list(dict.fromkeys(row[number] for row in table.rows if row[number]))
                    if head and any(re.search(r"[^\W\d]", value) for value in values[:20]):
                        columns.setdefault(head, []).extend(values)
        if not columns:
            return []
        shown = "\n".join(f"- {head}: {one_line(', '.join(values[:3]), 90)}" for head, values in columns.items())
        schema = object_of({"column": choice(NO_COLUMN, *columns)})
        picked = self._model.ask_json(
            prompt("subject_column", what=slot.each, columns=shown), "subject_column", schema, 60
        )
        return [Subject(bare(value), public=False) for value in columns.get(picked["column"], [])]

    def _in_text(self, slot: Slot, sources: list[Source]) -> list[Subject]:
        """The model names them. A name that is in no passage is dropped."""
        group, sheets = Group((slot,), slot.subject, slot.document), self._archive.spreadsheets()
        asked = replace(slot, kind="list", question=f"{slot.each} {self._job.topic}")
        reading = self._gatherer.gather(group, [Task(asked)])
        excerpts: list[Excerpt] = []
        if not reading.whole and not slot.subject:
            excerpts += [
                one for source in sources[:MOST_OPENINGS] for one in self._gatherer.opening(source.location, 50)
            ]
        excerpts = [one for one in dict.fromkeys(excerpts + reading.excerpts) if one.passage.location not in sheets]
        if not excerpts:
            return []
        found = []
        text = prompt("subjects", goal=self._job.goal, what=slot.each, passages=as_text(excerpts))
        for name in self._names("subjects", text):
            holders = [one for one in excerpts if names(f"{one.passage.context} {one.text}", name)]
            if holders and not names(slot.each, name) and self._is_one(name, slot, holders):
                is_public = any(one.passage.kind == "web" for one in holders) or names(self._job.goal, name)
                found.append(Subject(name, is_public))
        return found

    def _is_one(self, name: str, slot: Slot, holders: list[Excerpt]) -> bool:
        """Asked for a list, a small model gives whatever names it sees."""
        if self._model.profile.slots_a_call > 1:
            return True
        return Judge(self._model).affirms(as_text(holders[:2]), f"is {name} a {slot.each}?") >= LIKELY

    def find(self, slot: Slot) -> list[Subject]:
        sources = [one for one in self._gatherer.library.sources() if slot.document in ("", one.location)]
        documents = [one for one in sources if one.kind == "file"] or sources
        if not slot.subject and self._is_a_document(slot, documents):
            short = _short_names([one.location for one in documents])
            return [Subject(name, False, one.location) for name, one in zip(short, documents, strict=True)]
        found = [] if slot.subject else self._in_goal(slot)
        if not found:
            found = self._in_sheets(slot, [one.location for one in sources]) if not slot.subject else []
            sheets = self._archive.spreadsheets()
            rest = [one for one in sources if one.location not in sheets and not _is_known(Subject(one.title), found)]
            in_text = self._in_text(slot, sources) if rest else []
            found += [one for one in in_text if not _is_known(one, found)]
        distinct: dict[str, Subject] = {}
        for subject in found:
            distinct.setdefault(subject.name.casefold(), subject)
        return list(distinct.values())


def revised_subjects(subjects: list[Subject], revisions: Sequence[Revision]) -> list[Subject]:
    for one in revisions:
        if one["do"] == "remove_row":
            subjects = [subject for subject in subjects if one["target"] not in (subject.name, subject.location)]
        elif one["do"] == "add_row" and not any(
            subject.location or subject.name == one["text"] for subject in subjects
        ):
            subjects = [*subjects, Subject(one["text"])]
    return subjects


def _short_names(locations: list[str]) -> list[str]:
    """A file's name, with its folders where another has the same."""
    plain = [one.rpartition("/")[2] if one.startswith("sources/") else one for one in locations]
    times = Counter(plain)
    return [
        name if times[name] == 1 else one.removeprefix("sources/") for name, one in zip(plain, locations, strict=True)
    ]


def _is_known(subject: Subject, known: list[Subject]) -> bool:
    """ "Acme Ltd" in a letter is the "Acme" of a list."""
    return any(names(subject.name, one.name) or names(one.name, subject.name) for one in known[:500])


class Owned(NamedTuple):
    """A part of the document. Its owner names the subjects of the repeats around it, a line each."""

    part: str | Slot
    owner: str


class Expansion:
    """The template's text and slots in order. `settled` holds the slots that need no more work."""

    def __init__(self, parts: tuple[Part, ...], subjects_for: Callable[[Slot], tuple[list[Subject], Answer]]) -> None:
        self._subjects_for = subjects_for
        self.settled: dict[Slot, Answer] = {}
        self.private: set[str] = set()  # subjects that no search may carry
        self.left_out: list[str] = []  # past the template's own limit
        self.cut_short: list[str] = []  # past ours
        self.parts = list(self._expand(parts, Subject(""), ()))

    @property
    def slots(self) -> list[Slot]:
        """Each once, without those that are left for the user."""
        return list(dict.fromkeys(part for part, _ in self.parts if isinstance(part, Slot) and part.kind != "leave"))

    def _expand(self, parts: tuple[Part, ...], subject: Subject, owners: tuple[str, ...]) -> Iterator[Owned]:
        for part in parts:
            if isinstance(part, str):
                yield Owned(part, "\n".join(owners))
            elif isinstance(part, Slot):
                slot = _about(part, subject)
                if slot.kind == "file" and slot.document:
                    self.settled[slot] = _named(subject.name)
                yield Owned(slot, "\n".join(owners))
            else:
                yield from self._repeat(part, subject, owners)

    def _repeat(self, repeat: Repeat, outer: Subject, owners: tuple[str, ...]) -> Iterator[Owned]:
        slot = _about(repeat.subject, outer)
        subjects, missing = self._subjects_for(slot) if len(owners) < 4 else ([], Answer(Status.NOT_FOUND))
        size = sum(not isinstance(part, str) for part in repeat.parts)
        most = min(slot.repeat, max(1, MOST_SLOTS // size // (100 if owners else 1)))
        if len(subjects) > most:
            told = self.left_out if most == slot.repeat < MOST_REPEATS else self.cut_short
            rest = some((one.name for one in subjects[most:]), 3)
            told.append(f"{{{slot.words}}} stops at {most:,} of {len(subjects):,}, without {rest}")
        if not subjects:
            for part in _flat(repeat.parts):
                if isinstance(part, Slot):
                    self.settled[part] = missing
                yield Owned(part, "\n".join(owners))
        # A template may repeat over the same subjects twice, so the repeat is part of the owner.
        repeat_name = f"{slot.section}, {slot.label}, {slot.words}"
        for number, subject in enumerate(subjects[:most], 1):
            if not subject.public:
                self.private.add(subject.name)
            inner = (*owners, repeat_name, subject.location or subject.name)
            for part, owner in self._expand(repeat.parts, subject, inner):
                if isinstance(part, str):
                    numbered = re.sub(r"^(\s*)1(?=[.)] )|^(\| )1(?= \|)", rf"\g<1>\g<2>{number}", part)
                    yield Owned(part if numbered == part else numbered, owner)
                    continue
                names_it = part.subject == subject.name and part.words in (slot.words, slot.each) and part.words
                if (names_it or part == _about(repeat.subject, subject)) and not subject.location:
                    self.settled[part] = _named(subject.name)
                elif part not in self.settled and not subject.location:
                    part = _asked_of(part, subject, subjects[:20])
                yield Owned(part, owner)


def _about(slot: Slot, subject: Subject) -> Slot:
    return replace(slot, subject=subject.name, document=subject.location) if subject.name else slot


def _asked_of(slot: Slot, subject: Subject, subjects: list[Subject]) -> Slot:
    """A small model may word a whole column's question for one of the subjects that the goal names."""
    named = [one.name for one in subjects if one.name in slot.question and names(slot.question, one.name)]
    if len(named) != 1 or named[0] in slot.blank:
        return slot
    search = tuple(one.replace(named[0], subject.name) for one in slot.search)
    return replace(slot, question=slot.question.replace(named[0], subject.name), search=search)


def _named(name: str) -> Answer:
    return Answer(Status.FILLED, [Piece(name, [])])


def _flat(parts: tuple[Part, ...]) -> Iterator[str | Slot]:
    for part in parts:
        yield from _flat(part.parts) if isinstance(part, Repeat) else [part]
