"""Gets a number from a small model: first the formula, from the question alone, then each figure among those shown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase
from typing import NamedTuple

from autoagent.core.command import choice, list_of, object_of, text_of
from autoagent.core.errors import Mistake
from autoagent.core.language import coverage, stems
from autoagent.core.passage import Passage, row_text
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.evidence.arithmetic import evaluate
from autoagent.evidence.units import unit_in
from autoagent.fill.check import wanted_unit
from autoagent.fill.figures import Figure, Mention, mentions
from autoagent.fill.gather import Gatherer, as_text, within
from autoagent.fill.job import Job
from autoagent.fill.judge import CLEAR, LIKELY, POSSIBLE, SURE, Judge
from autoagent.fill.rows import RowFinder, label_of
from autoagent.fill.tasks import Absent, Draft, Excerpt, Formula, Group, Task
from autoagent.model.client import Model
from autoagent.templates.slots import Slot

MOST_OPERANDS = 8
LABELS_JUDGED = 18
RIVAL = 0.4  # odds at which a label that has the wanted name puts one that lacks it in doubt
BRACKETED = ("a loss or deficit", "an amount paid or spent")
_OPERATOR = re.compile(r"(\s[-−]\s|[+*×/()])")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


class Plan(NamedTuple):
    """`expression` is over letters, and `names` says what each stands for."""

    wanted: str
    tables: list[str]
    expression: str
    names: dict[str, str]
    doubt: str = ""


class _Judged(NamedTuple):
    """A row, how like the wanted name its label is, and the model's odds that it is the one."""

    row: Passage
    fit: float
    odds: float

    @property
    def score(self) -> float:
        return self.fit + self.odds * 0.6

    @property
    def certainty(self) -> float:
        """The model doubts any label that is not the very name, so a near one needs less of its trust."""
        return max(self.odds, CLEAR) if self.fit >= 1 and self.odds >= LIKELY else self.odds


def _abbreviates(short: str, name: str) -> bool:
    letters = re.sub(r"[\W_]", "", short.casefold())
    words = name.casefold().split()
    return letters in ("".join(word[0] for word in words), "".join(word[0] for word in words if len(word) > 3))


def plan_in(wanted: str, tables: list[str], formula: str) -> Plan:
    """A formula in words, taken apart at its operators. One that makes no sense asks for the wanted figure itself."""
    formula = re.sub(r"(?<=\w) ?\([^()+*/]*\)", "", formula.rpartition("=")[2])  # an aside
    letters: dict[str, str] = {}
    expression = ""
    for part in (one.strip() for one in _OPERATOR.split(formula)):
        is_name = re.search(r"[^\W\d]", part)
        expression += (
            f" {letters.setdefault(part, ascii_lowercase[len(letters) % 26]) if is_name else part.rstrip('%')}"
        )
    try:
        evaluate(re.sub("[a-z]", lambda letter: str(ord(letter[0])), expression))
    except Mistake:
        letters = {}
    if not 0 < len(letters) <= MOST_OPERANDS:
        return Plan(wanted, tables, "a", {"a": wanted})
    is_lone = len(re.findall("[a-z]", expression)) == 1 and not re.search(r"(?<![\d.])(?!10*\b)\d", expression)
    tidy = re.sub(r"(?<=\() | (?=\))", "", one_line(expression))
    return Plan(wanted, tables, "a" if is_lone else tidy, {letter: name for name, letter in letters.items()})


def _for_years(excerpt: Excerpt, years: set[str]) -> Excerpt:
    """A row without the columns that are headed by another year."""
    if not (years and excerpt.passage.cells):
        return excerpt
    first, *rest = excerpt.passage.cells
    kept = (first, *(one for one in rest if not _YEAR.search(one.head) or years & set(_YEAR.findall(one.head))))
    return Excerpt(replace(excerpt.passage, cells=kept), row_text(kept))


def _usual_year(rows: Sequence[Passage]) -> set[str]:
    """What is meant where none is named: the year that most of a document's tables of several years end with."""
    heads = ({year for cell in row.cells[1:] for year in _YEAR.findall(cell.head)} for row in rows)
    return {year for year, _ in Counter(max(years) for years in heads if len(years) > 1).most_common(1)}


def _names_a_column(question: str, row: Passage) -> bool:
    """If not, one of a row's quarters or segments may be taken for the whole."""
    heads = [stems(cell.head) for cell in row.cells[1:]]
    return any((head - set.intersection(*map(set, heads))) & stems(question) for head in heads)


def _candidates(excerpt: Excerpt, years: set[str]) -> list[Mention]:
    passage = _for_years(excerpt, years).passage
    in_label = len(mentions(replace(passage, cells=passage.cells[:1]))) if len(excerpt.passage.cells) > 1 else 0
    found = mentions(passage, excerpt.text)[in_label:]
    return [one for one in found if one.quantity.written not in years and not one.quantity.identifier]


class FigureAsker:
    def __init__(self, model: Model, gatherer: Gatherer, rows: RowFinder, judge: Judge, job: Job) -> None:
        self._model, self._gatherer, self._rows, self._judge, self._job = model, gatherer, rows, judge, job
        self._plans: dict[str, Plan] = {}
        self._names: dict[str, list[str]] = {}

    def _plan(self, group: Group, slot: Slot) -> Plan:
        """The same column has the same plan in every row."""
        others = [one.label for one in group.slots if one.kind == "number" and one.label not in ("", slot.label)]
        text = self._job.request or slot.question
        if slot.label and coverage(slot.words, text) < 1 and slot.words:
            text += f" ({slot.words})"
        if others and self._gatherer.everything(group) is not None:  # it was looked for, and is not stated
            text += f" Already known: {', '.join(others)}."
        if text not in self._plans:
            schema = object_of({"wanted": text_of(80), "tables": list_of(text_of(60), 0, 3), "formula": text_of(300)})
            said = self._model.ask_json(conversation("formula", question=text), "formula", schema, 200)
            plan = plan_in(said["wanted"] or slot.question, said["tables"], said["formula"])
            if plan.expression != "a" and self._judge.is_the_formula(text, plan.wanted, said["formula"]) < POSSIBLE:
                plan = plan._replace(doubt=f"the formula may be wrong: {one_line(said['formula'], 200)}")
            self._plans[text] = plan
        return self._plans[text]

    def _slots_in(self, plan: Plan, group: Group, slot: Slot) -> dict[str, Figure | Slot]:
        """The operands that are other slots of the group."""
        numbers = [one for one in group.slots if one.kind == "number" and one.label not in ("", slot.label)]
        found: dict[str, Figure | Slot] = {}
        if plan.expression != "a":
            for letter, name in plan.names.items():
                same = [one for one in numbers if stems(name) == stems(re.sub(r"\(.*\)", "", one.label))]
                same = same or [
                    one for one in numbers if stems(name) <= stems(one.label) or stems(one.label) <= stems(name)
                ]
                if len(same) == 1:
                    found |= {letter: same[0]}
        return found

    def stated(self, task: Task, excerpts: list[Excerpt]) -> Formula | None:
        """A figure that short sources state outright needs no formula."""
        slot = task.slot
        task.seen += excerpts
        years = set(sorted(_YEAR.findall(f"{slot.question} {slot.label}"))[-1:])
        figure, odds = self._among(excerpts, slot.full_question, slot.label or slot.question, years, strict=True)
        return Formula("a", {"a": figure}, doubt="") if figure and odds >= CLEAR else None

    def draft(self, group: Group, task: Task) -> Draft:
        slot, plan = task.slot, self._plan(group, task.slot)
        if plan.doubt and task.saw_all and not self._job.request:
            return Absent(plan.doubt)
        if plan.doubt:  # the sources may state it outright
            figure, odds = self._figure(group, task, Plan(plan.wanted, plan.tables, "a", {}), plan.wanted)
            if figure and odds >= SURE:
                return Formula("a", {"a": figure}, doubt="")
        operands, doubts = self._slots_in(plan, group, slot), list(filter(None, [plan.doubt]))
        for letter, name in plan.names.items():
            if letter in operands:
                continue
            figure, odds = self._figure(group, task, plan, name)
            if not figure:
                return Absent(f"no figure was found for {name}")
            operands[letter] = figure
            if odds < CLEAR:
                doubts.append(f"the figure for {name} may be another one")
            scale = wanted_unit(slot, self._job.request).scale
            if plan.expression == "a" and not figure.unit.scale and 1000 <= abs(figure.value) < 10**scale / 100:
                doubts.append("its passage does not say in what unit the figure is")
        return Formula(plan.expression, operands, doubt="; ".join(doubts))

    def _figure(self, group: Group, task: Task, plan: Plan, name: str) -> tuple[Figure | None, float]:
        """Also the odds that it is the one asked for."""
        slot, alone = task.slot, plan.expression == "a"
        asked_years = sorted(_YEAR.findall(f"{slot.question} {slot.label}") or _YEAR.findall(self._job.request))
        years = set(_YEAR.findall(name) or asked_years[-1:])
        thing = one_line(re.sub(rf"(?:FY ?)?{_YEAR.pattern}", "", name))
        question = slot.full_question
        if not alone or self._job.request:
            question = replace(slot, question=f"What is the {' '.join([thing, *years])}?").full_question
        excerpts = self._gatherer.everything(group)
        if excerpts is not None:
            task.seen += excerpts
            return self._among(excerpts, question, thing, years, strict=True)
        if len(self._gatherer.library.ties(group).own) == 1:
            years = years or _usual_year(self._gatherer.best_by_words(group, [thing]))
        search = [thing, *task.search, *(slot.search if alone else [])]
        row, odds = self._row_for(group, plan.tables, thing, years) if not task.tries else (None, 0.0)
        if row and odds >= LIKELY:
            task.seen.append(excerpt := _for_years(Excerpt(row, row.text), years))
            is_in_parts = len(_candidates(excerpt, years)) > 2 and not _names_a_column(
                f"{question} {name}", excerpt.passage
            )
            return self._among([excerpt], question, thing, years, strict=False)[0], min(
                odds, POSSIBLE if is_in_parts else 1
            )
        seen = {one.passage.id for one in task.seen if task.tries}

        def has_figure(excerpt: Excerpt) -> bool:
            return excerpt.passage.id not in seen and bool(_candidates(excerpt, years))

        ranked = self._gatherer.ranked(group, question, search, has_figure)
        excerpts = within((_for_years(one, years) for one in ranked), self._model.profile.reading * 2 // 3)
        task.seen += excerpts
        return self._among(excerpts, question, thing, years, strict=True)

    def _other_names(self, term: str, tables: Sequence[str] = ()) -> list[str]:
        text = f"{term}, in: {', '.join(tables)}" if tables else term
        if text not in self._names:
            schema = object_of({"names": list_of(text_of(60), 1, 2)})
            self._names[text] = self._model.ask_json(conversation("other_names", term=text), "names", schema, 60)[
                "names"
            ]
        return [term, *self._names[text]]

    def _row_for(self, group: Group, titles: list[str], thing: str, years: set[str]) -> tuple[Passage | None, float]:
        """A label that is the very name needs no question. Of others, the model is asked one by one."""
        own = self._gatherer.library.ties(group).own
        if not self._rows.tables(own, [[thing]]):
            return None, 0.0
        tables = self._rows.tables(own, [self._other_names(title) for title in titles])

        def of_its_year(row: Passage) -> int:
            found = _candidates(Excerpt(row, row.text), years)
            return sum(not years or bool(years & set(_YEAR.findall(f"{one.head} {row.heading}"))) for one in found)

        def ranked(names: list[str]) -> dict[Passage, float]:
            return self._rows.rows(names, tables, self._gatherer.best_by_words(group, names)[:30], of_its_year)

        best = next(iter(ranked([thing])), None)
        if best and stems(label_of(best)) == stems(thing):
            return best, 1.0
        in_titles = stems(" ".join(titles))
        others = self._other_names(thing, titles)[1:]
        names = [thing, *(" ".join(word for word in name.split() if not stems(word) & in_titles) for name in others)]
        wanted = next((name for name in others if _abbreviates(thing, name)), thing)
        judged: dict[str, _Judged] = {}
        for row, fit in ranked(list(filter(None, names))).items():
            label = one_line(label_of(row), 120)
            if label not in judged:
                judged[label] = _Judged(row, fit, self._judge.is_the_line(label, wanted))
                leader = max(judged.values(), key=lambda one: one.score)
                if len(judged) == LABELS_JUDGED or (leader.certainty >= CLEAR and leader.score > fit + 0.45):
                    break
        found = max(judged.values(), key=lambda one: one.score, default=None)
        has_the_name = [one for label, one in judged.items() if thing.casefold() in label.casefold()]
        if found and found not in has_the_name and any(one.odds >= RIVAL for one in has_the_name):
            return found.row, min(found.certainty, POSSIBLE)
        return (found.row, found.certainty) if found else (None, 0.0)

    def _among(
        self, excerpts: list[Excerpt], question: str, thing: str, years: set[str], strict: bool
    ) -> tuple[Figure | None, float]:
        """With `strict`, the excerpts may not have it at all."""
        offered: dict[str, Mention] = {}
        for mention in (mention for one in excerpts for mention in _candidates(one, years)):
            offered.setdefault(mention.quantity.written, mention)
        text, odds = as_text(excerpts), 1.0
        if not offered or (strict and (odds := self._judge.answers(text, question)) < LIKELY):
            return None, 0.0
        written = next(iter(offered))
        if len(offered) > 1:
            messages = conversation("ask", text=text, question=f"{question} Reply in JSON on one line.")
            written = self._model.ask_json(messages, "figure", object_of({"answer": choice(*offered)}), 40)["answer"]
        if strict:
            odds = min(odds, self._judge.confirms(text, question, written))
        return self._as_meant(offered[written], excerpts, thing), odds

    def _as_meant(self, mention: Mention, excerpts: list[Excerpt], thing: str) -> Figure:
        """Brackets may mark a loss or only an outflow, and a caption's scale need not hold for every row."""
        figure, written = mention.figure, mention.quantity.written
        text = as_text([one for one in excerpts if one.passage.id == figure.passage][:1])

        if mention.quantity.bracketed:
            loss, outflow = self._judge.weighs(text, f"{thing}: {written}", "figure", BRACKETED)
            figure = figure._replace(value=-figure.value) if loss > outflow else figure
        if re.search(r"(?<![\d.,])\d{1,3}[.,]\d\d\D*$", written) and not (
            mention.quantity.unit.scale or unit_in(mention.head).scale
        ):
            figure = figure._replace(unit=replace(figure.unit, scale=0))  # such as 8.89 a share, among millions
        return figure
