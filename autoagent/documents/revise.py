"""Turns a request to change a document into revisions. The model sees the request and the document's outline."""

from typing import Any, NamedTuple

from autoagent.core.command import Schema, choice, list_of, object_of, text_of
from autoagent.core.errors import Refused
from autoagent.core.language import coverage, sentences, word_count
from autoagent.core.markdown import bare, cells, headings
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line, some
from autoagent.documents.built import plain_words
from autoagent.documents.edits import current_attempt, revisions_of, text_of_version
from autoagent.documents.record import Record
from autoagent.evidence.dates import dates
from autoagent.evidence.quantities import quantities
from autoagent.fill.judge import LIKELY, POSSIBLE, Judge
from autoagent.model.client import Model
from autoagent.templates.folder import is_word
from autoagent.templates.revisions import Revision, revised_template
from autoagent.templates.template import Template, parse
from autoagent.workspace.files import Files

MOST_CHANGES = 6
MOST_NAMES = 60
ALL_ROWS = "all"
IS_A_VALUE = "Yes or No: is this quotation a proper name or a status, and not a description of something to look up?"


class Outline(NamedTuple):
    sections: list[str]
    columns: list[str]
    labels: list[str]  # of the slots outside tables and sections
    rows: dict[str, str]  # the subject of each, by the name that the document shows

    @property
    def slots(self) -> list[str]:
        return list(dict.fromkeys([*self.sections, *self.columns, *self.labels]))

    def __str__(self) -> str:
        numbered = [f"{number}. {name}" for number, name in enumerate(self.sections, 1)]
        parts = {"Sections": numbered, "Columns": self.columns, "Rows": list(self.rows), "Fields": self.labels}
        return "\n".join(f"{kind}: {'; '.join(names)}" for kind, names in parts.items() if names)


def _outline(template: Template, record: Record, files: Files) -> Outline:
    attempt = current_attempt(record, files, files.text(record.path))
    rendered = text_of_version(files, attempt.rendered)
    rows: dict[str, str] = {}
    for line, owner in zip(rendered.split("\n"), attempt.owners or [], strict=False):
        subject = owner.rpartition("\n")[2]
        if subject and subject not in rows.values():
            shown = one_line(bare(cells(line)[0]).strip("#- "), 80)
            rows[subject if shown in rows or not shown else shown] = subject
    in_tables = [slot for slot in template.slots if slot.place == "cell"]
    rows |= {slot.lead: slot.lead for slot in in_tables if slot.lead}
    sections = [bare(one.text) for one in headings(rendered) if one.level > 1 and bare(one.text) not in rows]
    others = [slot.label or slot.words for slot in template.slots if slot.place != "cell" and slot.kind != "chart"]
    return Outline(
        list(dict.fromkeys(sections))[:MOST_NAMES],
        list(dict.fromkeys(slot.label for slot in in_tables if slot.label))[:MOST_NAMES],
        [one for one in dict.fromkeys(others) if one and one not in sections][:MOST_NAMES],
        dict(list(rows.items())[:MOST_NAMES]),
    )


def _schema(outline: Outline, bounded: bool, may_dictate: bool) -> Schema:
    """The first form changes nothing."""
    words = text_of(200 if bounded else 0)
    row = {"row": choice(ALL_ROWS, *outline.rows)} if outline.rows else {}
    forms: dict[str, dict[str, Schema]] = {"cannot": {"why": words}, "add_section": {"name": words}}
    if outline.slots:
        target = {"target": choice(*outline.slots)}
        forms |= {"shorten": target, "redo": target | row | {"question": words}}
        if may_dictate:
            forms |= {"set_value": target | row | {"value": words}}
        forms |= {"rename": target | {"name": words}}
    if outline.columns:
        forms |= {name: {"name": words} for name in ("add_column", "add_row", "add_chart")}
    for name, targets in (("column", outline.columns), ("row", list(outline.rows)), ("section", outline.sections)):
        if targets:
            forms |= {f"remove_{name}": {"target": choice(*targets)}}
    change = {"anyOf": [object_of({"do": choice(name)} | fields) for name, fields in forms.items()]}
    return object_of({"changes": list_of(change, 1, MOST_CHANGES if bounded else 0)})


def _shorter(target: str, record: Record) -> str:
    """About half of its present length."""
    values = [value for name, value in record.values.items() if target in name.split(": ")]
    longest = max(values, key=len, default="")
    if word_count(longest) < 8:
        raise Refused(f"{target} has no text that could be shorter")
    number = len(sentences(longest))
    return f"{number // 2} sentences" if number > 1 else f"{word_count(longest) * 6 // 10} words"


def _is_dictated(value: str, request: str, model: Model) -> bool:
    """Not where the model made it up, or the words only say what to look for."""
    if not value.strip() or one_line(value).casefold() not in request.casefold():
        return False
    return bool(quantities(value, words=True) or dates(value)) or Judge(model).asks(value, IS_A_VALUE) >= POSSIBLE


def _revision(said: dict[str, Any], request: str, outline: Outline, record: Record, model: Model) -> Revision:
    """Raises Refused unless the request's own words bear it out."""
    do, target = said["do"], said.get("target", "")
    if do == "cannot":
        raise Refused(one_line(said["why"], 200).rstrip(".") or "it is no change to a part of the document")
    text = plain_words(said.get("name") or said.get("question") or "", 200)
    text = text[:1].upper() + text[1:]
    if "name" in said and coverage(text, request) < 0.5:
        raise Refused(f'the model took it to ask for "{text}", which your words do not name')
    text = one_line(said["value"]) if do == "set_value" else text
    if do.startswith("remove") and Judge(model).asks(request, f"Yes or No: does it ask to remove {target}?") < LIKELY:
        raise Refused(f"it is not clear that you want {target} removed")
    if do == "redo" and not text:
        raise Refused(f"it is not clear what {target} should say instead")
    if do == "add_row" and any(subject.startswith("sources/") for subject in outline.rows.values()):
        raise Refused("it has a row for each document; add the document, and refresh it")
    return Revision(
        do=do,
        target=outline.rows[target] if do == "remove_row" else target,
        row=outline.rows.get(said.get("row", ""), ""),
        text=_shorter(target, record) if do == "shorten" else text,
    )


def plan_revisions(request: str, record: Record, files: Files, model: Model) -> list[Revision]:
    """Raises Refused, with the cause, unless all of the request can be followed."""
    template = revised_template(parse(record.template, record.template_text), revisions_of(record, files))[0]
    outline = _outline(template, record, files)
    messages = conversation("revise", outline=outline, request=request)
    for may_dictate in (True, False):
        said = model.ask_json(messages, "revise", _schema(outline, model.guided, may_dictate), 400)["changes"]
        if all(_is_dictated(one["value"], request, model) for one in said if one["do"] == "set_value"):
            break
    revisions: list[Revision] = []
    for one in (_revision(one, request, outline, record, model) for one in said):
        if one not in revisions:
            revisions.append(one)
    changed, unfit = revised_template(template, revisions)
    if unfit:
        raise Refused(some(why for _, why in unfit))
    if changed is not template and is_word(template.name):
        raise Refused(f"its layout is that of templates/{template.name}; change that in Word, and refresh")
    return revisions
