"""Carries requests to an endpoint on the openai SDK, and remembers what the server taught us. Runs may share one."""

import json
import threading
import time
from contextlib import ExitStack
from typing import Any

from autoagent.core.events import Emit, ModelChosen
from autoagent.core.proxies import certificates, proxy_for, tls_context
from autoagent.core.settings import Settings, redact
from autoagent.core.threads import within
from autoagent.model.dialect import Dialect
from autoagent.model.endpoint import Endpoint, open_endpoint
from autoagent.model.faults import Fault, classify
from autoagent.model.prices import Prices


class Connection:
    """Opens on first use, so that work which needs no model starts none."""

    def __init__(self, settings: Settings, emit: Emit, last: ModelChosen | None = None) -> None:
        self._settings, self._emit, self._last = settings, emit, last
        self._lock = threading.RLock()
        self._stack = ExitStack()
        self._endpoint: Endpoint | None = None
        self._client: Any = None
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

    def post(self, path: str, body: dict[str, Any], seconds: float) -> dict[str, Any]:
        """One attempt. Raises Fault."""
        import openai

        with self._lock:
            if not self._client:
                endpoint = self.endpoint
                http = openai.DefaultHttpxClient(
                    trust_env=False,
                    proxy=proxy_for(endpoint.base_url) or None,
                    verify=tls_context() if certificates() and endpoint.base_url.startswith("https") else True,
                )
                client = openai.OpenAI(
                    base_url=endpoint.base_url, api_key=endpoint.key or "none", max_retries=0, http_client=http
                )
                self._client = self._stack.enter_context(client)
        # Sent as bytes: the SDK's typed methods walk every message again on each call.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        options = {"timeout": seconds + 1, "headers": {"Content-Type": "application/json"}}
        keys = self._settings.keys()
        try:
            raw = within(seconds, lambda: self._client.post(path, cast_to=bytes, content=content, options=options))
        except openai.APIStatusError as error:
            self.answered = True
            raise classify(error.status_code, redact(error.response.text, keys), error.response.headers) from None
        except (TimeoutError, openai.APITimeoutError):
            raise Fault("wait", f"no answer within {seconds:.0f} s", spent=seconds) from None
        except openai.APIConnectionError as error:
            kind = type(error.__cause__).__name__
            raise Fault("unreachable" if kind == "ConnectError" else "wait", f"{error.__cause__ or error}") from None
        self.answered = True
        text = redact(raw.decode(errors="replace"), keys)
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
