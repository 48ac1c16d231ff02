"""One sitting of a run: its parts, the one place where events are recorded, and its ending."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from autoagent.agent import account, prepare
from autoagent.agent.approval import Approver, Ask
from autoagent.agent.brief import Briefer
from autoagent.agent.finish import Finish
from autoagent.agent.lead import file_for
from autoagent.agent.loop import Agent
from autoagent.agent.plan import Checklist
from autoagent.agent.team import Team
from autoagent.commands.registry import built_in
from autoagent.core import events as e
from autoagent.core.command import Command
from autoagent.core.errors import AgentError, Halt, Interrupted, StorageError
from autoagent.core.mentions import list_items
from autoagent.core.settings import Settings, redact
from autoagent.core.text import urls
from autoagent.documents.make import DocumentMaker, Request
from autoagent.evidence.citations import cite
from autoagent.evidence.results import Queries
from autoagent.memory import instructions, notes
from autoagent.memory.recall import note_documents
from autoagent.model.budget import Budget, Exhausted
from autoagent.model.client import Model
from autoagent.model.connection import Connection
from autoagent.sources.collection import Sources
from autoagent.sources.web import Pace
from autoagent.templates.folder import Folder, starters
from autoagent.workspace import inbox
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal
from autoagent.workspace.state import RunState
from autoagent.workspace.versions import write_atomically

EXIT_CODES = {"complete": 0, "failed": 1, "interrupted": 130}  # any other early ending is 3


@dataclass(frozen=True)
class Shared:
    """What several runs have in common, as the rows of a batch do."""

    budget: Budget | None = None
    connection: Connection | None = None
    commands: Mapping[str, Command] | None = None
    pace: Pace | None = None
    inputs: str = ""  # changes whenever a row's documents or templates do


class Run:
    """Replays the journal, then goes on."""

    def __init__(
        self,
        settings: Settings,
        files: Files,
        journal: Journal,
        commands: Mapping[str, Command],
        connection: Connection,
        listener: e.Emit,
        ask: Ask | None,
        shared: Shared,
    ) -> None:
        self.settings, self.journal, self.commands, self._listener = settings, journal, commands, listener
        self.has_packs = bool(set(commands) - set(built_in()))
        self.state, self.team, self.began = RunState(), Team(self), time.time()
        self.agents: dict[str, Agent] = {}
        self._lock, self._briefing = threading.RLock(), threading.Lock()
        for _, event in journal.replay():
            self._apply(event)
        self._ask = None if settings.continuous else ask
        self.approver = Approver(self._ask)
        self.files = replace(files, emit=self.record, markdown_only=settings.markdown_only)
        self.model = Model(connection, settings, shared.budget or Budget(settings, self.state.usage), self.record)
        self.sources = Sources(settings, self.files, self.record, self.model, shared.pace)
        self.queries = Queries(self.sources.archive)
        self.templates = Folder(self.files, self.state.templates, self.record)
        self.finish, self.checklist = Finish(self.files, self.state), Checklist(self.files, self.state)
        self.maker = DocumentMaker(
            settings,
            self.files,
            self.model,
            self.sources,
            self.record,
            self.state.run,
            self.state.started,
            lambda: instructions.standing(self.files),
            self._told,
        )

    def _apply(self, event: e.Event) -> None:
        self.state.apply(event)
        if isinstance(event, e.RunStarted):
            self.agents[""] = Agent(self, "", event.goal)
        elif isinstance(event, e.AgentStarted):
            self.agents[event.name] = Agent(self, event.name, event.task)
            self.team.origins[event.name] = event.step, event.call
        elif agent := self.agents.get(event.agent):
            agent.history.apply(event)
            agent.ruts.apply(event)

    def record(self, event: e.Event) -> None:
        if isinstance(event, e.Noted) and event.key.startswith("told"):
            event.text = redact(event.text, self.settings.keys())
        with self._lock:
            if not isinstance(event, e.Progress | e.Reading):
                self.journal.append(event)
                self._apply(event)
            self._listener(event)
        if isinstance(event, e.Noted) and event.key.startswith("told") and not event.agent:
            self.sources.archive.show(urls(event.text))
        elif isinstance(event, e.TemplateSeen) and event.text:
            self.sources.archive.show(urls(self.files.users_lines(f"templates/{event.name}", event.text)))

    def record_step(self, step: e.Replied, agent: str) -> None:
        with self._lock:
            step.agent, step.step = agent, self.state.step + 1
            self.record(step)

    def _told(self) -> str:
        inbox.collect(self.files.workspace, self.state.told, self.record)
        return "\n".join(self.state.told.values())

    def poll(self) -> None:
        """Take in the user's notes and templates."""
        self._told()
        self.templates.scan()
        with self._briefing:
            if self.state.brief.notes != len(self.state.told):
                self._make_brief()

    def _make_brief(self) -> None:
        state = self.state
        briefer = Briefer(self.model, self.files, self.templates.names, list(state.required))
        notes, brief = len(state.told), briefer.brief(state.users_words)
        brief.notes = notes
        for name in brief.templates:
            if name not in self.templates.names and name in starters():
                write_atomically(self.files.workspace.root / "templates" / name, starters()[name].read_bytes())
                self.templates.scan([name])
            self.templates.require(name)
        self.record(brief)

    @property
    def may_use_web(self) -> bool:
        """With documents given, only if the user asks for it."""
        settings, asked = self.settings, self.state.brief.web
        if settings.offline or settings.web or asked != "unsaid":
            return not settings.offline and (settings.web or asked == "asked")
        return not self.files.workspace.files("sources")

    def request(self, goal: str) -> Request:
        """A sub-agent's task is the model's words, and may quote a document, so it is not searched for."""
        brief, is_main = self.state.brief, goal == self.state.goal
        web = self.may_use_web and (is_main or not self.files.workspace.files("sources"))
        return Request(goal, brief.topic if is_main else "", brief.language, web)

    def _prepare(self) -> None:
        settings, main = self.settings, self.agents[""]
        self.sources.archive.show(urls(f"{self.state.goal} {settings.ai_role}"))
        note_documents(self.state.run, self.files, self.sources.archive)
        self.templates.scan(settings.template, first=not main.history.notes)
        self.model.connection.answered |= self.state.model is not None
        self.model.connect()
        self.sources.archive.cache("model", vars(self.state.model) if self.state.model else None)
        if self.state.gaps and not (main.history.turn and main.history.turn.open):
            self.record(e.Noted("The run was resumed, with these gaps:\n" + "\n".join(self.state.gaps[:10])))
        if self.state.inputs_changed > main.history.notes.get("documents", e.Noted("", at=0.0)).at:
            self.record(e.Noted("The user's documents have changed. Bring your files up to date.", "documents", True))
        if main.history.turn or "opening" in main.history.notes:
            return
        if settings.clarify:
            prepare.clarify(self.state.goal, self.model, self._ask, self.record)
        self.poll()
        outputs = self.state.outputs
        items = list_items(self.state.goal) or [f"Write {path}" for path in outputs if len(outputs) > 2]
        if settings.deliberate:
            steps = prepare.deliberate(self.state.goal, self.model, settings.depth_first)
            self.record(e.Noted("The plan that scored best:\n" + "\n".join(f"- {step}" for step in steps), "outline"))
        if items:
            self.checklist.create(items)

    def _write_up(self, maker: DocumentMaker, unstarted: bool) -> None:
        """An early ending still leaves each document so far, with its gaps marked."""
        for path, (template, request) in list(maker.under_way.items()):
            with suppress(AgentError):
                maker.fill(template, path, request)
        for name in self.finish.open_templates() if unstarted else ():
            with suppress(AgentError):
                path = self.files.resolve(file_for(name, self.state, self.templates, self.files))
                maker.fill(self.templates.get(name), path, self.request(self.state.goal))

    def _save_what_is_known(self) -> None:
        """With no further call, since a stop must be quick."""
        self.model.stop.set()
        if self.maker.under_way:
            self.model.budget.close()
            model = Model(self.model.connection, self.settings, Exhausted("the run was interrupted"), e.ignore)
            sources = Sources(self.settings, self.files, e.ignore, model)
            with suppress(OSError, StorageError, KeyboardInterrupt):
                self._write_up(replace(self.maker, model=model, sources=sources, closing=True), unstarted=False)

    def _unmet(self) -> list[str]:
        history = self.agents[""].history
        return [f"Not done: {one.rstrip('.')}." for one in history.unmet] if history.finished is not None else []

    def _work(self) -> e.RunEnded:
        try:
            self._prepare()
            reason = cite(self.agents[""].work(), self.sources.archive).strip()
            gaps = self.finish.unresearched() + self._unmet()
            if not (reason or self.state.changed):
                reason, gaps = "The run changed nothing and answered nothing.", ["No result."]
            spent = gaps and any(one.out_of_budget for one in self.state.filled.values())
            ended = e.RunEnded("limit" if spent else "incomplete" if gaps else "complete", reason)
        except Halt as halt:
            ended = e.RunEnded(halt.status, str(halt))
            if halt.status in ("limit", "stuck") and self.state.model:
                self._write_up(replace(self.maker, closing=halt.status == "limit"), unstarted=not self._ask)
        if ended.status != "failed" and self.state.model:
            for key in (key for key in self.state.told if key.startswith("told:feedback")):
                if self.agents[""].history.notes.get(key, e.Noted("")).at >= self.began:
                    with suppress(AgentError):
                        quiet = replace(self.files, emit=e.ignore)
                        if instructions.learn(self.state.told[key], quiet, self.model, always=False).diff:
                            self.record(e.Notice("Your feedback was added to instructions.md."))
        notes.remember(self.state, self.files, self.sources.archive, self.model if ended.status == "complete" else None)
        return ended

    def go(self, news: Sequence[e.Event]) -> e.RunEnded:
        """Work until the run ends. An interruption is recorded, then raised again."""
        try:
            for event in news:
                self.record(event)
            return self._end(self._work())
        except (KeyboardInterrupt, Interrupted) as signal:
            self._save_what_is_known()
            self._end(
                e.RunEnded("interrupted", "The run was interrupted.", exit_code=143 * isinstance(signal, Interrupted))
            )
            raise
        except StorageError as error:
            return self._end(e.RunEnded("failed", str(error)))
        except OSError as error:
            cause = error.strerror or error
            return self._end(e.RunEnded("failed", f"Cannot write to the disk ({cause}). Free some space, or mend it."))
        finally:
            self.model.stop.set()
            self.sources.close()
            self.journal.close()

    def _end(self, ended: e.RunEnded) -> e.RunEnded:
        self.model.stop.set()
        state = self.state
        state.apply(e.Notice(""))  # brings the clock up to now
        ended.exit_code = ended.exit_code or EXIT_CODES.get(ended.status, 3)
        ended.files = [path for path in state.files if self.files.exists(path) and path != self.checklist.path]
        ended.usage = vars(state.usage) | {"seconds": round(state.usage.seconds, 1)}
        with suppress(OSError, StorageError, AgentError):  # on a full disk, the ending must still be told
            if ended.status != "complete":
                unticked = [f"Not ticked off: {item}" for item in self.checklist.open]
                ended.gaps = [*self.finish.missing(), *self.finish.unresearched(), *self._unmet(), *unticked]
            reused = account.count_sources(state, ended, self.files, self.sources.archive)
            has_read = bool(ended.sources["cited"] or self.sources.archive.has_sources())
            ended.caveat = self.finish.own_knowledge(
                has_read or bool(self.state.planned and self.state.planned.has_read)
            )
            ended.advice = account.advice(state, ended, self.settings.offline, self.may_use_web)
            ended.account = account.write_account(state, ended, reused, self.files)
        with self._lock:
            ended.at = time.time()
            with suppress(OSError):
                self.journal.append(ended)
            self.journal.close()
            self._listener(ended)
            self._listener = e.ignore
        return ended
