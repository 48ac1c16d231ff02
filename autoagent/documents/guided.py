"""Fills slots with a small model: code and the reader find the words, and the model gets one small question."""

import re
from dataclasses import replace

from autoagent.core.command import object_of
from autoagent.core.language import coverage, is_english, is_question, keywords, sentences, stem, stems, word_count
from autoagent.core.prompts import conversation
from autoagent.documents import spans
from autoagent.documents.answers import Answer, Piece, fitted, piece_fault
from autoagent.documents.markdown import LIST_ITEM, bare
from autoagent.documents.research import Researcher, specifics
from autoagent.documents.slots import Slot, length_in, wants_yes_or_no
from autoagent.documents.subjects import fields
from autoagent.documents.writer import Task
from autoagent.model.client import Model
from autoagent.sources.passages import Passage

# In the ranker's logits. Set on the public tasks; docs/performance.md has the method.
UNRELATED = -8.0
ANSWERED = -1.5
SENTENCE_WORDS = 32
SHORT_WORDS = 20
_DANGLING = re.compile(r"(?:It|Its|They|Their|He|His|She|Her|This|These|That|Those|Such|However|But|Also|Both)\b")
_ON_LENGTH = re.compile(
    r"[^\n;.]*\b(?:too long|short\w*|brief\w*|concise|(?:\w+ )(?:words|sentences?))\b[^\n;.]*", re.I
)
_NAME = re.compile(r"[A-Z][\w'’.-]+(?: (?:of |the |de )?[A-Z][\w'’.-]+)*")


def _name_of(passage: Passage) -> str:
    return re.sub(r"\s*\(.*|,.*| [-–|] .*", "", passage.title).casefold()


class GuidedWriter:
    workers = 1

    def __init__(self, model: Model, researcher: Researcher) -> None:
        self._model, self._researcher, self._brief = model, researcher, researcher.brief
        self._scores: dict[tuple[str, str], float] = {}
        self._said: set[str] = set()  # sentences that earlier sections took

    def groups(self, tasks: list[Task]) -> list[list[Task]]:
        return [[task] for task in tasks]

    def write(self, group: list[Task]) -> list[Answer]:
        (task,) = group
        slot, guidance = task.slot, self._brief.guidance()
        words, most = length_in(guidance)
        slot = replace(slot, most_words=slot.most_words or words, most_sentences=slot.most_sentences or most)
        pieces = self._fact(slot, task.evidence) if slot.kind == "fact" else self._section(slot, task.evidence)
        if guidance and slot.type == "text":
            pieces = [self._restyled(piece, guidance) for piece in pieces]
        return [Answer.of(fitted(slot, pieces) or fitted(task.slot, pieces[:1]))]

    def _has_reader(self, text: str) -> bool:
        return is_english(text) and self._researcher.sources.reader is not None

    def _relevance(self, question: str, texts: list[str]) -> list[float]:
        """The ranker's logits. Without it, the share of the question's words that a text has, on the same scale."""
        reader = self._researcher.sources.reader
        if not reader or not is_english(" ".join([question, *texts[:2]])):
            return [20 * coverage(question, text) - 10 for text in texts]
        new = [text for text in dict.fromkeys(texts) if (question, text) not in self._scores]
        self._scores.update(zip([(question, text) for text in new], reader.relevance(question, new), strict=True))
        return [self._scores[question, text] for text in texts]

    def _ranked(self, question: str, passages: list[Passage]) -> list[tuple[float, Passage]]:
        scores = self._relevance(question, [f"{one.context}: {one.text}" for one in passages])
        topic = self._brief.topic
        elsewhere = [coverage(topic, f"{one.context} {one.location} {one.text}") < 0.5 for one in passages]
        # Where some passages are on the goal's topic, the others have more to prove.
        scores = [score - 3 * (off and not all(elsewhere)) for score, off in zip(scores, elsewhere, strict=True)]
        return sorted(zip(scores, passages, strict=True), key=lambda pair: -pair[0])

    def _ask(self, question: str, text: str, choices: list[str] | None = None) -> str:
        messages = conversation("short_answer", text=text, question=question)
        answer = {"type": "string", "enum": choices} if choices else {"type": "string", "maxLength": 120}
        return str(self._model.ask_json(messages, "answer", object_of({"answer": answer}), 60)["answer"]).strip(' ."')

    def _fact(self, slot: Slot, evidence: list[Passage]) -> list[Piece]:
        if cell := _from_table(slot, evidence, self._brief.topic):
            return cell
        question = spans.question_for(slot, self._brief.topic)
        if self._brief.terse:
            return self._linked(slot, question, evidence)
        ranked = [pair for pair in self._ranked(question, evidence) if pair[0] > UNRELATED]
        if not ranked:
            return []
        if choices := _choices(slot, question):
            best = [one for score, one in ranked[:2] if score > ANSWERED - 2]
            return self._chosen(question, best, [*choices, "Not stated"]) if best else []
        if not self._has_reader(ranked[0][1].text) or not is_english(question):
            return self._worded(slot, question, [one for score, one in ranked[:3] if score > -4])
        close = [pair for pair in ranked[:3] if pair[0] > ranked[0][0] - 5]
        found = self._researcher.sources.reader.spans(question, [one.text for _, one in close])  # type: ignore[union-attr]
        # The reader often says "no answer" of a right span, so its doubt counts only up to a point.
        scores = [score + max(span.margin, -6) / 3 for (score, _), span in zip(close, found, strict=True)]
        best = scores.index(max(scores))
        if scores[best] < ANSWERED:
            return []
        return [self._quoted(slot, close[best][1], found[best].start, found[best].end)]

    def _quoted(self, slot: Slot, passage: Passage, start: int, end: int) -> Piece:
        start, end = spans.whole_phrase(passage.text, start, end)
        sentence = slot.place in ("block", "item") or "sentence" in slot.words
        room = min(slot.most_words or 99, SENTENCE_WORDS if sentence else SHORT_WORDS)
        if slot.type == "text" and (sentence or is_question(slot.label)) and room > 8:
            return Piece(spans.in_context(passage.text, start, end, room - 2), [passage.id])
        return Piece(spans.typed(slot, spans.with_unit(passage.text, start, end)), [passage.id])

    def _chosen(self, question: str, passages: list[Passage], choices: list[str]) -> list[Piece]:
        answer = self._ask(question, "\n".join(one.text for one in passages), choices)
        return [] if answer == "Not stated" else [Piece(answer, [one.id for one in passages])]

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

    def _second_hop(self, question: str, first: Passage, others: list[Passage]) -> Passage | None:
        """The passage that best continues from the first, after a search for the names that it brings up."""
        rest = " ".join(word for word in keywords(question) if stem(word) not in stems(first.text))
        names = [name for name in _NAME.findall(first.text) if stems(name) - stems(f"{question} {first.title}")]
        query, researcher = " ".join([rest, *dict.fromkeys(names)][:12]).strip(), self._researcher
        if first.kind == "web":  # the user's documents give no search words
            researcher.search(query)
        more = researcher.sources.index.find(query, researcher.scope, 5)
        pool = [one for one in dict.fromkeys([*others, *more]) if one.id != first.id]
        scores = self._relevance(question, [f"{one.context}: {one.text}" for one in pool])

        def link(pair: tuple[float, Passage]) -> float:
            name = _name_of(one := pair[1])
            named = name not in _name_of(first) and (name in question.casefold()) + (name in first.text.casefold())
            return 5 * named + 2 * (_name_of(first) in one.text.casefold()) + 6 * coverage(rest, one.text) + pair[0] / 2

        return max(zip(scores, pool, strict=True), key=link)[1] if pool else None

    def _linked(self, slot: Slot, question: str, evidence: list[Passage]) -> list[Piece]:
        """A plain question, whose answer may need two sources."""
        scores = self._relevance(question, [f"{one.context}: {one.text}" for one in evidence])
        boosted = [
            score + 3 * (_name_of(one) in question.casefold()) for score, one in zip(scores, evidence, strict=True)
        ]
        if max(boosted) < ANSWERED:
            return []
        first = evidence[boosted.index(max(boosted))]
        pair = [first, *filter(None, [self._second_hop(question, first, evidence)])]
        if choices := _choices(slot, question) or spans.alternatives(question):
            return self._chosen(question, pair, choices)
        text, read, margin = "\n".join(one.text for one in pair), "", -99.0
        if self._has_reader(f"{question} {text}"):
            (span,) = self._researcher.sources.reader.spans(question, [text])  # type: ignore[union-attr]
            read, margin = spans.with_unit(text, *spans.whole_phrase(text, span.start, span.end)), span.margin
        candidates = [read] * (margin > 0 and bool(stems(read) - stems(question)) and word_count(read) < 12)
        if not candidates:
            said = self._ask(question, text)
            candidates = [read, said] if said.casefold() in read.casefold() and word_count(read) < 12 else [said, read]
        # An answer must be in the text, and should say something that the question does not.
        grounded = [
            one for one in candidates if one and (one.casefold() in text.casefold() or coverage(one, text) >= 0.7)
        ]
        if not (answer := next((one for one in grounded if stems(one) - stems(question)), "")):
            return []
        if margin < -8 and max(scores) < 2 and coverage(answer, read) < 0.5:
            return []
        holders = sorted(pair, key=lambda one: -coverage(answer, one.text))
        piece = Piece(answer, [holders[0].id] if holders[0] is first else [one.id for one in holders])
        return [] if piece_fault(piece, {one.id: one for one in pair}, self._researcher.sources.library) else [piece]

    def _section(self, slot: Slot, evidence: list[Passage]) -> list[Piece]:
        """The sources' own best sentences. A small model's paraphrase would add errors and nothing else."""
        about, specific = slot.subject or self._brief.topic, specifics(slot)
        query = specific if coverage(about, specific) == 1 else f"{about}: {specific}".strip(": ")
        sources = len({one.location for one in evidence})
        found = [
            (text, one, n) for one in evidence for n, text in enumerate(_statements(one)) if text not in self._said
        ]
        found.sort(key=lambda item: -coverage(specific, f"{item[1].heading} {item[0]}"))
        found = found[: max(48, 2 * sources)]
        scores = self._relevance(query, [f"{one.context}: {text}" for text, one, _ in found])
        brief = re.search(r"\b(?:too long|short\w*|brief|concise)\b", f"{self._brief.guidance()} {slot.words}", re.I)
        most = slot.most_sentences or min(slot.repeat or 99, 2 if brief or slot.subject else max(4, min(sources, 12)))
        chosen: list[tuple[str, Passage, int]] = []
        ranked = sorted(zip(scores, found, strict=True), key=lambda pair: -pair[0])
        while ranked and len(chosen) < most:
            taken = [one.location for _, one, _ in chosen]
            score, item = max(ranked, key=lambda pair: pair[0] - 1.5 * taken.count(pair[1][1].location))
            ranked.remove((score, item))
            repeats = any(max(coverage(item[0], text), coverage(text, item[0])) > 0.7 for text, _, _ in chosen)
            if score > max(UNRELATED + 1, max(scores) - 6) and not repeats:
                chosen.append(item)
        self._said.update(text for text, _, _ in chosen if not slot.subject)
        order = list(dict.fromkeys(one.location for _, one, _ in chosen))
        chosen.sort(key=lambda item: (order.index(item[1].location), item[1].id, item[2]))
        pieces = []
        for number, (text, one, n) in enumerate(chosen):
            follows = number and chosen[number - 1][1:] == (one, n - 1) and slot.kind != "list"
            earlier = _statements(one)[n - 1] if n else ""
            lead = earlier if _DANGLING.match(text) and not follows and not slot.most_sentences else ""
            lead = "" if any(lead == other for other, _, _ in chosen) else lead
            pieces.append(Piece(f"{lead} {text}".strip(), [one.id], bool(number) and number % 4 == 0))
        return pieces

    def _restyled(self, piece: Piece, guidance: str) -> Piece:
        """The user's preferences, applied only where the result still says what its source says."""
        if not keywords(_ON_LENGTH.sub("", guidance)):
            return piece
        text = self._model.chat(conversation("restyle", guidance=guidance, text=bare(piece.text)), cap=120).text
        styled = piece._replace(text=text.strip().partition("\n")[0])
        passages = {one.id: one for one in self._researcher.sources.library.passages(piece.cites)}
        faithful = (
            coverage(styled.text, f"{piece.text} {guidance}") >= 0.75 and coverage(piece.text, styled.text) >= 0.3
        )
        return styled if faithful and not piece_fault(styled, passages, self._researcher.sources.library) else piece


def _choices(slot: Slot, question: str) -> list[str]:
    return list(slot.choices) or ["Yes", "No"] * wants_yes_or_no(slot, question)


def _statements(passage: Passage) -> list[str]:
    """The sentences that can stand in a report."""
    found = (bare(LIST_ITEM.sub("", text)) for text in sentences(passage.text))
    whole = (text for text in found if 5 <= word_count(text) <= 70 and not text.endswith(("?", ":")))
    return [text if re.search(r"[.!。！”\")]$", text) else f"{text}." for text in whole]


def _from_table(slot: Slot, evidence: list[Passage], topic: str) -> list[Piece]:
    """A cell needs no model: its column is the slot's label, and its row the subject."""
    wanted = stems(slot.label) or stems(slot.ask)
    found = []
    for passage in evidence if wanted and not is_question(slot.label) else []:
        row = fields(passage.text)
        if row and (slot.subject or coverage(row[0][1], topic) == 1):
            found += [(value, passage) for header, value in row if wanted <= stems(header)]
        if len(row) == 2 and wanted <= stems(row[0][1]) and (slot.subject or coverage(topic, passage.context) >= 0.5):
            found.append((row[1][1], passage))
    if len({value for value, _ in found}) != 1:
        return []
    value, passage = found[0]
    unit = next((re.search(r"\((.{1,12})\)", header) for header, one in fields(passage.text) if one == value), None)
    shown = f"{value} {unit[1]}" if unit and value[-1].isdigit() and unit[1] not in slot.label else value
    return fitted(slot, [Piece(shown.capitalize() if slot.type == "yes/no" else shown, [passage.id])])
