"""Writes answers into the template's text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from autoagent.core.language import sentence_spans
from autoagent.core.markdown import LIST_ITEM, inert
from autoagent.fill.answers import Answer, Piece, Status
from autoagent.fill.chart import image
from autoagent.fill.expand import Owned
from autoagent.templates.slots import PROSE, Slot
from autoagent.templates.template import LineEnd

DISAGREEMENT = "The sources disagree."


class Rendering(NamedTuple):
    """The document without its footnotes. Each line has its owner, and its line in the template or else -1."""

    text: str
    owners: list[str]
    sources: list[int]


def _cited(piece: Piece, by_sentence: bool) -> str:
    """In prose, markers go after each sentence, so that each can be verified by itself."""
    text, markers = inert(piece.text), "".join(f"[^p{number}]" for number in piece.cites)
    if not by_sentence and not re.search(r"\d", text):
        return text + markers
    return " ".join(text[start:end] + markers for start, end in sentence_spans(text))


def _written(slot: Slot, answer: Answer, item_prefix: str) -> str:
    texts = [_cited(piece, slot.kind in PROSE) for piece in answer.pieces]
    disputed = [number for number, piece in enumerate(answer.pieces) if piece.is_disputed]
    if len(disputed) > 1:
        texts[disputed[0]] = f"{DISAGREEMENT} {texts[disputed[0]]}"
    if answer.status == Status.UNSURE:
        text = f"Unsure: {' '.join(texts)}"
    elif answer.status != Status.FILLED:
        earlier = [_cited(piece._replace(text=piece.text.rstrip(".") + "."), True) for piece in answer.pieces]
        text = " ".join([*earlier, inert(answer.plain)])
    elif slot.place == "item" and slot.kind in ("list", "summary"):
        text = f"\n{item_prefix}".join(texts)
    elif slot.place == "block" and slot.kind == "list":
        text = "\n".join(f"- {one}" for one in texts)
    elif slot.place == "block":
        line_break = "  \n" if slot.kind == "creative" else " "
        gaps = ("\n\n" if piece.new_paragraph else line_break for piece in answer.pieces)
        text = "".join(gap + one for gap, one in zip(gaps, texts, strict=True)).strip()
    else:
        text = (" " if slot.kind in ("text", "summary", "creative") else "; ").join(texts)
    return re.sub(r"(?<!\\)\|", r"\\|", text) if slot.place == "cell" else text


def render(owned: Sequence[Owned], answers: Mapping[Slot, Answer], path: str) -> Rendering:
    parts = [one.part for one in owned]
    texts: list[str] = []
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        if isinstance(part, str):
            texts.append(part)
            continue
        if part.kind == "leave":
            texts.append(part.written)
            continue
        if part.kind == "chart" and answers[part].status == Status.FILLED:
            texts.append(image(part, answers[part], path))
            continue
        answer, lead = answers[part], LIST_ITEM.match(texts[-1] if texts else "")
        goes_on = part.place == "heading" or (part.place != "cell" and isinstance(following, str) and following.strip())
        if goes_on and answer.pieces:  # the template's own words follow, so a full stop would be in the way
            last = answer.pieces[-1]
            answer = replace(answer, pieces=[*answer.pieces[:-1], last._replace(text=last.text.rstrip("."))])
        texts.append(_written(part, answer, lead[0] if lead else "- "))
    owners = [one.owner for one, text in zip(owned, texts, strict=True) for _ in range(text.count("\n"))]
    sources: list[int] = []
    extra = 0  # lines that the values of the current line have added
    for part, text in zip(parts, texts, strict=True):
        if isinstance(part, LineEnd):
            sources += [part.line, *[-1] * extra]
            extra = 0
        else:
            extra += text.count("\n")
    return Rendering("".join(texts).rstrip() + "\n", owners, sources)
