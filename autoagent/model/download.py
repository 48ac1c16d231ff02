"""Finds, downloads or makes the embedded model's GGUF file."""

import re
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from autoagent.core.errors import Halt, Refused, UsageError
from autoagent.core.events import Emit
from autoagent.model import hub

BY_MERIT = ("Qwen/Qwen3-4B-GGUF", "ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B")
QUANTISATIONS = ("q4_k_m", "q4_0", "q8_0", "")


def _cache_file(repo: str) -> Path:
    return user_cache_path("autoagent") / "models" / f"{repo.replace('/', '--')}.gguf"


def is_downloaded() -> bool:
    return any(_cache_file(repo).exists() for repo in BY_MERIT)


def _download(repo: str, emit: Emit) -> Path:
    """The final name appears only when the file is whole."""
    target = _cache_file(repo)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_suffix(".partial")
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return target
        names = hub.files_of(repo)
        whole = [name for name in names if name.endswith(".gguf") and not re.search("-of-|mmproj", name)]
        scratch.mkdir(exist_ok=True)
        if whole:
            name = next(name for kind in QUANTISATIONS for name in whole if kind in name.lower())
            file = hub.fetch(repo, name, emit, scratch).resolve()
            if not file.is_relative_to(scratch.resolve()):
                file = Path(shutil.copyfile(file, scratch / "copy"))
        else:
            from autoagent.model.convert import convert

            file = scratch / "converted"
            convert(repo, names, lambda name: hub.fetch(repo, name, emit, scratch), file, emit)
        file.replace(target)
        shutil.rmtree(scratch)
    return target


def model_file(choice: str, emit: Emit) -> tuple[Path, str]:
    """The file and the model's name, for a path, a repository, or nothing."""
    path = Path(choice).expanduser()
    if choice and (path.is_file() or choice.endswith(".gguf") or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", choice)):
        if not path.is_file():
            raise UsageError(f"There is no model file {choice}. Give local:FILE.gguf or local:OWNER/REPO.")
        return path, path.stem
    repos = [choice] if choice else BY_MERIT
    causes = []
    for repo in sorted(repos, key=lambda repo: not _cache_file(repo).exists()):
        try:
            return _cache_file(repo) if _cache_file(repo).exists() else _download(repo, emit), repo
        except Refused as error:
            causes.append(str(error))
    raise Halt("failed", f"{'. '.join(causes)}. Check the connection, or use --model local:FILE or --base-url.")
