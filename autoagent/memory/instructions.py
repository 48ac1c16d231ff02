"""Standing instructions. Only the user's own words can become one."""

import difflib
import re
from contextlib import suppress
from typing import NamedTuple

from autoagent.core.command import object_of
from autoagent.core.errors import AgentError, Refused
from autoagent.core.language import coverage, stems
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.documents.record import Record
from autoagent.model.client import Model
from autoagent.workspace.files import Files
from autoagent.workspace.paths import INSTRUCTIONS
from autoagent.workspace.stores.kept import KeptValues

HEADING = "## From your feedback"


class Revision(NamedTuple):
    diff: str
    earlier: str  # the kept version's name, if there was a file


def standing(files: Files) -> str:
    with suppress(AgentError, OSError):
        return files.text(INSTRUCTIONS).replace(f"{HEADING}\n", "").strip()
    return ""


def _restated(feedback: str, learned: list[str], model: Model) -> tuple[bool, list[str], list[str]]:
    """Whether it lasts, its wishes, and the earlier lines that it replaces. The model sees no page and no result."""
    wishes = [one_line(one).strip(" .") for one in re.split(r"[;\n]+", feedback) if one.strip(" .")]
    if model.profile.led:
        return True, wishes, [line for line in learned if any(_same_matter(line, wish) for wish in wishes)]
    numbers = {"type": "array", "items": {"type": "integer"}}
    schema = object_of(
        {
            "lasting": {"type": "boolean"},
            "instructions": {"type": "array", "items": {"type": "string"}},
            "replaces": numbers,
        }
    )
    lines = "\n".join(f"{n}. {line}" for n, line in enumerate(learned, 1)) or "none"
    try:
        answer = model.ask_json(prompt("learn", feedback=feedback, lines=lines), "learn", schema, 400)
    except Refused:
        return True, wishes, []
    restated = [one_line(one) for one in answer["instructions"] if coverage(one, feedback) >= 0.5]
    replaced = [line for n, line in enumerate(learned, 1) if n in answer["replaces"] and stems(line) & stems(feedback)]
    return answer["lasting"], restated if coverage(feedback, " ".join(restated)) >= 0.7 else wishes, replaced


def _same_matter(old: str, new: str) -> bool:
    """The same sentence but for its last word or its number, as "prices in euros" and "prices in pounds"."""
    ours, theirs = (re.sub(r"\d+", "0", one.casefold()).split() for one in (old, new))
    return ours == theirs or (len(ours) > 3 and ours[:-1] == theirs[:-1] and ours[-2] in ("in", "as", "to"))


def learn(feedback: str, files: Files, model: Model, always: bool = True) -> Revision:
    """Revise instructions.md. Lines that the user wrote are never touched. Unless `always`, a one-off is let go."""
    stored, old = KeptValues(files.db).learned_instructions(), files.text(INSTRUCTIONS)
    lines = old.splitlines()
    learned = [line for line in stored.get() or [] if f"- {line}" in lines]
    lasting, wishes, replaced = _restated(feedback, learned, model)
    if not (lasting or always):
        return Revision("", "")
    lines = [line for line in lines if line.removeprefix("- ") not in replaced]
    new = [
        wish
        for wish in dict.fromkeys(wishes)
        if all(wish.casefold() != line.strip("-* .").casefold() for line in lines)
    ]
    if new and HEADING not in lines:
        lines += ([""] if lines else []) + [HEADING, ""]
    text = "\n".join(lines + [f"- {wish}" for wish in new]) + "\n"
    data = files.peek(INSTRUCTIONS)
    files.put(INSTRUCTIONS, text.encode(), authored=False)
    stored.set([line for line in learned if line not in replaced] + new)
    diff = difflib.unified_diff(old.splitlines(), text.splitlines(), "before", "after", lineterm="")
    return Revision("\n".join(diff), files.versions.keep(data) if data else "")


def attach(feedback: str, run: str, files: Files) -> None:
    """Note the feedback on each document of that run, for hindsight when it is redone."""
    for record in Record.all(files.db):
        if record.attempts and record.attempts[-1].run == run:
            record.attempts[-1].feedback.append(feedback)
            record.save(files.db)
