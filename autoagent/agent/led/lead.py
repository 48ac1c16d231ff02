"""Leads a small model: the runtime takes the steps that follow from the brief."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from autoagent.agent.confirm import confirms
from autoagent.agent.finish import Finish
from autoagent.agent.history import History
from autoagent.agent.led.planner import Planner
from autoagent.agent.led.teamwork import context_text
from autoagent.agent.led.writer import Writer
from autoagent.agent.stalls import Stalls, key_of
from autoagent.commands.contexts import context_template
from autoagent.core.errors import Refused
from autoagent.core.events import Briefed, Change, Deliverable, Emit, Notice, Replied
from autoagent.core.markdown import bare
from autoagent.core.mentions import list_items, names_template, part_for, stem_of
from autoagent.core.prompts import section
from autoagent.core.text import one_line, slug, some
from autoagent.memory.instructions import standing
from autoagent.model.client import Model
from autoagent.templates.folder import Folder, is_word
from autoagent.workspace.contexts import context_names
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState, describe

PROSE = (".md", ".markdown", ".txt")


def _step(essence: str, name: str, /, **args: Any) -> Replied:
    return Replied([{"name": name, "args": args}], essence=essence)


def _free_name(stem: str, files: Files) -> str:
    number = 1
    while files.exists(path := f"{stem}.md" if number == 1 else f"{stem}-{number}.md"):
        number += 1
    return f"./{path}"


def file_for(name: str, state: RunState, templates: Folder, files: Files) -> str:
    """Where a template's document belongs."""
    output = templates.get(name).output
    if output:
        return re.sub(r"(?i)\.docx$", ".md", output)
    earlier = [path for path, filled in state.filled.items() if filled.template == name]
    if earlier:
        return f"./{earlier[-1]}"
    suffixes = (*PROSE, ".docx") if is_word(name) else PROSE
    work = [
        one for one in state.brief.work if one["file"].lower().endswith(suffixes) and one["file"] not in state.changed
    ]
    is_users = {one["file"] for one in work if files.exists(one["file"]) and files.last_written(one["file"]) is None}
    meant = [one for one in work if one["template"] == name]
    is_one_of_many = len(list_items(state.goal)) > 1 and len(state.brief.outputs) > 1
    if not is_one_of_many or names_template(state.goal, name):  # else nothing says which of the files it is for
        meant += [one for one in work if not one["template"] and one["file"] not in is_users]
    if meant:
        return re.sub(r"(?i)\.docx$", ".md", meant[0]["file"])
    return _free_name(slug(re.sub(r"(?i)^use_|[ _-]?template", "", stem_of(name))) or "report", files)


class Lead:
    """Each method offers the moves of one kind of work, and the first that has not been made is taken."""

    def __init__(
        self,
        model: Model,
        files: Files,
        state: RunState,
        templates: Folder,
        finish: Finish,
        history: History,
        stalls: Stalls,
        emit: Emit,
        began: float,
        has_packs: bool,
    ) -> None:
        self._model, self._files, self._state, self._templates, self._finish = model, files, state, templates, finish
        self._history, self._stalls, self._emit, self._began, self._has_packs = history, stalls, emit, began, has_packs
        self._made: set[str] = set()  # no move is made twice, until the user says something new
        self._heard = 0.0
        self._unmet: list[str] = []
        self._answer = ""  # from the model's own knowledge, where the goal needs no file

    @property
    def _brief(self) -> Briefed:
        return self._state.brief

    def next(self) -> Replied | None:
        """None leaves the step to the model."""
        heard = max((note.at for note in self._history.notes.values() if note.by_user), default=0.0)
        if heard != self._heard:
            self._made, self._heard, self._answer, self._unmet = set(), heard, "", []
        kinds: list[Callable[[], Iterator[Replied]]] = [
            self._open_contexts,
            self._delegate,
            self._fill,
            self._research,
            self._change_files,
            self._close_contexts,
            self._end,
        ]
        for moves in kinds:
            with suppress(Refused):
                for step in moves():
                    # A refused finish is tried until the run ends incomplete: left to itself, the model does harm.
                    if moves == self._end or (self._is_new(key_of(step.commands[0])) and self._is_wanted(step)):
                        return step
        return None

    def _is_new(self, move: str) -> bool:
        known = move in self._made
        self._made.add(move)
        return not known

    def _is_wanted(self, step: Replied) -> bool:
        """A document replaces a file of the user's only if they asked for that."""
        name, path = step.commands[0]["name"], step.commands[0]["args"].get("file", "").removeprefix("./")
        if name not in ("fill_template", "answer_question", "make_table", "research") or not self._files.exists(path):
            return True
        if self._files.last_written(path) or path not in self._brief.outputs:
            return True
        wanted = confirms(self._model, self._state.users_words, Change(do="write", path=path, to=""))
        if not wanted:
            self._emit(Notice(f"{path} is yours, and stays as it is: your words do not clearly ask to replace it."))
        return wanted

    def _is_due(self, path: str) -> bool:
        """Whether a filled document has gaps from an earlier sitting, or predates something that the user said."""
        filled, notes = self._state.filled[path], self._history.notes
        bearing = ("told", "instructions", "documents", f"template:{filled.template}")
        changed = max((note.at for key, note in notes.items() if key.startswith(bearing)), default=0.0)
        return bool(filled.not_checked and filled.at < self._began) or filled.at < changed

    def _filled(self, from_template: bool) -> list[str]:
        """What the run has filled, from the user's templates or from those that it built."""
        present = (one for one in self._state.filled.values() if self._files.exists(one.file))
        return [one.file for one in present if (one.template in self._state.templates) == from_template]

    def _fill(self) -> Iterator[Replied]:
        due = [self._state.filled[path].template for path in self._filled(True) if self._is_due(path)]
        for name in [*self._finish.open_templates(), *due]:
            if name in self._templates.names:
                file = file_for(name, self._state, self._templates, self._files)
                yield _step(f"Fill {name}", "fill_template", name=name, file=file)

    def _is_researched(self, wanted: Deliverable) -> bool:
        """Anything else is free work."""
        has_content = wanted["questions"] or wanted["columns"] or wanted["form"] == "report"
        return bool(has_content) and (not wanted["file"] or wanted["file"].lower().endswith(PROSE))

    def _research(self) -> Iterator[Replied]:
        built = self._filled(False)
        for wanted in filter(self._is_researched, self._brief.work):
            file = wanted["file"]
            earlier = [path for path in built if path == file or not file]
            if (
                (earlier and not any(map(self._is_due, earlier)))
                or file in self._filled(True)
                or file in self._brief.delegated
            ):
                continue
            if not file and self._state.required:
                continue
            file = file or "".join(earlier[-1:])
            yield self._researching(wanted, f"./{file}" if file and self._brief.contexts else file)

    def _researching(self, wanted: Deliverable, file: str) -> Replied:
        if wanted["form"] == "answer":
            return _step("Answer", "answer_question", question="\n".join(wanted["questions"]), file=file)
        if wanted["form"] == "table":
            file = file or _free_name("table", self._files)
            return _step("Make the table", "make_table", file=file, row=wanted["row"], columns=wanted["columns"])
        topic = wanted["topic"] or self._state.goal
        stem = slug(topic) or "research"
        file = file or _free_name(f"{stem}/synthesis" if wanted["folders"] else stem, self._files)
        return _step(f"Research {topic}", "research", topic=topic, file=file, folders=wanted["folders"])

    def _open_contexts(self) -> Iterator[Replied]:
        present = [name.casefold() for name in context_names(self._files.workspace)]
        for name in (one["name"] for one in self._brief.contexts if one["name"].casefold() not in present):
            data = context_text(context_template(self._files), name, self._state.goal, self._model)
            yield _step(f"Start the context {name}", "create_context", name=name, data=data)

    def _files_of(self, context: str) -> list[str]:
        return [path.rpartition("/")[2] for path in self._brief.outputs if path.startswith(f"contexts/{context}/")]

    def _close_contexts(self) -> Iterator[Replied]:
        for name in (one["name"] for one in self._brief.contexts if one["close"]):
            if f"contexts/{name}/summary.md" not in self._state.changed:
                made = [one for one in self._files_of(name) if self._files.exists(f"contexts/{name}/{one}")]
                texts = (
                    f"- {one}: {one_line(bare(self._files.text(f'contexts/{name}/{one}')), 300)}\n" for one in made
                )
                yield _step(
                    f"Close the context {name}", "close_context", name=name, data="".join(texts) or "No files.\n"
                )

    def _delegate(self) -> Iterator[Replied]:
        for file, task in self._brief.delegated.items():
            if file not in self._state.changed and (file or not self._state.agents):
                name = slug(file.rpartition(".")[0])[-40:].strip("-") or "helper"
                if name not in self._state.agents:
                    yield _step(f"Delegate to {name}", "start_agent", name=name, task=task, prompt=task)

    def for_sub_agent(self, task: str) -> Replied | None:
        """A sub-agent does the one piece of work that it was started for."""
        file = next((path for path, one in self._brief.delegated.items() if one == task), None)
        if file is None:
            return None
        wanted = next(one for one in self._brief.work if one["file"] == file)
        try:
            if self._is_researched(wanted) and self._is_new("research"):
                return self._researching(wanted, f"./{file}" if file else "")
            if not self._is_researched(wanted) and file and not self._files.exists(file) and self._is_new("write"):
                text = self._writer(task).text_for(file, "write")
                return _step(f"Write {file}", "write_to_file", file=f"./{file}", text=text)
            answer = f"Wrote {file}." if file else self._writer(task).text_for("", "write").strip()
            return _step(
                "Finish", "task_complete", reason=answer if not file or self._files.exists(file) else "No result."
            )
        except Refused as error:
            return _step("Finish", "task_complete", reason=f"No result: {error}.")

    def _writer(self, request: str) -> Writer:
        wishes = section("Instructions from the user", standing(self._files))
        return Writer(self._model, self._files, self._brief, request, wishes)

    def _free_work(self) -> list[Deliverable]:
        def is_free(one: Deliverable) -> bool:
            is_filled = re.sub(r"(?i)\.docx$", ".md", one["file"]) in self._state.filled
            return not (self._is_researched(one) or is_filled or one["file"] in self._brief.delegated)

        rest = list(filter(is_free, self._brief.work))
        if self._state.filled or self._state.required or self._brief.contexts:
            return [one for one in rest if one["file"] and one["form"] != "template"]
        return rest

    def _has_free_work(self) -> bool:
        return bool(self._free_work()) or not (self._brief.work or self._state.filled or self._state.required)

    def _change_files(self) -> Iterator[Replied]:
        if not self._has_free_work() or self._has_packs:
            return
        if not self._state.planned or self._state.planned.at < self._brief.at:
            owed = [one["file"] for one in self._free_work() if one["file"] and one["file"] not in self._state.changed]
            self._emit(Planner(self._model, self._files, self._brief, self._state.users_words, owed).plan())
        plan = self._state.planned
        if plan:
            for change in plan.changes:
                path, last = change["path"], self._state.changed.get(change["path"])
                if plan and last and last.at > plan.at:
                    continue
                if change["do"] == "delete":
                    yield _step(f"Delete {path}", "delete_file", file=f"./{path}")
                elif change["do"] == "move":
                    yield _step(f"Move {path}", "reorganize", moves=[{"from": f"./{path}", "to": f"./{change['to']}"}])
                else:
                    if self._files.exists(path):
                        yield _step(f"Read {path}", "read_file", file=f"./{path}")
                    if self._is_new(f"write {path}"):
                        yield from self._write(path)

    def _write(self, path: str) -> Iterator[Replied]:
        writer = self._writer(self._request_for(path))
        try:
            how = writer.how(path)
            if how == "calculate":
                yield _step("Work it out", "answer_question", question=writer.question(), file=f"./{path}")
            elif how == "summarise":
                yield _step("Summarise", "research", topic="Summary", file=f"./{path}", folders=False)
            else:
                yield _step(f"Write {path}", "write_to_file", file=f"./{path}", text=writer.text_for(path, how))
        except Refused as error:
            self._unmet.append(f"write {path}: {error}")

    def _request_for(self, path: str) -> str:
        """Of a goal that is a list, only the item that names the file."""
        request = part_for(self._state.users_words, path)
        folders = path.split("/")
        return (
            f"{request}\nThis is the {folders[-1]} for {folders[1]} alone."
            if folders[0] == "contexts" and len(folders) > 2
            else request
        )

    def _end(self) -> Iterator[Replied]:
        state, plan = self._state, self._state.planned
        if self._has_free_work() and self._has_packs:
            return
        failed = [describe(call) for call in self._stalls.failed.values() if call["name"] != "task_complete"]
        unmet = [*(plan.unmet if plan else []), *self._unmet, *(f"{one} failed" for one in failed)]
        helpers = [
            one.text for turn in self._history.turns for one in turn.results.values() if one.name == "start_agent"
        ]
        answers = [path for path in self._filled(False) if path.startswith("answers/")]
        if answers:
            reason = self._files.text(answers[-1]).strip()
        elif state.changed:
            reason = f"{'Wrote' if list(state.changed) == state.files else 'Changed'} {some(state.changed, 3)}."
        elif helpers:
            reason = helpers[-1]
        elif unmet or state.outputs:
            reason = "Nothing was changed."
        else:
            reason = self._answer = self._answer or self._writer(state.users_words).text_for("", "write").strip()
        yield _step("Finish", "task_complete", reason=reason, **({"unmet": unmet} if unmet else {}))
