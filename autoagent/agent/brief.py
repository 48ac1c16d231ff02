"""Turns the user's own words into a typed brief. No file or page enters it, and a senseless one is harmless."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from autoagent.agent.confirm import agrees
from autoagent.agent.led.teamwork import add_teamwork
from autoagent.core.command import Schema, choice, list_of, object_of, text_of
from autoagent.core.errors import Mistake, Refused
from autoagent.core.events import Briefed, Deliverable, WebWish
from autoagent.core.language import WORD, coverage, sentences
from autoagent.core.mentions import files_in, list_items, names_template, part_for, questions_in, stem_of
from autoagent.core.prompts import conversation
from autoagent.core.text import count, one_line, some
from autoagent.model.client import Model
from autoagent.templates.folder import starters
from autoagent.workspace.files import Files

MOST_FILES = 30
MOST_TEMPLATES = 50
MOST_CHARACTERS = 12_000  # of the user's words
ASKS_FOR_WEB = "Do they ask for a search of the internet?"
ASKS_FOR_FOLDERS = "Do they ask for folders?"
READ, FOLLOW, MENTIONED = "read", "follow", "mentioned"


def _forms(templates: Sequence[str], bounded: bool) -> list[Schema]:
    """The first changes nothing by itself."""
    line = text_of(300 if bounded else 0)
    forms = [
        object_of({"form": choice("other")}),
        object_of({"form": choice("answer"), "questions": list_of(line, 1, 6 if bounded else 0)}),
        object_of({"form": choice("table"), "row": line, "columns": list_of(line, 1, 20 if bounded else 0)}),
        object_of({"form": choice("report"), "topic": line, "folders": {"type": "boolean"}}),
    ]
    if templates:
        forms.append(object_of({"form": choice("template"), "name": choice(*templates), "topic": line}))
    return forms


def _is_made_up(wanted: Deliverable, words: str) -> bool:
    rest = wanted["columns"][1:]
    return bool(rest) and sum(coverage(one, words) > 0 for one in rest) < len(rest) / 2


def _is_short_for(name: str, path: str) -> bool:
    return path.startswith("sources/") and "sources/" not in name


def _with_users_question(wanted: Deliverable, words: str) -> Deliverable:
    """A question that has lost some of the user's words, or is cut in two at a comma, is another one. Theirs stands.

    Not in a goal of several sentences, which the model is there to bring together.
    """
    part = part_for(words, wanted["file"])
    typed = questions_in(part)
    if len(typed) != 1 or len(sentences(part)) > 1 or not wanted["questions"] or files_in(typed[0]):
        return wanted
    asked = " ".join(wanted["questions"])
    is_whole = coverage(typed[0], asked) >= 0.9
    is_only_cut = len(wanted["questions"]) > 1 and WORD.findall(asked.casefold()) == WORD.findall(typed[0].casefold())
    return wanted if is_whole and not is_only_cut else {**wanted, "questions": [one_line(typed[0], 1000)]}


def _deliverable(file: str, said: dict[str, Any], templates: Sequence[str]) -> Deliverable:
    return Deliverable(
        form=said["form"],
        file=file,
        template=next((name for name in templates if stem_of(name) == said.get("name")), ""),
        topic=one_line(said.get("topic", ""), 200),
        questions=[one_line(one, 1000) for one in dict.fromkeys(said.get("questions", [])) if one.strip()],
        row=one_line(said.get("row", ""), 80),
        columns=[one_line(one, 80) for one in dict.fromkeys(said.get("columns", [])) if one.strip()],
        folders=said.get("folders", False),
    )


class Briefer:
    """`offered` are the workspace's templates, and `required` those that flags and front matter have settled."""

    def __init__(self, model: Model, files: Files, offered: Sequence[str], required: Sequence[str]) -> None:
        self._model, self._files, self._offered, self._required = model, files, offered, required
        self._documents = files.workspace.files("sources")

    def _path(self, name: str) -> str:
        """A name that cannot be a path here stays as it is typed, and so can never be delivered."""
        with suppress(Mistake):
            document = "" if self._files.exists(name) else self._files.workspace.in_sources(name)
            return document or self._files.workspace.relative(name)
        return name

    def _schema(self, paths: dict[str, str], templates: list[str], asks_web: bool) -> Schema:
        """A file that is not there is owed unless the model says otherwise, and one that is there is only read."""
        fields: dict[str, Schema] = {}
        form = {"$ref": "#/$defs/form"}
        for name, path in paths.items():
            if _is_short_for(name, path):  # the document, or a new file of the same name
                fields[name] = {"anyOf": [choice(READ), form]}
            elif self._files.workspace.protection(path) or path.startswith("templates/"):
                fields[name] = choice(READ)
            elif self._files.exists(path):
                fields[name] = {"anyOf": [choice(READ, FOLLOW), form]}
            else:
                fields[name] = {"anyOf": [form, choice(MENTIONED)]}
        if all(self._is_users(path) for path in paths.values()):
            fields["result"] = form
        if asks_web:
            fields["web"] = choice("unsaid", "asked", "forbidden")
        fields["language"] = text_of(20 if self._model.guided else 0)
        forms = _forms([stem_of(name) for name in templates], self._model.guided)
        return object_of(fields) | {"$defs": {"form": {"anyOf": forms}}}

    def _is_users(self, path: str) -> bool:
        is_theirs = self._files.exists(path) and self._files.last_written(path) is None
        return is_theirs or path.startswith(("sources/", "templates/"))

    def _ask(self, words: str, paths: dict[str, str], templates: list[str], web: bool) -> dict[str, Any]:
        listing = f"Documents in sources/: {count(len(self._documents), 'file')}\n" if self._documents else ""
        if templates:
            listing += f"{'Templates to fill' if self._required else 'Templates'}: {some(map(stem_of, templates))}\n"
        messages = conversation("brief", workspace=listing, request=words)
        try:
            return self._model.ask_json(messages, "brief", self._schema(paths, templates, web), 300 + 40 * len(paths))
        except Refused:
            return {name: READ if self._files.exists(path) else {"form": "other"} for name, path in paths.items()}

    def _read(self, words: str, paths: dict[str, str], templates: list[str], asks_web: bool) -> dict[str, Any]:
        """A small model muddles the items of a list, so it reads each by itself."""
        said: dict[str, Any] = {}
        parts = [part_for(words, name) for name in paths] if self._model.profile.led else []
        for part in dict.fromkeys(parts or [words]):
            own = {name: path for name, path in paths.items() if part in (words, part_for(words, name))}
            # A template that an item has no word of is not that item's, though the model would take it.
            fitting = [one for one in templates if part == words or coverage(stem_of(one).replace("-", " "), part)]
            earlier_web = said.get("web", "unsaid")
            said |= self._ask(part, own, fitting, asks_web)
            if earlier_web != "unsaid":
                said["web"] = earlier_web
        return said

    def _work(self, said: dict[str, Any], words: str, paths: dict[str, str], templates: list[str]) -> list[Deliverable]:
        work = [
            _deliverable(name if _is_short_for(name, path) else path, said[name], templates)
            for name, path in paths.items()
            if isinstance(said[name], dict)
        ]
        if "result" in said and not work:
            work.append(_deliverable("", said["result"], templates))
        if self._model.profile.led:
            work = self._missed_answer(work, words, paths) or [_with_users_question(one, words) for one in work]
            work = [self._with_folders_confirmed(one, words) for one in work]
        if self._documents:
            return work
        # Without documents, a table is free work if the model made up its columns, or has nowhere to look.
        has_evidence = not self._model.settings.offline or any(map(self._files.exists, paths.values()))
        for number, one in enumerate(work):
            if one["form"] == "table" and (_is_made_up(one, words) or not has_evidence):
                work[number] = _deliverable(one["file"], {"form": "other"}, [])
        return work

    def _with_folders_confirmed(self, wanted: Deliverable, words: str) -> Deliverable:
        """A small model often adds them unasked."""
        return {**wanted, "folders": wanted["folders"] and agrees(self._model, words, ASKS_FOR_FOLDERS, default=False)}

    def _missed_answer(self, work: list[Deliverable], words: str, paths: dict[str, str]) -> list[Deliverable]:
        """Free work is not cited or reviewed, so a typed question that was taken for it is read again by itself."""
        typed = [one_line(one, 1000) for one in questions_in(words) if not files_in(one)]
        new_files = [path for path in paths.values() if not self._files.exists(path)] or [""]
        is_free_work = all(one["form"] == "other" and one["file"] in new_files for one in work)
        if not (typed and self._documents and is_free_work) or len(new_files) > 1 or list_items(words):
            return []
        if self._form_of(" ".join(typed))["form"] != "answer":
            return []
        return [_deliverable(new_files[0], {"form": "answer", "questions": typed}, [])]

    def _templates(self, work: list[Deliverable], named: list[str], words: str) -> list[str]:
        chosen = [one["template"] for one in work if one["template"]]
        for name in [name for name in named if name not in chosen and name not in self._required]:
            if agrees(self._model, words, f"Is the template {stem_of(name)} to be used?", default=True):
                chosen.append(name)
        return list(dict.fromkeys(chosen))

    def _web(self, said: WebWish, words: str) -> WebWish:
        """Asked again by itself, since a wrong yes would send words about the user's documents to a search engine."""
        if said == "asked" and self._documents and not agrees(self._model, words, ASKS_FOR_WEB, default=False):
            return "unsaid"
        return said

    def brief(self, words: str) -> Briefed:
        if len(words) > MOST_CHARACTERS:
            words = f"{words[: MOST_CHARACTERS // 2]} … {words[-MOST_CHARACTERS // 2 :]}"
        paths = {name: self._path(name) for name in files_in(words)[:MOST_FILES]}
        named = [name for name in self._offered if names_template(words, name)]
        named = named or [name for name in starters() if names_template(words, name)]
        templates = list(dict.fromkeys([*self._required, *named, *self._offered]))[:MOST_TEMPLATES]
        asks_web = not (self._model.settings.offline or self._model.settings.web)
        if not (paths or named or asks_web) and (self._required or not self._model.profile.led):
            return Briefed()
        said = self._read(words, paths, templates, asks_web)
        work = self._work(said, words, paths, templates)
        brief = Briefed(
            work=work,
            inputs=[path for name, path in paths.items() if said[name] in (READ, FOLLOW) and self._files.exists(path)],
            orders=[path for name, path in paths.items() if said[name] == FOLLOW],
            templates=self._templates(work, named, words),
            web=self._web(said.get("web", "unsaid"), words),
            language=one_line(said.get("language", ""), 30),
        )
        if self._model.profile.led:
            add_teamwork(brief, self._model, words)
            brief.work = [self._as_delegated(one, brief.delegated.get(one["file"], "")) for one in brief.work]
        return brief

    def _as_delegated(self, wanted: Deliverable, task: str) -> Deliverable:
        """The talk of a sub-agent makes anything look like free work, so its task is read again by itself."""
        if not task or wanted["form"] != "other":
            return wanted
        return _deliverable(wanted["file"], self._form_of(task), [])

    def _form_of(self, request: str) -> dict[str, Any]:
        """What a part of the goal asks for, with nothing around it to distract the model."""
        schema = object_of({"result": {"anyOf": _forms([], self._model.guided)}})
        try:
            said = self._model.ask_json(conversation("brief", workspace="", request=request), "brief", schema, 300)
        except Refused:
            return {"form": "other"}
        return dict(said["result"])
