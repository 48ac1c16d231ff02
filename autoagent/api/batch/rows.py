"""A batch's rows: reading them, giving each a workspace, running one, and gathering the results."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from autoagent.agent.run import Shared
from autoagent.api.runs import go_on, start
from autoagent.api.workspaces import open_files
from autoagent.core import events
from autoagent.core.errors import AgentError, UsageError
from autoagent.core.markdown import inert
from autoagent.core.text import digest, one_line, slug, some
from autoagent.documents.export.delimited import csv_bytes
from autoagent.model.budget import Share
from autoagent.sources.formats.readers import read_tables
from autoagent.sources.originals import Originals
from autoagent.templates.folder import is_word, template_names, template_text
from autoagent.workspace.files import MAX_FILE_BYTES, Files
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import CONTEXT_TEMPLATE, INSTRUCTIONS, Workspace
from autoagent.workspace.state import RunState

GIVEN = ".autoagent/given.json"  # the originals that its batch was given
MAX_ROWS = 10_000
_COLUMN = re.compile(r"\{([^{}\n]+)\}")


@dataclass
class Row:
    """`goal` is empty for a row that is skipped. `templates` have the row's values in them."""

    values: dict[str, str]
    goal: str
    folder: Path
    templates: dict[str, str]

    def has_templates_in(self, folder: Path) -> bool:
        files = {folder / path: text for path, text in self.templates.items()}
        return all(
            template_text(file.name, file.read_bytes()) == text for file, text in files.items() if file.is_file()
        )

    def state(self) -> RunState:
        place = Workspace(self.folder)
        return RunState.of(Journal.latest(place)) if run_ids(place) else RunState()


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _filled(text: str, values: dict[str, str]) -> str:
    by_key = {_key(name): value for name, value in values.items()}
    return _COLUMN.sub(lambda found: by_key.get(_key(found[1])) or found[0], text)


def read_rows(path: Path, goal: str, home: Path, templates: Mapping[str, str]) -> list[Row]:
    """A row's folder is named for its content, so that sorting the file or adding rows redoes nothing."""
    wanted = {_key(name) for name in _COLUMN.findall(goal)}
    if not wanted:
        raise UsageError('The goal must name a column in braces, as in --goal "Profile {Vendor}".')
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        found = read_tables(path.read_bytes(), path.name, lambda row: wanted <= set(map(_key, row))).sheets
    except (AgentError, OSError) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None
    table = next((one for one in found if wanted <= set(map(_key, one.header))), None)
    if not table:
        raise UsageError(
            f"The goal needs the columns {some(wanted)}, but {path} has: {some(n for t in found for n in t.header)}."
        )
    twice = [name for name, times in Counter(map(_key, table.header)).items() if times > 1 and name in wanted]
    if twice:
        raise UsageError(f"{path} has more than one column named {some(twice)}. Rename one.")
    if not 0 < len(table.rows) <= MAX_ROWS:
        raise UsageError(f"{path} has {len(table.rows):,} rows. A batch takes 1 to {MAX_ROWS:,}.")
    header = [
        name if name and name not in table.header[:n] else f"{name} {n + 1}".strip()
        for n, name in enumerate(table.header)
    ]
    by_name: dict[str, list[Row]] = {}
    rows = []
    for cells in table.rows:
        values = dict(zip(header, cells, strict=True))
        needed = [value for name, value in values.items() if _key(name) in wanted]
        text, escaped = _filled(goal, values), {name: inert(value) for name, value in values.items() if value}
        name = f"{slug(' '.join(needed))[:40] or 'row'}-{digest(text)[:6]}"
        is_total = cells is table.rows[-1] and re.fullmatch(r"(?:grand )?totals?:?|sum:?", " ".join(needed), re.I)
        own = {path: _filled(template, escaped) for path, template in templates.items()}
        rows.append(Row(values, text if all(needed) and not is_total else "", home / name, own))
        by_name.setdefault(name, []).append(rows[-1])
    for name, namesakes in by_name.items():
        _give_folders(namesakes, home, name)
    return rows


def _give_folders(rows: list[Row], home: Path, name: str) -> None:
    """Rows with the same goal are told apart by their templates, wherever they stand in the file."""
    names = (home / (name if number == 1 else f"{name}-{number}") for number in count(1))
    present = []
    while (free := next(names)).exists():
        present.append(free)
    if len(rows) == len(present) == 1:
        return
    unused = chain([free], names)
    for row in rows:
        row.folder = next(filter(row.has_templates_in, present), None) or next(unused)
        present = [folder for folder in present if folder != row.folder]


def templates_of(parent: Files) -> dict[str, str]:
    texts = {}
    for path in (f"templates/{name}" for name in template_names(parent)):
        with suppress(AgentError):  # the rows' own runs tell why
            texts[path] = template_text(path, parent.require(path))
    return texts


def documents_of(parent: Files) -> list[str]:
    return [path for path in parent.workspace.files("sources") if path not in parent.workspace.unreadable]


def _link_documents(folder: Path, parent: Workspace, documents: list[str]) -> None:
    for path in set(Workspace(folder).files("sources")) - set(documents) - set(parent.unreadable):
        (folder / path).unlink()
    for path in documents:
        origin, target = parent.root / path, folder / path
        if not (target.exists() and target.samefile(origin)):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            try:
                target.hardlink_to(origin)  # a thousand rows must not mean a thousand copies
            except OSError:
                shutil.copy2(origin, target)


def furnish_row(row: Row, parent: Files, documents: list[str]) -> None:
    """The parent's templates, documents and instructions. A slot that names a column gets the row's value."""
    (row.folder / ".autoagent").mkdir(parents=True, exist_ok=True)
    (row.folder / GIVEN).write_text(json.dumps(parent.workspace.given))
    shared = {path: parent.text(path) for path in (INSTRUCTIONS, CONTEXT_TEMPLATE) if parent.exists(path)}
    for path, text in (row.templates | shared).items():
        (row.folder / path).parent.mkdir(exist_ok=True, parents=True)
        if is_word(path):
            from autoagent.documents.word.form import with_words

            (row.folder / path).write_bytes(with_words(parent.require(path), lambda words: _filled(words, row.values)))
        else:
            (row.folder / path).write_text(text, "utf-8")
    _link_documents(row.folder, parent.workspace, documents)


def update_row(files: Files, emit: events.Emit) -> None:
    """If this is a row's workspace, its documents follow the batch's, and those their originals."""
    folder = files.workspace.root
    if folder.parent.parent.name != "batch" or not Workspace(folder.parents[2]).exists:
        return
    with open_files(folder.parents[2]) as parent:
        originals, given = Originals(parent, emit), folder / GIVEN
        originals.follow(
            json.loads(given.read_bytes()) if given.exists() else originals.of(files.workspace.files("sources"))
        )
        _link_documents(folder, parent.workspace, documents_of(parent))
        files.workspace.unreadable |= parent.workspace.unreadable


class Turn(NamedTuple):
    """What a row may spend in one sitting, and a name for the state of its documents and templates."""

    steps: float
    tokens: float
    cost: float
    inputs: str


def run_row(goal: str, folder: Path, options: dict[str, Any], shared: Shared, turn: Turn) -> str:
    """Start the row, or resume it. Gives the cause where it could not run at all."""
    assert shared.budget
    shared = replace(shared, budget=Share(shared.budget, turn.steps, turn.tokens, turn.cost), inputs=turn.inputs)
    options = options | {"template": [str(folder / "templates" / name) for name in options["template"]]}
    try:
        with open_files(folder) as files:
            if run_ids(files.workspace):
                go_on(files, options, events.ignore, None, shared)
            else:
                start(goal, files, options, events.ignore, None, shared)
    except Exception as error:  # whatever ails one row, the others go on
        return str(error) if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
    return ""


def status_of(row: Row, state: RunState, cause: str) -> tuple[str, str]:
    if not row.goal:
        return "skipped", "A cell that the goal needs is empty, or this is the row of totals."
    if state.ended and not cause:
        return state.ended.status, one_line(state.ended.reason, 1000)
    return "failed" if cause else "interrupted" if state.run else "not started", cause


def results_csv(rows: list[Row], states: list[RunState], causes: dict[Path, str], root: Path) -> bytes:
    slots = [{name: value for one in state.filled.values() for name, value in one.values.items()} for state in states]
    names = list(dict.fromkeys(name for values in slots for name in values))
    lines = [[*rows[0].values, "status", "result", *names, "sources", "tokens", "cost", "folder"]]
    for row, state, values in zip(rows, states, slots, strict=True):
        cost, cited = state.usage.cost, state.ended.cited if state.ended else []
        lines.append(
            [
                *row.values.values(),
                *status_of(row, state, causes.get(row.folder, "")),
                *(values.get(name, "") for name in names),
                "; ".join(cited),
                str(state.usage.tokens),
                "" if cost is None else f"{cost:.6f}",
                row.folder.relative_to(root).as_posix(),
            ]
        )
    return csv_bytes(lines)
