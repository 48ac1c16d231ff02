import itertools
import json
import threading

import pytest
from stage import DONE, Answer, Text, do, write
from test_brief import brief

import autoagent

CONTEXT = "# Tides\n## Learn them\n### Abstract\nQUAY.\n### Success Metrics\nOne.\n"
CONTEXT += "### Deliverables\nNotes.\n### Guidance\nBrief.\n"


def test_the_answer_is_the_reason_and_the_first_prompt_is_small(stage):
    stage.script = [do("task_complete", reason="It is [bold]42[/oops].")]
    assert stage.cli("run", "What", "is", "it?", "-c") == 0
    assert "It is [bold]42[/oops]." in stage.out
    assert len(stage.steps[0]) < 3600
    assert "Model: scripted (named in the environment, at http" in stage.out


def test_the_prompt_only_grows_at_its_end_until_it_folds_and_recall_brings_results_back(stage):
    for n in range(30):
        stage.put(f"{n}.txt", f"File {n} is about boats. " * 300 + "The keeper was Maud." * (n == 1))
    stage.run("Read", *(do("read_file", file=f"{n}.txt") for n in range(30)), do("recall", query="keeper"))
    breaks = sum(not after.startswith(before) for before, after in itertools.pairwise(stage.steps))
    assert breaks == len(stage.of("folded")) <= 3
    assert "Maud" not in stage.steps[-2]
    assert "Maud" in stage.steps[-1]


def test_a_context_scopes_files_and_memory(stage):
    stage.put("facts.txt", "SECRETIVE detail.")
    stage.run(
        "Study tides and write report.md",
        do("create_context", name="tides", data="# Bare\n"),
        do("create_context", name="tides", data=CONTEXT),
        [do("read_file", file="facts.txt"), write("notes.md"), write("report.md"), write("./root.md")],
        lambda _: (
            stage.put("contexts/tides/context.md", CONTEXT.replace("QUAY", "ESTUARY")) or do("get_current_context")
        ),
        do("evaluate_context", name="Tides", data="Good."),
        do("close_context", name="tides", data="SUMMED up."),
        do("list_contexts"),
    )
    assert "### Abstract" in stage.outputs[0]
    assert "ESTUARY" in stage.steps[4]
    assert "closed. SUMMED" in stage.outputs[-2]
    assert all(map(stage.get, ["contexts/tides/notes.md", "contexts/tides/evaluation-1.md", "report.md", "root.md"]))
    assert "SUMMED" in stage.steps[-1]
    assert "SECRETIVE" not in stage.steps[-1]


def test_the_users_context_template_is_the_one_that_counts(stage):
    stage.put("contexts/context_template.md", "# {name}\n\n## Budget\n\n{how much}\n")
    stage.run(
        "Study",
        do("create_context", name="a", data=CONTEXT),
        do("create_context", name="a", data="# A\n## Budget\nLow\n"),
    )
    assert '"## Budget" is missing' in stage.outputs[0]
    assert "is current" in stage.outputs[1]


def test_sub_agents_run_side_by_side_and_wait_for_those_they_need(stage):
    both = threading.Barrier(2, timeout=20)

    def child(prompt):
        name = prompt.split("sub-agent ")[1].split(",")[0]
        if name == "sum":
            return [write("sum.md", " ".join(word for word in prompt.split() if word.startswith("FOUND"))), DONE]
        both.wait()
        return do("task_complete", reason=f"FOUND-{name}")

    team = [
        do("start_agent", name=n, task="Count", prompt="Go", after=a)
        for n, a in (("sum", ["owls", "bats"]), ("owls", []), ("bats", []))
    ]
    later = [
        do("message_agent", key="1", message="AGAIN"),
        do("task_complete", reason="TWICE"),
        do("delete_agent", key="bats"),
    ]
    ended = stage.run(
        "Survey", team, child, child, child, *later, do("message_agent", key="bats", message="x"), do("list_agents")
    )
    assert ended.status == "complete"
    assert stage.get("agents/sum/sum.md") == "FOUND-owls FOUND-bats"
    assert "start_agent" not in stage.steps[1]
    assert "TWICE" in stage.steps[-1]
    assert "Agents: " in stage.outputs[-3]


def test_a_cycle_of_sub_agents_is_a_fault_that_the_model_can_mend(stage):
    stage.run("Survey", [do("start_agent", name=a, task="t", prompt="p", after=[b]) for a, b in ("ab", "ba")])
    assert "goes in a circle" in stage.steps[1]
    assert not stage.of("agent_started")


RUTS = {
    "repeat": [do("google", input="kelp")],
    "swing": [write("a.md", "one"), write("a.md", "two")],
    "idle": [do("do_nothing")],
    "prose": [Text("Sure!")],
    "null": [Text(None, "length")],
    "absent": [do("read_file", file=f"{n}.md") for n in range(20)],
}


@pytest.mark.parametrize("moves", RUTS.values(), ids=RUTS)
def test_a_rut_draws_a_warning_a_lesson_and_then_the_end(stage, moves):
    stage.side[""] = lambda *_: "Try ANOTHER way."
    ended = stage.run("Notes", *itertools.islice(itertools.cycle(moves), 30))
    assert (ended.status, ended.exit_code) == ("stuck", 3)
    assert len(stage.steps) <= 9
    assert "brought nothing new" in stage.steps[-1]
    assert "ANOTHER" in stage.steps[-1]
    assert "ANOTHER" in stage.get(f"memory/{ended.account[5:]}")


def test_the_repeat_is_refused_and_only_three_lessons_stay(stage):
    lessons = itertools.count()
    stage.side[""] = lambda *_: f"LESSON-{next(lessons)}"
    assert (
        stage.run("Notes", *(move for n in range(5) for move in [*[do("do_nothing")] * 4, write(f"{n}.md")])).status
        == "complete"
    )
    assert "Refused" in stage.outputs[3]
    assert [f"LESSON-{n}" in stage.steps[-1] for n in range(5)] == [
        False,
        False,
        True,
        True,
        True,
    ]


def test_a_long_productive_run_is_no_rut(stage):
    moves = (
        move for n in range(60) for move in (do("append_to_file", file="a.md", text=f"{n}\n"), do("list_templates"))
    )
    assert stage.run("Notes", *moves, continuous_limit=0).status == "complete"
    assert not stage.after_the_brief


def test_the_finish_is_refused_while_a_file_is_missing_or_is_only_last_weeks(stage):
    ended = stage.run("Write a poem to poem.md")
    assert (ended.status, len(stage.steps), ended.gaps) == (
        "incomplete",
        3,
        ["The goal asks for poem.md, which does not exist."],
    )
    stage.put("poem.md", "Old.")
    stage.side["brief"] = brief(**{"poem.md": {"form": "other"}, "result": {"form": "other"}})
    assert stage.run("Write a poem to poem.md").status == "complete"
    assert "from before this run" in stage.steps[-1]


def test_an_answer_with_an_invented_link_is_refused(stage):
    stage.then = do("task_complete", reason="See https://example.org/made-up")
    assert stage.run("Answer me").status == "incomplete"


def test_approval(stage):
    stage.script = [do("list_templates"), *(write(f"{name}.md") for name in "abcdefg")]
    assert stage.cli("run", "Notes", typed="\nY\nuse FRENCH please\ns\ny -x\ny -2\nn\n") == 3
    assert [name for name in "abcdefg" if stage.get(f"{name}.md")] == ["a", "d", "e"]
    assert "FRENCH" in stage.steps[3]
    assert "Self-critique" in stage.steps[4]
    assert "FRENCH" in stage.get("instructions.md")
    assert stage.cli("resume") == 3
    assert "Use -c" in stage.out
    assert not stage.get("f.md")
    assert not stage.get("g.md")


def test_a_checklist_is_kept_shown_edited_and_checked(stage):
    def edit(_):
        (plan,) = (stage.root / "runs").glob("*-plan.md")
        plan.write_text(plan.read_text() + "- [ ] Write extra.md\n")
        return write("a.md")

    verdicts = iter([False, True])
    stage.side["checklist"] = lambda *_: {"i1": next(verdicts)}
    ended = stage.run("", edit, DONE, write("extra.md"), ai_goal=["Write a.md", "Think of a name"])
    assert "extra.md" in stage.steps[1]
    assert "not delivered: Think of a name" in stage.steps[2]
    assert ended.status == "complete"
    assert autoagent.status(workspace=stage.root)["checklist"].count("[x]") == 3


def test_clarifying_asks_one_question_at_a_time_or_states_its_assumptions(stage):
    points = [{"question": f"{word}?", "assumption": f"Any {word}."} for word in ("Which", "When")]
    stage.side["clarify"] = lambda *_: {"unclear": points}
    answers = iter(["The NORTH pier", "assume"])
    stage.run("Study it", clarify=True, ask=lambda _: next(answers))
    assert "NORTH" in stage.steps[0]
    assert [event.text for event in stage.of("assumed")] == ["When? Any When."]
    assert "- Which? Any Which." in stage.get(stage.run("Study it", clarify=True, continuous=True).account)


@pytest.mark.parametrize("depth_first, calls", [(False, 6), (True, 4)])
def test_deliberating_follows_the_best_plan(stage, depth_first, calls):
    stage.side["propose"] = lambda prompt, _: {
        "plans": [{"steps": [f"{'FINE' if 'Outline' in prompt else 'rough'}-{n}"]} for n in range(3)]
    }
    stage.side["score"] = lambda *_: {"plan1": 2, "plan2": 9, "plan3": 5}
    stage.run("Study it", deliberate=True, depth_first=depth_first)
    assert "FINE-1" in stage.steps[0]
    assert len(stage.after_the_brief) == calls


def offered(body):
    calls = body["response_format"]["json_schema"]["schema"]["properties"]["commands"]["items"]["anyOf"]
    return {one["properties"]["name"]["enum"][0]: one["properties"]["args"]["properties"] for one in calls}


def served(stage, parameters):
    entry = {"id": "scripted", "owned_by": "llamacpp", "meta": {"n_ctx": 8192, "n_params": parameters}}
    stage.site["/v1/models"] = Answer({"data": [entry]})


def test_a_small_models_moves_are_narrowed(stage):
    served(stage, 2e9)
    stage.put("a.md", "A")
    stage.run("Write b.md", write("b.md"), offline=True, packs="code")
    first, second = map(offered, stage.requests[-2:])
    assert first["read_file"]["file"]["enum"] == ["a.md"]
    assert not {"task_complete", "google", "do_nothing"} & set(first)
    assert "task_complete" in second


def test_a_capable_model_keeps_its_freedom_and_a_hosted_schema_never_changes(stage):
    stage.run("Notes", write("a.md"))
    assert len({json.dumps(body["response_format"]) for body in stage.requests[1:]}) == 1
    served(stage, 70e9)
    stage.run("Notes")
    assert {"start_agent", "create_context", "fill_template", "task_complete"} <= set(offered(stage.requests[-1]))
