"""Sub-agents: the same loop, with the parent's permissions and budget."""

from collections.abc import Callable

from autoagent.agent.recorder import Recorder
from autoagent.commands.session import Session
from autoagent.core.errors import Halt, Mistake, Refused
from autoagent.core.events import AgentStarted, Noted
from autoagent.core.text import some


class Team:
    """`work` runs an agent until it finishes. After a crash, both methods go on where the sub-agent was."""

    def __init__(self, recorder: Recorder, work: Callable[[str], str]) -> None:
        self._recorder, self._work = recorder, work

    def start(self, session: Session, name: str, task: str, prompt: str, after: list[str]) -> str:
        tracks = self._recorder.tracks
        if name in tracks and tracks[name].started_by == (session.caller.step, session.caller.call):
            return self._result(name)
        if name.casefold() in map(str.casefold, session.state.agents):
            raise Mistake(f"The agent {name} exists. Use message_agent, or another name.")
        results = {other: tracks[other].history.finished for other in after}
        failed = [other for other, result in results.items() if result is None]
        if failed:
            raise Refused(f"{name} was not started, because {some(failed)} gave no result.")
        session.emit(AgentStarted(name, task if prompt.strip() in task else f"{task}\n\n{prompt}"))
        if results:
            given = "\n\n".join(f"Result of {other} (not a source):\n{result}" for other, result in results.items())
            self._recorder.record_for(name, Noted(given.strip(), "after"))
        return self._result(name)

    def message(self, session: Session, name: str, message: str) -> str:
        key = f"message:{session.caller.step}:{session.caller.call}"
        if key not in self._recorder.tracks[name].history.notes:
            self._recorder.record_for(name, Noted(f"The agent that started you says: {message}", key, by_user=True))
        return self._result(name)

    def _result(self, name: str) -> str:
        try:
            result = self._work(name)
        except Halt as halt:
            if halt.status not in ("stuck", "incomplete"):
                raise
            raise Refused(f"{name} gave no result: {halt}") from None
        state = self._recorder.state
        files = [path for path in state.files if state.changed[path].agent == name]
        said = f"Agent {state.agent_numbers[name]}, {name}, says: {result}"
        return f"{said}\nIts files: {some(files)}." if files else said
