"""Runs Python on a copy of the workspace's files, with no network and no keys. Used by the code pack."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from autoagent import Refused

SECONDS = 30
MEMORY_BYTES = 1_000_000_000
DISK_BYTES = 200_000_000
OUTPUT_BYTES = 20_000
SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/bin", "/usr/local/lib", "/bin", "/lib", "/lib64")
# The program writes only to memory. Its output comes back on stderr, and its files as a tar on stdout.
SCRIPT = f"""
cp -r /run/given/. /run/work && cd /run/work
(ulimit -v {MEMORY_BYTES // 1024}; timeout -k 1 "$3" "$1" -B -u "./$2"; echo "Exit code $?") </dev/null >/tmp/out 2>&1
kill -9 -1 2>/dev/null
tail -c {OUTPUT_BYTES} /tmp/out >&2
tar c . 2>/dev/null | head -c {DISK_BYTES}
"""
Result = tuple[str, dict[str, bytes]]


def unpack(archive: bytes) -> dict[str, bytes]:
    """The regular, visible files of a tar archive."""
    files, size = {}, 0
    try:
        if not archive.endswith(bytes(1024)):  # cut short, so absent files would seem deleted
            raise tarfile.TarError
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            for member in tar:
                name = member.name.removeprefix("./")
                size = size + member.size
                if size > DISK_BYTES:
                    raise tarfile.TarError
                if member.isfile() and "/." not in f"/{name}" and "__pycache__" not in name:
                    files[name] = (tar.extractfile(member) or io.BytesIO()).read()
    except tarfile.TarError:
        raise Refused(f"Its files come to more than {DISK_BYTES // 10**6} MB, so none was kept.") from None
    return files


def _bubblewrap(folder: Path) -> list[str] | None:
    """The command's start, where bubblewrap is installed and allowed to run."""
    program = shutil.which("bwrap")
    if not program:
        return None
    command = [program, "--unshare-all", "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev", "--size", str(DISK_BYTES), "--tmpfs", "/tmp"]
    python = [f"{prefix}/{part}" for prefix in (sys.base_prefix, sys.prefix) for part in ("bin", "lib", "pyvenv.cfg")]
    for path in dict.fromkeys([*SYSTEM, *python]):
        command += ["--ro-bind-try", path, path]
    command += ["--ro-bind", str(folder), "/run/given", "--size", str(DISK_BYTES), "--tmpfs", "/run/work"]
    command += ["--remount-ro", "/dev", "--remount-ro", "/", "--setenv", "PATH", "/usr/bin:/bin"]
    command += ["--setenv", "PYTHONPATH", "/run/work", "--setenv", "OPENBLAS_NUM_THREADS", "1"]
    return command if subprocess.run([*command, "true"], capture_output=True, env={}).returncode == 0 else None


def _in_monty(folder: Path, file: str, seconds: int) -> Result:
    try:
        import pydantic_monty as monty
    except ImportError:
        raise Refused('There is no sandbox, so no code runs. Install bubblewrap, or: pip install ".[code]"') from None
    printed = monty.CollectString(OUTPUT_BYTES)
    mount = monty.MountDir(virtual_path="/work", host_path=folder, mode="read-write", write_bytes_limit=DISK_BYTES)
    limits: monty.ResourceLimits = {"max_feed_duration_secs": seconds, "max_memory": MEMORY_BYTES}
    ending = "Exit code 0"
    try:
        with monty.Monty() as pool, pool.checkout(limits=limits) as sandbox:
            sandbox.feed_run((folder / file).read_text("utf-8-sig"), mount=mount, print_callback=printed)
    except monty.MontyError as error:
        ending = f"{error}\nThis sandbox runs one file, in a subset of Python.\nExit code 1"
    found = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
    return printed.output + ending, {name: data for name, data in files.items() if "/." not in f"/{name}"}


def execute(folder: Path, file: str, seconds: int = SECONDS) -> Result:
    """What the program printed, and the files as it left them."""
    command = _bubblewrap(folder)
    if not command:
        return _in_monty(folder, file, seconds)
    command += ["sh", "-c", SCRIPT, "sh", sys.executable, file, str(seconds)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds + 20, env={})
    except subprocess.TimeoutExpired:
        raise Refused(f"It was stopped after {seconds} s.") from None
    output = done.stderr[-OUTPUT_BYTES:].decode(errors="replace").strip()
    return output.replace("Exit code 124", f"Stopped after {seconds} s."), unpack(done.stdout)
