"""One hard budget for every call of a run: its sub-agents, side calls and resumes included."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from autoagent.core.errors import Halt
from autoagent.core.events import Spent
from autoagent.core.settings import DEFAULT_COST, DEFAULT_STEPS, Settings
from autoagent.core.threads import within
from autoagent.workspace.state import Usage

T = TypeVar("T")
OUT_OF_BUDGET = "the budget ran out"
RESERVE = 0.15  # the share of each limit that is kept for writing up
LEAST_REPLY = 200  # tokens; a call with less room than this is not worth sending


@dataclass(frozen=True)
class Request:
    """The most that a call may use. Prices are dollars a token."""

    prompt: int = 0
    reply: int = 0
    prompt_price: float = 0.0
    reply_price: float = 0.0
    steps: int = 0
    fee: float = 0.0

    def cost(self, reply: int) -> float:
        return self.fee + self.prompt * self.prompt_price + reply * self.reply_price


def _limit(what: str, flag: str) -> Halt:
    return Halt("limit", f"The limit of {what} is reached. Raise it with {flag}.")


class Budget:
    """Calls in flight hold their worst case, so that calls made side by side cannot overshoot together."""

    cause = OUT_OF_BUDGET  # of a gap that it leaves
    can_be_raised = True

    def __init__(self, settings: Settings, used: Usage | None = None) -> None:
        self.steps = settings.continuous_limit or math.inf
        self.tokens = settings.max_tokens or math.inf
        self.cost = (DEFAULT_COST if settings.max_cost is None else settings.max_cost) or math.inf
        self.seconds = settings.max_time or math.inf
        self.used = Usage(**vars(used)) if used else Usage()
        self._began = time.monotonic() - self.used.seconds
        self._held: list[tuple[int, int, float]] = []
        self._changed = threading.Condition()
        self._closed = False
        self._last_step = Request()

    @property
    def seconds_left(self) -> float:
        return self.seconds - (time.monotonic() - self._began)

    @property
    def tokens_left(self) -> float:
        return self.tokens - self.used.tokens

    def close(self) -> None:
        """Stop the runs that share this budget, at their next call or command."""
        self._closed = True

    def is_spent(self) -> bool:
        """Whether not even a small step would fit."""
        cost = self.used.cost or 0
        return (
            self._closed
            or self.seconds_left <= 0
            or self.used.steps >= self.steps
            or self.tokens_left < 1500
            or cost >= self.cost
        )

    def check_time(self) -> None:
        if self._closed:
            raise Halt("stopped", "The work was stopped.")
        if self.seconds_left <= 0:
            raise _limit(f"{self.seconds:g} s", "--max-time")

    def in_time(self, work: Callable[[], T], grace: float = 0.0) -> T:
        """Work that cannot be stopped is left behind when the time is up."""
        self.check_time()
        if math.isinf(self.seconds_left):
            return work()
        try:
            return within(self.seconds_left + grace, work)
        except TimeoutError:
            self.check_time()
            raise

    def nearly_spent(self, *, steps: bool = True) -> bool:
        """True once only the reserve is left: a share of each limit, and enough for two more steps in any case."""
        step, money = self._last_step, self.cost - (self.used.cost or 0)
        if (
            self.tokens_left < self.tokens * RESERVE
            or money < self.cost * RESERVE
            or self.seconds_left < self.seconds * RESERVE
        ):
            return True
        if self.tokens_left < 2 * step.prompt or money < 2 * step.cost(LEAST_REPLY):
            return True
        return steps and self.used.steps > 0 and self.steps - self.used.steps <= min(3, self.steps // 4)

    def _room(self, request: Request) -> int | Halt:
        steps, tokens, cost = (sum(held[n] for held in self._held) for n in range(3))
        least = min(request.reply, LEAST_REPLY)
        if request.steps and self.used.steps + steps + request.steps > self.steps:
            return _limit(f"{self.steps:g} steps", "-l")
        reply = min(request.reply, self.tokens_left - tokens - request.prompt)
        if reply < least:
            return _limit(f"{self.tokens:,.0f} tokens", "--max-tokens")
        money = self.cost - (self.used.cost or 0) - cost - request.cost(0)
        if request.reply_price:
            reply = min(reply, money / request.reply_price)
        if reply < least or money <= 0:
            return _limit(f"${self.cost:g}", "--max-cost")
        return int(reply)

    @contextmanager
    def hold(self, request: Request) -> Iterator[int]:
        """Reserve room for a call, and give the reply's token cap. Raises Halt where the call could overshoot."""
        with self._changed:
            self.check_time()
            while isinstance(room := self._room(request), Halt):
                if not self._held:
                    raise room
                self._changed.wait(1)
                self.check_time()
            held = (request.steps, request.prompt + room, request.cost(room))
            self._held.append(held)
            self._last_step = request if request.steps else self._last_step
        try:
            yield room
        finally:
            with self._changed:
                self._held.remove(held)
                self._changed.notify_all()

    def add(self, spent: Spent) -> None:
        with self._changed:
            self.used.add(spent)


class Share(Budget):
    """One run's part of a budget that others use too. Both must allow a call."""

    def __init__(self, whole: Budget, steps: float, tokens: float, cost: float) -> None:
        super().__init__(Settings())
        self._whole, self.steps, self.tokens, self.cost = whole, steps, tokens, cost

    @property
    def seconds_left(self) -> float:
        return self._whole.seconds_left

    @property
    def tokens_left(self) -> float:
        return min(super().tokens_left, self._whole.tokens_left)

    def check_time(self) -> None:
        self._whole.check_time()
        super().check_time()

    def nearly_spent(self, *, steps: bool = True) -> bool:
        """A run that has used its share may get more, so only the last of its steps call for writing up."""
        is_last = steps and self.steps >= DEFAULT_STEPS and self.steps - self.used.steps <= 3
        return is_last or self._whole.nearly_spent(steps=steps)

    @contextmanager
    def hold(self, request: Request) -> Iterator[int]:
        with super().hold(request) as own, self._whole.hold(replace(request, reply=own)) as room:
            yield room

    def add(self, spent: Spent) -> None:
        super().add(spent)
        self._whole.add(spent)


class Exhausted(Budget):
    """Allows no call, so that a document is written from what is known already."""

    can_be_raised = False

    def __init__(self, cause: str) -> None:
        super().__init__(Settings())
        self.cause = cause

    def check_time(self) -> None:
        raise Halt("limit", self.cause)
