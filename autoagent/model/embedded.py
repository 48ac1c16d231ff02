"""The embedded model: finds or makes its GGUF file, and serves it on loopback with a random key."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from autoagent.core.errors import Halt, Refused, UsageError
from autoagent.core.events import Emit
from autoagent.core.text import one_line
from autoagent.model import hub

BY_MERIT = ("Qwen/Qwen3-4B-GGUF", "ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B")
QUANTISATIONS = ("q4_k_m", "q4_0", "q8_0", "")
WINDOW = 8192
OTHERS = "Another model needs OPENAI_API_KEY, or --base-url for a server such as Ollama."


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


@contextmanager
def serve(choice: str, window: int, emit: Emit) -> Iterator[tuple[str, str, str]]:
    """Gives the base URL, the key and the model's name. The engine ends with us, however we end."""
    if not find_spec("xllamacpp"):
        raise UsageError(
            f"The embedded engine, xllamacpp, is not installed; it has no build for some systems. {OTHERS}"
        )
    path, name = model_file(choice, emit)
    key = secrets.token_urlsafe(24)
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, "-P", str(Path(__file__).with_name("engine.py"))]
        pipe = subprocess.PIPE
        engine = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, start_new_session=True)
        with engine:
            try:
                assert engine.stdin and engine.stdout
                job = {"path": str(path), "window": window or WINDOW, "key": key}
                print(json.dumps(job), file=engine.stdin, flush=True)
                address = next((line.strip() for line in engine.stdout if line.startswith("http://")), "")
                if not address:
                    log.seek(0)
                    cause = one_line(log.read().decode(errors="replace").strip().rpartition("\n")[2], 200)
                    if cause.startswith(("ImportError", "OSError")):
                        advice = " Install libgomp (on Debian, libgomp1)." if "libgomp" in cause else ""
                        raise UsageError(f"The embedded engine cannot start here ({cause}).{advice} {OTHERS}")
                    raise UsageError(f"The embedded engine cannot load {path} ({cause}). Is it a whole GGUF file?")
                yield f"{address}/v1", key, name
            finally:
                engine.kill()
