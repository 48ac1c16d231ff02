"""Errors by who can mend them. Anything else is our bug, and surfaces."""

import errno

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class AgentError(Exception):
    """An error whose message names the cause and the next step."""


class Mistake(AgentError):
    """The model can mend it, and is told how."""


class Refused(AgentError):
    """The world refused, and the model is told what."""


class UsageError(AgentError):
    """Wrong usage or settings, for the user to mend."""


class Halt(AgentError):
    """Ends the run with a status."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class StorageError(Exception):
    """The index cannot be read or written. No AgentError, since nothing may carry on past it."""


class Interrupted(BaseException):
    """SIGTERM, raised the way Ctrl-C is, so that no handler mistakes it for a fault."""
