"""The model says what each slot asks for. It sees the goal and the template, and no source."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from autoagent.core.command import Schema, choice, keyed, list_of, object_of, text_of
from autoagent.core.errors import Refused
from autoagent.core.language import WORD
from autoagent.core.markdown import bare
from autoagent.core.passage import row_text
from autoagent.core.prompts import conversation, prompt, section
from autoagent.core.text import one_line
from autoagent.evidence.quantities import quantities
from autoagent.evidence.units import NO_UNIT, unit_in
from autoagent.fill.cache import Cache
from autoagent.fill.gather import Gatherer
from autoagent.fill.job import Job
from autoagent.fill.judge import LIKELY, Judge
from autoagent.model.client import Model
from autoagent.templates.slots import MOST_REPEATS, Slot
from autoagent.templates.template import Template

SLOTS_A_CALL = 40
FACTS = ("name", "number", "date", "period", "yes/no", "list", "text")
REPEATS = "repeat"
NO_BLANK = 0.3  # odds of being a blank to fill, below which it is left
NO_LIMIT = "none"
IS_OPINION = "Yes or No: does this quotation ask for an opinion, a summary or a recommendation?"


def _kinds(slot: Slot) -> list[str]:
    """What can stand in its place. The first is harmless."""
    if slot.kind:
        return [slot.kind]
    if slot.repeat and slot.place != "item":
        return ["name", "file"]
    kinds = list(FACTS)
    if _own_question(slot) and slot.place != "heading":
        return [*kinds, "summary"] if slot.label else kinds
    if slot.place == "cell":
        return [*kinds, "summary", "file", *([] if slot.row else [REPEATS])]
    if slot.place == "heading":
        return ["name", "number", "date", "title", "today", "file", REPEATS]
    return [*kinds, "summary", "creative", "title", "today", "file"]


def _limits(slot: Slot) -> list[str]:
    """The lengths that its words could be setting."""
    numbers = [int(one.value) for one in quantities(slot.words, words=True) if 0 < one.value < 5000]
    if slot.most_words or slot.most_sentences or not numbers or slot.repeat or _is_question(slot.words):
        return []
    forms = ("at most {} words", "at most {} sentences", "at least {} words")
    return [NO_LIMIT, *(form.format(number) for number in dict.fromkeys(numbers) for form in forms)]


def _subjects(slot: Slot) -> list[str]:
    """The template's words that could name whom it is about."""
    near = [slot.lead, slot.label if slot.row else "", slot.section if slot.section != slot.label else ""]
    return [one for one in dict.fromkeys(near) if one and len(one) < 80]


def _is_question(text: str) -> bool:
    return text.rstrip(" *_").endswith(("?", "？"))


def _own_question(slot: Slot) -> str:
    """Where the user has worded one, it stands."""
    if slot.row and not _is_question(slot.lead):
        return ""
    return next((text for text in (slot.words, slot.lead, slot.label) if _is_question(text)), "")


def _is_in_a_questionnaire(slot: Slot, template: Template) -> bool:
    """Its row is one question with one answer, so the column's head names no subject."""
    is_asked = any(_is_question(one.lead) for one in template.slots if one.label == slot.label)
    return is_asked and sum(isinstance(part, Slot) for part in template.lines[slot.line]) == 1


def plainly(slot: Slot) -> Slot:
    """A slot that the model has said nothing of."""
    asked = " ".join(dict.fromkeys(filter(None, [row_text(slot.row), slot.label, slot.words])))
    kind = slot.kind or ("text" if slot.place in ("block", "item") else "name")
    return replace(slot, kind=kind, question=_own_question(slot) or asked)


def _understood(slot: Slot, said: dict[str, Any]) -> Slot:
    """Code keeps only what fits the slot's own words."""
    kind, written = said.get("kind", ""), f"{slot.label} {slot.words}".casefold()
    choices = slot.choices or tuple(dict.fromkeys(one.strip() for one in said.get("choices", []) if one.strip()))
    if kind == "choice" and not slot.kind:
        is_listed = len(choices) > 1 and all(one.casefold() in written for one in choices)
        slot = replace(slot, kind="choice", choices=choices) if is_listed else replace(slot, kind="name")
    elif kind == REPEATS and kind in _kinds(slot):
        slot = replace(slot, kind="name", repeat=MOST_REPEATS, each=slot.words)
    elif kind in _kinds(slot) or (kind == "leave" and slot.written):
        slot = replace(slot, kind=kind, is_kind_guessed=not slot.kind and bool(_own_question(slot)))
    limit = re.fullmatch(r"at most (\d+) (word|sentence)s?", said.get("length", ""))
    if limit and f"at most {limit[1]} {limit[2]}s" in _limits(slot):
        number = int(limit[1])
        slot = replace(slot, most_words=number) if limit[2] == "word" else replace(slot, most_sentences=number)
    search = said.get("search") or []
    return replace(
        plainly(slot),
        question=_own_question(slot) or one_line(said.get("question", ""), 400) or plainly(slot).question,
        search=tuple(one_line(one, 200) for one in ([search] if isinstance(search, str) else search[:4])),
        subject=said["about"] if said.get("about") in _subjects(slot) else "",
    )


class Interpreter:
    def __init__(self, model: Model, job: Job, cache: Cache, gatherer: Gatherer) -> None:
        self._model, self._job, self._cache, self._gatherer = model, job, cache, gatherer
        self._choices: dict[tuple[str, str], dict[str, Any]] = {}
        self._length = lru_cache(self._ask_length)
        self._several = job.web or len(gatherer.library.sources()) > 1  # so that a row must be tied to its own

    @cached_property
    def _searching(self) -> bool:
        """Whether any text is too long to be shown whole."""
        return self._job.web or self._gatherer.has_long_texts()

    def _ask_one(self, slot: Slot, template: Template) -> dict[str, Any]:
        """Only what is still open is asked, since each token of a reply is slow."""
        if slot.written and not slot.kind and self._is_left(slot, template):
            return {"kind": "leave"}
        if _own_question(slot) and (slot.kind or _is_question(slot.words) or len(slot.words.split()) < 2):
            return {} if slot.kind else {"kind": self._kind_of_answer(_own_question(slot), _kinds(slot))}
        if slot.repeat and slot.kind:
            return {}
        same = self._choices.get((slot.label, slot.words))
        if same:  # the rows of a column have the same choices
            return same
        first: dict[str, Schema] = {"question": text_of(200)}
        rest: dict[str, Schema] = {"search": text_of(120)} if self._searching else {}
        subjects = _subjects(slot)
        if _is_in_a_questionnaire(slot, template):
            subjects = [one for one in subjects if one not in (slot.label, template.title) and not _is_question(one)]
        if self._several and slot.row and subjects:
            rest["about"] = choice(*subjects, "")
        forms = [object_of(first | {"kind": choice(*_kinds(slot))} | rest)]
        if not (slot.kind or slot.repeat) and slot.place != "heading" and slot.words:
            listed = {"kind": choice("choice"), "choices": list_of(text_of(60), 2, 12)}
            if slot.lead:  # such a choice is looked up by its row's own words
                rest.pop("search", None)
            forms.append(object_of(first | listed | rest))
        title = " > ".join(dict.fromkeys(filter(None, [template.title, self._job.topic]))) or one_line(
            self._job.goal, 200
        )
        lines = {"Form": title, "Section": slot.section, "Row": row_text(slot.row), "Blank": slot.blank}
        blank = "\n".join(f"{name}: {text}" for name, text in lines.items() if text and text not in (slot.label, title))
        messages = conversation("interpret_one", blank=f"Form: {title}\n{blank}" if title else blank)
        said = self._model.ask_json(messages, "interpret", {"anyOf": forms}, 200)
        if _limits(slot):
            said["length"] = self._length(slot.words, tuple(_limits(slot)))
        if not slot.kind:
            said["kind"] = self._checked_kind(slot, said["kind"], said["question"])
        if said["kind"] == "choice" and "about" not in said:
            self._choices[slot.label, slot.words] = {"kind": "choice", "choices": said.get("choices", [])}
        return said

    def _ask_length(self, words: str, limits: tuple[str, ...]) -> str:
        """Asked by itself, since among other things the model nearly always says that there is none."""
        messages = conversation("length", blank=f"{{{words}}}")
        return str(self._model.ask_json(messages, "length", object_of({"length": choice(*limits)}), 20)["length"])

    def _checked_kind(self, slot: Slot, kind: str, question: str) -> str:
        """The model tells some kinds apart better when it is asked of the question alone."""
        if slot.place == "cell" and any(unit_in(one) != NO_UNIT for one in re.findall(r"\((.+?)\)", slot.label)):
            return "number"  # its column's head gives a unit
        if kind == "yes/no" and _own_question(slot):
            return self._kind_of_answer(_own_question(slot), list(FACTS))
        if kind in ("number", "date", "period"):
            return self._kind_of_answer(question, ["name", "number", "date", "period"])
        if kind == "summary" and (
            slot.place in ("inline", "cell") or _own_question(slot)
        ):  # often a fact, as a status is
            return self._kind_of_answer(question, ["name", "text", "summary"])
        return kind

    def _is_left(self, slot: Slot, template: Template) -> bool:
        """Asked of the blank with the words beside it. One in a table's cell or in angle brackets is never in doubt."""
        if slot.place == "cell" or slot.written.startswith("<"):
            return False
        parts = template.lines[slot.line]
        at = parts.index(slot)
        line = bare(str(parts[at - 1])) + f" {slot.written} " + (bare(str(parts[at + 1])) if slot.words else "")
        line = (f"{slot.label}: {slot.written}" if slot.place in ("block", "item") and slot.label else line).strip(" -")
        return self._model.odds_of_yes(conversation("is_blank", line=line)) < NO_BLANK

    def _kind_of_answer(self, question: str, kinds: list[str]) -> str:
        messages = conversation("kind_of_answer", question=question)
        kind = str(self._model.ask_json(messages, "kind", object_of({"kind": choice(*kinds)}), 20)["kind"])
        if kind == "yes/no" and self._names_both_answers(question):
            return "name"
        # A fact that is taken for a conclusion would never be looked up.
        return "text" if kind == "summary" and Judge(self._model).asks(question, IS_OPINION) < LIKELY else kind

    def _names_both_answers(self, question: str) -> bool:
        """As "Which came first, A or B?" does, which the model often takes for a matter of yes or no."""
        schema = object_of({"answers": list_of(text_of(60), 2, 2)})
        said = self._model.ask_json(conversation("two_answers", question=question), "two_answers", schema, 50)
        words = set(WORD.findall(" ".join(said["answers"]).casefold()))
        return bool(words - {"yes", "no"}) and words <= set(WORD.findall(question.casefold()))

    def _ask_many(self, slots: list[Slot], template: Template) -> list[dict[str, Any]]:
        kinds = dict.fromkeys([*(kind for slot in slots for kind in _kinds(slot)), "choice"])
        if any(slot.written for slot in slots):
            kinds |= {"leave": None}
        entry = object_of(
            {
                "kind": choice(*kinds),
                "question": text_of(),
                "about": text_of(),
                "choices": list_of(text_of()),
                "length": text_of(),
                "search": list_of(text_of()),
            }
        )
        keys = [f"s{n}" for n in range(1, len(slots) + 1)]
        schema = keyed(keys, entry)
        lines = [
            f"{key}: {slot.instruction}" + (f", written {slot.written}" if slot.written.strip() else "")
            for key, slot in zip(keys, slots, strict=True)
        ]
        text = prompt(
            "interpret",
            goal=self._job.goal,
            title=section("The template's title", template.title),
            slots="\n".join(lines),
            search="two or three short searches in the sources' own likely words"
            if self._searching
            else "leave it empty",
        )
        said = self._model.ask_json(text, "interpret", schema, 150 * len(slots))
        return [said[key] for key in keys]

    def interpret(self, template: Template, understood: dict[Slot, Slot]) -> None:
        """Adds to `understood` as it goes, so that what a limit cuts short is kept."""
        basis, unknown = template.title, []
        for slot in dict.fromkeys(template.slots):
            is_plain = slot.kind in ("today", "chart") or (slot.kind == "summary" and not slot.words)
            said = {} if is_plain else self._cache.get("meaning", slot, basis)
            if said is None:
                unknown.append(slot)
            else:
                understood[slot] = _understood(slot, said)
        if not unknown:
            return
        size = 1 if self._model.profile.slots_a_call == 1 else max(2, min(SLOTS_A_CALL, self._model.room // 200))
        for batch in (unknown[n : n + size] for n in range(0, len(unknown), size)):
            try:
                answers = [self._ask_one(batch[0], template)] if size == 1 else self._ask_many(batch, template)
            except Refused:
                continue  # its own words still say what it is
            for slot, said in zip(batch, answers, strict=True):
                self._cache.put("meaning", slot, said, basis)
                understood[slot] = _understood(slot, said)
