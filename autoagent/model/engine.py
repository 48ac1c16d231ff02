"""The embedded engine: llama.cpp in a child process, on loopback with a random key. It starts when a call needs it."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from autoagent.core.errors import Halt, UsageError
from autoagent.core.text import one_line
from autoagent.core.threads import background
from autoagent.model.faults import Fault
from autoagent.model.prompt_cache import PromptCache
from autoagent.workspace.versions import write_atomically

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


class Engine:
    """It ends with us, however we end."""

    def __init__(self, model_file: Path, window: int) -> None:
        self.key = secrets.token_urlsafe(24)
        self._model_file, self._window = model_file, window or WINDOW
        self._prompts = PromptCache(model_file, self._window, self._request)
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
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("engine_process.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
            env=BRIEF_SPINNING | HUGE_PAGES | os.environ,
        )
        job = {"path": str(self._model_file), "window": self._window, "key": self.key, "cache": self._prompts.make()}
        print(json.dumps(job), file=process.stdin, flush=True)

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

    def _request(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """The engine's answer, which is empty where it refuses."""
        import httpx2

        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {self.key}"}
        try:
            response = httpx2.request(
                method, self.address + path, json=body, headers=headers, timeout=None, trust_env=False
            )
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

    @contextmanager
    def ready_for(self, body: dict[str, Any]) -> Iterator[str]:
        """Gives the base URL, once the engine has read the request's worked examples. One request at a time."""
        with self._busy:
            self._prompts.load_examples_of(body)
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
