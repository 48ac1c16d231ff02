"""Carries requests to an endpoint, and remembers what the server taught us. Runs may share one."""

import json
import os
import threading
import time
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from autoagent.core.events import Emit, ModelChosen
from autoagent.core.proxies import certificates, proxy_for, tls_context
from autoagent.core.settings import Settings, redact
from autoagent.core.threads import within
from autoagent.model.dialect import Dialect
from autoagent.model.endpoint import Endpoint, open_endpoint
from autoagent.model.faults import Fault, classify
from autoagent.model.prices import Prices

if TYPE_CHECKING:
    from httpx2 import Client, Response

ACCOUNT = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


class Connection:
    """Opens on first use, so that work which needs no model starts none."""

    def __init__(self, settings: Settings, emit: Emit, last: ModelChosen | None = None) -> None:
        self._settings, self._emit, self._last = settings, emit, last
        self._lock = threading.RLock()
        self._stack = ExitStack()
        self._endpoint: Endpoint | None = None
        self._client: Client | None = None
        self._dialects: dict[str, Dialect] = {}
        self._prices: dict[str, Prices] = {}
        self.learned_window = 0
        self.token_ratio = 1.0  # reported prompt tokens for each estimated one
        self.billed_rate = 0.0  # dollars a token, by the provider's own last figure
        self.answered = False
        self.quiet_until = 0.0  # a rate limit holds for everyone on this connection

    @property
    def endpoint(self) -> Endpoint:
        with self._lock:
            if self._endpoint is None:
                self._endpoint = self._stack.enter_context(open_endpoint(self._settings, self._emit, self._last))
            return self._endpoint

    def dialect(self, model: str) -> Dialect:
        return self._dialects.setdefault(model, Dialect.of(self.endpoint))

    def prices(self, model: str) -> Prices | None:
        """None for a model on the user's own server, which costs nothing."""
        with self._lock:
            if model not in self._prices and not (self.endpoint.server or self.endpoint.embedded):
                self._prices[model] = Prices(model.removeprefix("models/"), self.endpoint.base_url)
            return self._prices.get(model)

    def _open_client(self) -> "Client":
        from httpx2 import Client

        url = self.endpoint.base_url
        headers = {"Authorization": f"Bearer {self.endpoint.key or 'none'}", "Content-Type": "application/json"}
        headers |= {header: os.environ[name] for name, header in ACCOUNT.items() if os.environ.get(name)}
        client = Client(
            headers=headers,
            trust_env=False,
            follow_redirects=True,
            proxy=proxy_for(url) or None,
            verify=tls_context() if certificates() and url.startswith("https") else True,
        )
        return self._stack.enter_context(client)

    def _send(self, path: str, body: dict[str, Any], seconds: float) -> "Response":
        with self._lock:
            client = self._client = self._client or self._open_client()
        content, endpoint = json.dumps(body, ensure_ascii=False).encode(errors="replace"), self.endpoint
        with endpoint.engine.ready_for(body) if endpoint.engine else nullcontext(endpoint.base_url) as base_url:
            return client.post(base_url.rstrip("/") + path, content=content, timeout=seconds + 1)

    def post(self, path: str, body: dict[str, Any], seconds: float) -> dict[str, Any]:
        """One attempt. Raises Fault."""
        import httpx2

        try:
            response = within(seconds, partial(self._send, path, body, seconds))
        except (TimeoutError, httpx2.TimeoutException):
            raise Fault("wait", f"no answer within {seconds:.0f} s", spent=seconds) from None
        except httpx2.RequestError as error:
            raise Fault("unreachable" if isinstance(error, httpx2.ConnectError) else "wait", str(error)) from None
        self.answered = True
        text = redact(response.content.decode(errors="replace"), self._settings.keys())
        if not response.is_success:
            raise classify(response.status_code, text, response.headers)
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or answer.get("error"):
            raise classify(200, text, {})
        return answer

    def keep_quiet(self, seconds: float) -> None:
        self.quiet_until = max(self.quiet_until, time.monotonic() + seconds)

    def close(self) -> None:
        self._stack.close()
