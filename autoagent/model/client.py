"""A run's model: every call is budgeted, rides out outages, and is validated here."""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from autoagent.core.command import Schema
from autoagent.core.errors import Halt, Refused, UsageError
from autoagent.core.events import Emit, ModelChosen, Spent, Waiting
from autoagent.core.lenient import objects_in
from autoagent.core.settings import Settings, redact
from autoagent.model.budget import Budget, Request
from autoagent.model.connection import Connection
from autoagent.model.dialect import YES_OR_NO, Dialect, Message, simpler_format
from autoagent.model.faults import Fault
from autoagent.model.profile import Profile, profile_of
from autoagent.model.reply import Reply, reply_in
from autoagent.workspace.stores.kept import KeptValues

T = TypeVar("T")
DEFAULT_WINDOW = 32_000
REQUEST_SECONDS = 600
FIRST_CONTACT_SECONDS = 7  # an address that never answered is more likely wrong than down
THINKING_ROOM = 6000  # hosted models may reason before they answer, out of the same cap


class Overflow(Refused):
    """The prompt did not fit. The window has been learned, so a smaller prompt will."""


class Filtered(Refused):
    """The provider will not answer this prompt, though it may answer others."""


def estimate(text: str) -> int:
    """Tokens, roughly. Many tokenizers spend one on each digit."""
    data = text.encode(errors="replace")
    digits = len(data) - len(data.translate(None, b"0123456789"))
    return (len(data) + 2 * digits + (len(data) - len(text)) // 2) // 4 + 4


def _least_tokens(messages: list[Message]) -> int:
    """By characters, since a good tokenizer takes other scripts in far fewer tokens than their bytes suggest."""
    return sum(len(message["content"]) for message in messages) // 4


class Model:
    def __init__(self, connection: Connection, settings: Settings, budget: Budget, emit: Emit) -> None:
        self.connection, self.settings, self.budget, self._emit = connection, settings, budget, emit
        self.stop = threading.Event()
        self._ready = False
        self._longest = 0, 0  # the most prompt tokens reported for a step, and our estimate of that prompt

    def connect(self) -> None:
        """Find out which model this is, and say so."""
        if self._ready:
            return
        endpoint = self.connection.endpoint
        if not endpoint.probed:
            self._patiently(endpoint.probe)
            endpoint.probed = True
            self.connection.answered |= bool(endpoint.server)
        if self.settings.max_cost and not self._priced():
            raise UsageError(
                f"The price of {endpoint.model} is not known, so --max-cost cannot hold. Use --max-tokens."
            )
        self._ready = True
        self._emit(ModelChosen(endpoint.model, endpoint.why, endpoint.embedded))

    def remember_choice(self, kept: KeptValues) -> None:
        """So that the workspace never slips to the embedded model for want of a key."""
        endpoint = self.connection.endpoint
        kept.last_model().set({"model": endpoint.model, "why": endpoint.why, "embedded": endpoint.embedded})

    def _priced(self) -> bool:
        endpoint = self.connection.endpoint
        tables = (self.connection.prices(name) for name in (endpoint.model, self.settings.fast_model) if name)
        return all(prices and prices.cost(1, 1) is not None for prices in tables)

    @property
    def name(self) -> str:
        self.connect()
        return self.connection.endpoint.model

    @property
    def guided(self) -> bool:
        """Whether the server decodes by grammar, so that a narrowed schema costs nothing."""
        self.connect()
        return bool(self.connection.endpoint.server) or self.settings.lead == "on"

    @cached_property
    def profile(self) -> Profile:
        self.connect()
        return profile_of(self.connection.endpoint, self.settings)

    @property
    def window(self) -> int:
        prices = self.connection.prices(self.name)
        endpoint = self.connection.endpoint
        served = 0 if endpoint.is_window_assumed and self.settings.context_window else endpoint.window
        known = [self.settings.context_window, served, self.connection.learned_window]
        stated = any(known[:2])
        return min(size for size in [*known, 0 if stated else (prices and prices.window) or DEFAULT_WINDOW] if size)

    @property
    def room(self) -> int:
        """Estimated tokens that a prompt may have, leaving space for the reply."""
        return int((self.window - min(self.window // 4, 8000)) / max(1.0, self.connection.token_ratio))

    def _named(self, fast: bool) -> str:
        return self.settings.fast_model if fast and self.settings.fast_model else self.name

    def chat(
        self, messages: list[Message], name: str = "", schema: Schema | None = None, cap: int = 1000, fast: bool = False
    ) -> Reply:
        """One reply of about `cap` tokens at most. A request named `step` counts as a step."""
        model = self._named(fast)
        keys = self.settings.keys()
        messages = [{"role": one["role"], "content": redact(one["content"], keys)} for one in messages]
        size = sum(estimate(message["content"]) for message in messages)
        if size > self.room * 1.15:
            raise Overflow(f"The prompt does not fit the model's window of {self.window:,} tokens")
        dialect = self.connection.dialect(model)
        while True:
            wanted = cap + (THINKING_ROOM if dialect.thinks or not self.guided else 0)
            most = min(wanted, self._reply_room(size, schema))
            try:
                reply = self._patiently(partial(self._attempt, model, messages, size, most, name, schema))
            except Overflow:
                if size > self.room or self._reply_room(size, schema) >= most:
                    raise
                continue  # it was the cap that did not fit
            if not reply.is_all_thought or dialect.thinks or not self.guided:
                return reply
            dialect.thinks = True

    def _billed_for(self, schema: Schema | None) -> int:
        """Hosted APIs count a schema as prompt. A grammar is free."""
        return estimate(json.dumps(schema, separators=(",", ":"))) if schema and not self.guided else 0

    def _reply_room(self, size: int, schema: Schema | None) -> int:
        """Some servers count the cap with the prompt, so a margin is left for the error of our estimate."""
        if self.connection.learned_window:
            size += self._billed_for(schema)
        return max(64, self.window - int(size * max(1.0, self.connection.token_ratio) * 1.1) - 64)

    def ask(self, text: str, cap: int = 1000, fast: bool = False) -> str:
        """A plain answer to one prompt."""
        return self.chat([{"role": "user", "content": text}], cap=cap, fast=fast).answer.strip()

    def odds_of_yes(self, messages: list[Message]) -> float:
        """For a yes-or-no question. From a server that tells no odds, 1 or 0."""
        reply = self.chat(messages, YES_OR_NO, cap=1 if self.connection.dialect(self.name).tells_odds else 4)
        yes, no = (
            sum(odds for token, odds in reply.first_words if token.strip().lower() == word) for word in ("yes", "no")
        )
        said = reply.answer.strip()
        if yes + no and not self.connection.dialect(self.name).thinks:
            return yes / (yes + no)
        return float(bool(said) and not re.match(r"\W*no\b", said, re.I))

    def ask_json(
        self, prompt: str | list[Message], name: str, schema: Schema, cap: int = 1000, fast: bool = False
    ) -> dict[str, Any]:
        """An object that fits the schema. Asks twice, then raises Refused."""
        from jsonschema import Draft202012Validator

        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        for attempt in (1, 2):
            reply = self.chat(messages, name, schema, cap * attempt, fast)
            found, problem = objects_in(reply.text)
            for candidate in reversed(found):
                errors = list(Draft202012Validator(schema).iter_errors(candidate))
                if not errors:
                    return dict(candidate)
                problem = errors[0].message[:200]
            if not reply.cut_off:  # a server that enforced the schema would have given no such reply
                self.connection.dialect(self._named(fast)).shows_schema = True
            again = (
                f"\n\nYour last reply could not be used ({problem or 'no JSON'}). Reply with the JSON only, briefly."
            )
            messages = [*messages[:-1], {"role": "user", "content": messages[-1]["content"] + again}]
        raise Refused("the model gave no usable answer")

    def buy(self, path: str, body: dict[str, Any], tokens: int, dollars: float) -> dict[str, Any]:
        """One try at another paid endpoint, such as images, within the budget. The last two are its worst case."""
        self.connect()
        size = estimate(json.dumps(body))
        with self.budget.hold(Request(size + tokens, fee=dollars)):
            try:
                answer = self.connection.post(path, body, min(REQUEST_SECONDS, self.budget.seconds_left))
            except Fault as fault:
                raise Refused(f"{self.connection.endpoint.host} refused {path} ({fault.message}).") from None
            usage, prices = answer.get("usage") or {}, self.connection.prices(body["model"])
            read, written = usage.get("input_tokens") or size, usage.get("output_tokens") or 0
            cost = prices and (prices.cost(read, written) if written else None)
            self.spend(Spent(read + written, cost or (dollars if prices else None), 0))
        return answer

    def spend(self, spent: Spent) -> None:
        self.budget.add(spent)
        self._emit(spent)

    def _attempt(self, model: str, messages: list[Message], size: int, cap: int, name: str, schema: Any) -> Reply:
        connection, steps = self.connection, int(name == "step")
        dialect, prices = connection.dialect(model), connection.prices(model)
        billed = size + self._billed_for(schema)
        worst = int((billed + size * 0.2) * max(1.0, connection.token_ratio)) + 40
        rates = prices.worst_rates(worst) if prices else (0.0, 0.0)
        rates = rates if any(rates) else (connection.billed_rate, 4 * connection.billed_rate)
        with self.budget.hold(Request(worst, cap, *rates, steps)) as room:
            try:
                answer = self._post(
                    dialect, partial(Dialect.body, model=model, messages=messages, cap=room, name=name, schema=schema)
                )
            except Fault as fault:
                if fault.spent:  # the provider may well bill what we gave up on
                    self.spend(Spent(billed, prices.cost(billed, 0) if prices else None, 0))
                if fault.kind == "overflow":
                    raise self._overflow(size, fault.window, room) from None
                if fault.kind == "filtered":
                    raise Filtered("the provider's content filter refused it") from None
                raise
            reply = reply_in(answer)
            usage = answer.get("usage") or {}
            prompt, written = usage.get("prompt_tokens") or billed, usage.get("completion_tokens")
            # Some count their thinking in the total alone.
            written = max(written or estimate(reply.text), (usage.get("total_tokens") or 0) - prompt)
            details = usage.get("prompt_tokens_details") or {}
            cost = usage.get("cost")
            if isinstance(cost, int | float):
                connection.billed_rate = cost / (prompt + written)
            else:
                cached, stored = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
                cost = prices.cost(prompt, written, cached, stored) if prices else None
            dropped = self._dropped(size, _least_tokens(messages), prompt, steps)
            self.spend(Spent(prompt + written, cost, 0 if dropped else steps))
        if dropped:
            raise self._overflow(size, max(2048, 1 << (max(prompt, self._longest[0]) - 1).bit_length()), 0)
        if billed > 500:
            connection.token_ratio = min(3.0, prompt / billed)
        return reply

    def _post(self, dialect: Dialect, body_in: Callable[[Dialect], dict[str, Any]]) -> dict[str, Any]:
        """A refusal that names no cause is tried in simpler forms, and one is kept only if it works."""
        trial = dialect
        while True:
            body = body_in(trial)
            try:
                answer = self.connection.post("/chat/completions", body, min(REQUEST_SECONDS, self.budget.seconds_left))
            except Fault as fault:
                if fault.kind != "request":
                    raise
                if trial.adapt(body, fault.detail):
                    continue
                if "response_format" not in body or dialect.has_worked:
                    raise
                trial = replace(trial, format=simpler_format(body))
                continue
            vars(dialect).update(vars(trial))
            dialect.has_worked |= "response_format" in body
            return answer

    def _dropped(self, size: int, least: int, reported: int, is_step: int) -> bool:
        """Whether the server silently read far less than we sent."""
        if self.connection.endpoint.is_window_assumed:
            self.connection.endpoint.probe_loaded()  # loaded by now
        most, its_size = self._longest
        stalled = (
            is_step and most > 1500 and least > its_size * 1.25 and reported < most * 1.05
        )  # ours grew, its did not
        if is_step and reported > most:
            self._longest = reported, least
        return bool(stalled) or (size > 2500 and 256 < reported < least * 0.45)

    def _overflow(self, size: int, stated: int, reply: int) -> Overflow:
        window = self.window
        if stated and size + reply > stated * 0.9 and stated < window:
            self.connection.learned_window = stated
        else:  # the server tells nothing new, so our estimate was low
            self.connection.learned_window = int(min(window, stated or window, size + window // 4, size * 1.2) * 0.8)
        return Overflow(f"The prompt does not fit the model's window of about {self.window:,} tokens")

    def _patiently(self, attempt: Callable[[], T]) -> T:
        """Try until it works, the fault is one that waiting cannot mend, or patience ends."""
        waited, delay = 0.0, 0.5
        while True:
            self._pause(self.connection.quiet_until - time.monotonic())
            try:
                return attempt()
            except Fault as fault:
                self.budget.check_time()
                self.connection.answered |= fault.kind == "wait"
                unknown = fault.kind == "unreachable" and not self.connection.answered
                if fault.kind not in ("wait", "unreachable") or (unknown and waited >= FIRST_CONTACT_SECONDS):
                    raise Halt("failed", self._explain(fault)) from None
                waited, pause = waited + fault.spent, max(fault.wait, delay)
                if waited + pause > self.settings.patience or (self.connection.endpoint.embedded and waited > 30):
                    raise Halt(
                        "failed", f"The model is still failing after {waited:.0f} s ({fault.message})."
                    ) from None
                self._emit(Waiting(pause, fault.message))
                self.connection.keep_quiet(pause)
                waited, delay = waited + pause, min(delay * 2, 60)

    def _pause(self, seconds: float) -> None:
        if self.stop.wait(max(0.0, min(seconds, self.budget.seconds_left))):
            raise Halt("stopped", "The run has ended.")
        self.budget.check_time()

    def _explain(self, fault: Fault) -> str:
        endpoint = self.connection.endpoint
        return {
            "credit": f"The account has no credit ({fault.message}). {endpoint.key_origin} Check its billing.",
            "key": f"{endpoint.host} refused the key ({fault.message}). {endpoint.key_origin}",
            "model": f"{endpoint.base_url} has no model {endpoint.model} ({fault.message}). Check --model, --base-url.",
            "unreachable": f"Cannot reach {endpoint.base_url} ({fault.message}). Start the server or check --base-url.",
        }.get(fault.kind, f"{endpoint.host} refused the request ({fault.message}).")
