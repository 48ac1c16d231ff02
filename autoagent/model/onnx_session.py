"""Runs a graph on ONNX Runtime, on threads that Python waits for. A daemon thread inside it would abort the exit."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import onnxruntime

from autoagent.core.errors import Halt, Refused
from autoagent.core.text import one_line

Inputs = dict[str, Any]


class OnnxSession:
    def __init__(self, graph: bytes | Path, *, threads_each: int = 1, at_once: int = 1) -> None:
        """Raises Refused for a graph that is missing or damaged."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads_each
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # llama.cpp needs the cores next
        self._threads = ThreadPoolExecutor(at_once)
        opening = self._start(onnxruntime.InferenceSession, graph, options, ["CPUExecutionProvider"])
        try:
            self._session = opening.result()
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise Refused(one_line(str(error), 200)) from error

    def _start(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return self._threads.submit(work, *arguments)
        except RuntimeError:  # it was closed, or Python is exiting
            raise Halt("stopped", "The run has ended.") from None

    def run(self, inputs: Inputs) -> Any:
        """The graph's outputs."""
        return self.run_each([inputs])[0]

    def run_each(self, batch: Iterable[Inputs]) -> list[Any]:
        running = [self._start(self._session.run, None, inputs) for inputs in batch]
        return [one.result() for one in running]

    def close(self) -> None:
        """Waits for the work in hand."""
        self._threads.shutdown()
