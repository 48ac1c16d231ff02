"""The embedded engine: llama.cpp in a child process, on loopback with a random key. It starts when a call needs it."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from autoagent.core.errors import Halt, Refused, UsageError
from autoagent.core.events import Emit, Notice
from autoagent.core.text import one_line
from autoagent.core.threads import background, cores
from autoagent.model.faults import Fault
from autoagent.model.prompt_cache import ExampleLoader, PromptCache
from autoagent.workspace.versions import write_atomically

if TYPE_CHECKING:
    from httpx2 import Client

WINDOW = 8192
OTHERS = "Another model needs OPENAI_API_KEY, or --base-url for a server such as Ollama."
# Threads that spin while they wait stall for minutes once another program wants their core.
BRIEF_SPINNING = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "1000"}
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # loading is mostly page faults


class ModelFacts(NamedTuple):
    window: int
    parameters: float
    chat_template: str


def check_installed() -> None:
    if not find_spec("xllamacpp"):
        raise UsageError(
            f"The embedded engine, xllamacpp, is not installed; it has no build for some systems. {OTHERS}"
        )


def _threads() -> int:
    """Beyond a few cores, every second one is usually a sibling thread, which only slows decoding."""
    return cores() if cores() <= 4 else cores() // 2


class Engine:
    """It ends with us, however we end."""

    def __init__(self, model_file: Path, window: int, prefill_weights: Path | None, emit: Emit) -> None:
        self.key = secrets.token_urlsafe(24)
        self._model_file, self._window = model_file, window or WINDOW
        self._prefill_weights, self._emit = prefill_weights, emit
        self._prompts = PromptCache(model_file, self._window)
        self._stack = ExitStack()
        self._shared: BinaryIO | None = None
        self._process: subprocess.Popen[str] | None = None
        self._address: Future[str] | None = None
        self._is_closed = False
        self._starting, self._busy = threading.Lock(), threading.Lock()

    def start(self) -> Future[str]:
        """Returns at once, while the model loads."""
        with self._starting:
            if self._is_closed:
                raise Halt("stopped", "The run has ended.")
            if not self._address:
                self._address = self._launch()
            return self._address

    @property
    def address(self) -> str:
        return self.start().result()

    def _launch(self) -> Future[str]:
        log = tempfile.TemporaryFile()  # noqa: SIM115 (the thread below closes it)
        if self._prefill_weights:
            self._shared = self._stack.enter_context(os.fdopen(os.memfd_create("prefill"), "r+b"))
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("engine_process.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
            pass_fds=[self._shared.fileno()] if self._shared else [],
            env=BRIEF_SPINNING | HUGE_PAGES | os.environ,
        )
        job = {"path": str(self._model_file), "window": self._window, "key": self.key, "cache": self._prompts.make()}
        print(json.dumps(job | {"threads": _threads()}), file=process.stdin, flush=True)

        def wait_for_address() -> str:
            assert process.stdout
            with log:
                for line in process.stdout:
                    if line.startswith("http://"):
                        return str(line.strip())
                log.seek(0)
                raise self._why_it_failed(log.read().decode(errors="replace"))

        return background(wait_for_address)

    def _why_it_failed(self, log: str) -> UsageError:
        cause = one_line(log.strip().rpartition("\n")[2], 200)
        if cause.startswith(("ImportError", "OSError")):
            advice = " Install libgomp (on Debian, libgomp1)." if "libgomp" in cause else ""
            return UsageError(f"The embedded engine cannot start here ({cause}).{advice} {OTHERS}")
        return UsageError(f"The embedded engine cannot load {self._model_file} ({cause}). Is it a whole GGUF file?")

    @cached_property
    def _client(self) -> "Client":
        import httpx2

        client = httpx2.Client(headers={"Authorization": f"Bearer {self.key}"}, timeout=None, trust_env=False)
        return self._stack.enter_context(client)

    def _request(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """The engine's answer, which is empty where it refuses."""
        import httpx2

        content = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            response = self._client.request("POST" if content else "GET", self.address + path, content=content)
        except httpx2.RequestError as error:
            raise Fault("wait", f"the embedded engine does not answer ({error})") from None
        return dict(response.json()) if response.is_success else {}

    def facts(self) -> ModelFacts:
        """Kept beside the model's prompts, so that only its first use has to load it to learn them."""
        file = self._prompts.folder / "facts.json"
        with suppress(OSError, ValueError, TypeError):
            return ModelFacts(*json.loads(file.read_bytes()))
        served = self._request("/v1/models")["data"][0]["meta"]
        facts = ModelFacts(served["n_ctx"], served["n_params"], self._request("/props").get("chat_template", ""))
        with suppress(OSError):
            write_atomically(file, json.dumps(facts).encode())
        return facts

    @cached_property
    def _read_ahead(self) -> Callable[[dict[str, Any]], None]:
        """All of each prompt where prefilling works, and else only its worked examples."""
        self.start()
        if self._prefill_weights and self._shared:
            from autoagent.model.prefill.network import Network
            from autoagent.model.prefill.reader import Prefill
            from autoagent.model.prefill.slot import Slot

            try:
                network = self._stack.enter_context(closing(Network(self._prefill_weights, _threads())))
                slot = Slot(self._request, self._prompts.folder, self._shared)
                prefill = Prefill(network, slot, self._prompts, self._window)
                prefill.check_against_the_engine()
            except (OSError, Refused) as error:
                self._emit(Notice(f"The model reads at half its speed, since prefilling failed ({error})."))
            else:
                return prefill.read_ahead
        return ExampleLoader(self._prompts, self._request).read_ahead

    @contextmanager
    def ready_for(self, body: dict[str, Any]) -> Iterator[str]:
        """Gives the base URL, once all that can be read ahead of the request has been. One request at a time."""
        with self._busy:
            self._read_ahead(body)
            yield f"{self.address}/v1"

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        if self._process:
            self._process.kill()
            self._process.wait()
            for pipe in filter(None, [self._process.stdin, self._process.stdout]):
                with suppress(OSError):
                    pipe.close()
        self._stack.close()
