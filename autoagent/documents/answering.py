"""Answers questions from the workspace's reports and sources, and writes no file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from autoagent.core.command import choice, object_of, text_of
from autoagent.core.language import coverage
from autoagent.core.markdown import MARKER, definitions_for, footnotes, inert
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.documents.built import answer_template
from autoagent.documents.export.report import Flag, Report, Value
from autoagent.documents.make import DocumentMaker, Request
from autoagent.documents.record import Record
from autoagent.evidence.citations import OURS, cite
from autoagent.fill.answers import Status
from autoagent.fill.judge import SURE, Judge
from autoagent.fill.pipeline import Filler

TURNS_KEPT = 3
LINES_JUDGED = 2
NEAR = 0.4  # the share of a question's words that a report's line must have to be judged at all


class Reply(NamedTuple):
    """`text` is markdown with its footnotes. `report` is the document that it was taken from, if any."""

    question: str  # as it was understood
    text: str
    status: Status
    report: str = ""
    remark: str = ""  # why it is not a plain answer


class _Line(NamedTuple):
    """A row or a paragraph of a report. A row's `values` are by column."""

    path: str
    text: str
    values: dict[str, Value]


def _lines(path: str, document: str) -> Iterator[_Line]:
    report = Report(document)
    for table in report.tables.values():
        for row in table.rows:
            values = {head: one for head, one in zip(table.header, row, strict=True) if head and one.text}
            cells = "; ".join(f"{head}: {one.text}" for head, one in values.items())
            yield from [_Line(path, f"[{report.title}]\n{cells}", values)] if values else []
    for node, value in report.values.items():
        if node.parent and node.parent.type == "paragraph" and not value.markdown.startswith("!["):
            yield _Line(path, f"[{report.title} > {value.place}]\n{value.text}", {"": value})


class Answerer:
    def __init__(self, maker: DocumentMaker) -> None:
        self._maker, self._turns = maker, list[Reply]()

    def _standing_alone(self, question: str) -> str:
        if not self._turns:
            return question
        earlier = [(one.question, MARKER.sub("", one.text.partition("\n\n[^")[0])) for one in self._turns[-TURNS_KEPT:]]
        talk = "\n".join(f"Q: {asked}\nA: {one_line(said, 200)}" for asked, said in earlier)
        messages = conversation("follow_up", talk=talk, question=question)
        said = self._maker.model.ask_json(messages, "follow_up", object_of({"question": text_of(400)}), 120)
        return one_line(said["question"]) or question

    def _cell(self, question: str, line: _Line) -> Value:
        if len(line.values) == 1:
            return next(iter(line.values.values()))
        messages = conversation("ask", text=line.text, question=f"{question}\nWhich column has the answer?")
        return line.values[
            self._maker.model.ask_json(messages, "column", object_of({"column": choice(*line.values)}), 40)["column"]
        ]

    def _from_reports(self, question: str) -> Reply | None:
        """A value keeps its own citations. One whose source has changed since is not used."""
        files, archive, judge = self._maker.files, self._maker.sources.archive, Judge(self._maker.model)
        paths = [record.path for record in Record.all(files.db) if files.exists(record.path)]
        fits = [(coverage(question, line.text), line) for path in paths for line in _lines(path, files.text(path))]
        for fit, line in sorted(fits, key=lambda one: -one[0])[:LINES_JUDGED]:
            if fit < NEAR or judge.answers(line.text, question) < SURE:
                continue
            value = self._cell(question, line)
            cited = [int(found[1]) for found in map(OURS.fullmatch, value.labels) if found]
            if value.flag in (None, Flag.EDITED) and len(archive.passages(cited, live=True)) == len(cited):
                said = (
                    value.markdown if value.text.startswith(value.place) else f"{inert(value.place)}: {value.markdown}"
                )
                remark = "" if value.labels else "It cites no source there."
                return Reply(question, _with_notes(said, files.text(line.path)), Status.FILLED, line.path, remark)
        return None

    def _from_sources(self, question: str, typed: str) -> Reply:
        maker = self._maker
        # A reworded question may have words from a document, so only the typed ones may go to a search engine.
        job = maker.job(Request(typed, one_line(question, 300), web=maker.settings.web, private=question != typed))
        job = replace(job, newer_than=0.0, started=0.0, guidance=maker.instructions, request=question)
        filler = Filler(maker.model, maker.sources, job, lambda *_: None)
        body = filler.fill(answer_template([question])).text
        if filler.halt:
            raise filler.halt
        answer = filler.answers[filler.slots[0]]
        remark = f"Read: {answer.looked}." if answer.status == Status.NOT_FOUND and answer.looked else ""
        remark = f"Why: {answer.cause}." if answer.status == Status.UNSURE else remark
        return Reply(question, cite(body, maker.sources.archive, filler.quotes), answer.status, remark=remark)

    def answer(self, question: str) -> Reply:
        self._maker.sources.indexer.sync()
        typed = one_line(question)
        question = self._standing_alone(typed)
        self._turns.append(self._from_reports(question) or self._from_sources(question, typed))
        return self._turns[-1]


def _with_notes(said: str, document: str) -> str:
    notes = {note.label: note.text for note in footnotes(document)}
    return f"{said}\n\n{definitions_for(MARKER.findall(said), notes)}"
