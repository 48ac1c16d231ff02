"""Commands for templates, and for the research that fills them."""

import re

from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import Mistake, Refused
from autoagent.core.mentions import part_for
from autoagent.core.text import count, one_line, slug, some
from autoagent.documents.make import Request
from autoagent.documents.outcome import Outcome
from autoagent.templates.folder import find_name, is_word
from autoagent.templates.template import parse, usable
from autoagent.workspace.contexts import check_name


@command(effect="read")
def list_templates(session: Session) -> str:
    """List templates."""
    required = session.state.required
    return (
        "\n".join(
            f"- {name} (required)" if name in required else f"- {name}" for name in session.documents.templates.names
        )
        or "There are none."
    )


@command(effect="read")
def read_template(session: Session, name: str) -> str:
    """Show a template."""
    template = session.documents.templates.get(name)
    return f"templates/{template.name}:\n{template.text}"


@command(effect="write")
def create_template(session: Session, name: str, data: str) -> str:
    """Add a template: markdown whose {instructions in braces} are slots."""
    name = check_name(re.sub(r"^templates/|\.md$", "", name.strip(), flags=re.I), "template") + ".md"
    taken = find_name(name, session.documents.templates.names)
    if taken:
        raise Mistake(f"The template {taken} exists, and cannot be changed. Use another name.")
    try:
        template = usable(parse(name, data))
    except Mistake as error:
        raise Mistake(f"No template was made: {error}.") from None
    session.files.write(f"templates/{name}", data)
    session.documents.templates.scan()
    return f"Wrote templates/{name}, with {count(len(template.slots), 'slot')}."


def _result(outcomes: list[Outcome]) -> str:
    lines = []
    for filled, _, conflicts, halt in outcomes:
        if halt:
            raise halt
        if not filled.version:
            raise Refused(f"{filled.file} is left as it was, since some of its sources cannot be read.")
        values = [f"- {one_line(name, 80)}: {one_line(value, 160)}" for name, value in filled.values.items()]
        lines += [f"Wrote {filled.file}, with its footnotes.", *values[:40], *conflicts, *filled.left_out]
        if filled.not_found:
            lines.append(f"Not in the sources: {some(filled.not_found)}.")
        lines += [f"Unsure: {name}: {filled.remarks[name]}" for name in filled.unsure[:10]]
        if filled.not_checked:
            lines.append(f"Not checked: {some(filled.not_checked)}.")
    return "\n".join(lines)


def _target(session: Session, file: str) -> str:
    path = session.files.resolve(file)
    if path.casefold().startswith("templates/") or not re.search(r"\.(?:md|markdown|txt)$", path, re.I):
        raise Mistake(f"Cannot write the document to {path}. Name a .md file outside templates/.")
    return path


@command(effect="write")
def fill_template(session: Session, name: str, file: str, notes: str = "", slots: list[str] | None = None) -> str:
    """Research every slot and write the cited document. To redo some, name their `slots`; `notes` are hints."""
    template = session.documents.templates.get(name)
    file = f"./{template.output}" if template.output else file
    path = _target(session, re.sub(r"(?i)\.docx$", ".md", file) if is_word(template.name) else file)
    request = _for_file(session, session.documents.request, path, template.name, template.title)
    return _result([session.documents.maker.fill(template, path, request, notes, slots or ())])


def _for_file(session: Session, request: Request, path: str, template: str = "", title: str = "") -> Request:
    """Where the goal asks for several files, each has its own part of the goal and its own topic."""
    work = session.state.brief.work
    if len(work) < 2:
        return request
    own = (one["topic"] for one in work if one["file"] == path or (template and one["template"] == template))
    return request._replace(goal=part_for(request.goal, path), topic=next(filter(None, own), title))


def _worded_by_the_model(session: Session, topic: str, path: str) -> Request:
    """A model that chose this step may have read the user's documents, and its words may then be theirs."""
    request = _for_file(session, session.documents.request, path)
    has_chosen = not session.model.profile.led or session.files.spare_users or session.attended
    private = has_chosen and bool(session.sources.archive.sources("file"))
    return request._replace(topic=topic or request.topic, private=private)


@command(effect="write")
def answer_question(session: Session, question: str, file: str = "") -> str:
    """Research a question (or several, one a line) and write the short, cited answer."""
    from autoagent.documents.built import answer_template

    questions = [line for line in question.split("\n") if re.search(r"\w", line)][:20]
    if not questions:
        raise Mistake("Give a question.")
    path = _target(session, file or f"answers/{slug(questions[0]) or 'answer'}.md")
    request = _worded_by_the_model(session, one_line(questions[0], 300), path)
    is_the_goal = len(questions) == 1 and len(session.state.brief.work) == 1
    _result([session.documents.maker.fill(answer_template(questions), path, request._replace(is_answer=is_the_goal))])
    return f"Wrote {path}:\n{session.files.text(path)}"


@command(effect="write")
def make_table(session: Session, file: str, row: str, columns: list[str]) -> str:
    """Research and write a cited table: a row for each `row` (such as document), named in the first column."""
    from autoagent.documents.built import table_template

    if not 0 < len(columns) <= 50:
        raise Mistake("Give 1 to 50 columns.")
    template, path = table_template(row, columns), _target(session, file)
    return _result([session.documents.maker.fill(template, path, _worded_by_the_model(session, "", path))])


@command(effect="write")
def research(session: Session, topic: str, file: str, folders: bool = False) -> str:
    """Write a cited report by theme; `folders` adds notes on each."""
    from autoagent.documents.built import report

    path = _target(session, file)
    request = _worded_by_the_model(session, one_line(topic, 200), path)
    request = request._replace(topic=request.topic or one_line(request.goal, 200))
    return _result(report(session.documents.maker, request, path, folders))
