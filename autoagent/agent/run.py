"""One sitting of a run: puts its parts together, prepares, lets the main agent work, and ends."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from autoagent.agent import prepare
from autoagent.agent.approval import Approver, Ask
from autoagent.agent.checklist import Checklist
from autoagent.agent.decide import Decider
from autoagent.agent.ending import Ending
from autoagent.agent.finish import Finish
from autoagent.agent.led.lead import Lead
from autoagent.agent.loop import Agent
from autoagent.agent.recorder import MAIN, Recorder
from autoagent.agent.sessions import Sessions
from autoagent.agent.steering import Steering
from autoagent.agent.team import Team
from autoagent.agent.updates import Updates
from autoagent.commands.registry import built_in
from autoagent.core import events as e
from autoagent.core.command import Command
from autoagent.core.errors import AgentError, Halt, Interrupted, StorageError
from autoagent.core.mentions import list_items
from autoagent.core.settings import Settings
from autoagent.core.text import urls
from autoagent.documents.make import DocumentMaker
from autoagent.evidence.results import Queries
from autoagent.memory import instructions, notes
from autoagent.memory.recall import note_documents
from autoagent.model.budget import Budget
from autoagent.model.client import Model
from autoagent.model.connection import Connection
from autoagent.sources.collection import Sources
from autoagent.sources.web.client import Pace
from autoagent.templates.folder import Folder
from autoagent.workspace.files import Files
from autoagent.workspace.journal import Journal


@dataclass(frozen=True)
class Shared:
    """What several runs have in common, as the rows of a batch do."""

    budget: Budget | None = None
    connection: Connection | None = None
    commands: Mapping[str, Command] | None = None
    pace: Pace | None = None
    inputs: str = ""  # changes whenever a row's documents or templates do


class Run:
    """Replays the journal, then goes on. No part knows the run: each is handed what it needs."""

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
        self._settings, self._commands, self._began = settings, commands, time.time()
        self._ask = None if settings.continuous else ask
        self._approver = Approver(self._ask)
        self._recorder = Recorder(journal, listener, files, settings.keys())
        self._history = self._recorder.tracks[MAIN].history
        state, record = self._recorder.state, self._recorder.record
        self.state = state
        self._files = files = replace(files, emit=record, markdown_only=settings.markdown_only)
        self._model = model = Model(connection, settings, shared.budget or Budget(settings, state.usage), record)
        self._sources = sources = Sources(settings, files, record, model, shared.pace)
        self._templates = Folder(files, state.templates, record)
        self._steering = steering = Steering(settings, files, state, self._templates, model, record)
        self._finish, self._checklist = Finish(files, state), Checklist(files, state)
        standing = partial(instructions.standing, files)
        maker = DocumentMaker(
            settings, files, model, sources, record, state.run, state.started, standing, steering.notes
        )
        team, queries = Team(self._recorder, lambda name: self._agent(name).work()), Queries(sources.archive)
        self._sessions = Sessions(self._recorder, steering, maker, queries, team, self._finish, self._checklist)
        self._ending = Ending(state, self._history, steering, maker, self._finish, self._checklist)

    def _agent(self, name: str) -> Agent:
        model, files, state, steering, finish = self._model, self._files, self.state, self._steering, self._finish
        track, emit = self._recorder.tracks[name], partial(self._recorder.record_for, name)
        commands = {key: one for key, one in self._commands.items() if name == MAIN or one.family != "agents"}
        has_packs = bool(set(self._commands) - set(built_in()))
        history, is_sub_agent = track.history, name != MAIN
        return Agent(
            name,
            self._recorder,
            commands,
            model,
            Updates(
                track.goal, is_sub_agent, history, steering, self._checklist, files, state, model, self._sources, emit
            ),
            Lead(model, files, state, self._templates, finish, history, track.stalls, emit, self._began, has_packs),
            Decider(name, track, commands, model, files, state, steering, finish, emit),
            self._approver,
            self._sessions,
        )

    def go(self, first_events: Sequence[e.Event]) -> e.RunEnded:
        """Work until the run ends. An interruption is recorded, then raised again."""
        try:
            for event in first_events:
                self._recorder.record(event)
            return self._end(self._work())
        except (KeyboardInterrupt, Interrupted) as signal:
            self._ending.save_what_is_known()
            exit_code = 143 if isinstance(signal, Interrupted) else 130
            self._end(e.RunEnded("interrupted", "The run was interrupted.", exit_code=exit_code))
            raise
        except StorageError as error:
            return self._end(e.RunEnded("failed", str(error)))
        except OSError as error:
            cause = error.strerror or error
            return self._end(e.RunEnded("failed", f"Cannot write to the disk ({cause}). Free some space, or mend it."))
        finally:
            self._model.stop.set()
            self._sources.close()

    def _work(self) -> e.RunEnded:
        try:
            self._prepare()
            ended = self._ending.after_the_finish(self._agent(MAIN).work())
        except Halt as halt:
            ended = self._ending.after_a_halt(halt, is_unattended=not self._ask)
        if ended.status != "failed" and self.state.model:
            self._learn_from_feedback()
        notes.remember(
            self.state, self._files, self._sources.archive, self._model if ended.status == "complete" else None
        )
        return ended

    def _prepare(self) -> None:
        state, history, archive = self.state, self._history, self._sources.archive
        archive.show(urls(f"{state.goal} {self._settings.ai_role}"))
        note_documents(state.run, self._files, archive)
        self._templates.scan(self._settings.template, first=not history.notes)
        self._model.connection.answered |= state.model is not None
        self._model.connect()
        self._model.remember_choice(archive.kept)
        if state.gaps and not (history.turn and history.turn.open):
            self._recorder.record(e.Noted("The run was resumed, with these gaps:\n" + "\n".join(state.gaps[:10])))
        last_told = history.notes.get("documents")
        if state.inputs_changed > (last_told.at if last_told else 0.0):
            changed = "The user's documents have changed. Bring your files up to date."
            self._recorder.record(e.Noted(changed, "documents", by_user=True))
        if not (history.turn or "opening" in history.notes):
            self._prepare_first_step()

    def _prepare_first_step(self) -> None:
        settings, goal, record = self._settings, self.state.goal, self._recorder.record
        engine = self._model.connection.endpoint.engine
        if engine:  # the first step will need it, and it loads on one core
            loading = engine.start()
            self._sources.indexer.sync(until=loading.done)
        if settings.clarify:
            prepare.clarify(goal, self._model, self._ask, record)
        self._steering.poll()
        outputs = self.state.outputs
        items = list_items(goal) or [f"Write {path}" for path in outputs if len(outputs) > 2]
        if settings.deliberate:
            steps = prepare.deliberate(goal, self._model, settings.depth_first)
            record(e.Noted("The plan that scored best:\n" + "\n".join(f"- {step}" for step in steps), "outline"))
        if items:
            self._checklist.create(items)

    def _learn_from_feedback(self) -> None:
        """What the user typed at an approval prompt in this sitting may be a wish that lasts."""
        for key, feedback in list(self.state.told.items()):
            if key.startswith("told:feedback") and self._history.notes.get(key, e.Noted("")).at >= self._began:
                with suppress(AgentError):
                    unrecorded = replace(self._files, emit=e.ignore)
                    if instructions.learn(feedback, unrecorded, self._model, always=False).diff:
                        self._recorder.record(e.Notice("Your feedback was added to instructions.md."))

    def _end(self, ended: e.RunEnded) -> e.RunEnded:
        self._model.stop.set()
        self._ending.describe(ended)
        self._recorder.record_ending(ended)
        return ended
