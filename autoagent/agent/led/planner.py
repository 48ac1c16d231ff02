"""Free work for a led model: it plans the file changes once, and each change to a file of the user's is confirmed."""

import re
from pathlib import PurePosixPath

from autoagent.agent.confirm import beyond_files, confirms, kinds_of_change
from autoagent.agent.led.relevant import GLIMPSE, MOST_FILES, RelevantFiles, as_files
from autoagent.core.command import Schema, choice, list_of, object_of
from autoagent.core.events import Briefed, Change, Planned
from autoagent.core.prompts import conversation
from autoagent.fill.judge import Judge
from autoagent.model.client import Model
from autoagent.workspace.files import Files

SHOWN = 10_000  # characters of all files together
NEW_PATH = {"type": "string", "pattern": r"^[A-Za-z0-9][A-Za-z0-9_/-]{0,60}\.[a-z]{1,4}$"}
_SUFFIX = re.compile(r"(?<![\w.])\*?(\.[A-Za-z]\w{0,7})\b")


class Planner:
    """`words` are the user's own: the goal and their notes. `owed` are the files that are still to be written."""

    def __init__(self, model: Model, files: Files, brief: Briefed, words: str, owed: list[str]) -> None:
        self._model, self._files, self._brief, self._words, self._owed = model, files, brief, words, owed
        self._relevant = RelevantFiles(files, brief, words)

    def plan(self) -> Planned:
        paths = self._relevant.paths()
        present = [path for path in paths[:MOST_FILES] if not self._files.workspace.protection(path)]
        kinds = kinds_of_change(self._model, self._words) if present else set()
        new = [path for path in self._owed if not self._files.exists(path)]
        is_settled = new and not kinds and not self._brief.orders
        planned = [] if is_settled else self._ask(paths[:MOST_FILES], present, kinds)
        allowed = self._allowed(planned, kinds)
        made = {one["to"] or one["path"] for one in allowed}
        allowed += [Change(do="write", path=path, to="") for path in new if path not in made]
        # Beside a new file, a change to an input is the planner's slip. Otherwise it may be what was wanted.
        refused = [one for one in planned if one not in allowed and (not allowed or one["path"] in self._owed)]
        unmet = [f"{one['do']} {one['path']}: your words do not clearly ask for it" for one in refused]
        unmet += [f"change {path}: no change was planned" for path in self._owed if self._is_left(path, planned, new)]
        if kinds - {"write"} and len(paths) > MOST_FILES:
            unmet.append(f"only the first {MOST_FILES} of {len(paths)} files were looked at")
        is_clear = self._brief.orders or any(self._files.exists(one["path"]) for one in allowed)
        if not is_clear and (need := beyond_files(self._model, self._words)):
            allowed = [one for one in allowed if one["path"] in self._owed]
            unmet = [f"{need}: there is no command for that"]
        return Planned(allowed, unmet, bool(self._relevant.named() or self._files.workspace.files("sources")))

    def _is_left(self, path: str, planned: list[Change], new: list[str]) -> bool:
        return path not in new and not new and all(path not in (one["path"], one["to"]) for one in planned)

    def _ask(self, paths: list[str], present: list[str], kinds: set[str]) -> list[Change]:
        known = list(dict.fromkeys([*self._owed, *(present if "write" in kinds else [])]))
        target: Schema = {"anyOf": [choice(*known), NEW_PATH]} if known else NEW_PATH
        forms = [object_of({"do": choice("write"), "path": target})]
        if "move" in kinds:
            forms.append(object_of({"do": choice("move"), "path": choice(*present), "to": target}))
        if "delete" in kinds:
            forms.append(object_of({"do": choice("delete"), "path": choice(*present)}))
        each = min(SHOWN, self._model.room * 2) // max(1, len(paths))
        each = each if self._brief.orders else min(GLIMPSE, each)
        shown = as_files({path: self._relevant.excerpt(path)[:each] for path in paths})
        schema = object_of({"changes": list_of({"anyOf": forms}, 0, max(12, len(present)))})
        messages = conversation("plan_changes", files=shown, request=self._words)
        changes: dict[str, Change] = {}
        for one in self._model.ask_json(messages, "plan", schema, 200 + 40 * len(paths))["changes"]:
            changes.setdefault(one["path"], Change(do=one["do"], path=one["path"], to=one.get("to", "")))
        written = {path for path, one in changes.items() if one["do"] == "write"}
        return [one for one in changes.values() if one["to"] not in written and one["to"] != one["path"]]

    def _allowed(self, planned: list[Change], kinds: set[str]) -> list[Change]:
        existing = [one for one in planned if self._files.exists(one["path"]) and one["do"] in kinds]
        by_name = [one for one in existing if one["do"] == "write" or PurePosixPath(one["path"]).name in self._words]
        moved_to = {one["to"] for one in planned}
        makes_a_file = any(not self._files.exists(path) and path not in moved_to for path in self._owed)
        allowed = [one for one in by_name if self._is_asked_for(one, makes_a_file)]
        for do in ("move", "delete"):
            allowed += self._meant([one for one in existing if one not in by_name and one["do"] == do])
        # A file that nobody named is made only where the user named none.
        new = [one for one in planned if one["do"] == "write" and not self._files.exists(one["path"])]
        allowed += [
            one for one in new if one["path"] in self._owed or not (self._owed or allowed) or self._brief.orders
        ]
        return [one for one in planned if one in allowed]

    def _is_asked_for(self, change: Change, makes_a_file: bool) -> bool:
        """A file that is read to make a new one stays, and a new format is no new name."""
        if change["do"] == "write" and makes_a_file and change["path"] in self._brief.inputs:
            return False
        if change["to"] and PurePosixPath(change["to"]).suffix != PurePosixPath(change["path"]).suffix:
            return False
        return confirms(self._model, self._words, change)

    def _meant(self, changes: list[Change]) -> list[Change]:
        """Of the files that the user describes but does not name. Their text can only take one off the list."""
        suffixes = {one.lower() for one in _SUFFIX.findall(self._words)}
        if suffixes:
            changes = [one for one in changes if PurePosixPath(one["path"]).suffix.lower() in suffixes]
            if len(suffixes) == 1 and changes and self._is_by_suffix(changes[0]["do"], *suffixes):
                return changes
        is_sorting = len({PurePosixPath(one["to"]).parent for one in changes}) > 1
        if not changes or is_sorting:
            return changes
        judge, is_final = Judge(self._model), changes[0]["do"] == "delete"
        done = "deleted" if is_final else "moved"
        question = f"The user says: {self._words}\nYes or No: is this one of the files to be {done}?"
        odds = [
            judge.asks(f"File {one['path']}:\n{self._relevant.excerpt(one['path'])[:GLIMPSE]}", question)
            for one in changes
        ]
        least = max(0.2, max(odds) / 2) if is_final else max(odds) / 5
        return [one for one, its in zip(changes, odds, strict=True) if its >= least]

    def _is_by_suffix(self, do: str, suffix: str) -> bool:
        """Not where the words spare files of that kind."""
        change = Change(do="delete" if do == "delete" else "move", path=f"the {suffix} files", to="")
        return confirms(self._model, self._words, change)
