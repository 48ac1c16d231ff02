"""What a run leaves in memory/: the findings that it cited, its lessons, and insights drawn from many notes."""

import re
from contextlib import suppress

from autoagent.core.command import object_of
from autoagent.core.errors import AgentError
from autoagent.core.language import coverage
from autoagent.core.markdown import bare, footnotes, inert
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.evidence.citations import OURS, cite
from autoagent.fill.answers import Piece
from autoagent.model.client import Model
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState
from autoagent.workspace.versions import write_atomically

MOST_FINDINGS = 40
REFLECT_AFTER = 15  # findings since the last reflection, so that a simple goal pays for none


def _findings(state: RunState, files: Files) -> dict[int, str]:
    """The quotations that the run's documents cite. They are the sources' words, never the model's."""
    found = {}
    for path in (path for path in state.files if path.lower().endswith(".md")):
        with suppress(AgentError, OSError):
            for note in footnotes(files.text(path)):
                ours = OURS.fullmatch(note.label)
                if ours and (quoted := re.search(r': "(.+)"$', note.text)):
                    found[int(ours[1])] = bare(quoted[1])
    return found


def _insights(notes: dict[int, str], goal: str, model: Model, archive: Archive) -> list[str]:
    from autoagent.fill.check import evidence_fault

    notes = dict(list(notes.items())[-MOST_FINDINGS:])
    labels = {"type": "array", "items": {"type": "string", "enum": [f"p{n}" for n in notes]}, "minItems": 1}
    insights = {"type": "array", "items": object_of({"notes": labels, "text": {"type": "string"}}), "minItems": 1}
    if model.guided:
        labels["maxItems"], insights["maxItems"] = 3, 2
    text = prompt(
        "insights", goal=one_line(goal, 200), notes="\n".join(f"p{n}: {one_line(t, 200)}" for n, t in notes.items())
    )
    lines = []
    for one in model.ask_json(text, "insights", object_of({"insights": insights}), 300, fast=True)["insights"][:3]:
        piece = Piece(bare(one["text"]), [int(label[1:]) for label in dict.fromkeys(one["notes"])])
        if not evidence_fault(piece, archive) and coverage(piece.text, " ".join(notes[n] for n in piece.cites)) > 0.3:
            lines.append(inert(piece.text) + "".join(f"[^p{n}]" for n in piece.cites))
    return lines


def remember(state: RunState, files: Files, archive: Archive, model: Model | None) -> None:
    """Without a model, or with no budget to spare, the reflection waits for a later run."""
    owners: dict[str, str] = archive.kept.runs_by_finding().get() or {}
    findings = {n: text for n, text in _findings(state, files).items() if owners.get(str(n), state.run) == state.run}
    findings = dict(list(findings.items())[:MOST_FINDINGS])
    if not findings and not state.lessons:
        return
    fresh = {str(n): text for n, text in findings.items() if str(n) not in owners}
    pending = (archive.kept.pending_findings().get() or {}) | fresh
    pending = {str(one.id): pending[str(one.id)] for one in archive.passages(map(int, pending), live=True)}
    insights: list[str] = archive.kept.insights(state.run).get() or []
    if model and not model.profile.led and len(pending) >= REFLECT_AFTER and not model.budget.nearly_spent(steps=False):
        with suppress(AgentError):
            insights += _insights({int(n): text for n, text in pending.items()}, state.goal, model, archive)
            archive.kept.insights(state.run).set(insights)
            pending = {}
    archive.kept.pending_findings().set(dict(list(pending.items())[-MOST_FINDINGS:]))
    archive.kept.runs_by_finding().set(owners | dict.fromkeys(fresh, state.run))
    groups = {
        "Insights": insights,
        "Findings": [f"{inert(text)}[^p{n}]" for n, text in findings.items()],
        "Lessons": [inert(lesson) for lesson in state.lessons[-3:]],
    }
    body = "".join(
        f"\n## {name}\n\n" + "".join(f"- {one}\n" for one in items) for name, items in groups.items() if items
    )
    text = cite(f"# {inert(one_line(state.goal, 100))}\n{body}", archive)
    write_atomically(files.workspace.root / "memory" / f"{state.run}.md", text.encode())
