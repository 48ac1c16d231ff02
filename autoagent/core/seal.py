"""Seals show that what a workspace stores was put there by this user, and did not come with a download."""

import hmac
import json
import os
import secrets
from contextlib import suppress

from platformdirs import user_config_path


def _secret() -> bytes:
    """Empty where none can be kept."""
    path = user_config_path("autoagent") / "seal"
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            fresh = path.with_name(f"seal-{secrets.token_hex(8)}")
            try:
                with open(fresh, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(secrets.token_hex(32))
                with suppress(FileExistsError):  # another process was first
                    path.hardlink_to(fresh)
            finally:
                fresh.unlink(missing_ok=True)
        return path.read_bytes()
    return b""


def seal(*values: object) -> str:
    """Without a secret, it matches no other seal."""
    return hmac.new(_secret() or secrets.token_bytes(32), json.dumps(values).encode(), "sha256").hexdigest()[:32]
