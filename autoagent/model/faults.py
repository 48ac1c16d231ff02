"""Reads a provider's error, whatever its shape, and says what to do about it."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from autoagent.core.text import one_line

Kind = Literal["wait", "unreachable", "credit", "key", "overflow", "model", "filtered", "request"]
_NO_CREDIT = re.compile(r"insufficient_quota|credit_balance|spend_limit|billing_not_active|credit balance is too low")
_BAD_KEY = re.compile(r"api[ _]key (?:is )?not valid|api_key_invalid|invalid[ _]api[ _]key|incorrect api key")
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|exceeds the (?:available )?context|"
    r"tokens exceed the configured limit|(?:longer|greater) than the context length|prompt is too long|"
    r"input token count.{0,40}exceeds"
)
_WINDOW = re.compile(
    r"(?:\"n_ctx\": ?|maximum context length is |configured limit of |context size \(|tokens > |"
    r"\(tpm\): limit |context length of (?:only )?|tokens allowed \()([\d,]+)"
)


@dataclass
class Fault(Exception):
    kind: Kind
    message: str
    wait: float = 0.0  # the server's hint
    window: int = 0
    detail: str = ""  # the whole body, in lower case
    spent: float = 0.0  # seconds that were waited for an answer


def retry_hint(headers: Mapping[str, str], text: str = "") -> float:
    """Seconds that the server asks us to wait, or 0."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, TypeError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    found = re.search(
        r"(?:retrydelay\W+|(?:retry|try again) (?:in|after) )(?:(\d+)m(?!s))?(\d+(?:\.\d+)?) ?(ms|s)", text
    )
    return int(found[1] or 0) * 60 + float(found[2]) / (1000 if found[3] == "ms" else 1) if found else 0.0


def _error_of(text: str) -> Any:
    try:
        body = json.loads(text)
    except ValueError:
        return re.sub(r"<[^<>]*>", " ", text[:2000])
    body = body[0] if isinstance(body, list) and body else body
    return body.get("error") or body if isinstance(body, dict) else body


def classify(status: int, text: str, headers: Mapping[str, str]) -> Fault:
    error, detail = _error_of(text), text[:20_000].lower()
    fields = error if isinstance(error, dict) else {"message": error}
    if status == 200 and str(fields.get("code")).isdigit():
        status = int(fields["code"])
    message = f"HTTP {status}: {one_line(str(fields.get('message') or error or 'no message'), 300)}"
    wait, window = retry_hint(headers, detail), _WINDOW.search(detail)
    kind: Kind
    if status == 402 and "retry-after" in headers:  # requests in flight hold the credit
        kind = "wait"
    elif status == 402 or _NO_CREDIT.search(detail):
        kind = "credit"
    elif status == 400 and "content_filter" in detail:
        kind = "filtered"
    elif status in (401, 403) or _BAD_KEY.search(detail):
        kind = "key"
    elif status == 413 or "request too large" in detail or (status != 429 and _OVERFLOW.search(detail)):
        kind = "overflow"
    elif status in (200, 408, 409, 425, 429) or (status >= 500 and not re.search("grammar|json.schema", detail)):
        kind = "wait"
    elif status == 404 and "parameter" not in detail:
        kind = "model"
    else:
        kind = "request"
    return Fault(kind, message, wait, int(window[1].replace(",", "") or 0) if window else 0, detail)
