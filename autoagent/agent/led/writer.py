"""Has a led model write or change one file. Code does what needs no model, and checks the rest."""

import ast
import csv
import io
import json
import re
from pathlib import PurePosixPath

from autoagent.agent.confirm import agrees
from autoagent.agent.led.relevant import GLIMPSE, MOST_FILES, RelevantFiles, as_files
from autoagent.core.command import choice, list_of, object_of, text_of
from autoagent.core.errors import AgentError, Refused
from autoagent.core.events import Briefed
from autoagent.core.language import coverage
from autoagent.core.markdown import bare, footnotes, without
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line, some
from autoagent.model.client import Model
from autoagent.sources.document import Table
from autoagent.sources.formats.readers import read_document
from autoagent.workspace.files import Files

SHOWN = 10_000  # characters of all files together
MOST_LINES = 40  # of a file that is edited; of a longer one, the likeliest are shown
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json")


def _syntax_fault(path: str, text: str) -> str:
    try:
        if path.lower().endswith(".json"):
            json.loads(text)
        elif path.lower().endswith(".py"):
            ast.parse(text)
    except (ValueError, SyntaxError) as error:
        return f"it is not valid {PurePosixPath(path).suffix[1:]}: {error}"
    return ""


def _lines(text: str) -> dict[str, None]:
    """The different lines, in order."""
    return dict.fromkeys(filter(None, map(str.strip, text.split("\n"))))


def _unwrapped(reply: str, path: str) -> str:
    wrapped = re.search(r"```[\w-]*\n(.*?)```|<file[^>]*>\n(.*?)(?:</file>|\Z)", reply, re.S)
    is_markdown = path.endswith(".md") and not reply.lstrip().startswith(("```", "<file"))
    return (wrapped[1] or wrapped[2] or "" if wrapped and path and not is_markdown else reply).strip() + "\n"


class Writer:
    """`request` is the user's words, or a sub-agent's task. Methods raise Refused where the work cannot be done."""

    def __init__(self, model: Model, files: Files, brief: Briefed, request: str, wishes: str) -> None:
        self._model, self._files, self._request, self._wishes = model, files, request, wishes
        self._relevant, self._brief = RelevantFiles(files, brief, request), brief

    def table(self) -> tuple[str, Table] | None:
        """The one table that the user names."""
        named = [path for path in self._brief.inputs if path.lower().endswith(TABLES)]
        try:
            tables = read_document(self._files.require(named[0]), named[0]).sheets if len(named) == 1 else []
        except AgentError:
            return None
        return (named[0], tables[0]) if len(tables) == 1 else None

    def how(self, path: str) -> str:
        """The first way of each list is the plainest."""
        ways = ["rewrite", "edit", "append"] if self._files.exists(path) else ["write"]
        if ways == ["write"] and self.table():
            if path.lower().endswith((".csv", ".json")):
                ways.append("convert")
            if path.lower().endswith((".md", ".txt")):
                ways.append("calculate")
        elif ways == ["write"] and path.lower().endswith(".md") and self._has_documents():
            ways.append("summarise")
        if len(ways) == 1:
            return ways[0]
        messages = conversation("how", request=self._request, path=path)
        return str(self._model.ask_json(messages, "how", object_of({"how": choice(*ways)}), 20)["how"])

    def _has_documents(self) -> bool:
        return bool(self._brief.inputs or self._files.workspace.files("sources"))

    def question(self) -> str:
        messages = conversation("as_question", request=self._request)
        return one_line(
            self._model.ask_json(messages, "question", object_of({"question": text_of(200)}), 60)["question"]
        )

    def text_for(self, path: str, how: str) -> str:
        if how == "convert" and (found := self.table()):
            return _converted(found[1], path)
        if how == "edit":
            return self._edited(path)
        if how == "append":
            old = self._files.text(path)
            added = self._written(path, f"only the new text that goes at the end of {path}", {path: old[-1500:]})
            return f"{old.rstrip()}\n{added.removeprefix(old.strip()).lstrip(chr(10))}"
        texts = self._inputs(path)
        text = self._written(path, f"the whole text that goes into {path}" if path else "your answer", texts)
        return self._without_losses(path, text) if how == "rewrite" else text

    def _without_losses(self, path: str, text: str) -> str:
        """A model that copies a file out with a small change tends to drop other lines on the way."""
        old, new = _lines(self._files.text(path)), _lines(text)
        kept = [line for line in old if line in new]
        if len(new) >= len(old) or len(kept) * 2 < len(new):
            return text
        if kept == [line for line in new if line in old]:
            return self._edited(path)
        if agrees(self._model, self._request, "Do they ask for something to be removed?", False):
            return text
        raise Refused(f"the model's version lacks {len(old) - len(new)} of its lines")

    def _as_input(self, path: str) -> str:
        """What another item of a list of goals has made is only glimpsed, unless this one names it."""
        text = self._relevant.excerpt(path)
        is_anothers = path in self._brief.outputs and path.rpartition("/")[2] not in self._request
        return one_line(bare(without(text, footnotes(text))), GLIMPSE) if is_anothers else text

    def _inputs(self, path: str) -> dict[str, str]:
        """Nothing is written from a part of a file that the user named, as if from all of it."""
        named = self._relevant.named()
        paths = named or ([] if path else self._relevant.paths()) or self._files.workspace.files("sources")
        texts = {one: self._as_input(one) for one in paths[:MOST_FILES] if one != path}
        if path and self._files.exists(path):
            texts |= {path: self._relevant.text(path)}
        room = min(SHOWN, self._model.room * 2)
        if sum(map(len, texts.values())) <= room and len(named) <= MOST_FILES:
            return texts
        if (named and not self._brief.orders) or path in texts:
            raise Refused(f"{some(texts, 3)} is too long for this model to work on whole; use a larger one")
        return {one: text[: room // len(texts)] for one, text in texts.items()}

    def _written(self, path: str, what: str, texts: dict[str, str]) -> str:
        fault, cap = "", max(800, sum(map(len, texts.values())) // 2)
        for again in ("", " Your last try failed, as {}."):
            wanted = f"{what}.{again.format(fault)}".removesuffix(".")
            messages = conversation(
                "write_file", files=as_files(texts), wishes=self._wishes, request=self._request, what=wanted
            )
            reply = self._model.chat(messages, cap=cap)
            text = _unwrapped(reply.text, path)
            fault = "it was too long for the model to finish" if reply.cut_off and path else _syntax_fault(path, text)
            if not fault:
                return text
        raise Refused(fault)

    def _line_changes(self, path: str, shown: list[str]) -> dict[str, str]:
        """A small model may write out a whole section under its first line. Such a line is then no longer offered."""
        messages = conversation("edit_lines", files=as_files({path: "\n".join(shown)}), request=self._request)
        offered, cap = list(dict.fromkeys(map(str.strip, shown))), 100 + sum(map(len, shown)) // 2
        for _ in range(3):
            edit = object_of({"line": choice(*offered), "becomes": text_of(2000)})
            edits = self._model.ask_json(messages, "edit", object_of({"edits": list_of(edit, 1, MOST_LINES)}), cap)[
                "edits"
            ]
            changes = {one["line"]: one["becomes"].strip() for one in edits if one["line"] != one["becomes"].strip()}
            others = set(map(str.strip, shown))
            copies = [old for old, new in changes.items() if set(map(str.strip, new.split("\n"))) & (others - {old})]
            if not copies or not (offered := [line for line in offered if line not in copies]):
                break
        return {} if copies else changes

    def _edited(self, path: str) -> str:
        """Line by line, so that nothing else in the file can change."""
        lines = self._files.text(path).split("\n")
        filled = [number for number, line in enumerate(lines) if line.strip() and len(line) < 1500]
        shown = sorted(sorted(filled, key=lambda n: -coverage(self._request, lines[n]))[:MOST_LINES])
        if not shown:
            raise Refused("it has no line that could be edited")
        changes = self._line_changes(path, [lines[number] for number in shown])
        if not changes:
            raise Refused("the model found nothing to change")
        for old, new in changes.items():
            places = [number for number in filled if lines[number].strip() == old]
            if len(places) > 1:
                raise Refused(
                    f'the line "{one_line(old, 60)}" stands {len(places)} times, and it is not clear which is meant'
                )
            for number in places:
                lines[number] = lines[number].replace(old, new, 1) if new else "\0"
        text = "\n".join(line for line in lines if line != "\0")
        fault = _syntax_fault(path, text)
        if fault and not _syntax_fault(path, self._files.text(path)):
            raise Refused(f"after the edit {fault}")
        return text


def _converted(table: Table, path: str) -> str:
    if path.lower().endswith(".json"):
        return (
            json.dumps([dict(zip(table.header, row, strict=True)) for row in table.rows], ensure_ascii=False, indent=2)
            + "\n"
        )
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows([table.header, *table.rows])
    return file.getvalue()
