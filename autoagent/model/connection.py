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
    from requests import Response, Session

MOST_CONNECTIONS = 64
ACCOUNT = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


def _fault_of(error: Exception) -> Fault:
    """A connection that was never made tells of a wrong address. One that broke tells of a bad moment."""
    from urllib3.exceptions import MaxRetryError

    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    was_never_made = bool(error.args) and isinstance(error.args[0], MaxRetryError)
    return Fault("unreachable" if was_never_made else "wait", str(cause))


class Connection:
    """Opens on first use, so that work which needs no model starts none."""

    def __init__(self, settings: Settings, emit: Emit, last: ModelChosen | None = None) -> None:
        self._settings, self._emit, self._last = settings, emit, last
        self._lock = threading.RLock()
        self._stack = ExitStack()
        self._endpoint: Endpoint | None = None
        self._session: Session | None = None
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

    def _open_session(self) -> "Session":
        import requests

        session = self._stack.enter_context(requests.Session())
        session.trust_env = False  # or .netrc would replace the key
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=MOST_CONNECTIONS))
        url = self.endpoint.base_url
        proxy = proxy_for(url)
        if proxy:
            session.proxies = {"all": proxy}
        if url.startswith("https") and certificates():
            tls_context()  # says what is wrong with them, if anything is
            session.verify = certificates()
        session.headers["Authorization"] = f"Bearer {self.endpoint.key or 'none'}"
        session.headers["Content-Type"] = "application/json"
        session.headers.update({header: os.environ[name] for name, header in ACCOUNT.items() if os.environ.get(name)})
        return session

    def _send(self, path: str, body: dict[str, Any], seconds: float) -> "Response":
        with self._lock:
            session = self._session = self._session or self._open_session()
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        endpoint = self.endpoint
        with endpoint.engine.ready_for(body) if endpoint.engine else nullcontext(endpoint.base_url) as base_url:
            return session.post(base_url.rstrip("/") + path, content, timeout=seconds + 1)

    def post(self, path: str, body: dict[str, Any], seconds: float) -> dict[str, Any]:
        """One attempt. Raises Fault."""
        import requests

        try:
            response = within(seconds, partial(self._send, path, body, seconds))
        except (TimeoutError, requests.Timeout):
            raise Fault("wait", f"no answer within {seconds:.0f} s", spent=seconds) from None
        except requests.RequestException as error:
            raise _fault_of(error) from None
        self.answered = True
        text = redact(response.content.decode(errors="replace"), self._settings.keys())
        if not response.ok:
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
