"""Chooses the columns or rows that a chart's slot shows. It is drawn later, from the finished document."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import quote

from autoagent.core.command import choice, list_of, object_of
from autoagent.core.language import stems
from autoagent.core.markdown import inert
from autoagent.core.prompts import prompt
from autoagent.core.text import slug
from autoagent.evidence.quantities import quantities
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.model.client import Model
from autoagent.templates.slots import Slot

SUFFIX = ".chart.svg"
SERIES_GAP = " | "  # no cell has a bar of its own
MOST_SERIES = 4
NOTHING = "none of these"


def title_of(slot: Slot) -> str:
    words = slot.words.partition(":")[2].strip()
    return words[:1].upper() + words[1:]


def choose_series(model: Model, slot: Slot, findings: Sequence[tuple[Slot, Answer]]) -> Answer:
    """Among the heads of the columns, and the labels of the rows, that have figures."""
    cells = [
        one for one, answer in findings if one.place == "cell" and (one.kind == "number" or quantities(answer.plain))
    ]
    names = list(dict.fromkeys(name for one in cells if not one.repeat for name in (one.label, one.lead) if name))
    if not names:
        return Answer(Status.NOT_FOUND, cause="the document has no table of figures to draw")
    chosen = [name for name in names if stems(name) == stems(title_of(slot))]
    if not chosen:
        text = prompt("chart", chart=title_of(slot), names="\n".join(f"- {name}" for name in names))
        schema = object_of({"figures": list_of(choice(*names, NOTHING), 1, MOST_SERIES)})
        said = model.ask_json(text, "chart", schema, 100)["figures"]
        chosen = [name for name in dict.fromkeys(said) if name != NOTHING]
        # A small model goes on through the list, so where the slot names some of its choices, only those count.
        chosen = [name for name in chosen if stems(name) & stems(title_of(slot))] or chosen[:1]
    if not chosen:
        return Answer(Status.NOT_FOUND, cause=f"no table has the figures for {title_of(slot)}")
    return Answer(Status.FILLED, [Piece(name, []) for name in chosen])


def image(slot: Slot, answer: Answer, path: str) -> str:
    """The markdown that stands for the chart in the document at `path`."""
    file = quote(f"{PurePosixPath(path).stem}-{slug(title_of(slot)) or 'figures'}{SUFFIX}")
    names = SERIES_GAP.join(piece.text for piece in answer.pieces).replace("\\", "\\\\").replace('"', '\\"')
    return f'![{inert(title_of(slot).replace("[", "(").replace("]", ")"))}]({file} "{names}")'
