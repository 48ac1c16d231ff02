"""An agent's prompt, as a view of the journal. It grows only at its end, until old steps fold in one move."""

import json
from collections import deque
from dataclasses import dataclass, field

from autoagent.agent.reply import Call
from autoagent.core import events as e
from autoagent.core.prompts import prompt
from autoagent.core.text import one_line
from autoagent.model.client import estimate
from autoagent.model.dialect import Message
from autoagent.workspace.state import describe

KEPT_NOTES = 25  # folded steps that still get a line
KEPT_SUMMARIES = 12
AFTER_A_FOLD = 0.2  # the share of the limit that recent steps may keep


@dataclass
class Turn:
    reply: e.Replied
    context: str
    started: set[int] = field(default_factory=set)
    changes: list[e.FileChanged] = field(default_factory=list)
    results: dict[int, e.CommandDone] = field(default_factory=dict)
    _messages: list[Message] = field(default_factory=list)

    @property
    def open(self) -> list[tuple[int, Call]]:
        return [(number, call) for number, call in enumerate(self.reply.commands) if number not in self.results]

    @property
    def note(self) -> str:
        calls = [
            describe(call) + (" failed" if n in self.results and not self.results[n].ok else "")
            for n, call in enumerate(self.reply.commands)
        ]
        return one_line(f"{self.reply.step}. {', '.join(calls) or 'an invalid reply'}. {self.reply.essence}", 200)

    def messages(self) -> list[Message]:
        reply = self.reply
        if reply.fault:
            return [{"role": "user", "content": prompt("invalid", fault=reply.fault)}]
        if not self._messages or self.open:
            updates = {name: text for name, text in (("essence", reply.essence), ("plan", reply.plan)) if text}
            said = {"braindump": reply.braindump, "key_updates": updates, "commands": reply.commands}
            results = (
                f"{one.name} {'result' if one.ok else 'failed'}: {one.text}" for _, one in sorted(self.results.items())
            )
            self._messages = [
                {"role": "assistant", "content": json.dumps({k: v for k, v in said.items() if v}, ensure_ascii=False)},
                {"role": "user", "content": "\n\n".join(results)},
            ]
        return self._messages


class History:
    def __init__(self) -> None:
        self.entries: list[Turn | e.Noted] = []
        self.turn: Turn | None = None
        self.context = ""
        self.notes: dict[str, e.Noted] = {}  # the latest under each key
        self.folded: deque[str] = deque(maxlen=KEPT_NOTES)
        self.finished: str | None = None  # the closing words, once the finish is accepted
        self.unmet: list[str] = []  # what those words own up to

    def apply(self, event: e.Event) -> None:
        turn = self.turn if self.turn and self.turn.reply.step == event.step else None
        match event:
            case e.Replied() if event.commands or event.fault:  # with neither, it is a revision between runs
                self.entries.append(turn := Turn(event, self.context))
                self.turn = turn
            case e.CommandStarted() if turn:
                turn.started.add(event.call)
            case e.FileChanged() if turn:
                turn.changes.append(event)
            case e.CommandDone() if turn:
                turn.results[event.call], turn._messages = event, []
                if event.name == "task_complete" and event.ok:
                    said = turn.reply.commands[event.call]["args"]
                    self.finished, self.unmet = said["reason"], [one for one in said.get("unmet") or [] if one.strip()]
            case e.Noted():
                self._note(event)
            case e.ContextChanged() if event.name != self.context:
                self._fold([one for one in self.turns if one.context == self.context != "" and one is not self.turn])
                self._drop("context")
                self.context = event.name
            case e.Folded():
                self._fold([one for one in self.turns if one.reply.step <= event.through])
                for key in [key for key in self.notes if key.startswith("summary:")][:-KEPT_SUMMARIES]:
                    del self.notes[key]
                last = max((n for n, one in enumerate(self.entries) if isinstance(one, Turn)), default=0)
                self.entries = [
                    one
                    for n, one in enumerate(self.entries)
                    if isinstance(one, Turn) or self.notes.get(one.key) is one or (n > last and not one.key)
                ]
            case e.RunEnded() if event.status in ("incomplete", "limit"):
                self.finished = None

    @property
    def turns(self) -> list[Turn]:
        return [one for one in self.entries if isinstance(one, Turn)]

    def _note(self, note: e.Noted) -> None:
        if note.key.startswith("lesson"):
            self._drop(note.key)
        if note.key:
            self.notes[note.key] = note
        if note.by_user:
            self.finished = None
        self.entries.append(note)

    def _drop(self, key: str) -> None:
        self.notes.pop(key, None)
        self.entries = [one for one in self.entries if isinstance(one, Turn) or one.key != key]

    def _fold(self, turns: list[Turn]) -> None:
        self.folded.extend(turn.note for turn in turns)
        gone = {id(turn) for turn in turns}
        self.entries = [one for one in self.entries if id(one) not in gone]

    def messages(self, system: str) -> list[Message]:
        """Neighbouring user messages are joined, as some chat templates need."""
        messages = [{"role": "system", "content": system}]
        earlier = ["Earlier steps, whose results `recall` can find:", *self.folded]
        parts = [{"role": "user", "content": "\n".join(earlier)}] if self.folded else []
        for one in self.entries:
            told = isinstance(one, e.Noted) and one.key.startswith("told")
            parts += (
                one.messages()
                if isinstance(one, Turn)
                else [{"role": "user", "content": f"The user says: {one.text}" if told else one.text}]
            )
        for part in parts:
            if messages[-1]["role"] == part["role"]:
                messages[-1] = {"role": part["role"], "content": f"{messages[-1]['content']}\n\n{part['content']}"}
            else:
                messages.append(part)
        return messages

    def fold_point(self, limit: int) -> int:
        """The last step to fold so that the rest is well under the limit, or 0. The newest step always stays."""
        size = 0
        for number, turn in enumerate(reversed(self.turns)):
            size += sum(estimate(message["content"]) for message in turn.messages())
            if number and size > limit * AFTER_A_FOLD:
                return turn.reply.step
        return self.turns[-2].reply.step if len(self.turns) > 1 and size < limit / 2 else 0


def size_of(messages: list[Message]) -> int:
    return sum(estimate(message["content"]) for message in messages)


def squeezed(messages: list[Message], room: int) -> list[Message]:
    """The last resort for a small window: cut the middle out of the longest messages, never the system's."""
    messages = list(messages)
    while (excess := size_of(messages) - room) > 0:
        longest = max(range(1, len(messages)), key=lambda n: len(messages[n]["content"]))
        text = messages[longest]["content"]
        if len(text) < 400:
            break
        keep = int(len(text) * max(0.3, 0.95 - excess / estimate(text))) - 60
        cut = f"{text[: keep * 2 // 3]}\n(… cut to fit; read it again, or use recall …)\n{text[-(keep // 3) :]}"
        messages[longest] = messages[longest] | {"content": cut}
    return messages
