"""Shows events: live on a terminal, as plain lines when piped, or as JSON."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from autoagent.cli.lines import lines
from autoagent.core import events as e
from autoagent.core.text import count, one_line, plain
from autoagent.workspace.state import Usage


def say(text: str, file: TextIO | None = None) -> None:
    with suppress(OSError):  # a reader that went away, or a full log, must not end an unattended run
        print(plain(text), file=file or sys.stdout, flush=True)


class Plain:
    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self._tenths: dict[str, int] = {}
        self._firsts: dict[str, tuple[float, int]] = {}

    def time_left(self, event: e.SlotDone | e.Progress) -> str:
        """At the pace so far, and only where that comes to a minute or more."""
        key = event.what if isinstance(event, e.Progress) else event.file
        if key not in self._firsts or event.done <= self._firsts[key][1]:
            self._firsts[key] = event.at, event.done
        began, first = self._firsts[key]
        minutes = (event.at - began) / max(1, event.done - first) * (event.total - event.done) / 60
        return f", about {minutes:.0f} min left" if minutes >= 1 and event.done - first > 1 else ""

    def is_news(self, event: e.Event) -> bool:
        """Progress is, once for each tenth."""
        if not isinstance(event, e.Progress):
            return True
        last, self._tenths[event.what] = self._tenths.get(event.what), 10 * event.done // max(1, event.total)
        return last != self._tenths[event.what]

    def show(self, event: e.Event) -> None:
        if isinstance(event, e.Progress) and self.is_news(event):
            say(f"{event.what}: {100 * event.done // max(1, event.total)}%")
        left = self.time_left(event) if isinstance(event, e.SlotDone) else ""
        for _, text in lines(event, self.workspace):
            say(text + (f" ({left[2:]})" if left else ""), sys.stderr if isinstance(event, e.Notice) else None)

    def ask(self, question: str) -> str | None:
        print(plain(question), end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline() if sys.stdin else ""
        if not (answer and sys.stdin.isatty()):
            say(answer.strip(), sys.stderr)
        return answer.strip("\ufeff\r\n") if answer else None

    def close(self) -> None:
        pass


class Json(Plain):
    def show(self, event: e.Event) -> None:
        if self.is_news(event):
            say(json.dumps(event.to_dict()))


class Terminal(Plain):
    """Lines scroll above a status line that stays."""

    def __init__(self, workspace: str) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        super().__init__(workspace)
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._spinner = Spinner("dots", style="cyan")
        self._live = Live(self._spinner, console=self._console, transient=True, refresh_per_second=4)
        self._usage, self._context, self._progress = Usage(), "", ""
        self._reading = ""
        self._live.start()

    def show(self, event: e.Event) -> None:
        from rich.padding import Padding
        from rich.text import Text

        match event:
            case e.Spent():
                self._usage.add(event)
            case e.ContextChanged() if not event.agent:
                self._context = event.name and f"context {event.name}"
            case e.Reading():
                self._reading = f"reading {one_line(event.places, 50)} for {one_line(event.slots, 40)}"
            case e.CommandDone():
                self._reading = ""
            case e.SlotDone() | e.Progress():
                filled, what = (
                    20 * event.done // max(1, event.total),
                    getattr(event, "what", None) or vars(event)["file"],
                )
                self._progress = (
                    f"{what} {'━' * filled}{'─' * (20 - filled)} {100 * event.done // max(1, event.total)}%"
                )
                self._progress = f"{self._progress}{self.time_left(event)}" if event.done < event.total else ""
                if isinstance(event, e.Progress) and not event.done:
                    self._console.print(Text(plain(event.what), "dim"))
            case e.RunStarted():
                self._live.start()
            case e.RunEnded():
                self._live.stop()
        for style, text in lines(event, self.workspace):
            gist = isinstance(event, e.SlotDone) or (isinstance(event, e.CommandDone) and event.ok)
            body = Text(plain(text).lstrip(" "), style, no_wrap=gist, overflow="ellipsis" if gist else "fold")
            self._console.print(Padding(body, (0, 0, 0, len(text) - len(text.lstrip(" "))), expand=False))
        usage = self._usage
        spent = f"{count(usage.steps, 'step')}, {usage.tokens:,} tokens" + (
            "" if usage.cost is None else f", ${usage.cost:.4f}"
        )
        self._spinner.update(
            text=Text(plain(" · ".join(filter(None, [self._progress, self._reading, self._context, spent]))), "dim")
        )

    def ask(self, question: str) -> str | None:
        self._live.stop()
        try:
            return super().ask(question)
        finally:
            self._live.start()

    def close(self) -> None:
        self._live.stop()


@contextmanager
def display(workspace: str, as_json: bool) -> Iterator[Plain]:
    screen = Json(workspace) if as_json else Terminal(workspace) if sys.stdout.isatty() else Plain(workspace)
    try:
        yield screen
    finally:
        screen.close()
