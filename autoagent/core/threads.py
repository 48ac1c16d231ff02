"""Concurrency on daemon threads, so that a stop never waits for a request in flight."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def background(work: Callable[[], R]) -> Future[R]:
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within(seconds: float, work: Callable[[], R]) -> R:
    """The result of `work`, or TimeoutError however slowly a server drips."""
    return background(work).result(seconds)


def side_by_side(work: Callable[[T], R], items: Sequence[T], workers: int = 8) -> list[R]:
    """Map in order. After an error no new item starts, and it is raised once the others have ended."""
    if len(items) < 2 or workers < 2:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = work(item)
        finally:
            waiting.clear()

    try:
        futures = [background(drain) for _ in range(min(workers, len(items)))]
        wait(futures)
    finally:
        waiting.clear()
    for future in futures:
        future.result()
    return [results[index] for index in range(len(items))]
