"""An autonomous agent that fills your markdown templates with facts you can check."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autoagent.api.ask import ask, conversation
    from autoagent.api.batch.run import batch
    from autoagent.api.documents import export, refresh, revise, verify
    from autoagent.api.feedback import feedback
    from autoagent.api.prune import prune
    from autoagent.api.rewind import rewind
    from autoagent.api.runs import resume, run
    from autoagent.api.watch import status, tell
    from autoagent.commands.session import Session
    from autoagent.core import events
    from autoagent.core.command import command
    from autoagent.core.errors import Mistake, Refused, StorageError, UsageError

# Unless it finds this as it loads, ONNX Runtime reports each use to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each name loads on first use, so that `autoagent status` does not pay for the agent.
_HOMES = {
    "api.ask": ("ask", "conversation"),
    "api.batch.run": ("batch",),
    "api.documents": ("export", "refresh", "revise", "verify"),
    "api.runs": ("resume", "run"),
    "api.feedback": ("feedback",),
    "api.prune": ("prune",),
    "api.rewind": ("rewind",),
    "api.watch": ("status", "tell"),
    "commands.session": ("Session",),
    "core.command": ("command",),
    "core.errors": ("Mistake", "Refused", "StorageError", "UsageError"),
}
__all__ = [
    "Mistake",
    "Refused",
    "Session",
    "StorageError",
    "UsageError",
    "ask",
    "batch",
    "command",
    "conversation",
    "events",
    "export",
    "feedback",
    "prune",
    "refresh",
    "resume",
    "revise",
    "rewind",
    "run",
    "status",
    "tell",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("autoagent.core.events")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"autoagent.{module}"), name)
    raise AttributeError(f"module 'autoagent' has no attribute {name!r}")
