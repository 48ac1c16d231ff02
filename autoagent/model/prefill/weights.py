"""Decides whether this machine gains from prefilling, and keeps each model's weights for it in the cache folder."""

import glob
import os
import platform
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from autoagent.core.events import Emit, Notice
from autoagent.core.text import digest

FORMAT = 1  # of the folder
UNSUITED = "unsuited"  # the only file for a model that the graph does not fit
SAMPLES, SAMPLE_BYTES = 16, 4096
# As multiples of the model file's size. The weights take up to two, and the engine needs as many of memory for itself.
MEMORY_NEEDED, DISK_NEEDED = 6, 4
CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def _memory() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(installed, int(CONTAINER_MEMORY.read_text()))
    return installed


def _machine_gains(model_file: Path) -> bool:
    """On a GPU or on Arm, llama.cpp has fast kernels of its own."""
    if sys.platform != "linux" or platform.machine() != "x86_64":
        return False
    try:
        import xllamacpp
    except (ImportError, OSError):  # the engine says why, when it starts
        return False
    return len(xllamacpp.get_device_info()) == 1 and _memory() >= MEMORY_NEEDED * model_file.stat().st_size


def _folder_for(model_file: Path) -> Path:
    """Named by samples of the content, so that a copied cache is not made anew."""
    size, samples = model_file.stat().st_size, b""
    with model_file.open("rb") as file:
        for index in range(SAMPLES):
            file.seek(size * index // SAMPLES)
            samples += file.read(SAMPLE_BYTES)
    return user_cache_path("autoagent") / "prefill" / f"{model_file.stem}.{digest(repr((FORMAT, size, samples)))}"


def _make(model_file: Path, folder: Path, emit: Emit) -> None:
    """The folder appears only when it is whole. It replaces those of earlier files of the same name."""
    from autoagent.model.prefill.convert import convert

    scratch = folder.with_suffix(".partial")
    for old in [scratch, *folder.parent.glob(f"{glob.escape(model_file.stem)}.{'?' * len(digest(''))}")]:
        shutil.rmtree(old, ignore_errors=True)
    needed = DISK_NEEDED * model_file.stat().st_size
    if shutil.disk_usage(folder.parent).free < needed:
        raise OSError(f"{folder.parent} needs {needed / 1e9:.1f} GB free")
    scratch.mkdir()
    try:
        if not convert(model_file, scratch, emit):
            (scratch / UNSUITED).touch()
        scratch.replace(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def weights_for(model_file: Path, emit: Emit) -> Path | None:
    """Their folder, made on first use. None where llama.cpp should read the prompts itself."""
    if not _machine_gains(model_file):
        return None
    try:
        folder = _folder_for(model_file)
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.is_dir():
                    _make(model_file, folder, emit)
    except OSError as error:
        emit(Notice(f"The model reads at half its speed, since it could not be prepared ({error})."))
        return None
    except (ValueError, LookupError, NotImplementedError):  # gguf cannot read it; the engine can, or says why not
        return None
    return None if (folder / UNSUITED).exists() else folder
