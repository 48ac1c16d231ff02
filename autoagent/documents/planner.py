"""Finds the subjects of a repeating section, row or item."""

import re

from autoagent.core.command import object_of
from autoagent.core.language import stems
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.documents.markdown import bare
from autoagent.documents.research import Researcher
from autoagent.documents.slots import Slot
from autoagent.documents.subjects import Subject, fields
from autoagent.model.client import Model, estimate
from autoagent.sources.passages import Passage

_DOCUMENTS = re.compile(r"(?:\w+ )?(?:paper|source|document|study|article|file)s?\b", re.I)
_NAME = r"[A-Z\d][\w&.'’+-]*(?: (?:of |de |& )?[A-Z\d][\w&.'’+-]*)*"
_LISTED = re.compile(rf"{_NAME}(?:(?:, | and |, and | vs\.? | versus | or | with )(?:the )?{_NAME})+")


def _in_goal(researcher: Researcher) -> list[Subject]:
    """Names that the goal lists, as in "compare A, B and C"."""
    listed = max(_LISTED.findall(researcher.brief.topic), key=len, default="")
    return [Subject(name.rstrip(".")) for name in re.findall(_NAME, listed)]


def _documents(researcher: Researcher, evidence: list[Passage]) -> list[Subject]:
    passages = [*researcher.openings([]), *evidence]
    titles = {one.location: bare(one.title) for one in passages}
    shared = [title for title in titles.values() if list(titles.values()).count(title) > 1]
    return [Subject(where if title in shared else title, False, where) for where, title in titles.items()]


def _in_tables(slot: Slot, researcher: Researcher, evidence: list[Passage]) -> list[Subject]:
    """Every value of a column that is named for the subject."""
    wanted = stems(slot.ask) | stems(slot.label)
    columns = {
        (one.location, header) for one in evidence for header, _ in fields(one.text)[:2] if stems(header) & wanted
    }
    return [
        Subject(bare(value), row.kind == "web")
        for location, column in sorted(columns)
        for row in researcher.sources.archive.passages_of(location, 2000)
        for header, value in fields(row.text) or [row.text.partition(": ")[::2]]  # a row may have one cell
        if header == column and re.search(r"[^\W\d]", value)
    ]


def _asked(slot: Slot, model: Model, researcher: Researcher, evidence: list[Passage]) -> list[Subject]:
    """The model names them. A name that is in no passage is dropped."""
    lines = [f"({one.title}) {one_line(one.text, 260 if model.small else 800)}" for one in evidence]
    room, found = (700 if model.small else min(model.room // 2, 12_000)), []
    while lines:
        batch = [lines.pop(0)]
        while lines and estimate("".join([*batch, lines[0]])) < room:
            batch.append(lines.pop(0))
        names = {"type": "array", "items": {"type": "string"}} | ({"maxItems": 12} if model.guided else {})
        text = prompt(
            "subjects", goal=researcher.brief.goal.text, what=slot.ask or slot.label, passages="\n".join(batch)
        )
        for name in model.ask_json(text, "subjects", object_of({"names": names}), 800)["names"]:
            name = one_line(bare(name)).strip(" .")
            holders = [one for one in evidence if name.casefold() in bare(f"{one.context} {one.text}").casefold()]
            if (
                holders
                and 0 < len(name) < 80
                and stems(name) - stems(slot.ask)
                and not (model.small and name.islower())
            ):
                public = any(one.kind == "web" for one in holders) or name in researcher.brief.goal.text
                found.append(Subject(name, public))
    return found


def plan(slot: Slot, model: Model, researcher: Researcher, evidence: list[Passage]) -> list[Subject]:
    if _DOCUMENTS.fullmatch(slot.ask):
        found = _documents(researcher, evidence)
    elif not (found := _in_goal(researcher) if model.small else []):
        found = _in_tables(slot, researcher, evidence)
        prose = [one for one in evidence if not found or not fields(one.text)]
        found += _asked(slot, model, researcher, prose) if not (found and model.small) else []
        found = found or _in_goal(researcher)
    distinct: dict[str, Subject] = {}
    for subject in found:
        distinct.setdefault(subject.name.casefold(), subject)
    return list(distinct.values())[: slot.repeat]
