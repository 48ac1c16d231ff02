"""The templates that the runtime builds: an answer, a table and a report. They are filled like any other."""

import json
import re
from collections.abc import Sequence
from itertools import islice

from autoagent.core.command import list_of, object_of, text_of
from autoagent.core.errors import Halt, Refused
from autoagent.core.markdown import bare
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line, slug
from autoagent.documents.make import DocumentMaker, Request
from autoagent.documents.outcome import Outcome
from autoagent.fill.gather import Gatherer, as_text
from autoagent.fill.judge import Judge
from autoagent.fill.small.sections import MOST_SOURCES, by_source
from autoagent.fill.subjects import Library
from autoagent.fill.tasks import Group, Task
from autoagent.fill.web import WebReader
from autoagent.model.client import Model
from autoagent.templates.slots import Slot
from autoagent.templates.template import Template, parse

THEMES = 4  # for a small model, or a tight budget
MOST_THEMES = 7
TOKENS_A_THEME = 15_000


def plain_words(text: str, limit: int = 80) -> str:
    """Words that cannot open a slot, a link or a cell."""
    return one_line(re.sub(r"[{}\[\]<>|`]|^#+", " ", bare(text)), limit).strip(" .:")


def answer_template(questions: Sequence[str]) -> Template:
    asked = [plain_words(one, 1000).rstrip("?？") + "?" for one in questions]
    text = f"{{{asked[0]}}}" if len(asked) == 1 else "".join(f"- **{one}** {{}}\n" for one in asked)
    return parse(f"question {slug(asked[0])}", text)


def table_template(row: str, columns: Sequence[str]) -> Template:
    """The first column names the row."""
    heads = [plain_words(one[:1].upper() + one[1:]) for one in columns]
    slots = [f"{{one row per {plain_words(row) or 'document'}}}", *["{}"] * (len(heads) - 1)]
    return parse("table", "".join(f"| {' | '.join(cells)} |\n" for cells in (heads, ["---"] * len(heads), slots)))


def _themes(maker: DocumentMaker, request: Request) -> tuple[dict[str, str], bool]:
    """What to ask under each heading. Also whether they were read off the user's documents."""
    job = maker.job(request)
    web = WebReader(maker.sources.web, job)
    web.open_named_pages()
    cause = web.search(job.searched_topic)
    gatherer = Gatherer(maker.sources, Library(maker.sources, job, web), maker.model, job)
    slot = Slot("", "", "block", kind="text", question=request.topic)
    if job.web and maker.model.profile.by_sentence:  # a small model makes a theme of whatever a search turns up
        found = by_source(gatherer, Judge(maker.model), Group((slot,)), Task(slot), request.topic)
        excerpts = [one for source in islice(found, MOST_SOURCES) for one in source]
    else:
        excerpts = gatherer.gather(Group((slot,)), [Task(slot)]).excerpts
    if not excerpts and cause:
        raise Refused(f"Nothing on {request.topic} could be read: {cause}.")
    if not excerpts:
        return {}, False
    affordable = maker.model.budget.tokens_left / TOKENS_A_THEME
    count = THEMES if maker.model.profile.slots_a_call == 1 else int(max(THEMES, min(MOST_THEMES, affordable)))
    text = prompt("themes", passages=as_text(excerpts), goal=request.goal, topic=request.topic, count=count)
    schema = object_of({"themes": list_of(text_of(), 0, count if maker.model.guided else 0)})
    said = maker.model.ask_json(text, "themes", schema, 200)["themes"]
    themes = list(dict.fromkeys(name[:1].upper() + name[1:] for name in map(plain_words, said[: 2 * count])))
    themes = [one for one in themes if one.casefold() not in ("", "summary")]
    return _with_questions(themes, text, maker.model), any(one.passage.kind != "web" for one in excerpts)


def _with_questions(themes: list[str], asked: str, model: Model) -> dict[str, str]:
    """A small model needs the sources in view for them: else an Oasis is "formed" of rock. A large one has no need."""
    if model.profile.slots_a_call > 1 or not themes:
        return dict.fromkeys(themes, "what several sources say of this, and where they disagree")
    messages = [
        {"role": "user", "content": asked},
        {"role": "assistant", "content": json.dumps({"themes": themes}, ensure_ascii=False)},
        {"role": "user", "content": "For each heading, give a broad question that takes a paragraph to answer."},
    ]
    said = model.ask_json(messages, "questions", object_of(dict.fromkeys(themes, text_of(150))), 60 * len(themes))
    return {one: plain_words(said[one], 200).rstrip("?？") + "?" for one in themes}


def _summary_template(title: str) -> Template:
    """A small model reads the documents through, where a large one finds their themes."""
    question = (
        "What are the main points of this text?" if title == "Summary" else f"What does this text say about {title}?"
    )
    return parse("summary", f"---\nslots: {{{json.dumps(title)}: summary}}\n---\n# {title}\n\n{{{question}}}\n")


def report(maker: DocumentMaker, request: Request, path: str, folders: bool) -> list[Outcome]:
    """A section for each theme. With `folders`, each theme also gets a folder of notes beside the report."""
    maker.read_sources(request, path)
    title = plain_words(request.topic[:1].upper() + request.topic[1:])
    if not (folders or maker.job(request).web) and maker.model.profile.slots_a_call == 1:
        return [maker.fill(_summary_template(title), path, request)]
    # A resumed run keeps its themes, or the folders of the first sitting would be left over.
    stored = maker.sources.archive.kept.themes(maker.run, path, request.topic)
    try:
        themes, private = stored.get() or _themes(maker, request)
        stored.set((themes, private))
    except Halt as halt:
        if halt.status != "limit":
            raise
        themes, private = {}, False  # the report is still written, with its gaps marked
    request = request._replace(private=private or request.private, is_research=True)
    outcomes: list[Outcome] = []
    sections = []
    for theme, asked in themes.items():
        if not folders:
            sections.append(f"## {theme}\n\n{{{asked}}}\n")
            continue
        notes = f"{slug(theme) or 'theme'}/notes.md"
        target = maker.files.workspace.relative(f"{path.rpartition('/')[0] or '.'}/{notes}")
        template = parse("notes", f"# {theme}\n\n{{what the sources say of this, in several paragraphs}}\n")
        outcomes.append(outcome := maker.fill(template, target, request))
        if outcome.filled.found or outcome.filled.not_checked or outcome.halt:
            sections.append(
                f"## {theme}\n\n{{what the sources say of this, in two sentences}}\n\nMore in [{notes}]({notes}).\n"
            )
        else:
            maker.files.change({outcomes.pop().filled.file: None})
    sections = sections or ["## Findings\n\n{what the sources say, in a paragraph}\n"]
    kinds = {one: "paragraph" for one in themes if not folders} | {"Summary": "summary"}
    text = "\n".join(
        [
            f"---\nslots: {json.dumps(kinds, ensure_ascii=False)}\n---\n# {title}\n\n## Summary\n\n{{}}\n",
            *sections,
        ]
    )
    return [*outcomes, maker.fill(parse("report", text), path, request)]
