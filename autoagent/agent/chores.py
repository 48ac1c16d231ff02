"""File chores for a led model: read what the user points at, then ask only for the words to write."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from autoagent.agent.reply import Call
from autoagent.core.errors import AgentError
from autoagent.core.goal import files_in, files_to_write
from autoagent.core.language import sentences
from autoagent.core.prompts import conversation
from autoagent.memory.instructions import standing

if TYPE_CHECKING:
    from autoagent.agent.loop import Agent

MOST_FOLLOWED = 30  # files, each named by the goal or by one before it
SHORT_TEXT = 12_000  # characters that the model can be handed whole
# Orders that need a choice among commands, which is left to the model.
HANDIWORK = re.compile(
    r"(?:^|[.,;:] |\b(?:and|then|please) )(?P<verb>delete|remove|rename|move|append|edit|replace|reorgani[sz]e|tidy|"
    r"(?:create|start|use) (?:an? |the |two )?(?:new )?(?:context|sub-?agent|agent))",
    re.I | re.M,
)
_PATH = r"(?:the file )?(?P<{}>[\"'“‘`]?[\w./-]+(?:\.\w+|/)[\"'”’`]?)"
_QUOTED = r"(?:the \w+ )?[\"'“‘](?P<{}>.+?)[\"'”’]"
_EXACT = {
    "delete_file": rf"(?:delete|remove) {_PATH.format('file')}",
    "reorganize": rf"(?:rename|move) {_PATH.format('from')} (?:to|as|into) {_PATH.format('to')}",
    "append_to_file": rf"append {_QUOTED.format('text')} to (?:the end of )?{_PATH.format('file')}",
    "edit_file": rf"replace {_QUOTED.format('old')} (?:with|by) {_QUOTED.format('new')} in {_PATH.format('file')}",
}
_UNNAMED = re.compile(
    r"\b(?:write|save|print|put)\b.* (?:to|in|into|as) an? "
    r"(?:new )?(?:\.(\w+) |text |markdown )?file\b",
    re.I,
)
_COPY = re.compile(r"\bcopy\b|\b(?:its|the|their)(?: \w+)? contents?\b", re.I)
_REWORK = re.compile(r"\b(?:summar|translat|only|first|last|sort|count|upper|lower|revers|extract|list)", re.I)


def _exact(sentence: str, start: int) -> Call | None:
    """An order such as "rename a.md to b.md", with no condition and nothing after it in its clause."""
    if re.search(r"\b(?:if|unless|when|once|except)\b", sentence, re.I):
        return None
    for name, pattern in _EXACT.items():
        if found := re.match(rf"{pattern}(?:[.!]?$|[,;]| and | then )", sentence[start:], re.I):
            args = {key: value.strip("\"'“”‘’`") for key, value in sorted(found.groupdict().items())}
            args |= {"text": f"{args['text']}\n"} if "text" in args else {}
            return {"name": name, "args": {"moves": [args]} if name == "reorganize" else args}
    return None


class Order(NamedTuple):
    file: str
    task: str


class Chores:
    def __init__(self, agent: "Agent") -> None:
        self._goal, self._run, self._files, self._state = agent.goal, agent.run, agent.run.files, agent.run.state

    def inputs(self) -> dict[str, str | None]:
        """The user's files that the goal names, and those that they name in turn. None where it is no short text."""
        texts: dict[str, str | None] = {}
        waiting = [name for name in self._goal.files if name not in self._state.outputs]
        waiting += [name for note in self._state.told.values() for name in files_in(note)]
        while waiting and len(texts) < MOST_FOLLOWED:
            with suppress(AgentError, OSError):
                name = waiting.pop(0)
                path = self._files.workspace.relative(name if self._files.exists(name) else f"sources/{name}")
                if (
                    path in texts
                    or path in self._state.changed
                    or path.startswith("templates/")
                    or not self._files.exists(path)
                ):
                    continue
                texts[path] = None
                text = re.sub(r"\S{80,}", "", self._files.text(path)).strip()
                if len(text) + sum(len(one or "") for one in texts.values()) < SHORT_TEXT and not text.startswith(
                    "%PDF"
                ):
                    texts[path] = text
                if not path.startswith("sources/"):
                    waiting += [name for name in files_in(text) if name not in files_to_write(text, self._files.exists)]
        return texts

    def _order_texts(self) -> list[str]:
        """Documents in sources/ give no orders, and nor does a file that the goal only takes as material."""
        follows = re.search(
            r"\b(?:follow|instruct|do what|carry out|obey|start|begin|steps|tasks?|says)", self._goal.text, re.I
        )
        bare_read = not self._state.outputs and not self._goal.question and not self._goal.wants_research
        inputs = self.inputs() if follows or bare_read else {}
        return [text for path, text in inputs.items() if text and not path.startswith("sources/")]

    def _handiwork(self) -> list[Call | None]:
        """A command for each such order, or None for one that code cannot read."""
        texts = [self._goal.text, *self._state.told.values(), *self._order_texts()]
        lines = (one for text in texts for line in text.split("\n") for one in sentences(line))
        return [_exact(line, found.start("verb")) for line in lines for found in HANDIWORK.finditer(line)]

    def exact_moves(self) -> list[Call]:
        return [] if self.needs_choices() else list(filter(None, self._handiwork()))

    def needs_choices(self) -> bool:
        return self._run.has_packs or None in self._handiwork()

    def orders(self, heard: float) -> list[Order]:
        """The files still to write. What was written before the user last spoke is written again."""
        own, found = [self._goal.text, *self._state.told.values()], []
        handled = str(self.exact_moves())
        for text in [*own, *self._order_texts()]:
            names = files_to_write(text, self._files.exists)
            if not files_in(text) and (unnamed := _UNNAMED.search(text)):
                names = [f"output.{unnamed[1] or 'txt'}"]
            lines = [one for line in text.split("\n") for one in sentences(line)]
            for name in (name for name in names if name not in handled and name not in self._state.filled):
                change = self._state.changed.get(name)
                if change.at < heard if change else (text in own or not self._files.exists(name)):
                    found.append(Order(name, next((one for one in lines if name in one), text)))
        return found

    def text_for(self, order: Order) -> str:
        """A plain copy is made by code, which drops nothing."""
        inputs = self.inputs()
        named = [path for path in inputs if path in order.task] or list(inputs)
        if _COPY.search(order.task) and not _REWORK.search(re.sub(r"\S+\.\w+", "", order.task)) and len(named) == 1:
            return self._files.text(named[0])
        return self.words(order.task, f"the text for {order.file}") + "\n"

    def words(self, task: str, what: str) -> str:
        shown = "\n\n".join(f"{path}:\n" + re.sub(r"\n+", "\n", text) for path, text in self.inputs().items() if text)
        wishes = " ".join(filter(None, [standing(self._files), *self._state.told.values()]))
        messages = conversation("chore", goal=self._goal.text, files=shown, task=f"{task} {wishes}".strip(), what=what)
        lines = re.sub(r"^```\w*\n|\n```$", "", self._run.model.chat(messages, cap=800).text.strip())
        return re.split(r"\n\n\S+\.\w{2,4}:\n", lines)[0]  # it may go on to copy the layout of the prompt
