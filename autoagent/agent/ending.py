"""How a run ends: its status, what is still written up, and what the user is told."""

from contextlib import suppress
from dataclasses import dataclass, replace

from autoagent.agent import account
from autoagent.agent.checklist import Checklist
from autoagent.agent.finish import Finish
from autoagent.agent.history import History
from autoagent.agent.led.lead import file_for
from autoagent.agent.steering import Steering
from autoagent.core import events as e
from autoagent.core.errors import AgentError, Halt, StorageError
from autoagent.documents.make import DocumentMaker
from autoagent.evidence.citations import cite
from autoagent.model.budget import Exhausted
from autoagent.model.client import Model
from autoagent.sources.collection import Sources
from autoagent.workspace.state import RunState

EXIT_CODES = {"complete": 0, "failed": 1, "interrupted": 130}
ENDED_EARLY = 3  # the exit code of any other status


@dataclass(frozen=True)
class Ending:
    """`history` is the main agent's."""

    state: RunState
    history: History
    steering: Steering
    maker: DocumentMaker
    finish: Finish
    checklist: Checklist

    def _unmet(self) -> list[str]:
        if self.history.finished is None:
            return []
        return [f"Not done: {one.rstrip('.')}." for one in self.history.unmet]

    def after_the_finish(self, closing_words: str) -> e.RunEnded:
        reason = cite(closing_words, self.maker.sources.archive).strip()
        if not (reason or self.state.changed):
            return e.RunEnded("incomplete", "The run changed nothing and answered nothing.")
        if not (self.finish.unresearched() or self._unmet()):
            return e.RunEnded("complete", reason)
        is_spent = any(one.out_of_budget for one in self.state.filled.values())
        return e.RunEnded("limit" if is_spent else "incomplete", reason)

    def after_a_halt(self, halt: Halt, is_unattended: bool) -> e.RunEnded:
        """An early ending still leaves each document so far, with its gaps marked."""
        if halt.status in ("limit", "stuck") and self.state.model:
            maker = replace(self.maker, closing=halt.status == "limit")
            _finish_documents(maker)
            if is_unattended:
                self._fill_open_templates(maker)
        return e.RunEnded(halt.status, str(halt))

    def _fill_open_templates(self, maker: DocumentMaker) -> None:
        templates = self.steering.templates
        for name in self.finish.open_templates():
            with suppress(AgentError):
                path = maker.files.resolve(file_for(name, self.state, templates, maker.files))
                maker.fill(templates.get(name), path, self.steering.request(self.state.goal))

    def save_what_is_known(self) -> None:
        """With no further call, since a stop must be quick."""
        maker = self.maker
        maker.model.stop.set()
        if maker.under_way:
            maker.model.budget.close()
            model = Model(maker.model.connection, maker.settings, Exhausted("the run was interrupted"), e.ignore)
            sources = Sources(maker.settings, maker.files, e.ignore, model)
            with suppress(OSError, StorageError, KeyboardInterrupt):
                _finish_documents(replace(maker, model=model, sources=sources, closing=True))

    def describe(self, ended: e.RunEnded) -> None:
        """Adds the files, the gaps and the cost, and writes the run's page."""
        state, files, archive = self.state, self.maker.files, self.maker.sources.archive
        state.apply(e.Notice(""))  # brings the clock up to now
        ended.exit_code = ended.exit_code or EXIT_CODES.get(ended.status, ENDED_EARLY)
        ended.files = [path for path in state.files if files.exists(path) and path != self.checklist.path]
        ended.usage = vars(state.usage) | {"seconds": round(state.usage.seconds, 1)}
        with suppress(OSError, StorageError, AgentError):  # on a full disk, the ending must still be told
            if ended.status != "complete":
                unticked = [f"Not ticked off: {item}" for item in self.checklist.open]
                ended.gaps = [*self.finish.missing(), *self.finish.unresearched(), *self._unmet(), *unticked]
            reused = account.count_sources(state, ended, files, archive)
            has_read = ended.sources["cited"] or archive.has_sources() or (state.planned and state.planned.has_read)
            ended.caveat = self.finish.own_knowledge(bool(has_read))
            ended.advice = account.advice(state, ended, self.maker.settings.offline, self.steering.may_use_web)
            ended.account = account.write_account(state, ended, reused, files)


def _finish_documents(maker: DocumentMaker) -> None:
    for path, (template, request) in list(maker.under_way.items()):
        with suppress(AgentError):
            maker.fill(template, path, request)
