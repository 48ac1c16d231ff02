"""The proxy and the certificates that the environment names. A .env file can set neither."""

import base64
import os
import ssl
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from autoagent.core.errors import UsageError
from autoagent.core.text import is_this_machine

BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


def proxy_for(url: str) -> str:
    """Empty where the request goes direct."""
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all", "")
    if not proxy or is_this_machine(url) or proxy_bypass(parts.netloc):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def proxy_headers(proxy: SplitResult) -> dict[str, str]:
    login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    return {"Proxy-Authorization": f"Basic {base64.b64encode(login).decode()}"} if proxy.username else {}


def certificates() -> str:
    """The file or folder of trusted certificates, or nothing for the usual ones."""
    for name in (name for name in BUNDLES if os.environ.get(name)):
        if not Path(os.environ[name]).exists():
            raise UsageError(f"{name} names {os.environ[name]}, which does not exist.")
        return os.environ[name]
    return ""


def tls_context() -> ssl.SSLContext:
    path = certificates()
    try:
        if path and Path(path).is_dir():
            return ssl.create_default_context(capath=path)
        return ssl.create_default_context(cafile=path or None)
    except ssl.SSLError as error:
        raise UsageError(f"{path} holds no usable certificates ({error.reason}).") from None
