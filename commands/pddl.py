"""Classical planning: the model states the problem, and a planner solves it."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

from autoagent import Mistake, Refused, Session, UsageError, command

SECONDS = 60

if not importlib.util.find_spec("pyperplan"):
    raise UsageError('The pddl pack needs a planner: pip install ".[pddl]"')


@command(effect="read")
def solve_pddl(session: Session, domain_file: str, problem: str) -> str:
    """Get the steps of a plan. `problem` is PDDL text for the STRIPS domain in that file."""
    path = session.files.resolve(domain_file)
    session.files.require(path)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "domain.pddl").write_text(session.files.text(path), "utf-8")
        Path(folder, "problem.pddl").write_text(problem, "utf-8")
        # The planner is under the GPL, so it runs as a program of its own.
        planner = [
            sys.executable,
            "-X",
            "utf8",
            "-m",
            "pyperplan",
            "-s",
            "gbf",
            "-H",
            "hff",
            "domain.pddl",
            "problem.pddl",
        ]
        try:
            done = subprocess.run(planner, cwd=folder, capture_output=True, encoding="utf-8", timeout=SECONDS)
        except subprocess.TimeoutExpired:
            raise Refused(f"No plan was found within {SECONDS} s.") from None
        if done.returncode:
            raise Mistake(f"The planner cannot read that: {done.stderr.strip().splitlines()[-1][:300]}")
        solution = Path(folder, "problem.pddl.soln")
        if not solution.exists():
            raise Mistake("No plan reaches that goal. Check the problem's :init and :goal.")
        steps = solution.read_text("utf-8").splitlines()
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)) or "The goal holds already."
