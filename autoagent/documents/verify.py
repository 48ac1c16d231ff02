"""Proves where a document's words came from. It needs no model and no network, and never edits."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from autoagent.core.text import one_line, urls
from autoagent.documents.citations import OURS
from autoagent.documents.claims import claims
from autoagent.documents.markdown import Footnote, bare, footnotes, mask_code
from autoagent.documents.numbers import figures, unsupported
from autoagent.sources.archive import Archive, same_url
from autoagent.sources.passages import CITABLE

_QUOTATION = re.compile(r"""(?:^|[:,：.—–-]\s*|\s)["“„«「](.+)["”“»」]""", re.S)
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


class Verifier:
    def __init__(self, archive: Archive, root: Path) -> None:
        self._archive, self._root = archive, root
        self._texts: dict[str, list[str]] = {}
        rows = archive.db.rows(f"select location, kind from sources where kind in {CITABLE}")
        self._pages = {same_url(location): location for location, kind in rows if kind == "web"}
        self._files = {_fold(location): location for location, kind in rows if kind != "web"}
        self._calculated = archive.calculated()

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

    def _is_in(self, location: str, quotation: str, label: str) -> bool:
        """The passage that the label names is tried first, which saves reading the whole source."""
        named = self._archive.passages([int(ours[1])]) if (ours := OURS.fullmatch(label)) else []
        if any(one.location == location and _holds(_fold(one.text), quotation) for one in named):
            return True
        if location not in self._texts:
            self._texts[location] = [_fold(text) for text in self._archive.texts(location)]
        return any(_holds(text, quotation) for text in self._texts[location])

    def _check_footnote(self, note: Footnote, report: Report) -> str | None:
        """Its quotation, or None for a footnote that quotes no source."""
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
        if not location:
            problem = f"cites {one_line(named, 200)}, which was never read as a source"
        elif not self._is_in(location, _fold(quoted[1]), note.label):
            problem = f"quotes words that are not in {location}"
        else:
            report.verified += 1
            report.sources.add(location)
            return bare(quoted[1])
        report.faults.append(Finding(note.line + 1, f"[^{note.label}] {problem}"))
        return bare(quoted[1])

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
        quotations: dict[str, list[str | None]] = defaultdict(list)
        for note in footnotes(text):
            quotations[note.label].append(self._check_footnote(note, report))
        literals = sorted({bare(words) for words in given if re.search(r"\d", words)}, key=len, reverse=True)
        for claim in claims(text):
            for label in claim.labels:
                if label not in quotations:
                    report.faults.append(Finding(claim.line, f"[^{label}] has no footnote"))
            words = claim.text
            for literal in (literal for literal in literals if literal in words and not literal.isdigit()):
                words = re.sub(rf"(?<!\d){re.escape(literal)}(?!\d)", " ", words)
            quotes = [quote for label in claim.labels for quote in quotations.get(label, []) if quote]
            if missing := unsupported(words, " ; ".join(quotes), self._calculated) if quotes else []:
                problem = f"{', '.join(missing)} is not in the quotation that this cites: {one_line(claim.text, 90)}"
                report.faults.append(Finding(claim.line, problem))
            elif not quotes and (loose := figures(words)):
                report.uncited.append(Finding(claim.line, ", ".join(written for written, _ in loose)))
        self._check_links(text, folder, report)
        report.faults.sort()
        return report
