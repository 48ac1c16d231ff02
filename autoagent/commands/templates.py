"""Commands for templates, and for the research that fills them."""

import re

from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import Mistake
from autoagent.core.text import count, one_line, slug, some
from autoagent.documents.folder import find_name
from autoagent.documents.produce import Outcome
from autoagent.documents.survey import survey
from autoagent.documents.template import parse
from autoagent.workspace.contexts import check_name


@command(effect="read")
def list_templates(session: Session) -> str:
    """List templates."""
    required = session.state.required
    return (
        "\n".join(f"- {name}{' (required)' * (name in required)}" for name in session.templates.names)
        or "There are none."
    )


@command(effect="read")
def read_template(session: Session, name: str) -> str:
    """Show a template."""
    template = session.templates.get(name)
    return f"templates/{template.name}:\n{template.text}"


@command(effect="write")
def create_template(session: Session, name: str, data: str) -> str:
    """Add a template: markdown whose {instructions in braces} are slots."""
    name = check_name(re.sub(r"^templates/|\.md$", "", name.strip(), flags=re.I), "template") + ".md"
    if taken := find_name(name, session.templates.names):
        raise Mistake(f"The template {taken} exists, and cannot be changed. Use another name.")
    try:
        template = parse(name, data)
    except Mistake as error:
        raise Mistake(f"No template was made: {error}.") from None
    session.files.write(f"templates/{name}", data)
    session.templates.scan(session.goal)
    return f"Wrote templates/{name}, with {count(len(template.slots), 'slot')}."


def _result(outcomes: list[Outcome]) -> str:
    lines = []
    for filled, _, conflicts, halt in outcomes:
        if halt:
            raise halt
        values = [f"- {one_line(name, 80)}: {one_line(value, 160)}" for name, value in filled.values.items()]
        lines += [f"Wrote {filled.file}, with its footnotes.", *values[:12], *conflicts]
        lines += [f"Not in the sources: {some(filled.not_found)}."] * bool(filled.not_found)
        lines += [f"Not checked: {some(filled.not_checked)}."] * bool(filled.not_checked)
    return "\n".join(lines)


def _target(session: Session, file: str) -> str:
    path = session.files.resolve(file)
    if path.casefold().startswith("templates/") or not re.search(r"\.(?:md|markdown|txt)$", path, re.I):
        raise Mistake(f"Cannot write the document to {path}. Name a .md file outside templates/.")
    return path


@command(effect="write")
def fill_template(session: Session, name: str, file: str) -> str:
    """Research every slot and write the cited document."""
    template = session.templates.get(name)
    path = _target(session, f"./{template.output}" if template.output else file)
    return _result([session.press.fill(template, path, session.goal)])


@command(effect="write")
def answer_question(session: Session, question: str, file: str = "") -> str:
    """Research one question and write its short, cited answer."""
    question = one_line(re.sub(r"[{}`]", " ", question), 1000).rstrip(" ?？.") + "?"
    path = _target(session, file or f"answers/{slug(question) or 'answer'}.md")
    outcome = session.press.fill(
        parse(f"question {slug(question)}", f"{{{question}}}"), path, session.goal, question, True
    )
    _result([outcome])
    return f"Wrote {path}:\n{session.files.text(path)}"


@command(effect="write")
def research(session: Session, topic: str, file: str, folders: bool = False) -> str:
    """Write a cited report by theme; `folders` adds notes on each."""
    return _result(survey(session.press, session.goal, one_line(topic, 200), _target(session, file), folders))
