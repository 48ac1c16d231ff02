"""Model files from Hugging Face: the cache first, and a download only after naming it."""

import logging
from pathlib import Path
from typing import Any

from autoagent.core.errors import Refused
from autoagent.core.events import Emit, Progress

ANNOUNCE_BYTES = 10_000_000


def cached(repo: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repo, name)
    except ValueError:  # not a repository's name
        return None
    return Path(path) if isinstance(path, str) else None


def _unavailable(repo: str, error: Exception) -> Refused:
    return Refused(f"Hugging Face does not serve {repo} ({type(error).__name__})")


def files_of(repo: str) -> list[str]:
    from huggingface_hub import list_repo_files

    try:
        return list_repo_files(repo)
    except Exception as error:  # the hub's and its HTTP client's errors share no base class
        raise _unavailable(repo, error) from None


def fetch(repo: str, name: str, emit: Emit, cache_dir: Path | None = None) -> Path:
    """The hub's client writes to a temporary name, so an interruption leaves no broken file."""
    path = cached(repo, name)
    if path:
        return path
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from tqdm import tqdm

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)

    furthest = 0

    class Report(tqdm):  # type: ignore[misc]
        """Xet counts on two bars at once, the bytes received and the bytes written."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.received = kwargs.get("initial", 0)
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.received += int(n or 0)
            if size > ANNOUNCE_BYTES and self.received > furthest:
                furthest = self.received
                emit(Progress(what, min(furthest, size), size))

    try:
        size = get_hf_file_metadata(hf_hub_url(repo, name)).size or 0
        what = f"Downloading {repo} ({size / 1e6:,.0f} MB)"
        if size > ANNOUNCE_BYTES:
            emit(Progress(what, 0, size))
        return Path(hf_hub_download(repo, name, cache_dir=cache_dir, tqdm_class=Report))
    except Exception as error:
        raise _unavailable(repo, error) from None
