"""Runs parsers in child processes, so that one which hangs or crashes costs only its file, and all cores are used.

Not multiprocessing: its children import the user's script again, and it cannot end one task.
"""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from autoagent.core.errors import Refused
from autoagent.core.text import one_line
from autoagent.core.threads import cores, side_by_side

T = TypeVar("T")
TASK_SECONDS = 180
MOST_WORKERS = 4
Report = Callable[[str, int, int], None]


def attempt(task: Callable[[], T]) -> T:
    """Raises Refused, whatever error a parser has for a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return task()
    except Refused:
        raise
    except ImportError as error:
        raise Refused(f"its reader cannot be loaded ({one_line(str(error), 120)}); install autoagent again") from None
    except Exception as error:
        raise Refused(f"it is damaged, or not what its name says ({one_line(str(error), 80)})") from None


class Workers:
    """Children start when they are needed, and end with `close` or with us."""

    def __init__(self, seconds: float = TASK_SECONDS) -> None:
        self.size, self._seconds = min(cores(), MOST_WORKERS), seconds
        self._turns, self._lock = threading.Semaphore(self.size), threading.Lock()
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: list[subprocess.Popen[bytes]] = []

    @contextmanager
    def _child(self) -> Iterator[subprocess.Popen[bytes]]:
        with self._turns:
            with self._lock:
                if not self._idle:
                    root = str(Path(__file__).parents[3])
                    code = f"import sys; sys.path.append({root!r}); import {__name__} as w; w.serve()"
                    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
                    command = [sys.executable, "-P", "-c", code]
                    self._all.append(
                        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, start_new_session=True)
                    )
                    self._idle.append(self._all[-1])
                child = self._idle.pop()
            try:
                yield child
            except BaseException:
                _end(child)
                raise
            self._idle.append(child)

    def run(self, task: Callable[[], T]) -> T:
        with self._child() as child:
            assert child.stdin
            assert child.stdout
            timer = threading.Timer(self._seconds, child.kill)
            timer.daemon = True
            timer.start()
            try:
                pickle.dump(task, child.stdin)
                child.stdin.flush()
                result: T | Refused = pickle.load(child.stdout)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                child.wait()
                timer.join(0.05)
                cause = "crashed on it" if timer.is_alive() else f"took more than the limit of {self._seconds:g} s"
                raise Refused(f"its reader {cause}") from None
            finally:
                timer.cancel()
        if isinstance(result, Refused):
            raise result
        return result

    def close(self, busy_too: bool = False) -> None:
        with self._lock:
            children = list(self._all if busy_too else self._idle)
            self._all, self._idle = [one for one in self._all if one not in children], []
        for child in children:
            _end(child)


def _end(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    child.wait()
    for pipe in (child.stdin, child.stdout):
        with suppress(OSError, ValueError):
            pipe and pipe.close()


class Runner:
    """Does one file's tasks: in the `workers`, or with none, in this process. `report` is told how far it is."""

    def __init__(self, workers: Workers | None = None, report: Report | None = None) -> None:
        self._workers, self._report = workers, report

    def run(self, task: Callable[[], T]) -> T:
        return self._workers.run(task) if self._workers else attempt(task)

    def map(self, tasks: Sequence[Callable[[], T]], by_ocr: bool = False) -> list[T | Refused]:
        """OCR uses every core by itself, and much memory, so its tasks take turns."""
        done: list[Any] = []

        def one(task: Callable[[], T]) -> T | Refused:
            try:
                return self.run(task)
            except Refused as error:
                return error
            finally:
                done.append(task)
                if self._report and (len(tasks) > 3 or by_ocr):
                    self._report("Reading the scans in" if by_ocr else "Reading", len(done), len(tasks))

        return side_by_side(one, tasks, self._workers.size if self._workers and not by_ocr else 1)


def serve() -> None:
    """A child's life. What a library prints must not reach the pipe."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        try:
            task = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        try:
            result = attempt(task)
        except Refused as error:
            result = error
        pickle.dump(result, results)
        results.flush()
        del task, result
