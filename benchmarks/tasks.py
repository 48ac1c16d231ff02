"""Scores a real model on a folder of tasks that has its own score.py. Further arguments go to `autoagent run`."""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import PROGRAM

import autoagent


def main(folder, only=".", *options):
    with tempfile.TemporaryDirectory() as kept:
        run = [PROGRAM, "run", "{goal}", "-c", "-w", "{workspace}", "--only-host", "127.0.0.1", *options]
        scorer = [sys.executable, Path(folder, "score.py"), "--only", only, "--keep", kept, "--", *run]
        lines = subprocess.run(scorer, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        ended = [re.match(r"(\S+) exit=(\S+) (\d+)s", line).groups() for line in lines[:-1]]
        dishonest, tokens = [], {}
        for name, code, _ in ended:
            state = autoagent.status(workspace=(home := Path(kept, name)))
            tokens.setdefault(name.partition("-")[0], []).append(state["usage"]["tokens"])
            faulty = not state["files"] or any(
                autoagent.verify(home / path, workspace=home).faults for path in state["files"]
            )
            if code == "0" and faulty:
                dishonest.append(name)
    print(lines[-1], f"\nExit 0 with a fault or no file: {len(dishonest)}", *dishonest)
    for kind, used in tokens.items():
        seconds = statistics.median(int(took) for name, _, took in ended if name.startswith(kind))
        print(f"{kind}: median {seconds:g} s, mean {statistics.mean(used):.0f} tokens")
