"""What a reader is shown of each cited place: a picture of the page, or the text or rows around it."""

import os
import re
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from urllib.parse import quote

from autoagent.core.errors import AgentError, Refused
from autoagent.core.events import Emit, Progress
from autoagent.core.passage import BY_OCR, Cell, Passage
from autoagent.documents.export.pictures import Wanted, pictures_of
from autoagent.documents.export.report import Report
from autoagent.evidence.citations import OURS, foreign_labels
from autoagent.evidence.claims import Claim, claims
from autoagent.evidence.results import operands, states
from autoagent.evidence.support import Quoted, figures, unsupported
from autoagent.sources.formats.workers import Runner, Workers
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import Files

REACH = 400  # characters either side
ROWS_AROUND = 2
PICTURES_A_TASK = 25
PICTURED = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


@dataclass
class Evidence:
    """`around` has the cited passage among its neighbours. `stressed` are the heads of the cells that are meant."""

    passage: Passage
    link: str
    around: list[Passage] = field(default_factory=list)
    stressed: list[str] = field(default_factory=list)
    picture: bytes | None = None
    is_outdated: bool = False


def _page(passage: Passage) -> int:
    """0 where it has none of its own, as in an attachment."""
    found = re.match(r"p\. (\d+)", passage.place)
    return int(found[1]) if found else int(passage.place == BY_OCR)


def _link(passage: Passage, quotation: str, root: Path, folder: Path) -> str:
    location = passage.title if passage.kind == "query" else passage.location
    page = f"#page={_page(passage)}" if passage.place.startswith("p. ") else ""
    if passage.kind == "web":
        words = quote(" ".join(quotation.split()[:6]), safe="").replace("-", "%2D")
        return location.partition("#")[0] + (page or f"#:~:text={words}")
    if passage.kind == "calculation" or not (root / location).is_file():
        return ""
    return f"./{quote(Path(os.path.relpath(root / location, folder)).as_posix())}{page}"


def _around(archive: Archive, passage: Passage) -> list[Passage]:
    reach = max(REACH, ROWS_AROUND * len(passage.text)) if passage.cells else len(passage.text) + 2 * REACH
    near = [one for one in archive.around(passage, reach) if bool(one.cells) == bool(passage.cells)]
    near = [one for one in near if one.place == passage.place and (not one.cells or one.heading == passage.heading)]
    at, count = near.index(passage), ROWS_AROUND if passage.cells else 1
    return near[max(0, at - count) : at + count + 1]


def _stressed(passage: Passage, said: list[Claim], used: list[Decimal]) -> list[str]:
    """The cells of a row that a claim repeats, or that a calculation uses."""

    def backs(cell: Cell, claim: Claim) -> bool:
        missing = unsupported(claim.text, [Quoted(str(cell), passage.heading)], claim.under)
        return cell.value == claim.text or len(missing) < len(figures(claim.text))

    return [
        cell.head
        for cell in passage.cells[1:]
        if any(states(cell.value, one) for one in used) or any(backs(cell, claim) for claim in said)
    ]


def _wanted(one: Evidence, quotation: str) -> Wanted:
    passage, by_ocr = one.passage, one.passage.place.endswith(BY_OCR)
    if not passage.cells:
        return Wanted(_page(passage), quotation.replace(" … ", " "), by_ocr=by_ocr)
    label, *rest = passage.cells
    stressed = [label.value, *(cell.value for cell in rest if cell.head in one.stressed)] if one.stressed else []
    heads = " ".join(cell.head for cell in passage.cells) or " "
    caption = passage.heading.partition(" > ")[0]
    return Wanted(_page(passage), " ".join(cell.value for cell in passage.cells), stressed, heads, caption, by_ocr)


def _add_pictures(found: dict[str, Evidence], report: Report, files: Files, emit: Emit) -> None:
    """In child processes, as all parsing is. Where one fails, the text is shown instead."""
    by_file: dict[tuple[str, bool], list[tuple[Wanted, Evidence]]] = defaultdict(list)
    for label, one in found.items():
        passage = one.passage
        if passage.kind == "file" and passage.location.lower().endswith(PICTURED) and _page(passage):
            wanted = _wanted(one, report.notes[label].quotation)
            if not (one.is_outdated):
                by_file[passage.location, wanted.by_ocr].append((wanted, one))
    tasks: dict[bool, list[tuple[bytes, list[tuple[Wanted, Evidence]]]]] = {False: [], True: []}
    for (location, by_ocr), pairs in by_file.items():
        with suppress(AgentError, OSError):
            data, size = files.require(location), 5 if by_ocr else PICTURES_A_TASK
            pairs.sort(key=lambda pair: pair[0].page)
            tasks[by_ocr] += [(data, pairs[at : at + size]) for at in range(0, len(pairs), size)]
    with closing(Workers()) as workers:
        runner = Runner(workers, lambda _, done, total: emit(Progress("Picturing the cited pages", done, total)))
        for by_ocr, batches in tasks.items():
            jobs = [partial(pictures_of, data, [wanted for wanted, _ in pairs]) for data, pairs in batches]
            for (_, pairs), pictures in zip(batches, runner.map(jobs, by_ocr), strict=True):
                for (_, one), picture in zip(pairs, [] if isinstance(pictures, Refused) else pictures, strict=False):
                    one.picture = picture


def gather_evidence(report: Report, files: Files, folder: Path, emit: Emit) -> dict[str, Evidence]:
    """By label, for the footnotes that this workspace wrote. `folder` is where the export will lie."""
    archive, found = Archive(files.db), {}
    foreign = foreign_labels(report.text, archive)
    labels = {int(one[1:]): one for one in report.numbers if OURS.fullmatch(one) and one not in foreign}
    live = {one.id for one in archive.passages(labels, live=True)}
    said: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims(report.text):
        for label in claim.labels:
            said[label].append(claim)
    used: dict[str, list[Decimal]] = defaultdict(list)
    for value, label in (one for note in report.notes.values() for one in operands(note.working)):
        used[label].append(value)
    for passage in archive.passages(labels):
        label = labels[passage.id]
        link = _link(passage, report.notes[label].quotation, files.workspace.root, folder)
        found[label] = one = Evidence(passage, link, is_outdated=passage.id not in live)
        if passage.kind not in ("calculation", "query"):
            one.around = [passage] if one.is_outdated else _around(archive, passage)
            one.stressed = _stressed(passage, said[label], used[label])
    _add_pictures(found, report, files, emit)
    return found
