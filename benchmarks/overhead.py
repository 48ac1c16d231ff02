"""Our own cost beside smolagents', against a model that answers at once: 300 steps, each reading a file of 8 KB."""

import bisect
import itertools
import json
import statistics
import time
from pathlib import Path

from common import PROGRAM, cli, ms, process, prose, staged, table
from stage import DONE, Answer, do

STEPS = 300


def tool_call(call):
    name, args = ("final_answer", {"answer": "Done."}) if call is DONE else (call["name"], call["args"])
    calls = [{"id": "1", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}]
    message = {"role": "assistant", "content": "", "tool_calls": calls}
    return Answer({"choices": [{"message": message}], "usage": {"prompt_tokens": 1, "completion_tokens": 1}})


def shared(old, new):
    """The length of the common prefix."""
    return bisect.bisect(range(1, len(old) + 1), False, key=lambda size: old[:size] != new[:size])


def job(stage, peer, steps):
    """A repeated prefix of the prompt is billed at a tenth, as with a provider's cache."""
    moves = itertools.chain((do("read_file", file=f"{n}.txt") for n in range(steps)), itertools.repeat(DONE))
    seen = {"last": "", "billed": 0.0, "times": []}

    def chat(body):
        seen["times"].append(time.perf_counter())
        text = json.dumps([body.get("tools"), body["messages"]])
        same = shared(seen["last"], text)
        seen.update(last=text, billed=seen["billed"] + len(text) - 0.9 * same, first=seen.get("first", len(text)))
        stage.requests.clear()
        return tool_call(next(moves)) if peer else next(moves)

    stage.gate, began = chat, time.perf_counter()
    if peer:
        _, cpu, memory = process(peer, Path(__file__).with_name("peer_smolagents.py"), stage.root)
    else:
        _, cpu, memory = cli(stage, "run", "Read the files", "-c", "-l", "0")
    return seen | {"start": seen["times"][0] - began, "cpu": cpu, "memory": memory}


def measure(peer):
    with staged() as stage:
        short = [job(stage, peer, 0) for _ in range(7)]
        quick = (
            []
            if peer
            else [[PROGRAM, "--help"], *([PROGRAM, *one, "-w", stage.root] for one in (["status"], ["tell", "Hi"]))]
        )
        starts = [ms(statistics.median(process(*command)[0] for _ in range(7))) for command in quick]
        for n in range(STEPS):
            stage.put(f"{n}.txt", prose(n, 7700))
        long = job(stage, peer, STEPS)
    early, late = (ms((long["times"][first + 50] - long["times"][first]) / 50) for first in (20, 250))
    return {
        "Start to first request": ms(statistics.median(one["start"] for one in short)),
        "`--help`, `status`, `tell`": ", ".join(starts),
        "First prompt, characters": f"{short[0]['first']:,}",
        "Processor time a step": ms((long["cpu"] - statistics.median(one["cpu"] for one in short)) / STEPS),
        "Wall time a step, steps 20–70 and 250–300": f"{early}, {late}",
        "Billed, million characters": f"{long['billed'] / 1e6:.1f}",
        "Peak memory": f"{long['memory']:.0f} MB",
    }


def main(peer=""):
    columns = [measure(""), *([measure(peer)] if peer else [])]
    table(
        ["", "autoagent", "smolagents"][: len(columns) + 1],
        ([name, *(one[name] for one in columns)] for name in columns[0]),
    )
