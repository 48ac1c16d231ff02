"""The remaining commands."""

import json
from contextlib import suppress

from autoagent.commands.contexts import context_template
from autoagent.commands.session import Session
from autoagent.core.command import Command, command
from autoagent.core.errors import AgentError, Mistake
from autoagent.core.language import coverage
from autoagent.core.markdown import MARKER
from autoagent.core.text import one_line, some
from autoagent.evidence.results import keep_calculation, work_out
from autoagent.memory import recall as memory


@command(effect="read")
def recall(session: Session, query: str) -> str:
    """Search all that was read or noted, earlier runs included."""
    sources, files = session.sources, session.files
    sources.indexer.sync()
    memory.sync_memories(files, sources)
    for path in session.state.files:
        with suppress(AgentError, OSError):
            sources.indexer.add_note(path)
    return "\n".join(memory.recall(query, sources, session.settings.since)) or "Nothing matches."


@command(effect="read")
def calculate(session: Session, expression: str) -> str:
    """Arithmetic. Put each figure's marker after it, as in 12[^p3] / 4[^p7], to get a result that you can cite."""
    result = work_out(expression)
    try:
        kept = keep_calculation(expression, session.sources.archive, session.state.users_words)
    except Mistake as error:
        return f"{MARKER.sub('', expression)} = {result:f}\nIt cannot be cited. {error}"
    return f"{kept.marker} {MARKER.sub('', expression)} = {result:f}"


def _entry(one: Command) -> str:
    return f"{one.signature}: {one.doc[:1500]}\nArguments: {json.dumps(one.parameters.get('properties', {}))[:2500]}"


@command(effect="read")
def help(session: Session, topic: str = "") -> str:
    """Find a command and its arguments."""
    commands, topic = session.caller.commands, topic.strip()
    if topic in commands:
        template = f"\n`data` must follow:\n{context_template(session.files).text}" if topic == "create_context" else ""
        return _entry(commands[topic]) + template
    scores = {
        one.name: 2 * coverage(topic, one.name) + coverage(topic, f"{one.doc} {one.family}")
        for one in commands.values()
    }
    best = sorted(filter(scores.__getitem__, scores), key=lambda name: -scores[name])[:5]
    unknown = f"Nothing matches {one_line(topic, 80)!r}. " if topic else ""
    return "\n".join(_entry(commands[name]) for name in best) or f"{unknown}Commands: {some(commands, 200)}."


@command(effect="read")
def do_nothing() -> str:
    """Skip a step."""
    return "Nothing was done."


@command(effect="read")
def task_complete(session: Session, reason: str, unmet: list[str] | None = None) -> str:
    """Finish. `unmet` lists what was asked for and is not done."""
    return session.caller.finish(reason, [one for one in unmet or [] if one.strip()])
