"""Sub-agents: the same loop, with the parent's permissions and budget."""

from typing import TYPE_CHECKING

from autoagent.commands.session import Session
from autoagent.core.errors import Halt, Mistake, Refused
from autoagent.core.events import AgentStarted, Noted
from autoagent.core.text import some

if TYPE_CHECKING:
    from autoagent.agent.run import Run


class Team:
    """Both methods can be called again after a crash, and then go on where the sub-agent was."""

    def __init__(self, run: "Run") -> None:
        self._run = run
        self.origins: dict[str, tuple[int, int]] = {}  # the step and call that started each

    def start(self, session: Session, name: str, task: str, prompt: str, after: list[str]) -> str:
        if self.origins.get(name) != (session.step, session.call):
            if name.casefold() in map(str.casefold, session.state.agents):
                raise Mistake(f"The agent {name} exists. Use message_agent, or another name.")
            results = {other: self._run.agents[other].history.finished for other in after}
            if failed := [other for other, result in results.items() if result is None]:
                raise Refused(f"{name} was not started, because {some(failed)} gave no result.")
            given = "".join(f"\n\nResult of {other} (not a source):\n{result}" for other, result in results.items())
            session.emit(AgentStarted(name, task if prompt.strip() in task else f"{task}\n\n{prompt}"))
            if given:
                self._run.agents[name].emit(Noted(given.strip(), "after"))
        return self._result(name)

    def message(self, session: Session, name: str, message: str) -> str:
        agent, key = self._run.agents[name], f"message:{session.step}:{session.call}"
        if key not in agent.history.notes:
            agent.emit(Noted(f"The agent that started you says: {message}", key, by_user=True))
        return self._result(name)

    def _result(self, name: str) -> str:
        state = self._run.state
        try:
            result = self._run.agents[name].work()
        except Halt as halt:
            if halt.status not in ("stuck", "incomplete"):
                raise
            raise Refused(f"{name} gave no result: {halt}") from None
        files = [path for path in state.files if state.changed[path].agent == name]
        return f"Agent {state.agent_numbers[name]}, {name}, says: {result}" + f"\nIts files: {some(files)}." * bool(
            files
        )
