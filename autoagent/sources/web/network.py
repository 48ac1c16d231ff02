"""The network rules, and the one way that anything is downloaded."""

import ipaddress
import re
import socket
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from autoagent.core.errors import Mistake, Refused
from autoagent.core.proxies import certificates, proxy_for
from autoagent.core.settings import Settings
from autoagent.core.text import one_line
from autoagent.core.threads import within
from autoagent.model.faults import retry_hint

if TYPE_CHECKING:
    from urllib.robotparser import RobotFileParser

    import requests

USER_AGENT = "autoagent/0.1 (an autonomous research agent, fetching pages for its user{contact})"
REDIRECTS = (301, 302, 303, 307, 308)
PAUSES = (1, 4)  # seconds before each further try at a page that is throttled
LONGEST_PAUSE = 30
MAX_DOWNLOAD_BYTES = 20_000_000  # after decompression
MAX_REDIRECTS = 8
DEADLINE_SECONDS = 40


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes


def address(url: str) -> tuple[str, int]:
    """The host and port, read by the parser that will make the connection."""
    from urllib3.util import parse_url

    try:
        parts = parse_url(url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.host or parts.auth or "\\" in url:
        raise Mistake(f"{one_line(url, 200)} is not a web address. Give a full http or https URL, with no password.")
    return parts.host.strip("[]").rstrip(".").lower(), parts.port or (443 if parts.scheme == "https" else 80)


def _names(pattern: str, url: str, subdomains: bool) -> bool:
    """Whether a host as the user typed it, perhaps with a scheme or port, covers this URL."""
    host, port = address(url)
    typed = re.sub(r"^\w+://|^\*\.", "", pattern.strip().lower()).partition("/")[0]
    with_port = re.fullmatch(r"(\[.*\]|[^:]+):(\d+)", typed)
    name = (with_port[1] if with_port else typed).strip("[]").rstrip(".")
    if with_port and int(with_port[2]) != port:
        return False
    return host == name or (subdomains and host.endswith(f".{name}"))


@cache
def _hardened() -> Any:
    with warnings.catch_warnings(action="ignore"):  # it warns that SOCKS support is missing
        import requests_hardened.ip_filter
    return requests_hardened


def _refusal(host: str, error: Exception) -> Refused:
    if isinstance(error, _hardened().ip_filter.InvalidIPAddress):
        return Refused(f"{host} is a private address; the user can open it with --allow-host")
    advice = {
        "SSLError": "; for a company's own certificates, set REQUESTS_CA_BUNDLE",
        "ProxyError": "; check HTTPS_PROXY",
    }
    return Refused(f"{host} cannot be reached ({type(error).__name__}{advice.get(type(error).__name__, '')})")


def _check_public(url: str) -> None:
    """Before a proxy is handed the name. One that only the proxy can look up is the proxy's to judge."""
    host, port = address(url)
    try:
        found = [str(one[4][0]) for one in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        if "." not in host or host.endswith((".local", ".internal", ".localhost", ".lan", ".home.arpa")):
            raise _hardened().ip_filter.InvalidIPAddress(host) from None
        return
    for one in found:
        _hardened().ip_filter.get_ip_address(one, port, allow_loopback=False)


def _session(url: str, private: bool) -> "requests.Session":
    proxy = proxy_for(url)
    if proxy and not private:
        _check_public(url)
    config = _hardened().Config(
        ip_filter_enable=not (private or proxy),
        ip_filter_allow_loopback_ips=False,
        never_redirect=True,
        default_timeout=(8, 20),
    )
    session: requests.Session = _hardened().Manager(config).get_session()
    session.trust_env = False  # or it would send the passwords in .netrc
    session.proxies = {"all": proxy} if proxy else {}
    session.verify = certificates() or True
    session.headers["User-Agent"] = USER_AGENT.format(contact="")
    session.get_redirect_target = lambda resp: None  # type: ignore[method-assign]  # or it reads the body unbounded
    return session


def redirected(response: Response) -> str:
    """Where it leads, or nothing."""
    if response.status not in REDIRECTS or "location" not in response.headers:
        return ""
    try:
        url = urljoin(response.url, response.headers["location"].encode("latin-1").decode(errors="replace"))
        address(url)
    except (ValueError, Mistake):
        raise Refused("it redirects to something that is not a web address") from None
    return url


def send(method: str, url: str, *, private: bool = True, **options: Any) -> Response:
    """One hop, bounded in size and time. `private` allows private addresses: for endpoints that the user set."""
    import requests

    host, deadline = address(url)[0], time.monotonic() + DEADLINE_SECONDS

    def download() -> Response:
        with _session(url, private) as session, session.request(method, url, stream=True, **options) as response:
            body = bytearray()
            for chunk in response.iter_content(65536):
                body += chunk
                if len(body) > MAX_DOWNLOAD_BYTES:
                    raise Refused(f"it is larger than the limit of {MAX_DOWNLOAD_BYTES // 10**6} MB")
                if time.monotonic() > deadline:
                    raise TimeoutError
            return Response(url, response.status_code, response.headers, bytes(body))

    try:
        return within(DEADLINE_SECONDS, download)
    except (TimeoutError, requests.Timeout):
        raise Refused(f"{host} did not answer in time") from None
    except (requests.RequestException, ValueError, OSError) as error:
        raise _refusal(host, error) from None


class Network:
    def __init__(self, settings: Settings) -> None:
        self._offline, self._only = settings.offline, settings.only_host
        self._own = settings.allow_host
        self._opened = [*settings.allow_host, *(self._only if settings.trusts("only_host") else [])]
        contact = " ".join(settings.secret("AUTOAGENT_CONTACT").encode("ascii", "ignore").decode().split())
        self._agent = {"User-Agent": USER_AGENT.format(contact=f"; {contact}" if contact else "")}
        self._robots: dict[str, RobotFileParser] = {}

    def is_named(self, url: str) -> bool:
        """Whether the user named this host, which opens it even if it is private."""
        return any(_names(pattern, url, subdomains=False) for pattern in self._opened)

    def check(self, url: str) -> None:
        host = address(url)[0]
        if self._offline:
            raise Refused("this run is offline")
        if self._only and not self.is_named(url) and not any(_names(one, url, subdomains=True) for one in self._only):
            raise Refused(f"{host} is not among the hosts that this run may open ({', '.join(self._only)})")

    def permits(self, url: str) -> bool:
        try:
            self.check(url)
        except (Refused, Mistake):
            return False
        return True

    def pin(self, url: str) -> str:
        """HOST:PORT:ADDRESS, checked, for another program that must not look the name up again."""
        self.check(url)
        host, port = address(url)
        try:
            found = ipaddress.ip_address(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][4][0])
            if not self.is_named(url):
                found = _hardened().ip_filter.get_ip_address(str(found), port, allow_loopback=False)[0]
        except (OSError, ValueError) as error:
            raise _refusal(host, error) from None
        return f"{host}:{port}:{found if found.version == 4 else f'[{found}]'}"

    def hop(self, method: str, url: str, **options: Any) -> Response:
        self.check(url)
        options["headers"] = self._agent | dict(options.get("headers") or {})
        return send(method, url, private=self.is_named(url), **options)

    def _patiently(self, url: str) -> Response:
        for pause in PAUSES:
            response = self.hop("GET", url)
            if response.status != 429 or (wait := max(pause, retry_hint(response.headers))) > LONGEST_PAUSE:
                return response
            time.sleep(wait)
        return self.hop("GET", url)

    def _allows_robots(self, url: str) -> bool:
        """A site whose robots.txt cannot be read has no rules."""
        from urllib.robotparser import RobotFileParser

        rules_url = urljoin(url, "/robots.txt")
        if rules_url not in self._robots:
            rules = RobotFileParser()
            try:
                rules.parse(self.get(rules_url).body[:500_000].decode(errors="replace").splitlines())
            except Refused:
                rules.parse([])
            self._robots[rules_url] = rules
        return self._robots[rules_url].can_fetch("autoagent", url)

    def get(self, url: str, as_crawler: bool = False) -> Response:
        """Follows redirects, checking each hop. Raises Refused for anything but success."""
        for _ in range(MAX_REDIRECTS + 1):
            self.check(url)
            if (
                as_crawler
                and not any(_names(one, url, subdomains=False) for one in self._own)
                and not self._allows_robots(url)
            ):
                raise Refused("the site's robots.txt asks agents not to read it")
            response = self._patiently(url)
            url = redirected(response)
            if not url:
                if response.status >= 300:
                    advice = (
                        "; setting AUTOAGENT_CONTACT to your e-mail address may help" if response.status == 429 else ""
                    )
                    raise Refused(f"the server answered HTTP {response.status}{advice}")
                return response
        raise Refused(f"it redirects more than {MAX_REDIRECTS} times")
