"""Fills slots with a small model: code and the reader find the words, and the model gets one small question."""

import re
from dataclasses import replace

from autoagent.core.command import object_of
from autoagent.core.language import coverage, is_question, keywords, sentences, stems, word_count
from autoagent.core.prompts import conversation
from autoagent.documents import hops, spans
from autoagent.documents.answers import Answer, Piece, fitted, piece_fault
from autoagent.documents.cells import from_table
from autoagent.documents.extracts import Extractor
from autoagent.documents.markdown import bare
from autoagent.documents.numbers import MONTHS, figures, unsupported
from autoagent.documents.relevance import Relevance
from autoagent.documents.research import Researcher
from autoagent.documents.slots import Slot, length_in, wants_yes_or_no
from autoagent.documents.subjects import fields
from autoagent.documents.writer import Task
from autoagent.model.client import Model
from autoagent.sources.passages import Passage

# In the ranker's logits, set on the public tasks.
UNRELATED = -8.0
ANSWERED = -1.5
SENTENCE_WORDS = 36
SHORT_WORDS = 28
_BRIEF = r"too long|short\w*|brief\w*|concise"
_ON_LENGTH = re.compile(rf"[^\n;.]*\b(?:{_BRIEF}|\w+ (?:words|sentences?))\b[^\n;.]*", re.I)


class GuidedWriter:
    workers = 1

    def __init__(self, model: Model, researcher: Researcher, slots: list[Slot]) -> None:
        self._model, self._researcher, self._brief = model, researcher, researcher.brief
        self._archive, self._relevance = researcher.sources.archive, Relevance(researcher.sources)
        sections = [one for one in slots if one.kind in ("section", "list")]
        sections += [Slot("", theme, "block", kind="section") for theme in self._brief.themes]
        self._extractor = Extractor(self._relevance, self._brief.topic, sections)

    def groups(self, tasks: list[Task]) -> list[list[Task]]:
        return [[task] for task in tasks]

    def write(self, group: list[Task]) -> list[Answer]:
        (task,) = group
        guidance = self._brief.guidance()
        words, most = length_in(guidance)
        slot = replace(
            task.slot, most_words=task.slot.most_words or words, most_sentences=task.slot.most_sentences or most
        )
        if slot.kind == "fact":
            pieces = self._fact(slot, task.evidence)
        else:
            pieces = self._extractor.section(
                slot, task.evidence, bool(re.search(_BRIEF, f"{guidance} {slot.words}", re.I))
            )
        if slot.type in ("text", "date", "list") and keywords(_ON_LENGTH.sub("", guidance)):
            pieces = [self._restyled(piece, guidance) for piece in pieces]
        evidence = {one.id: one for one in self._archive.passages(n for piece in pieces for n in piece.cites)}
        pieces = [piece for piece in pieces if not piece_fault(piece, evidence, self._archive)]
        return [
            Answer.of(fitted(slot, [one for one in pieces if fitted(slot, [one])]) or fitted(task.slot, pieces[:1]))
        ]

    def _ranked(self, question: str, passages: list[Passage]) -> list[tuple[float, Passage]]:
        scores = self._relevance.of_passages(question, passages)
        elsewhere = [coverage(self._brief.topic, f"{one.context} {one.location} {one.text}") < 0.5 for one in passages]
        # Where some passages are on the goal's topic, the others have more to prove.
        scores = [score - 3 * (off and not all(elsewhere)) for score, off in zip(scores, elsewhere, strict=True)]
        return sorted(
            (pair for pair in zip(scores, passages, strict=True) if pair[0] > UNRELATED), key=lambda pair: -pair[0]
        )

    def _ask(self, question: str, text: str, choices: list[str] | None = None) -> str:
        messages = conversation("short_answer", text=text, question=question)
        answer = {"type": "string", "enum": choices} if choices else {"type": "string", "maxLength": 120}
        return str(self._model.ask_json(messages, "answer", object_of({"answer": answer}), 60)["answer"]).strip(' ."')

    def _fact(self, slot: Slot, evidence: list[Passage]) -> list[Piece]:
        if cell := from_table(slot, evidence, self._brief.topic, self._relevance):
            return cell
        question = spans.question_for(slot, self._brief.topic)
        prose = [one for one in evidence if not fields(one.text)]  # in a row, any cell would pass for the answer
        if self._brief.terse:
            return self._linked(slot, question, prose) if prose else []
        if not (ranked := self._ranked(question, prose)):
            return []
        own = " ".join(
            word for word in keywords(question) if not stems(word) & stems(slot.subject or self._brief.topic)
        )
        if choices := _choices(slot, question):
            best = [one for score, one in ranked[:2] if score > ANSWERED - 2]
            on_point = max(
                self._relevance.likeness(own, [text for one in best for text in sentences(one.text)]), default=0
            )
            return self._chosen(question, best, choices) if on_point >= 0.3 else []
        if not (reader := self._relevance.reader_for(question, ranked[0][1].text)):
            return self._worded(slot, question, [one for score, one in ranked[:3] if score > -4])
        close = [pair for pair in ranked[:3] if pair[0] > ranked[0][0] - 5]
        scored = []
        for (score, one), span in zip(close, reader.spans(question, [one.text for _, one in close]), strict=True):
            # The reader often doubts a right span. But a passage that only shares the topic must convince it.
            convinced = span.margin > (-7 if slot.subject else -2) or coverage(own, f"{one.heading} {one.text}") >= 0.5
            if convinced and spans.is_plausible(question, one.text[span.start : span.end]):
                scored.append((score + max(span.margin, -6) / 3, one, span))
        accepted = sorted((one for one in scored if one[0] >= ANSWERED), key=lambda one: -one[0])
        return [self._quoted(slot, passage, span.start, span.end) for _, passage, span in accepted[:1]]

    def _quoted(self, slot: Slot, passage: Passage, start: int, end: int) -> Piece:
        start, end = spans.whole_phrase(passage.text, start, end)
        sentence = slot.place in ("block", "item") or "sentence" in slot.words
        room = min(slot.most_words or 99, SENTENCE_WORDS if sentence else SHORT_WORDS)
        if slot.type == "text" and (sentence or (is_question(slot.label) and not slot.subject)) and room > 8:
            return Piece(spans.in_context(passage.text, start, end, room - 2), [passage.id])
        return Piece(spans.typed(slot, spans.with_unit(passage.text, start, end)), [passage.id])

    def _chosen(self, question: str, passages: list[Passage], choices: list[str]) -> list[Piece]:
        return [
            Piece(self._ask(question, "\n".join(one.text for one in passages), choices), [one.id for one in passages])
        ]

    def _worded(self, slot: Slot, question: str, passages: list[Passage]) -> list[Piece]:
        """The model reads the best sentences. Its answer stands only if it is in one of them."""
        pairs = [(text, one) for one in passages for text in sentences(one.text)]
        best = sorted(pairs, key=lambda pair: -coverage(question, pair[0]))[:3]
        answer = self._ask(question, "\n".join(text for text, _ in best)) if best else ""
        if not stems(answer) - stems(question):
            return []
        text, passage = max(best, key=lambda pair: coverage(answer, pair[0]))
        if coverage(answer, text) < 0.7:
            return []
        exact = re.search(re.escape(answer), text, re.I)
        at = passage.text.index(text)
        start, end = exact.span() if exact else (0, min(len(text), 150))
        return [self._quoted(slot, passage, at + start, at + end)]

    def _linked(self, slot: Slot, question: str, evidence: list[Passage]) -> list[Piece]:
        """A plain question, whose answer may need two sources."""
        score, first = hops.first_hop(question, evidence, self._relevance)
        if score < ANSWERED:
            return []
        pair = [first, *hops.second_hop(question, first, evidence, self._relevance, self._researcher)]
        if choices := _choices(slot, question) or spans.alternatives(question):
            return self._chosen(question, pair, choices)
        text, read, margin = "\n".join(one.text for one in pair), "", 0.0
        if reader := self._relevance.reader_for(question, text):
            (span,) = reader.spans(question, [text])
            read, margin = spans.with_unit(text, *spans.whole_phrase(text, span.start, span.end)), span.margin
        candidates = [read] * (margin > 0 and bool(stems(read) - stems(question)) and word_count(read) < 12)
        if not candidates:
            said = self._ask(question, text)
            candidates = [read, said] if said.casefold() in read.casefold() and word_count(read) < 12 else [said, read]
        # An answer must be in the text, and should say something that the question does not.
        grounded = [
            one for one in candidates if one and (one.casefold() in text.casefold() or coverage(one, text) >= 0.7)
        ]
        answer = next((one for one in grounded if stems(one) - stems(question)), "")
        if not answer or coverage(question, text) < (0.7 if margin < 0 else 0.45):  # it is about something else
            return []
        holders = sorted(pair, key=lambda one: -coverage(answer, one.text))
        return [Piece(answer, [holders[0].id] if holders[0] is first else [one.id for one in holders])]

    def _restyled(self, piece: Piece, guidance: str) -> Piece:
        """The user's preferences, applied only where the result still says what its source says."""
        text = self._model.chat(conversation("restyle", guidance=guidance, text=bare(piece.text)), cap=120).text
        styled = piece._replace(text=text.strip().partition("\n")[0])
        passages = {one.id: one for one in self._archive.passages(piece.cites)}
        faithful = _says_the_same(bare(piece.text), styled.text, guidance)
        return styled if faithful and not piece_fault(styled, passages, self._archive) else piece


def _says_the_same(old: str, new: str, guidance: str) -> bool:
    """Numbers may be respelled, and a word swapped as the user asks. Nothing may be added, and no unit changed."""
    before, after = (stems(re.sub(r"\d+", " ", text)) for text in (old, new))
    added, dropped = after - before, before - after
    swapped = not figures(old) and dropped and len(added) <= len(dropped) and added | dropped <= stems(guidance)
    signs = [sorted(re.findall(r"[$€£¥%]|\b(?:not|no|never)\b", text.lower())) for text in (old, new)]
    respelled = not added and all(word[:3] in MONTHS or word in ("million", "billion") for word in dropped)
    respelled = respelled and re.findall(r"\d+", old) != re.findall(r"\d+", new) and not unsupported(old, new)
    return bool(swapped or respelled) and signs[0] == signs[1]


def _choices(slot: Slot, question: str) -> list[str]:
    return list(slot.choices) or ["Yes", "No"] * wants_yes_or_no(slot, question)
