"""Renders a page that needs JavaScript. Chromium has no network of its own: we make each request for it."""

import shutil
import socket
import threading
from contextlib import suppress
from typing import Any

from autoagent.core.errors import AgentError, Refused
from autoagent.core.settings import Settings
from autoagent.core.text import one_line
from autoagent.core.threads import within
from autoagent.sources.web.network import Network

MAX_REQUESTS = 150
SECONDS = 45
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
PASSED_ON = ("content-type", "access-control-allow-origin", "access-control-allow-headers")


def find_chromium(settings: Settings) -> str | None:
    """None leaves the choice to Playwright."""
    named = settings.secret("AUTOAGENT_CHROMIUM", trusted=True)
    names = [named] if named else ["chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def _load(playwright: Any, url: str, network: Network, executable: str | None) -> str:
    allowance = threading.Semaphore(MAX_REQUESTS)

    def answer(route: Any) -> None:
        request = route.request
        try:
            if request.resource_type in ("image", "media", "font") or not allowance.acquire(blocking=False):
                raise Refused("not needed for the text")
            if request.method == "GET":
                response = network.get(request.url)
            else:
                kind = {"Content-Type": request.headers.get("content-type", "")}
                response = network.hop(request.method, request.url, data=request.post_data_buffer, headers=kind)
        except AgentError:
            route.abort()
        else:
            headers = {name: response.headers[name] for name in PASSED_ON if name in response.headers}
            route.fulfill(status=response.status, headers=headers, body=response.body)

    # Whatever slips past the routes, such as a web socket, meets a proxy port where nothing listens.
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        proxy = {"server": f"http://127.0.0.1:{dead_end.getsockname()[1]}", "bypass": "<-loopback>"}
        with playwright.chromium.launch(executable_path=executable, args=FLAGS, proxy=proxy) as browser:
            context = browser.new_context(service_workers="block", accept_downloads=False)
            context.route("**/*", answer)
            page = context.new_page()
            page.goto(url, wait_until="load", timeout=20_000)
            with suppress(Exception):  # a page that polls is never idle
                page.wait_for_load_state("networkidle", timeout=5000)
                page.wait_for_function("document.body.innerText.trim().length > 30", timeout=3000)
            return str(page.content())


def render(url: str, network: Network, settings: Settings) -> str:
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        raise Refused(
            'it needs JavaScript; installing the browser extra would help: pip install ".[browser]"'
        ) from None

    def work() -> str:
        with sync_playwright() as playwright:
            return _load(playwright, url, network, find_chromium(settings))

    try:
        return within(SECONDS, work)
    except (Error, TimeoutError) as error:
        cause = one_line(str(error), 100) or "it took too long"
        raise Refused(f"it needs JavaScript, and Chromium failed ({cause}); is Chromium installed?") from None
