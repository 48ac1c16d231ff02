"""Proves where a document's words came from. It needs no model and no network, and never edits."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from autoagent.core.errors import Mistake
from autoagent.core.markdown import Footnote, bare, footnotes
from autoagent.core.passage import Passage
from autoagent.core.text import one_line, urls
from autoagent.evidence.citations import COMPUTED, OURS, as_evidence
from autoagent.evidence.claims import Claim, claims
from autoagent.evidence.given import not_the_users, without_given
from autoagent.evidence.links import link_faults, link_targets
from autoagent.evidence.quotations import fold, holds
from autoagent.evidence.results import Queries, is_constant, operands, states, work_out
from autoagent.evidence.support import Quoted, figures, unsupported
from autoagent.sources.index.archive import Archive
from autoagent.workspace.stores.passages import same_url

OUTDATED = "which has changed since, or is no longer among the documents"
_QUOTATION = re.compile(r"""(?:^|[:,：.—–-]\s*|\s)["“„«「](.+)["”“»」]""", re.S)
_QUERY = re.compile(r"(?P<head>.+?), query `(?P<sql>[^`]+)`: \"(?P<result>.*)\"")
_CALCULATION = re.compile(rf"{COMPUTED}(?P<working>.+) = (?P<result>-?\d+(?:\.\d+)?)(?P<unit>.*)")
_SOURCE_NAME = re.compile(r"://|\w\.[a-z]{2,4}\b")


class Finding(NamedTuple):
    line: int
    text: str


class Cited(NamedTuple):
    claim: Claim
    quotes: list[Quoted]


class Known(NamedTuple):
    """What the workspace knows of a document.

    `given` are its template's own words. Figures in the user's `notes` need no source, and those in the `goal` need
    none in a sentence that cites nothing. `users_lines` is None unless the agent wrote the rest of the file.
    """

    given: Iterable[str] = ()
    goal: str = ""
    notes: str = ""
    users_lines: str | None = None
    old_texts: Callable[[], list[str]] = list  # as version 0.1.0 wrote them, with calculations that cite no working


@dataclass
class Report:
    """Only `faults` fail a document. `uncited` lists figures with no quotation, and `outdated` changed sources."""

    citations: int = 0
    verified: int = 0
    faults: list[Finding] = field(default_factory=list)
    uncited: list[Finding] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)
    outdated: list[Finding] = field(default_factory=list)
    file: str = ""
    cited: list[Cited] = field(default_factory=list, repr=False)


class Verifier:
    def __init__(self, archive: Archive, root: Path) -> None:
        self._archive, self._root = archive, root
        self._current: dict[str, str] = {}
        self._texts: dict[str, list[str]] = {}
        rows = archive.ever_read().items()
        self._pages = {same_url(location): location for location, kind in rows if kind == "web"}
        self._files = {fold(location): location for location, kind in rows if kind != "web"}
        self._calculated = [Quoted(f"{value:f}") for value in archive.calculated()]
        self._queries = Queries(archive)

    def _locate(self, head: str) -> tuple[str, str | None]:
        """What a footnote names as its source, and that source's location if it was read."""
        links = urls(head)
        if links:
            final = self._archive.kept.final_url(links[-1])
            return links[-1], self._pages.get(same_url(final))
        linked = link_targets(head)
        starts = [0, *(gap.end() for gap in re.finditer(r"[ (]", head))][-40:]
        ends = [gap.start() for gap in re.finditer(r"[,:;)]| |$", head)][-40:]
        spans = sorted((head[a:b] for a in starts for b in ends if a < b), key=len, reverse=True)
        for name in [*linked, *spans]:
            location = self._files.get(fold(name).removeprefix("./"))
            if location:
                return location, location
        return head.strip(" :,"), None

    def _named(self, label: str) -> Passage | None:
        ours = OURS.fullmatch(label)
        return next(iter(self._archive.passages([int(ours[1])])), None) if ours else None

    def _is_in(self, location: str, quotation: str) -> bool:
        if location not in self._texts:
            self._texts[location] = [fold(text) for text in self._archive.texts(location)]
        return any(holds(text, quotation) for text in self._texts[location])

    def _is_current(self, location: str, passage: Passage | None, quotation: str) -> bool:
        if passage and self._archive.passages([passage.id], live=True):
            return True
        if location not in self._current:
            self._current[location] = fold(" ¦ ".join(one.text for one in self._archive.passages_of(location)))
        return holds(self._current[location], quotation) if passage else bool(self._current[location])

    def _check_query(self, note: Footnote, found: re.Match[str], report: Report) -> Quoted:
        report.citations += 1
        named, location = self._locate(found["head"])
        try:
            if not location:
                raise Mistake(f"{one_line(named, 200)} was never read as a source")
            results = self._queries.redone(location, found["sql"])
            if not any(fold(self._archive.clean(result)) == fold(found["result"]) for result in results):
                raise Mistake("it gives another result")
        except Mistake as error:
            report.faults.append(Finding(note.line + 1, f"[^{note.label}] has a query that does not hold: {error}"))
        else:
            report.verified += 1
            report.sources.add(location)
        return as_evidence(Passage(0, bare(found["result"]), "", found["sql"], "", "", "", "query", 0.0))

    def _calculation_fault(self, label: str, found: re.Match[str], evidence: dict[str, list[Quoted]]) -> str:
        """The user's own numbers, and the result's unit, are known only from the calculation as it was kept."""
        kept, numbers = self._named(label), operands(found["working"])
        as_kept = kept and (kept.heading, kept.text) == (found["working"], found["result"] + found["unit"])
        try:
            result = work_out(found["working"])
        except Mistake as error:
            return f"cannot be worked out: {error}"
        if result != Decimal(found["result"]):
            return f"comes to {result:f}, not {found['result']}"
        for value, cited in numbers:
            if cited and (cited == label or not any(states(one.text, value) for one in evidence.get(cited, []))):
                return f"uses {value:f}, which is not in [^{cited}]"
            if not (cited or as_kept or is_constant(value)):
                return f"uses {value:f}, which has no citation"
        if not as_kept and (found["unit"].strip(" %") or not any(cited for _, cited in numbers)):
            return "is not a calculation that was made here"
        return ""

    def _check_footnotes(self, text: str, report: Report, known: Known) -> dict[str, list[Quoted]]:
        """What each label gives as evidence."""
        evidence: dict[str, list[Quoted]] = defaultdict(list)
        calculations = []
        for note in footnotes(text):
            found = _CALCULATION.fullmatch(note.text)
            if found:
                calculations.append((note, found))
                evidence[note.label].append(Quoted(found["result"] + found["unit"]))
            elif found := _QUERY.fullmatch(note.text):
                evidence[note.label].append(self._check_query(note, found, report))
            elif quoted := self._check_quotation(note, report):
                evidence[note.label].append(quoted)
            else:
                evidence[note.label] += []
                if not _is_a_remark(note, known):
                    report.faults.append(Finding(note.line + 1, f"[^{note.label}] quotes no source"))
        for note, found in calculations:
            report.citations += 1
            fault = self._calculation_fault(note.label, found, evidence)
            if fault:
                report.faults.append(Finding(note.line + 1, f"[^{note.label}] {fault}"))
            else:
                report.verified += 1
        return evidence

    def _check_quotation(self, note: Footnote, report: Report) -> Quoted | None:
        """None for a footnote that quotes no source."""
        quoted = re.search(r': "(.+)"$', note.text) or _QUOTATION.search(note.text)
        if not quoted:
            return None
        head = note.text[: quoted.start()]
        named, location = self._locate(head)
        if not location and not urls(head) and (after := self._locate(note.text[quoted.end() :]))[0]:
            named, location = after if after[1] or urls(after[0]) else (named, location)
        if not location and not _SOURCE_NAME.search(named) and not quoted[0].startswith(":"):
            return None  # a remark that happens to hold quotation marks
        report.citations += 1
        # The passage that the label names is tried first, which saves reading the whole source.
        passage, words = self._named(note.label), bare(quoted[1])
        in_passage = passage and passage.location == location and holds(fold(passage.text), fold(words))
        if not location:
            problem = f"cites {one_line(named, 200)}, which was never read as a source"
        elif not in_passage and not self._is_in(location, fold(words)):
            problem = f"quotes words that are not in {location}"
        else:
            report.verified += 1
            report.sources.add(location)
            if not self._is_current(location, passage if in_passage else None, fold(words)):
                report.outdated.append(Finding(note.line + 1, f"[^{note.label}] quotes {location}, {OUTDATED}"))
            return as_evidence(passage, words) if passage and in_passage else Quoted(words)
        report.faults.append(Finding(note.line + 1, f"[^{note.label}] {problem}"))
        return Quoted(words)

    def _missing(self, words: str, claim: Claim, quotes: list[Quoted], known: Known) -> list[str]:
        missing = not_the_users(unsupported(words, quotes, claim.under), words, known.notes)
        if not missing or not self._calculated or unsupported(words, quotes + self._calculated, claim.under):
            return missing
        return [] if any(claim.text in bare(text) for text in known.old_texts()) else missing

    def check(self, text: str, folder: Path, known: Known) -> Report:
        """`folder` is where the file lies."""
        report = Report()
        evidence = self._check_footnotes(text, report, known)
        literals = [bare(words) for words in known.given if re.search(r"\d", words)]
        for claim in claims(text):
            for label in claim.labels:
                if label not in evidence:
                    report.faults.append(Finding(claim.line, f"[^{label}] has no footnote"))
            words = without_given(claim.text, [one for one in literals if one in claim.text])
            quotes = [quote for label in claim.labels for quote in evidence.get(label, [])]
            if not quotes:
                loose = not_the_users(figures(words), words, f"{known.goal}\n{known.notes}")
                if loose:
                    report.uncited.append(Finding(claim.line, ", ".join(loose)))
            elif missing := self._missing(words, claim, quotes, known):
                problem = f"{', '.join(missing)} is not in the quotation that this cites: {one_line(claim.text, 90)}"
                report.faults.append(Finding(claim.line, problem))
            else:
                report.cited.append(Cited(claim, quotes))
        report.faults += map(Finding._make, link_faults(text, self._archive, [folder, self._root]))
        report.faults.sort()
        return report


def _is_a_remark(note: Footnote, known: Known) -> bool:
    """Only the user may write a footnote that quotes nothing, and not one that names a file or a page."""
    if OURS.fullmatch(note.label) or _SOURCE_NAME.search(note.text):
        return False
    return known.users_lines is None or f"[^{note.label}]:" in known.users_lines
