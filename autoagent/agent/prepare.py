"""What may come before the first step: clarifying the goal, and choosing a plan."""

from contextlib import suppress

from autoagent.agent.approval import Ask
from autoagent.agent.schema import TEXT
from autoagent.core.command import Schema, list_of, object_of
from autoagent.core.errors import Refused
from autoagent.core.events import Assumed, Emit, Noted
from autoagent.core.prompts import prompt, section
from autoagent.core.text import one_line
from autoagent.model.client import Model

MOST_QUESTIONS = 6
BRANCHES = 3
BEAM = 2
GOOD_ENOUGH = 8
Plan = list[str]


def _list_of(items: Schema, model: Model, least: int, most: int) -> Schema:
    return list_of(items, least, most if model.guided else 0)


def clarify(goal: str, model: Model, ask: Ask | None, emit: Emit) -> None:
    """One question at a time, until nothing is unclear or the user says to assume."""
    schema = object_of({"unclear": _list_of(object_of({"question": TEXT, "assumption": TEXT}), model, 0, 3)})
    answers: dict[str, str] = {}
    while len(answers) < MOST_QUESTIONS:
        known = section("Already answered", "\n".join(f"- {question} {answer}" for question, answer in answers.items()))
        points = []
        with suppress(Refused):
            points = model.ask_json(prompt("clarify", goal=goal, answers=known), "clarify", schema, 400)["unclear"]
        points = [point for point in points if point["question"] not in answers]
        if not points:
            return
        listed = "Still unclear:\n" + "".join(f"- {one_line(point['question'], 200)}\n" for point in points)
        first = points[0]["question"]
        answer = ask(f"{listed}{one_line(first, 200)} (or type assume): ") if ask else None
        if not answer or answer.strip().lower().rstrip(".") in ("", "assume", "a"):
            assumed = [one_line(f"{point['question']} {point['assumption']}", 400) for point in points]
            for text in assumed:
                emit(Assumed(text))
            emit(Noted(section("Assume", "\n".join(assumed)).strip(), "assumptions"))
            return
        answers[first] = answer.strip()
        emit(Noted(f"{one_line(first, 200)} {answer.strip()}", f"told:answer:{len(answers)}", by_user=True))


def _branch(goal: str, plan: Plan, model: Model) -> list[tuple[int, Plan]]:
    """Several outlines, or several ways to flesh one out, best first."""
    steps = _list_of(TEXT, model, 1, 5)
    task = "make this outline concrete" if plan else "outline the work"
    text = prompt("propose", goal=goal, plan=section("Outline", "\n".join(plan)), count=BRANCHES, task=task)
    schema = object_of({"plans": _list_of(object_of({"steps": steps}), model, 1, BRANCHES)})
    plans = [one["steps"][:8] for one in model.ask_json(text, "propose", schema, 700)["plans"][:BRANCHES]]
    listed = "\n".join(f"plan{n}: {'; '.join(one)}" for n, one in enumerate(plans, 1))
    marks = object_of({f"plan{n}": {"type": "integer", "enum": list(range(1, 11))} for n in range(1, len(plans) + 1)})
    scores = model.ask_json(prompt("score", goal=goal, plans=listed), "score", marks, 60, fast=True)
    return sorted(((scores[f"plan{n}"], one) for n, one in enumerate(plans, 1)), key=lambda pair: -pair[0])


def deliberate(goal: str, model: Model, depth_first: bool) -> Plan:
    """A tree of two levels. Breadth-first expands the best few; depth-first stops at the first good leaf."""
    leaves: list[tuple[int, Plan]] = []
    with suppress(Refused):
        outlines = _branch(goal, [], model)
        for _, outline in outlines if depth_first else outlines[:BEAM]:
            leaves += _branch(goal, outline, model)
            if depth_first and max(leaves)[0] >= GOOD_ENOUGH:
                break
    return max(leaves, key=lambda pair: pair[0], default=(0, list[str]()))[1]


def expand(line: str, model: Model) -> tuple[str, str, list[str]]:
    """A name, a role and goals for one typed line."""
    schema = object_of({"name": TEXT, "role": TEXT, "goals": _list_of(TEXT, model, 1, 5)})
    answer = model.ask_json(prompt("expand", line=line), "expand", schema, 400)
    return one_line(answer["name"], 60), one_line(answer["role"], 300), [one_line(goal) for goal in answer["goals"][:5]]
