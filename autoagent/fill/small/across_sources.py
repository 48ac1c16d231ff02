"""Asks a small model a question that no single source may answer: the best passages of several are shown together."""

from collections.abc import Sequence

from autoagent.core.command import Schema, choice, list_of, object_of, text_of
from autoagent.core.language import coverage, stems, word_count
from autoagent.core.passage import Passage
from autoagent.core.text import one_line
from autoagent.evidence.support import Quoted, unsupported
from autoagent.fill.answers import Piece
from autoagent.fill.gather import Gatherer, as_text, cut_up, within
from autoagent.fill.job import Job
from autoagent.fill.judge import CLEAR, LIKELY, POSSIBLE, SURE, Judge
from autoagent.fill.small.locate import located, resting_on
from autoagent.fill.small.questions import DOUBT, GROUNDED, PLAIN, REWORDED, SHORT, ask_about, could_hold, is_field
from autoagent.fill.subjects import names
from autoagent.fill.tasks import Absent, Draft, Excerpt, Group, Look, Task, Value
from autoagent.model.client import Model
from autoagent.templates.slots import Slot
from autoagent.workspace.stores.passages import Source

POOLED = 3  # passages
TOKENS_A_PASSAGE = 130
FEW_WORDS = 6  # a longer answer is a sentence of the model's own
ANSWERED = 0.33  # odds that several passages answer it, of which the model is never as sure


def _trimmed(passage: Passage, ranked: list[Excerpt], question: str) -> list[Excerpt]:
    """Its best sentences, and its first, which says whom the others are about."""
    pieces = cut_up(passage)
    best = [one for one in ranked if one in pieces] or sorted(pieces, key=lambda one: -coverage(question, one.text))
    kept = within([best[0], pieces[0], *best[1:]], TOKENS_A_PASSAGE)
    return [one for one in pieces if one in kept]


def _name_of(source: Passage | Source) -> str:
    return source.title.partition(" (")[0]


def pool(ranked: list[Excerpt], question: str, leads: Sequence[Passage] = ()) -> list[Excerpt]:
    """The best passage, and those that take the question further.

    They are the `leads`, or from a source that the best one names, or have the words of the question that it lacks.
    """
    passages = list(dict.fromkeys(one.passage for one in ranked))
    if not passages:
        return []
    first, rest = passages[0], passages[1:]
    others = [one for one in rest if one.location != first.location]
    named = [one for one in others if names(first.text, _name_of(one)) and not names(first.title, _name_of(one))]
    asked_about = [one for one in others if names(question, _name_of(one))]
    lacking = stems(question) - stems(f"{first.title} {first.text}")
    adding = [one for one in rest if len(lacking & stems(one.text)) > 1]
    adding.sort(key=lambda one: -len(lacking & stems(one.text)))
    chosen = list(dict.fromkeys([first, *leads, *asked_about[:1], *named[:1], *adding[:1], *rest]))[:POOLED]
    return [excerpt for passage in chosen for excerpt in _trimmed(passage, ranked, question)]


def second_look(ranked: list[Excerpt], question: str, seen: list[Excerpt]) -> list[Excerpt]:
    """The best passage whole, since the answer often stands beside the question's words, and the best unread one."""
    passages, read = list(dict.fromkeys(one.passage for one in ranked)), {one.passage for one in seen}
    unread = [one for one in passages[1:] if one not in read][:1]
    return cut_up(passages[0]) + [excerpt for one in unread for excerpt in _trimmed(one, ranked, question)]


def leads(gatherer: Gatherer, group: Group, task: Task) -> list[Passage]:
    """How the sources introduce the thing that an earlier try led to, or else the row's subject."""
    seen, wanted = {one.passage for one in task.seen}, task.search or [group.subject]
    sources = gatherer.library.sources()
    own = [one for one in sources if any(words.casefold() == one.title.casefold() for words in wanted)]
    shown = {one.location for one in seen}
    for words in task.search:
        named = [one for one in sources if one.location not in shown and names(words, _name_of(one))]
        own += sorted(named, key=lambda one: -len(_name_of(one)))
    opening = [one.passage for source in own[:1] for one in gatherer.opening(source.location, 1)]
    if opening:
        return opening[:1]
    found = [one for one in gatherer.best_by_words(group, task.search) if one not in seen] if task.search else []
    about_it = [one for one in found if any(names(words, _name_of(one)) for words in task.search)]
    return (about_it or found)[:1]


def _grounded(said: str, question: str, excerpts: list[Excerpt]) -> Piece | None:
    """A sentence, or an answer that repeats a word of the question, has words that no excerpt needs to have."""
    known = f"{question} {as_text(excerpts)}"
    if len(said) >= SHORT - 1 or unsupported(said, [Quoted(known)]):
        return None
    is_reworded = word_count(said) > FEW_WORDS or coverage(said, known) == 1
    return located(said, excerpts, REWORDED if is_reworded else GROUNDED, question)


class PoolAsker:
    def __init__(self, model: Model, gatherer: Gatherer, judge: Judge, job: Job) -> None:
        self._model, self._gatherer, self._judge, self._job = model, gatherer, judge, job

    def draft(self, group: Group, task: Task) -> Draft | None:
        """A question about no one source in particular is put to the best passages of several. None if it is not."""
        slot = task.slot
        is_short = slot.kind not in ("list", "text") or (slot.kind == "text" and slot.most_sentences == 1)
        is_open = not (slot.document or slot.choices) and (self._job.web or not (slot.subject or is_field(slot)))
        if not (is_short and is_open) or len(self._gatherer.library.sources()) < 2:
            return None
        ranked = self._gatherer.ranked(group, slot.question, slot.search)
        excerpts = pool(ranked, slot.question, leads(self._gatherer, group, task))
        if not excerpts or (slot.kind == "number" and any(one.passage.cells for one in excerpts)):
            return None
        is_best_seen = any(one.passage == ranked[0].passage for one in task.seen)
        if (is_best_seen and not self._job.request) or set(excerpts) <= set(task.seen):
            excerpts = second_look(ranked, slot.question, task.seen)
        if set(excerpts) <= set(task.seen):
            return Absent()
        if slot.kind == "yes/no":
            return self._reasoned_yes_or_no(task, excerpts) if self._job.request else None
        # Where one sentence says it outright, that is quicker. A lone question is worth the longer way.
        if not (task.tries or self._job.request):
            for one in ranked[:2]:
                is_plain = (
                    could_hold(slot, one.text) and self._judge.answers(as_text([one]), slot.full_question) >= PLAIN
                )
                if is_plain and (piece := self._in_a_few_words(slot, [one])[0]):
                    task.seen.append(one)
                    return Value([piece], "")
        task.seen += excerpts
        return self._from_several(task, excerpts)

    def _reasoned(self, question: str, excerpts: list[Excerpt], answer: Schema) -> tuple[str, list[str]]:
        """The answer, and the facts that the model gives for it."""
        schema = object_of({"facts": list_of(text_of(SHORT), 1, 2), "answer": answer})
        asked = f"{question}\nFirst give the two short facts that lead to the answer, then the answer in a few words."
        said = ask_about(self._model, self._job, excerpts, asked, schema, 160)
        return one_line(said["answer"]), [one_line(fact) for fact in said["facts"]]

    def _reasoned_yes_or_no(self, task: Task, excerpts: list[Excerpt]) -> Draft:
        """It stands where two ways of asking agree, and the sources speak to the question."""
        task.seen += excerpts
        text, question = as_text(excerpts), task.slot.full_question
        if coverage(question, text) < POSSIBLE:
            return Absent()
        said, _ = self._reasoned(question, excerpts, choice("Yes", "No"))
        yes = self._judge.affirms(text, question)
        is_sure = (yes if said == "Yes" else 1 - yes) >= CLEAR and self._judge.answers(text, question) >= ANSWERED
        return Value([resting_on(said, excerpts, question)], "" if is_sure else DOUBT)

    def _in_a_few_words(self, slot: Slot, excerpts: list[Excerpt]) -> tuple[Piece | None, list[str]]:
        """No piece where the answer is in no excerpt. Also the facts that led to it, where those are asked for."""
        question, facts = slot.full_question, list[str]()
        if self._job.request:
            said, facts = self._reasoned(question, excerpts, text_of(SHORT))
        else:
            said = self._asked(slot, excerpts, "Answer in a few words.")
        piece = _grounded(said, question, excerpts)
        if not piece and facts and all(located(fact, excerpts, GROUNDED) for fact in facts):
            # It has read the right facts, but put the answer in a word of its own.
            piece = _grounded(self._asked(slot, excerpts, "Copy the few words that say so."), question, excerpts)
        return piece, facts

    def _asked(self, slot: Slot, excerpts: list[Excerpt], how: str) -> str:
        key = slot.label if is_field(slot) else "answer"
        question, schema = f"{slot.full_question} {how}", object_of({key: text_of(SHORT)})
        return one_line(ask_about(self._model, self._job, excerpts, question, schema, 60)[key])

    def _from_several(self, task: Task, excerpts: list[Excerpt]) -> Draft | None:
        """A doubtful answer is often only the first step, such as the town's name. Its facts name what to read next."""
        slot, text, question = task.slot, as_text(excerpts), task.slot.full_question
        piece, facts = self._in_a_few_words(slot, excerpts)
        odds = self._judge.answers(text, question) if piece else 0.0
        confirmed = self._judge.confirms(text, question, piece.text) if piece else 0.0
        if piece and confirmed >= POSSIBLE:
            used = [one for one in excerpts if one.passage.id in piece.cites and one.text in piece.quote]
            alone = self._judge.answers(as_text(used), question) if odds < ANSWERED else 0.0
            may_be_a_step = self._job.request and self._job.web and not task.tries  # which one sentence seems to answer
            if confirmed >= CLEAR and (odds >= ANSWERED or (alone >= SURE and not may_be_a_step)):
                return Value([piece], "")
            if self._job.request or max(odds, alone) >= LIKELY:
                return Value([piece], DOUBT, look_up=(piece.text, *reversed(facts)))
        if piece and task.candidate and facts:  # of two doubtful answers, the later has more reading behind it
            return Value([piece], DOUBT, look_up=(piece.text,))
        if slot.kind == "number" and not self._job.web:
            return None
        return Look(facts[::-1], []) if facts and not task.tries else Absent()
