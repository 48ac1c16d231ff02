"""Proves where a document's words came from. It needs no model and no network, and never edits."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from autoagent.core.errors import Mistake
from autoagent.core.markdown import Footnote, bare, footnotes, mask_code
from autoagent.core.text import one_line, urls
from autoagent.evidence.citations import COMPUTED, OURS, as_evidence
from autoagent.evidence.claims import claims
from autoagent.evidence.results import Queries, is_constant, operands, states, work_out
from autoagent.evidence.support import Quoted, figures, unsupported
from autoagent.sources.archive import Archive, same_url
from autoagent.sources.passages import CITABLE, Passage

_QUOTATION = re.compile(r"""(?:^|[:,：.—–-]\s*|\s)["“„«「](.+)["”“»」]""", re.S)
_QUERY = re.compile(r"(?P<head>.+?), query `(?P<sql>[^`]+)`: \"(?P<result>.*)\"")
_CALCULATION = re.compile(rf"{COMPUTED}(?P<working>.+) = (?P<result>-?\d+(?:\.\d+)?)(?P<unit>.*)")
_LOCAL_LINK = re.compile(r"(?<!\\)\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))[^()\n]*\)")
_TYPOGRAPHY = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\u200e\u200f\ufeff")


class Finding(NamedTuple):
    line: int
    text: str


@dataclass
class Report:
    """Only `faults` fail a document. `uncited` lists the figures that no quotation backs."""

    citations: int = 0
    verified: int = 0
    faults: list[Finding] = field(default_factory=list)
    uncited: list[Finding] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", bare(text)).translate(_TYPOGRAPHY).casefold()


def _holds(source: str, quotation: str) -> bool:
    """Whole words and numbers only. An ellipsis may stand for words left out."""
    for pieces in ([quotation], re.split(r"\s*\[?\.\.\.\]?\s*", quotation)):
        at = 0
        for piece in filter(None, (piece.strip(" .,;") for piece in pieces)):
            at = source.find(piece, at)
            while at >= 0 and (_splits(source, at) or _splits(source, at + len(piece))):
                at = source.find(piece, at + 1)
            if at < 0:
                break
            at += len(piece)
        if at > 0:
            return True
    return False


def _splits(text: str, at: int) -> bool:
    around = text[max(0, at - 2) : at].rjust(2) + text[at : at + 2]
    return bool(re.match(r".[a-z\d]{2}|.\d[.,]\d|\d[.,]\d", around))


def without_given(text: str, given: Iterable[str]) -> str:
    """Less a template's own words, whose numbers need no source."""
    literals = {bare(words) for words in given if re.search(r"\d", words)}
    for literal in sorted((one for one in literals if one in text and not one.isdigit()), key=len, reverse=True):
        text = re.sub(rf"(?<!\d){re.escape(literal)}(?!\d)", " ", text)
    return text


class Verifier:
    def __init__(self, archive: Archive, root: Path) -> None:
        self._archive, self._root = archive, root
        self._texts: dict[str, list[str]] = {}
        rows = archive.db.rows(f"select location, kind from sources where kind in {CITABLE}")
        self._pages = {same_url(location): location for location, kind in rows if kind == "web"}
        self._files = {_fold(location): location for location, kind in rows if kind != "web"}
        self._calculated = [Quoted(f"{value:f}") for value in archive.calculated()]
        self._queries = Queries(archive)

    def _locate(self, head: str) -> tuple[str, str | None]:
        """What a footnote names as its source, and that source's location if it was read."""
        if links := urls(head):
            final = (self._archive.cached(f"page:{links[-1]}") or {}).get("url", links[-1])
            return links[-1], self._pages.get(same_url(final))
        linked = [unquote(one or other) for one, other in _LOCAL_LINK.findall(head)]
        starts = [0, *(gap.end() for gap in re.finditer(r"[ (]", head))][-40:]
        ends = [gap.start() for gap in re.finditer(r"[,:;)]| |$", head)][-40:]
        spans = sorted((head[a:b] for a in starts for b in ends if a < b), key=len, reverse=True)
        for name in [*linked, *spans]:
            if location := self._files.get(_fold(name).removeprefix("./")):
                return location, location
        return head.strip(" :,"), None

    def _named(self, label: str) -> Passage | None:
        ours = OURS.fullmatch(label)
        return next(iter(self._archive.passages([int(ours[1])])), None) if ours else None

    def _is_in(self, location: str, quotation: str) -> bool:
        if location not in self._texts:
            self._texts[location] = [_fold(text) for text in self._archive.texts(location)]
        return any(_holds(text, quotation) for text in self._texts[location])

    def _check_query(self, note: Footnote, found: re.Match[str], report: Report) -> Quoted:
        report.citations += 1
        named, location = self._locate(found["head"])
        try:
            if not location:
                raise Mistake(f"{one_line(named, 200)} was never read as a source")
            results = self._queries.redone(location, found["sql"])
            if not any(_fold(self._archive.clean(result)) == _fold(found["result"]) for result in results):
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

    def _check_footnotes(self, text: str, report: Report) -> dict[str, list[Quoted]]:
        """What each label gives as evidence."""
        evidence: dict[str, list[Quoted]] = defaultdict(list)
        calculations = []
        for note in footnotes(text):
            if found := _CALCULATION.fullmatch(note.text):
                calculations.append((note, found))
                evidence[note.label].append(Quoted(found["result"] + found["unit"]))
            elif found := _QUERY.fullmatch(note.text):
                evidence[note.label].append(self._check_query(note, found, report))
            else:
                evidence[note.label] += filter(None, [self._check_quotation(note, report)])
        for note, found in calculations:
            report.citations += 1
            if fault := self._calculation_fault(note.label, found, evidence):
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
        if not location and not re.search(r"://|\w\.[a-z]{2,4}\b", named) and not quoted[0].startswith(":"):
            return None  # a remark that happens to hold quotation marks
        report.citations += 1
        # The passage that the label names is tried first, which saves reading the whole source.
        passage, words = self._named(note.label), bare(quoted[1])
        in_passage = passage and passage.location == location and _holds(_fold(passage.text), _fold(words))
        if not location:
            problem = f"cites {one_line(named, 200)}, which was never read as a source"
        elif not in_passage and not self._is_in(location, _fold(words)):
            problem = f"quotes words that are not in {location}"
        else:
            report.verified += 1
            report.sources.add(location)
            return as_evidence(passage, words) if passage and in_passage else Quoted(words)
        report.faults.append(Finding(note.line + 1, f"[^{note.label}] {problem}"))
        return Quoted(words)

    def _check_links(self, text: str, folder: Path, report: Report) -> None:
        for number, line in enumerate(mask_code(text).split("\n"), 1):
            links = urls(re.sub(r"\\(?=\W)", "", line))
            for url in dict.fromkeys(links):
                if not self._archive.was_shown(url) and not self._archive.was_shown(url.rstrip("_")):
                    report.faults.append(Finding(number, f"the link {url} was never seen in any source"))
            for one, other in _LOCAL_LINK.findall(line):
                target = unquote((one or other).partition("#")[0])
                if target.startswith(("//", "www.")) and not self._archive.was_shown(f"https://{target.lstrip('/')}"):
                    report.faults.append(Finding(number, f"the link {target} was never seen in any source"))
                elif re.fullmatch(r"(?!//|www\.)[^:\0]{1,255}", target) and not (
                    (folder / target).exists() or (self._root / target).exists()
                ):
                    report.faults.append(Finding(number, f"the link {target} leads to no file"))

    def check(self, text: str, folder: Path, given: Iterable[str] = ()) -> Report:
        """`given` are a template's own words, whose numbers need no source. `folder` is where the file lies."""
        report = Report()
        evidence = self._check_footnotes(text, report)
        literals = [bare(words) for words in given if re.search(r"\d", words)]
        for claim in claims(text):
            for label in claim.labels:
                if label not in evidence:
                    report.faults.append(Finding(claim.line, f"[^{label}] has no footnote"))
            words = without_given(claim.text, [one for one in literals if one in claim.text])
            quotes = [quote for label in claim.labels for quote in evidence.get(label, [])]
            if quotes and (missing := unsupported(words, quotes + self._calculated, claim.under)):
                problem = f"{', '.join(missing)} is not in the quotation that this cites: {one_line(claim.text, 90)}"
                report.faults.append(Finding(claim.line, problem))
            elif not quotes and (loose := figures(words)):
                report.uncited.append(Finding(claim.line, ", ".join(loose)))
        self._check_links(text, folder, report)
        report.faults.sort()
        return report
