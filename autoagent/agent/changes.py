"""Free work for a led model: it plans the file changes once, and then writes each file in a call of its own."""

import re
from contextlib import suppress

from autoagent.agent.confirm import confirms
from autoagent.core.command import choice, list_of, object_of
from autoagent.core.errors import AgentError, Refused
from autoagent.core.events import Briefed, Change, Planned
from autoagent.core.mentions import files_in
from autoagent.core.prompts import conversation
from autoagent.core.text import some
from autoagent.model.client import Model
from autoagent.sources.formats.extract import BINARY, extract
from autoagent.workspace.files import Files

MOST_FILES = 30
MOST_CHANGES = 12
SHOWN = 10_000  # characters of all files together
GLIMPSE = 400  # characters of each file, for planning
NEW_PATH = {"type": "string", "pattern": r"^[A-Za-z0-9][A-Za-z0-9_/-]{0,60}\.[a-z]{1,4}$"}


class Changes:
    """`words` are the user's own: the goal and their notes."""

    def __init__(self, model: Model, files: Files, brief: Briefed, words: str, wishes: str) -> None:
        self._model, self._files, self._brief, self._words, self._wishes = model, files, brief, words, wishes

    def _text(self, path: str) -> str:
        with suppress(AgentError, OSError):
            is_binary = path.lower().endswith((*BINARY, ".rtf", ".eml"))
            return extract(self._files.require(path), path).text if is_binary else self._files.text(path)
        return ""

    def concerned(self) -> list[str]:
        """The files that the user names, those that a file to follow names in turn, and those in a named folder."""
        found = dict.fromkeys([*self._brief.inputs, *filter(self._files.exists, self._brief.outputs)])
        followed = list(self._brief.orders)
        for path in followed:  # grows meanwhile
            named = [name for name in files_in(self._text(path)) if self._files.exists(name) and name not in found]
            found |= dict.fromkeys(named)
            followed += named if len(followed) < MOST_FILES else []
        listing = [path for path in self._files.workspace.listing() if not path.startswith(("templates/", "contexts/"))]
        in_folders = [path for path in listing if "/" in path and path.partition("/")[0] in self._words]
        return list(dict.fromkeys([*found, *in_folders]) or listing)[:MOST_FILES]

    def _shown(self, paths: list[str], each: int, whole: str = "") -> str:
        texts = {
            path: self._text(path) if path == whole else re.sub(r"\S{200,}", "", self._text(path)) for path in paths
        }
        return "".join(
            f'<file path="{path}">\n{text if path == whole else text[:each]}\n</file>\n' for path, text in texts.items()
        )

    def _share(self, paths: list[str]) -> int:
        return min(SHOWN, self._model.room * 2) // max(1, len(paths))

    def plan(self) -> Planned:
        """A change to a file of the user's stands only if a separate question confirms it."""
        paths = self.concerned()
        present = [path for path in paths if not self._files.workspace.protection(path)]
        owed = [one["file"] for one in self._brief.work if one["file"] and one["form"] == "other"]
        target = {"anyOf": [choice(*dict.fromkeys([*owed, *present])), NEW_PATH]} if owed or present else NEW_PATH
        forms = [object_of({"do": choice("write"), "path": target})]
        if present:
            forms.append(object_of({"do": choice("move"), "path": choice(*present), "to": target}))
            forms.append(object_of({"do": choice("delete"), "path": choice(*present)}))
        forms.append(object_of({"do": choice("commands")}))
        each = self._share(paths) if self._brief.orders else min(GLIMPSE, self._share(paths))
        messages = conversation("plan_changes", files=self._shown(paths, each), request=self._words)
        schema = object_of({"changes": list_of({"anyOf": forms}, 0, MOST_CHANGES)})
        said = self._model.ask_json(messages, "plan", schema, 500)["changes"]
        changes: dict[str, Change] = {}
        for one in (one for one in said if "path" in one):
            changes.setdefault(one["path"], Change(do=one["do"], path=one["path"], to=one.get("to", "")))
        written = {path for path, one in changes.items() if one["do"] == "write"}
        planned = [one for one in changes.values() if one["to"] not in written and one["to"] != one["path"]]
        allowed = [one for one in planned if self._may(one)]
        made = {one["to"] or one["path"] for one in allowed}
        allowed += [
            Change(do="write", path=path, to="") for path in owed if path not in made and not self._files.exists(path)
        ]
        refused = [f"{one['do']} {one['path']}" for one in planned if one not in allowed]
        return Planned(allowed, refused, any(one["do"] == "commands" for one in said))

    def _may(self, change: Change) -> bool:
        path = change["path"]
        if not self._files.exists(path):
            return change["do"] == "write"
        if change["do"] == "write" and len(self._text(path)) > self._share([path]) // 2:
            return False  # it could not be read and written back whole
        return confirms(self._model, self._words, change)

    def text_for(self, path: str) -> str:
        """The file's new content, or with no path, an answer."""
        paths = list(dict.fromkeys([*self.concerned(), *filter(self._files.exists, [path] if path else [])]))
        what = f"the whole text that goes into {path}" if path else "your answer"
        shown = self._shown(paths, self._share(paths), whole=path)
        messages = conversation("write_file", files=shown, wishes=self._wishes, request=self._words, what=what)
        reply = self._model.chat(messages, cap=max(800, len(self._text(path)) // 2 if path else 0))
        if reply.cut_off and path:
            raise Refused(f"the text for {some([path])} was too long for the model to finish")
        wrapped = re.search(r"```[\w-]*\n(.*?)```|<file[^>]*>\n(.*?)</file>", reply.text, re.S)
        is_markdown = path.endswith(".md") and not reply.text.lstrip().startswith(("```", "<file"))
        return (wrapped[1] or wrapped[2] or "" if wrapped and path and not is_markdown else reply.text).strip() + "\n"
