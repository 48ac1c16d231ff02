"""Commands for contexts: scopes of memory that outlive a run."""

from autoagent.commands.files import save
from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import AgentError, Mistake
from autoagent.core.events import ContextChanged, Noted
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.templates.conform import problems
from autoagent.templates.template import Template, parse
from autoagent.workspace.contexts import check_name, context_names, find_context
from autoagent.workspace.files import Files
from autoagent.workspace.paths import CONTEXT_TEMPLATE


def context_template(files: Files) -> Template:
    """The user's, or the built-in one while theirs is missing or unreadable."""
    try:
        return parse(CONTEXT_TEMPLATE, files.text(CONTEXT_TEMPLATE), braces_only=True)
    except AgentError:
        return parse(CONTEXT_TEMPLATE, prompt("context_template"), braces_only=True)


@command(effect="read")
def list_contexts(session: Session) -> str:
    """List contexts."""
    lines = []
    for name in context_names(session.files.workspace):
        summary = one_line(session.files.text(f"contexts/{name}/summary.md"), 200)
        lines.append(
            f"- {name}: {'current' if name == session.caller.context else f'closed. {summary}' if summary else 'open'}"
        )
    return "\n".join(lines) or "There are no contexts."


@command(effect="read")
def get_current_context(session: Session) -> str:
    """Show the current context."""
    path = f"contexts/{session.caller.context}/context.md"
    return f"{path}:\n{session.files.text(path)}" if session.caller.context else "No context is current."


@command(effect="write")
def create_context(session: Session, name: str, data: str) -> str:
    """Start a scope of work with its own folder. `data` follows contexts/context_template.md."""
    name, template = check_name(name, "context"), context_template(session.files)
    if name.casefold() in map(str.casefold, context_names(session.files.workspace)):
        raise Mistake(f"The context {name} exists. Use switch_context, or another name.")
    faults = problems(template, data)
    if faults:
        raise Mistake(f"No context was made: {'; '.join(faults)}. `data` must follow:\n{template.text}")
    warning = save(session, f"contexts/{name}/context.md", data)
    session.emit(ContextChanged(name))
    return f"Wrote contexts/{name}/context.md. It is current, so bare file names mean contexts/{name}/.{warning}"


@command(effect="write")
def evaluate_context(session: Session, name: str, data: str) -> str:
    """Record how a context's work meets its metrics."""
    name, number = find_context(session.files.workspace, name), 1
    while session.files.exists(path := f"contexts/{name}/evaluation-{number}.md"):
        number += 1
    return f"Wrote {path}.{save(session, path, data)}"


@command(effect="write")
def close_context(session: Session, name: str, data: str) -> str:
    """Close a context. Its steps leave the prompt, and the summary in `data` stays."""
    name = find_context(session.files.workspace, name)
    if not data.strip():
        raise Mistake("Give a summary in `data`: it is all that stays of the context's steps.")
    warning = save(session, path := f"contexts/{name}/summary.md", data)
    if session.caller.context == name:
        session.emit(ContextChanged(""))
    session.emit(Noted(f"Your summary of the closed context {name}:\n{data[:4000]}", f"summary:{name}"))
    return f"Wrote {path}.{warning}"


@command(effect="write")
def switch_context(session: Session, name: str) -> str:
    """Make a context current."""
    name = find_context(session.files.workspace, name)
    session.emit(ContextChanged(name))
    summary = session.files.text(f"contexts/{name}/summary.md")
    return f"contexts/{name}/ is current." + (f" Its summary:\n{summary}" if summary else "")
