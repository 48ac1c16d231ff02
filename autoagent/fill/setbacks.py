"""What a slot ends as when the run is cut short, or its source cannot be read."""

import time

from autoagent.core.errors import Halt, Refused
from autoagent.core.text import one_line
from autoagent.evidence.citations import with_operands
from autoagent.fill.answers import Answer, Status
from autoagent.fill.job import Job
from autoagent.fill.web import WebReader
from autoagent.model.budget import Budget
from autoagent.sources.collection import Sources


class Setbacks:
    """`halt` is what ended the run during the filling, if anything did."""

    def __init__(self, budget: Budget, sources: Sources, web: WebReader, job: Job) -> None:
        self._budget, self._archive, self._web, self._job = budget, sources.archive, web, job
        self.unreadable = sources.indexer.unreadable()
        self._some_are_unread = sources.indexer.ran_out_of_time
        self.halt: Halt | None = None

    def check(self) -> None:
        if self.halt:
            raise self.halt
        self._budget.check_time()

    def _out_of_budget(self) -> Answer:
        return Answer(Status.NOT_CHECKED, cause=self._budget.cause, is_out_of_budget=self._budget.can_be_raised)

    def answer_for(self, error: Halt | Refused) -> Answer:
        """Notes a halt that the document is still written after, and raises any other."""
        if not isinstance(error, Halt):
            return Answer(Status.NOT_CHECKED, cause=one_line(str(error), 120))
        if error.status not in ("limit", "failed"):
            raise error
        self.halt = error
        if error.status == "limit":
            return self._out_of_budget()
        return Answer(Status.NOT_CHECKED, cause="the model could not be reached")

    def qualified(self, answer: Answer, last: Answer | None) -> Answer:
        """For a slot that was not filled: nothing is `Not found` in sources that were not read."""
        if last and last.status == Status.FILLED:
            answer = self._with_last_reading(answer, last)
        if answer.status == Status.NOT_FOUND and self._some_are_unread:
            return self._out_of_budget()
        return answer

    def _with_last_reading(self, answer: Answer, last: Answer) -> Answer:
        """A value whose source cannot be read now is kept, marked, and never passed off as current."""
        for passage in with_operands(last.cites, self._archive):
            why = self.unreadable.get(passage.title if passage.kind == "query" else passage.location, "")
            is_out_of_budget = answer.is_out_of_budget or bool(why and self._some_are_unread)
            if passage.kind == "web" and passage.fetched < self._job.newer_than:
                why = self._web.failures.get(passage.location) or answer.cause or "it was not fetched again"
            if why or answer.status == Status.NOT_CHECKED:
                when = time.strftime("%Y-%m-%d", time.localtime(passage.fetched))
                cause = f"last read on {when}; {why or answer.cause}"
                return Answer(Status.NOT_CHECKED, last.pieces, cause, is_out_of_budget=is_out_of_budget)
        return answer
