"""Open research without a template: find the themes, then fill a template made of them."""

import re
from dataclasses import replace

from autoagent.core.command import object_of
from autoagent.core.errors import Refused
from autoagent.core.goal import TASK_WORDS, Goal
from autoagent.core.language import coverage, keywords, stems
from autoagent.core.prompts import conversation, prompt
from autoagent.core.text import one_line, slug
from autoagent.documents.answers import Brief
from autoagent.documents.markdown import bare
from autoagent.documents.produce import Outcome, Press
from autoagent.documents.relevance import Relevance
from autoagent.documents.research import Researcher
from autoagent.documents.slots import Slot
from autoagent.documents.template import parse
from autoagent.sources.passages import Passage

THEMES = 4


def _plain(text: str) -> str:
    return one_line(re.sub(r"[{}\[\]<>#|_]", " ", bare(text)), 80).strip(" .:")


def aspect(part: str, topic: str) -> str:
    """What a part of the goal wants to know, less the topic and the words for what to do."""
    prose = Goal(part).prose
    if re.search(r"\b(?:folders?|synthes\w+|cit\w+|summary|sources?|files?)\b|@", prose, re.I):
        return ""
    words = re.sub(r"^\w+(?: out| up| into)?(?: about| on)?(?: the| its| their)? ", "", prose.strip(" ."))
    own = stems(" ".join(word for word in keywords(words) if word not in TASK_WORDS)) - stems(topic)
    return _plain(words[:1].upper() + words[1:]) if own else ""


def _themes(press: Press, goal: Goal, topic: str) -> list[str]:
    """Those that the goal asks for, then the model's, as far as the sources bear them out."""
    asked = list(filter(None, (aspect(part, topic) for part in goal.deliverables)))
    brief = Brief(goal, topic, press.may_search(goal), press.newer_than, since=press.settings.since)
    researcher = Researcher(press.sources, replace(brief, any_document=press.takes_any_document(goal)))
    if researcher.brief.web:
        researcher.open_named_pages()
    cause = researcher.search(topic, pages=8, about=topic)
    passages = researcher.evidence(Slot("", "", "block", kind="section"), wide=True)
    if not passages and cause:
        raise Refused(f"Nothing on {topic} could be read: {cause}.")
    if len(asked) >= THEMES - 1 or not passages:
        return asked
    themes = asked
    for name in map(
        _plain, _headings(press, topic, asked, passages) if press.model.small else _proposed(press, topic, passages)
    ):
        if stems(name) - stems(topic) and all(coverage(name, other) < 0.6 for other in themes) and len(themes) < THEMES:
            themes.append(name[:1].upper() + name[1:])
    return themes


def _proposed(press: Press, topic: str, passages: list[Passage]) -> list[str]:
    lines = "\n".join(
        f"- {one.context}: {one_line(one.text, 400)}" for one in passages[: max(4, press.model.room // 300)]
    )
    schema = object_of({"themes": {"type": "array", "items": {"type": "string"}}})
    return list(
        press.model.ask_json(prompt("themes", passages=lines, topic=topic, count=THEMES), "themes", schema, 200)[
            "themes"
        ]
    )


def _headings(press: Press, topic: str, asked: list[str], passages: list[Passage]) -> list[str]:
    """A small model names one passage at a time: each the least like the themes so far, from the main sources."""
    relevance, headings = Relevance(press.sources), []
    main = [one for one in passages if coverage(topic, one.title) >= 0.5]
    texts = [one.text for one in (main if len(main) >= THEMES else passages)[:24]]
    covered = [relevance.likeness(theme, texts) for theme in asked]
    for _ in range(min(len(texts), THEMES - len(asked))):
        text = texts[min(range(len(texts)), key=lambda n: max((scores[n] for scores in covered), default=0))]
        covered.append(relevance.likeness(text, texts))
        said = press.model.chat(conversation("heading", topic=topic, text=one_line(text, 400)), cap=10).text
        headings.append(re.sub(r"(?: (?:and|of|the|in|for|to))+$", "", " ".join(said.partition("\n")[0].split()[:5])))
    return headings


def survey(press: Press, goal: Goal, topic: str, path: str, folders: bool) -> list[Outcome]:
    """A report with a section for each theme. With `folders`, each theme also gets a folder of notes beside it."""
    press.sources.shelf.sync([name for name in goal.files if press.files.exists(name) and name != path])
    outcomes: list[Outcome] = []
    title, sections = _plain(topic[:1].upper() + topic[1:]), []
    # A resumed run keeps its themes, or the folders of the first sitting would be left over.
    archive, key = press.sources.archive, f"themes:{press.run}:{path}:{topic}"
    themes = archive.cached(key) or _themes(press, goal, topic) or ["Findings"]
    archive.cache(key, themes)
    for theme in themes:
        if not folders:
            sections.append(f"## {theme}\n\n{{a paragraph}}\n")
            continue
        notes = f"{slug(theme) or 'theme'}/notes.md"
        target = press.files.workspace.relative(f"{path.rpartition('/')[0] or '.'}/{notes}")
        outcome = press.fill(
            parse("notes", f"# {theme}\n\n{{several paragraphs}}\n"), target, goal, topic, themes=themes
        )
        outcomes.append(outcome)
        if outcome.halt:
            return outcomes
        if outcome.filled.found or outcome.filled.not_checked:
            sections.append(f"## {theme}\n\n{{two sentences}}\n\nMore in [{notes}]({notes}).\n")
        else:
            press.files.change({outcomes.pop().filled.file: None})
    text = "\n".join([f"# {title}\n\n## Summary\n\n{{summary}}\n", *(sections or ["## Findings\n\n{a paragraph}\n"])])
    return [*outcomes, press.fill(parse("report", text), path, goal, topic)]
