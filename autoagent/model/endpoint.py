"""Chooses the model, and asks its server what it can do."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from autoagent.core.errors import UsageError
from autoagent.core.events import Emit, ModelChosen, Notice
from autoagent.core.proxies import proxy_for, proxy_headers, tls_context
from autoagent.core.settings import Settings
from autoagent.core.text import is_this_machine
from autoagent.model.engine import Engine, check_installed
from autoagent.model.faults import Fault

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "gpt-6.1-terra"
NEARBY = {"ollama": ("Ollama", "http://localhost:11434/v1"), "lms": ("LM Studio", "http://localhost:1234/v1")}
LEAST_WINDOW = 4096
HOSTED = ("openai.com", "azure.com", "anthropic.com", "googleapis.com", "deepseek.com")


@dataclass
class Endpoint:
    """`server` is set for those that decode by grammar: llama.cpp, ollama, vllm or lmstudio."""

    base_url: str
    model: str
    why: str
    key: str = field(default="", repr=False)
    key_origin: str = ""
    engine: Engine | None = None
    server: str = ""
    window: int = 0
    parameters: float = 0.0
    chat_template: str = ""
    probed: bool = False
    is_window_assumed: bool = False  # until a model is loaded, which tells it

    @property
    def embedded(self) -> bool:
        return self.engine is not None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_local(self) -> bool:
        return is_this_machine(self.base_url)

    def get(self, url: str) -> dict[str, Any]:
        """A JSON object from the server, or an empty one where it has no such page."""
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

        # A probe must not follow a redirect with the key.
        parts = urlsplit(url)
        proxy = urlsplit("" if self.is_local else proxy_for(url))
        if parts.scheme == "https":
            host = proxy.netloc.rpartition("@")[2] or parts.netloc
            connection: HTTPConnection = HTTPSConnection(host, timeout=5, context=tls_context())
            if proxy.netloc:
                connection.set_tunnel(parts.netloc, headers=proxy_headers(proxy))
        else:
            connection = HTTPConnection(parts.netloc, timeout=5)
        try:
            connection.request("GET", parts.path, headers={"Authorization": f"Bearer {self.key or 'none'}"})
            response = connection.getresponse()
            if response.status == 503 and (self.is_local or not self.model):
                raise Fault("wait", "the server is still loading its model")
            body = json.loads(response.read(20_000_000)) if response.status == 200 else {}
            return body if isinstance(body, dict) else {}
        except (OSError, HTTPException, ValueError) as error:
            # A server that may hold a small model must be asked before we choose how to treat it.
            if isinstance(error, ConnectionRefusedError) or (isinstance(error, OSError) and not self.model):
                raise Fault("unreachable", getattr(error, "strerror", None) or str(error)) from None
            return {}
        finally:
            connection.close()

    def probe(self) -> None:
        """Learn the served model, its size and its window. Raises Fault while the server is down."""
        if self.engine:
            self.server = "llama.cpp"
            self.window, self.parameters, self.chat_template = self.engine.facts()
            return
        if self.model and self.host.endswith(HOSTED):
            return
        served = [one for one in self.get(f"{self.base_url}/models").get("data") or [] if isinstance(one, dict)]
        self.model = self.model or _only_model(served, self.base_url)
        entry = next((one for one in served if one.get("id") == self.model), served[0] if len(served) == 1 else {})
        meta = entry.get("meta") or {}
        self.window = meta.get("n_ctx") or entry.get("max_model_len") or entry.get("context_length") or 0
        self.server = {"llamacpp": "llama.cpp", "vllm": "vllm"}.get(entry.get("owned_by", ""), "")
        sized = re.search(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z])", self.model.lower())
        if not self.window:
            self._probe_native()
        if self.server == "llama.cpp":
            self.chat_template = str(self.get(f"{self.base_url.removesuffix('/v1')}/props").get("chat_template", ""))
        if self.server and not self.parameters:
            named = float(sized[1]) * (1e9 if sized[2] == "b" else 1e6) if sized else 0.0
            self.parameters = meta.get("n_params") or named

    def _probe_native(self) -> None:
        root = self.base_url.removesuffix("/v1")
        settings = self.get(f"{root}/props").get("default_generation_settings")
        if settings:
            self.server, self.window = "llama.cpp", settings.get("n_ctx", 0)
        elif "models" in self.get(f"{root}/api/ps"):
            is_cloud = self.host.endswith("ollama.com") or bool(re.search(r"[:-]cloud$", self.model))
            self.server = "" if is_cloud else "ollama"  # its cloud enforces no schema, and tells no window
        elif self.get(f"{root}/api/v1/models").get("models"):
            self.server = "lmstudio"
        self.probe_loaded()

    def probe_loaded(self) -> None:
        """Ollama and LM Studio tell the window of loaded models only, and may cut a prompt silently."""
        root, window = self.base_url.removesuffix("/v1"), 0
        if self.server == "ollama":
            loaded = self.get(f"{root}/api/ps").get("models") or []
            for mine in (one for one in loaded if one.get("name") in (self.model, f"{self.model}:latest")):
                window = mine.get("context_length") or 0
                size = re.fullmatch(r"([\d.]+)([BM])", mine.get("details", {}).get("parameter_size", ""))
                if size:
                    self.parameters = float(size[1]) * (1e9 if size[2] == "B" else 1e6)
        elif self.server == "lmstudio":
            models = self.get(f"{root}/api/v1/models").get("models") or []
            instances = [(model, one) for model in models for one in model.get("loaded_instances") or []]
            for _, mine in (pair for pair in instances if self.model in (pair[0].get("key"), pair[1].get("id"))):
                window = mine.get("config", {}).get("context_length") or 0
        else:
            return
        self.window, self.is_window_assumed = window or LEAST_WINDOW, not window


def _only_model(served: list[dict[str, Any]], base_url: str) -> str:
    names = [str(one.get("id")) for one in served if "embed" not in str(one.get("id"))]
    if len(names) != 1:
        found = (
            f"serves {', '.join(names[:10])}" if names else "lists no models (is the key right? does it end in /v1?)"
        )
        raise UsageError(f"{base_url} {found}. Name one with --model.")
    return names[0]


def _remote(settings: Settings) -> Endpoint:
    key, url = settings.variables.get("OPENAI_API_KEY"), settings.base_url or OPENAI_URL
    if key and not re.fullmatch(r"[!-~]+", key.value):
        raise UsageError(f"OPENAI_API_KEY in {key.origin} has spaces or unusual characters. Paste it again.")
    origin = "No key is set: set OPENAI_API_KEY."
    foreign = "" if settings.trusts("base_url") else settings.origins["base_url"].origin
    if key and foreign and key.origin != foreign:
        origin = f"The key from {key.origin} is not sent to a base URL from {foreign}: pass --base-url."
        key = None
    elif key:
        hidden = f", and hides the one in {key.shadows}" if key.shadows else ""
        origin = f"OPENAI_API_KEY came from {key.origin}{hidden}."
    if settings.model:
        why = f"named in {settings.origins['model'].origin}" if "model" in settings.origins else "named by --model"
        if url != OPENAI_URL:
            why += f", at {url}"
    else:
        why = f"served at {url}" if url != OPENAI_URL else "OPENAI_API_KEY is set, and no model is named"
    model = settings.model or (OPENAI_MODEL if url == OPENAI_URL else "")
    return Endpoint(url, model, why, key.value if key else "", origin)


@contextmanager
def open_endpoint(settings: Settings, emit: Emit, last: ModelChosen | None = None) -> Iterator[Endpoint]:
    """`last` is the model that this workspace ran on before."""
    asked_local = settings.model == "local" or settings.model.startswith("local:")
    if not asked_local and (settings.base_url or settings.secret("OPENAI_API_KEY")):
        yield _remote(settings)
        return
    if settings.model and not asked_local:
        raise UsageError(f"The model {settings.model} needs OPENAI_API_KEY or --base-url. Or use --model local.")
    if last and not last.embedded and not asked_local:
        raise UsageError(
            f"This workspace last ran on {last.model}, but neither OPENAI_API_KEY nor a base URL is set. "
            "Set one, or choose the embedded model with --model local."
        )
    from autoagent.model.download import model_file
    from autoagent.model.prefill.weights import weights_for

    why = "embedded, as --model asks" if asked_local else "embedded, since no key or base URL is set"
    for program, (title, address) in NEARBY.items():
        if not asked_local and shutil.which(program):
            emit(Notice(f"{title} is installed. To use one of its models, pass --base-url {address} --model NAME."))
    check_installed()
    file, name = model_file(settings.model.partition(":")[2], emit)
    prefill_weights = weights_for(file, emit) if settings.prefill == "auto" else None
    with closing(Engine(file, settings.context_window, prefill_weights, emit)) as engine:
        yield Endpoint("http://127.0.0.1/v1", name, why, engine.key, engine=engine)  # its port is known once it runs
