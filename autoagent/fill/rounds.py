"""Takes one group's slots through draft, check and review, and goes round again with what failed or was asked for."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from autoagent.core.errors import Mistake, Refused
from autoagent.core.markdown import bare
from autoagent.core.text import one_line
from autoagent.evidence.results import Queries
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.check import Checker, type_fault
from autoagent.fill.draft import GroupDrafter
from autoagent.fill.gather import Gatherer, places
from autoagent.fill.job import Job
from autoagent.fill.review import Entry, Reviewer
from autoagent.fill.small.asker import SlotAsker
from autoagent.fill.tasks import Absent, Draft, Faulty, Formula, Group, Look, Query, Task, Value
from autoagent.fill.web import WebReader
from autoagent.model.budget import OUT_OF_BUDGET
from autoagent.model.client import Model, Overflow
from autoagent.sources.collection import Sources
from autoagent.templates.slots import Slot

Done = Callable[[Slot, Answer], None]


def _unfilled(task: Task, why: str = "") -> Answer:
    looked = places(task.seen)
    if task.candidate:
        return replace(task.candidate, looked=looked)
    if task.is_out_of_budget:
        return Answer(Status.NOT_CHECKED, cause=OUT_OF_BUDGET, is_out_of_budget=True)
    if task.web_failure:
        return Answer(Status.NOT_CHECKED, cause=task.web_failure)
    return Answer(Status.NOT_FOUND, cause=one_line(why or task.problem, 300), looked=looked)


class _Checked(NamedTuple):
    task: Task
    pieces: list[Piece]  # those that passed
    faults: list[str]
    doubt: str | None = None  # None until it is reviewed
    look_up: tuple[str, ...] = ()


class Rounds:
    def __init__(
        self,
        model: Model,
        sources: Sources,
        gatherer: Gatherer,
        queries: Queries,
        checker: Checker,
        reviewer: Reviewer,
        web: WebReader,
        job: Job,
    ) -> None:
        self._model, self._checker, self._reviewer, self._web, self._job = model, checker, reviewer, web, job
        self._drafter: SlotAsker | GroupDrafter
        if model.profile.slots_a_call == 1:
            self._drafter = SlotAsker(model, sources, gatherer, queries, reviewer.judge, job)
        else:
            self._drafter = GroupDrafter(model, sources.archive, gatherer, queries, job)

    def fill(self, group: Group, slots: list[Slot], answers: Mapping[Slot, Answer], done: Done) -> None:
        """Calls `done` once for each slot, unless a Halt comes first."""
        tasks, waiting = deque(Task(slot) for slot in slots), list[tuple[Task, Draft]]()
        size = min(self._model.profile.slots_a_call, max(1, self._model.room // 1500))
        while tasks or waiting:
            batch = [tasks.popleft() for _ in range(min(size, len(tasks)))]
            drafted = waiting + (self._draft(group, batch, answers, done) if batch else [])
            # A formula over other slots waits for their values, unless all that are left wait for each other.
            ready = [(task, draft) for task, draft in drafted if not _waits(draft, answers)]
            ready = ready if ready or batch else drafted
            waiting = [(task, draft) for task, draft in drafted if task not in dict(ready)]
            tasks.extendleft(reversed(self._settle(group, ready, answers, done)))

    def _draft(
        self, group: Group, tasks: list[Task], answers: Mapping[Slot, Answer], done: Done, tries: int = 3
    ) -> list[tuple[Task, Draft]]:
        self._model.budget.check_time()
        for task in tasks:
            task.pages_known = len(self._web.fetched)
        try:
            return list(zip(tasks, self._drafter.draft(group, tasks, answers), strict=True))
        except Refused as error:
            if isinstance(error, Overflow) and tries:  # the window has just been learned
                for task in tasks:
                    task.seen.clear()
                return self._draft(group, tasks, answers, done, tries - 1)
            for task in tasks:
                done(task.slot, task.candidate or Answer(Status.NOT_CHECKED, cause=one_line(str(error), 120)))
            return []

    def _pieces(self, slot: Slot, draft: Value | Formula | Query, answers: Mapping[Slot, Answer]) -> list[Piece]:
        if isinstance(draft, Formula):
            return [self._checker.computed(slot, draft, answers, self._job.request)]
        return self._checker.queried(slot, draft) if isinstance(draft, Query) else draft.pieces

    def _settle(
        self, group: Group, drafted: list[tuple[Task, Draft]], answers: Mapping[Slot, Answer], done: Done
    ) -> list[Task]:
        """Gives the tasks that go round again."""
        again, checked = [], []
        for task, draft in drafted:
            task.tries += 1
            if not isinstance(draft, Absent | Look):
                checked.append(self._check(task, draft, answers))
                continue
            task.problem = ""
            if self._looks_further(group, task, draft):
                again.append(task)
            else:
                done(task.slot, _unfilled(task, _why_absent(task, draft)))
        unreviewed = [Entry(one.task.slot, piece) for one in checked if one.doubt is None for piece in one.pieces]
        verdicts = iter(self._review(unreviewed))
        for one in checked:
            objections = [next(verdicts) if one.doubt is None else one.doubt for _ in one.pieces]
            has_passed = _keep_the_best(one, objections)
            if self._goes_again(group, one, has_passed):
                again.append(one.task)
            else:
                done(one.task.slot, _unfilled(one.task))
        return again

    def _check(self, task: Task, draft: Value | Formula | Query | Faulty, answers: Mapping[Slot, Answer]) -> _Checked:
        if isinstance(draft, Faulty):
            return _Checked(task, [], [draft.why])
        try:
            pieces, faults = self._checker.sound(task.slot, self._pieces(task.slot, draft, answers))
        except Mistake as error:
            return _Checked(task, [], [str(error)])
        doubt = draft.doubt
        if task.slot.is_kind_guessed and any(type_fault(task.slot, bare(one.text)) for one in pieces):
            doubt = f"the question seems to ask for a {task.slot.kind}"
        return _Checked(task, pieces, faults, doubt, draft.look_up if isinstance(draft, Value) else ())

    def _goes_again(self, group: Group, checked: _Checked, has_passed: bool) -> bool:
        task = checked.task
        would_repeat_itself = checked.pieces and (self._model.profile.led or task.was_in_parts)
        if task.problem and not would_repeat_itself and self._may_go_on(task):
            return True
        if not has_passed and self._search_web(group, task):
            return True
        return bool(checked.look_up) and self._looks_further(group, task, Look(list(checked.look_up), []))

    def _review(self, entries: list[Entry]) -> list[str]:
        try:
            return self._reviewer.review(entries)
        except Refused as error:
            return [f"it could not be reviewed ({error})"] * len(entries)

    def _may_go_on(self, task: Task) -> bool:
        return task.tries < self._model.profile.rounds and not self._model.budget.nearly_spent(steps=False)

    def _search_web(self, group: Group, task: Task) -> bool:
        """Once for each slot, with words that the model chose before it saw any document."""
        job, slot = self._job, task.slot
        if task.searched_web or not job.web or not group.public or job.private:
            return False
        task.searched_web = True
        if job.closing or self._model.budget.nearly_spent(steps=False):
            task.is_out_of_budget = True
            return False
        about = group.subject or job.topic
        query = slot.question if about.casefold() in slot.question.casefold() else f"{about} {slot.question}"
        task.web_failure = self._web.search(query.strip())
        return len(self._web.fetched) > task.pages_known

    def _looks_further(self, group: Group, task: Task, draft: Absent | Look) -> bool:
        if isinstance(draft, Absent) and self._search_web(group, task):
            return True
        if not self._may_go_on(task):
            return False
        if isinstance(draft, Absent):
            if not isinstance(self._drafter, SlotAsker) or not self._drafter.may_have_missed(group, task):
                return False
            try:
                draft = self._drafter.look_further(task)
            except Refused:
                return False
        task.search, task.pages = draft.search, draft.pages
        has_read_documents = any(one.passage.kind != "web" for one in task.seen)
        has_read_documents |= bool(self._job.hints or self._job.hindsight())  # these may repeat a document
        if self._job.web and group.public and not (has_read_documents or self._job.private or self._job.closing):
            failures = [self._web.search(query) for query in draft.search[:2]]
            task.web_failure = task.web_failure or next(filter(None, failures), "")
        else:
            self._search_web(group, task)
        return True


def _waits(draft: Draft, answers: Mapping[Slot, Answer]) -> bool:
    operands = draft.operands.values() if isinstance(draft, Formula) else ()
    return any(isinstance(one, Slot) and one not in answers for one in operands)


def _why_absent(task: Task, draft: Absent | Look) -> str:
    if isinstance(draft, Absent):
        return draft.why
    return "" if task.saw_all else "it was still being looked for when the tries ran out"


def _keep_the_best(checked: _Checked, objections: list[str]) -> bool:
    """Notes the task's problem and its best answer so far. True if any piece passed its review."""
    task, judged = checked.task, list(zip(checked.pieces, objections, strict=True))
    task.problem = "; ".join(checked.faults + [f'"{piece.text}": {why}' for piece, why in judged if why])
    passed = [piece for piece, why in judged if not why]
    if passed:
        task.candidate = Answer(Status.FILLED, passed, "; ".join(filter(None, [task.problem, task.caveat])))
    elif checked.pieces and (not task.candidate or checked.look_up):
        task.candidate = Answer(Status.UNSURE, checked.pieces, task.problem)
    return bool(passed)
