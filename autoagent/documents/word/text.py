"""Changes the words of a Word paragraph, and keeps the look of those that stay."""

import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from difflib import SequenceMatcher
from typing import Any

from autoagent.core.markdown import MARKER
from autoagent.sources.formats.word import W
from autoagent.templates.word import node_text, own_nodes, prompt_around

_TOKEN = re.compile(r"\[\^[^\]\s]+\]|\s+|\w+|.", re.S)
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
Notes = Callable[[Sequence[str]], list[Any]]  # the runs that stand for these labels


def _split(node: Any, at: int) -> Any:
    """Gives the second part of a text, in a run of its own."""
    rest = _run_like(node.getparent(), node.text[at:])
    node.text = node.text[:at]
    node.set(_SPACE, "preserve")
    node.getparent().addnext(rest)
    return rest[-1]


def _run_like(model: Any, text: str) -> Any:
    run = model.makeelement(f"{W}r")
    look = model.find(f"{W}rPr")
    if look is not None:
        run.append(deepcopy(look))
    run.append(words := model.makeelement(f"{W}t", {_SPACE: "preserve"}))
    words.text = text
    return run


def _one_token_a_run(paragraph: Any) -> list[Any]:
    """Gives the paragraph's text nodes, each alone in its run and no more than a word."""
    for node in list(own_nodes(paragraph)):
        run = node.getparent()
        later = list(node.itersiblings())
        if later:
            run.addnext(rest := _run_like(run, ""))
            rest.remove(rest[-1])
            rest.extend(later)
    for node in list(own_nodes(paragraph)):
        for token in _TOKEN.findall(node.text or "")[:-1]:
            node = _split(node, len(token))
    return [node for node in own_nodes(paragraph) if node_text(node)]


def _join_runs(paragraph: Any) -> None:
    from lxml import etree

    def look(run: Any) -> bytes | None:
        is_text = (
            run is not None and run.tag == f"{W}r" and [one.tag for one in run if one.tag != f"{W}rPr"] == [f"{W}t"]
        )
        return b"".join(map(etree.tostring, run.findall(f"{W}rPr"))) if is_text else None

    for run in list(paragraph.iter(f"{W}r")):
        before = run.getprevious()
        if look(run) is not None and look(run) == look(before):
            before[-1].text = (before[-1].text or "") + (run[-1].text or "")
            before[-1].set(_SPACE, "preserve")
            run.getparent().remove(run)


def _fixed(nodes: list[Any], fixed: Sequence[str]) -> set[int]:
    """The nodes that are the template's own words. The others are its blanks, which no value may be matched with."""
    letters = [
        (number, letter) for number, node in enumerate(nodes) for letter in node_text(node) if not letter.isspace()
    ]
    text, at, found = "".join(letter for _, letter in letters), 0, set[int]()
    pieces = ["".join(piece.split()) for piece in fixed]
    for place, piece in enumerate(pieces):
        start = text.rfind(piece, at) if place == len(pieces) - 1 and place else text.find(piece, at)
        if start >= 0:
            found.update(number for number, _ in letters[start : start + len(piece)])
            at = start + len(piece)
    return found | {number for number, node in enumerate(nodes) if node_text(node).isspace() and number - 1 in found}


def _value_look(model: Any, is_label: bool) -> Any:
    """As its blank looked, without what only marked the blank. After a bold label, it is not bold."""
    run = _run_like(model, "")
    marks = ["highlight", *(["b", "bCs", "u", "caps"] if is_label else [])]
    if prompt_around(model) is not None:
        marks += ["rStyle", "color", "i"]
    for mark in (one for tag in marks for one in run.findall(f"{W}rPr/{W}{tag}")):
        mark.getparent().remove(mark)
    return run


def _runs(text: str, look: Any, notes: Notes) -> list[Any]:
    runs = []
    for number, piece in enumerate(re.split(r"((?:\[\^[^\]\s]+\])+)", text)):
        if piece:
            runs += notes(MARKER.findall(piece)) if number % 2 else [_run_like(look, piece)]
    return runs


def set_text(paragraph: Any, text: str, fixed: Sequence[str], notes: Notes) -> None:
    """`fixed` are the pieces of its present text that lie between its blanks."""
    nodes = _one_token_a_run(paragraph)
    own = _fixed(nodes, fixed)
    # Letter by letter, since Word splits its runs anywhere.
    old = [
        (n, " " if node_text(node).isspace() else letter)
        for n, node in enumerate(nodes)
        for letter in (" " if node_text(node).isspace() else node_text(node))
    ]
    old_words = _words([letter if n in own else "\0" for n, letter in old])
    new_words = _TOKEN.findall(text)
    starts = [0]
    for word in old_words:
        starts.append(starts[-1] + len(word))
    for tag, a, b, c, d in reversed(SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()):
        if tag == "equal":
            continue
        gone = [nodes[n] for n in dict.fromkeys(n for n, _ in old[starts[a] : starts[b]])]
        before = nodes[old[starts[a] - 1][0]] if starts[a] else None
        _replace(paragraph, gone, before, "".join(new_words[c:d]), notes)
    for prompt in paragraph.xpath(
        "(.//w:sdt | ancestor::w:sdt)/w:sdtPr/*[self::w:showingPlcHdr or self::w:dataBinding]"
    ):
        prompt.getparent().remove(prompt)
    _join_runs(paragraph)


def _words(letters: list[str]) -> list[str]:
    return _TOKEN.findall("".join(letters))


def _replace(paragraph: Any, gone: list[Any], before: Any, text: str, notes: Notes) -> None:
    blank = next((node for node in gone if node_text(node).strip()), None)
    if blank is None and not text.strip():
        return  # spaces and tabs stay as they are
    anchor = blank if blank is not None else gone[-1] if gone else before
    if anchor is None:
        model = paragraph.find(f"{W}pPr")
        look = _value_look(model if model is not None else paragraph, is_label=False)
        at = 0 if model is None else 1
        paragraph[at:at] = _runs(text, look, notes)
        return
    is_label = blank is None or not node_text(blank).strip("_.…")
    runs, place = _runs(text, _value_look(anchor.getparent(), is_label), notes), anchor.getparent()
    # A control may hold plain text only, so footnotes stand after it.
    control = next(
        (one for one in place.iterancestors(f"{W}sdt", f"{W}hyperlink") if paragraph in one.iterancestors()), None
    )
    for run in runs:
        if control is not None and (run.find(f"{W}footnoteReference") is not None or blank is None):
            place, control = control, None
        place.addnext(run)
        place = run
    for node in gone:
        run = node.getparent()
        run.remove(node)
        if all(one.tag == f"{W}rPr" for one in run):
            run.getparent().remove(run)
