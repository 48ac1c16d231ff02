"""A batch's rows: reading them, giving each a workspace, running one, and gathering the results."""

import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoagent.agent.run import Shared
from autoagent.api.opening import open_files
from autoagent.api.runs import go_on, start
from autoagent.core import events
from autoagent.core.errors import AgentError, UsageError
from autoagent.core.markdown import inert
from autoagent.core.text import digest, one_line, slug, some
from autoagent.documents.export import csv_bytes
from autoagent.sources.formats import tables
from autoagent.workspace.files import MAX_FILE_BYTES, Files
from autoagent.workspace.journal import Journal, run_ids
from autoagent.workspace.paths import CONTEXT_TEMPLATE, INSTRUCTIONS, Workspace
from autoagent.workspace.state import RunState

MAX_ROWS = 10_000
_COLUMN = re.compile(r"\{([^{}\n]+)\}")


@dataclass(frozen=True)
class Row:
    """`goal` is empty for a row that is skipped."""

    values: dict[str, str]
    goal: str
    folder: Path

    def state(self) -> RunState:
        place = Workspace(self.folder)
        return RunState.of(Journal.latest(place)) if run_ids(place) else RunState()


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _filled(text: str, values: dict[str, str]) -> str:
    by_key = {_key(name): value for name, value in values.items()}
    return _COLUMN.sub(lambda found: by_key.get(_key(found[1]), found[0]), text)


def read_rows(path: Path, goal: str, home: Path) -> list[Row]:
    """A row's folder is named for its content, so that sorting the file or adding rows redoes nothing."""
    wanted = {_key(name) for name in _COLUMN.findall(goal)}
    if not wanted:
        raise UsageError('The goal must name a column in braces, as in --goal "Profile {Vendor}".')
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        read = tables.read_xlsx if path.suffix.lower().startswith(".xls") else tables.read_csv
        found = read(path.read_bytes(), lambda row: wanted <= set(map(_key, row)))
    except Exception as error:  # each parser has its own errors for a damaged file
        raise UsageError(f"Cannot read {path}: {error}.") from None
    if not (table := next((one for one in found if wanted <= set(map(_key, one.header))), None)):
        raise UsageError(
            f"The goal needs the columns {some(wanted)}, but {path} has: {some(n for t in found for n in t.header)}."
        )
    if twice := [name for name, times in Counter(map(_key, table.header)).items() if times > 1 and name in wanted]:
        raise UsageError(f"{path} has more than one column named {some(twice)}. Rename one.")
    if not 0 < len(table.rows) <= MAX_ROWS:
        raise UsageError(f"{path} has {len(table.rows):,} rows. A batch takes 1 to {MAX_ROWS:,}.")
    header = [
        name if name and name not in table.header[:n] else f"{name} {n + 1}".strip()
        for n, name in enumerate(table.header)
    ]
    rows, seen = [], Counter[str]()
    for cells in table.rows:
        values = dict(zip(header, cells, strict=True))
        needed = [value for name, value in values.items() if _key(name) in wanted]
        text = _filled(goal, values)
        seen[name := f"{slug(' '.join(needed))[:40] or 'row'}-{digest(text)[:6]}"] += 1
        is_total = cells is table.rows[-1] and re.fullmatch(r"(?:grand )?totals?:?|sum:?", " ".join(needed), re.I)
        rows.append(
            Row(values, text * (all(needed) and not is_total), home / (name + f"-{seen[name]}" * (seen[name] > 1)))
        )
    return rows


def inputs_of(parent: Files) -> list[str]:
    place = parent.workspace
    return [
        *place.files("templates"),
        *place.files("sources"),
        *filter(parent.exists, (INSTRUCTIONS, CONTEXT_TEMPLATE)),
    ]


def furnish_row(row: Row, parent: Files, inputs: list[str]) -> None:
    """The parent's templates, documents and instructions. A slot that names a column gets the row's value."""
    values = {name: inert(value) for name, value in row.values.items() if value}
    for folder in {path.rpartition("/")[0] for path in inputs}:
        (row.folder / folder).mkdir(parents=True, exist_ok=True)
    for path in inputs:
        origin, target = parent.workspace.root / path, row.folder / path
        target.unlink(missing_ok=True)
        if path.startswith("templates/") and path.lower().endswith(".md"):
            target.write_text(_filled(parent.text(path), values), "utf-8")
        elif not path.startswith("sources/"):
            shutil.copyfile(origin, target)
        else:
            try:
                target.hardlink_to(origin)  # a thousand rows must not mean a thousand copies
            except OSError:
                shutil.copyfile(origin, target)


def run_row(goal: str, folder: Path, options: dict[str, Any], shared: Shared) -> str:
    """Start the row, or resume it. Gives the cause where it could not run at all."""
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
