"""Runs a batch's rows on Dask workers. A row's folder travels as a zip, and the budget stays with the batch."""

import io
import logging
import math
import tempfile
import threading
import uuid
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from autoagent.agent.run import Shared
from autoagent.api.batch.rows import Row, Turn, run_row
from autoagent.core.environment import load_settings
from autoagent.core.errors import AgentError, Halt, UsageError
from autoagent.core.events import Spent, ignore
from autoagent.core.settings import Settings
from autoagent.core.text import one_line
from autoagent.core.threads import background
from autoagent.model.budget import Budget, Request
from autoagent.model.connection import Connection
from autoagent.sources.web.client import Pace
from autoagent.workspace.state import Usage

try:
    import distributed
except ImportError:
    raise UsageError('--scheduler needs the dask extra: pip install ".[dask]"') from None

ANSWER_SECONDS = 900
dask: Any = distributed  # it is not typed


def _packed(folder: Path) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            archive.write(path, path.relative_to(folder))
    return file.getvalue()


def _unpack(data: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # Documents come back as they went, and here they are links to the user's own.
        wanted = [name for name in archive.namelist() if not (name.startswith("sources/") and (folder / name).exists())]
        archive.extractall(folder, wanted)


class _RemoteBudget(Budget):
    """On a worker: asks the batch before every call, and tells it afterwards what the call cost."""

    def __init__(self, settings: Settings, desk: str, row: str) -> None:
        super().__init__(settings)
        self._client, self._row, self._call = dask.get_client(), row, threading.local()
        self._desk = dask.Queue(desk, client=self._client)
        self._desk.put({"say": "start", "row": row})

    @contextmanager
    def hold(self, request: Request) -> Iterator[int]:
        ticket = uuid.uuid4().hex
        answers = dask.Queue(ticket, client=self._client)
        self._desk.put({"say": "hold", "row": self._row, "ticket": ticket, "request": vars(request)})
        answer = answers.get(ANSWER_SECONDS)
        answers.close()
        if "halt" in answer:
            raise Halt(*answer["halt"])
        self.used, (self.steps, self.tokens, self.cost) = Usage(**answer["used"]), answer["limits"]
        self._call.spent = Spent(0, None, 0)
        try:
            yield answer["room"]
        finally:
            spent = self._call.spent
            self._desk.put(
                {"say": "spent", "row": self._row, "ticket": ticket, "spent": [spent.tokens, spent.cost, spent.steps]}
            )

    def add(self, spent: Spent) -> None:
        self._call.spent = spent


def _work(goal: str, folder: bytes, options: dict[str, Any], desk: str, row: str, turn: Turn) -> tuple[bytes, str]:
    """Runs on a worker, with the worker's own keys. Its rows share one connection, so a model loads once."""
    try:
        settings = load_settings(options)
    except AgentError as error:
        return folder, str(error)
    kept = vars(dask.get_worker()).setdefault("autoagent", {})
    model = repr([settings.model, settings.base_url, settings.context_window])
    connection, pace = kept.setdefault(model, (Connection(settings, ignore), Pace()))
    with tempfile.TemporaryDirectory() as home:
        _unpack(folder, Path(home))
        shared = Shared(_RemoteBudget(settings, desk, row), connection, None, pace)
        cause = run_row(goal, Path(home), options, shared, turn)
        return _packed(Path(home)), cause


class _Desk:
    """Beside the batch: answers the workers. A call whose worker died is charged at its worst case."""

    def __init__(self, client: Any, budget: Budget) -> None:
        self._client, self._budget = client, budget
        self.queue = dask.Queue(f"autoagent-{uuid.uuid4().hex}", client=client)
        self._open: dict[str, dict[str, SimpleQueue[Spent | None]]] = defaultdict(dict)

    def serve(self) -> None:
        while (message := self.queue.get())["say"] != "close":
            calls = self._open[message["row"]]
            if message["say"] == "hold":
                calls[message["ticket"]] = outcome = SimpleQueue[Spent | None]()
                threading.Thread(target=self._hold, args=(message, outcome), daemon=True).start()
            elif message["say"] == "spent" and message["ticket"] in calls:
                calls.pop(message["ticket"]).put(Spent(*message["spent"]))
            else:  # the row starts again or has ended, so its open calls are lost
                while calls:
                    calls.popitem()[1].put(None)

    def _hold(self, message: dict[str, Any], outcome: SimpleQueue[Spent | None]) -> None:
        budget, request = self._budget, Request(**message["request"])
        answers = dask.Queue(message["ticket"], client=self._client)
        try:
            with budget.hold(request) as room:
                answers.put(
                    {"room": room, "used": vars(budget.used), "limits": [budget.steps, budget.tokens, budget.cost]}
                )
                budget.add(outcome.get() or Spent(request.prompt + room, request.cost(room) or None, request.steps))
        except Halt as halt:
            answers.put({"halt": [halt.status, str(halt)]})


@contextmanager
def open_cluster(address: str, options: dict[str, Any], budget: Budget) -> Iterator[Callable[[Row, Turn], str]]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot reach a Dask scheduler at {address} ({one_line(str(error), 150)}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise UsageError(f"The scheduler at {address} has no workers. Start one: dask worker {address}") from None
        desk = _Desk(client, budget)
        serving = background(desk.serve)

        def work(row: Row, turn: Turn) -> str:
            time_left = {"max_time": max(1.0, budget.seconds_left)} if math.isfinite(budget.seconds_left) else {}
            name = row.folder.name
            try:
                task = client.submit(
                    _work, row.goal, _packed(row.folder), options | time_left, desk.queue.name, name, turn, pure=False
                )
                folder, cause = task.result()
            except Exception as error:
                return f"The worker failed: {type(error).__name__}: {one_line(str(error), 200)}"
            finally:
                desk.queue.put({"say": "end", "row": name})
            _unpack(folder, row.folder)
            return str(cause)

        yield work
        desk.queue.put({"say": "close"})
        serving.result()
