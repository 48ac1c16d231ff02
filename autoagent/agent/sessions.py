"""Makes the session that each command is handed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from autoagent.agent.checklist import Checklist
from autoagent.agent.finish import Finish
from autoagent.agent.recorder import MAIN, Recorder
from autoagent.agent.steering import Steering
from autoagent.agent.team import Team
from autoagent.commands.session import Caller, Documents, Session
from autoagent.core.command import Command
from autoagent.core.errors import Mistake
from autoagent.core.mentions import files_in
from autoagent.documents.make import DocumentMaker
from autoagent.evidence.results import Queries

LONGEST_RESULT = 12_000  # characters


@dataclass(frozen=True)
class Sessions:
    recorder: Recorder
    steering: Steering
    maker: DocumentMaker
    queries: Queries
    team: Team
    finish: Finish
    checklist: Checklist

    def open(
        self, agent: str, commands: Mapping[str, Command], step: int, call: int, is_attended: bool, spares_users: bool
    ) -> Session:
        state, track, maker = self.recorder.state, self.recorder.tracks[agent], self.maker
        context, emit = track.history.context, partial(self.recorder.record_for, agent, step=step, call=call)
        files = replace(
            maker.files, emit=emit, folder=_folder(agent, context), named=files_in(state.goal), spare_users=spares_users
        )
        request = self.steering.request(track.goal)
        return Session(
            settings=maker.settings,
            files=files,
            model=maker.model,
            sources=maker.sources,
            state=state,
            emit=emit,
            attended=is_attended,
            page=max(1500, min(LONGEST_RESULT, maker.model.room * 3 // 2)),
            documents=Documents(self.steering.templates, replace(maker, files=files, emit=emit), self.queries, request),
            caller=Caller(context, step, call, commands, self.team, partial(self._check_finish, agent)),
        )

    def _check_finish(self, agent: str, reason: str, unmet: list[str]) -> str:
        if agent == MAIN:
            self.steering.poll()
            missing = self.finish.refusals(reason, self.checklist, self.maker.model, owned_up=bool(unmet))
        else:
            missing = self.finish.citation_faults(agent)
        if missing:
            raise Mistake("Not finished:\n" + "\n".join(f"- {one}" for one in missing[:20]))
        return "Finished."


def _folder(agent: str, context: str) -> str:
    """Where a bare file name belongs."""
    if context:
        return f"contexts/{context}"
    return f"agents/{agent}" if agent else ""
