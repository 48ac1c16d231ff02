"""What the benchmarks share: a scripted model, invented text, and ways to time a process."""

import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from stage import Stage

PROGRAM = str(Path(sys.executable).with_name("autoagent"))
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
WORDS = ["".join(parts) for parts in itertools.islice(itertools.product(_SYLLABLES, repeat=3), 0, 300_000, 10)]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(rng, count):
    """Invented words, as unevenly common as real ones."""
    return " ".join(rng.choices(WORDS, cum_weights=_WEIGHTS, k=count))


def prose(seed, characters):
    rng = random.Random(seed)
    return "\n\n".join(
        " ".join(f"{words(rng, 14).capitalize()}." for _ in range(5)) for _ in range(characters // 495 + 1)
    )


@contextmanager
def staged():
    with tempfile.TemporaryDirectory() as home:
        stage, before = Stage(Path(home)), Path.cwd()
        os.environ.update(stage.environment)
        os.chdir(home)
        try:
            yield stage
        finally:
            os.chdir(before)
            stage.close()


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def process(*command):
    """Wall seconds, processor seconds and peak megabytes of a program. It must not crash."""
    # Through a small helper, because a child's peak memory starts at its parent's.
    helper = (
        "import os, subprocess, sys, time; t = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); _, code, use = os.wait4(child.pid, 0);"
        "print(time.perf_counter() - t, use.ru_utime + use.ru_stime, use.ru_maxrss / 1024, code >> 8)"
    )
    done = subprocess.run([sys.executable, "-S", "-c", helper, *map(str, command)], capture_output=True, text=True)
    *figures, code = map(float, done.stdout.split())
    assert code in (0, 3), done.stderr
    return figures


def cli(stage, *arguments):
    return process(PROGRAM, *arguments, "-w", stage.root)


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.1f} ms"
