"""Commands for sub-agents."""

from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import Mistake
from autoagent.core.events import AgentDeleted
from autoagent.core.text import one_line, some
from autoagent.workspace.contexts import check_name


def _find(session: Session, key: str | int) -> str:
    names = list(session.state.agents)
    for name in names:
        if str(key).strip().casefold() in (name.casefold(), str(session.state.agent_numbers[name])):
            return name
    raise Mistake(f"There is no agent {key!r}. Agents: {some(names)}.")


@command(effect="write")
def start_agent(session: Session, name: str, task: str, prompt: str, after: list[str] | None = None) -> str:
    """Delegate, and get the result. Several run side by side; `after` names those it needs."""
    return session.caller.team.start(
        session, check_name(name, "sub-agent"), task, prompt, [_find(session, key) for key in after or []]
    )


@command(effect="write")
def message_agent(session: Session, key: str | int, message: str) -> str:
    """Give a sub-agent more to do."""
    return session.caller.team.message(session, _find(session, key), message)


@command(effect="read")
def list_agents(session: Session) -> str:
    """List sub-agents."""
    state = session.state
    lines = (f"{state.agent_numbers[name]}. {name}: {one_line(task, 150)}" for name, task in state.agents.items())
    return "\n".join(lines) or "There are no sub-agents."


@command(effect="write")
def delete_agent(session: Session, key: str | int) -> str:
    """Dismiss a sub-agent."""
    session.emit(AgentDeleted(name := _find(session, key)))
    return f"Dismissed {name}. Its files stay."
