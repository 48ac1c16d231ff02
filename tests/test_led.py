"""A led model, with the real helper models; and the embedded engine, with a real, tiny model."""

import json

import pytest
from papers import xlsx
from stage import Answer

import autoagent
from autoagent.core.events import ignore
from autoagent.model.embedded import model_file

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LED = {"lead": "on", "embeddings": "english"}


def test_the_demo_on_the_embedded_engine(stage):
    assert stage.cli("demo", "--model", f"local:{TINY}", "--json") == 0
    events = [json.loads(line) for line in stage.out.splitlines()]
    assert events[-1]["usage"]["tokens"] > 0 and any(event.get("embedded") for event in events) and not stage.requests
    text = stage.get("briefing.md")
    assert "Isolde Varga" in text and "| Tower height | 38 m[^" in text and "garden?** Not found" in text
    assert stage.cli("verify", "briefing.md") == 0


def test_a_gguf_file_takes_real_steps_under_the_narrowed_grammar(stage):
    stage.put("old.md", "Old.")
    stage.run("Delete my old note", model=f"local:{model_file(TINY, ignore)[0]}", offline=True, continuous_limit=2)
    assert stage.of("replied") and all(step.commands or "cut off" in step.fault for step in stage.of("replied"))


def test_a_broken_model_file_is_named(stage):
    (stage.home / "broken.gguf").write_bytes(b"GGUF but no more")
    with pytest.raises(autoagent.UsageError, match="cannot load"):
        stage.run(model="local:broken.gguf")


def test_a_comparison_keeps_each_value_in_its_row_and_column(stage):
    stage.put(
        "sources/a.xlsx",
        xlsx(List=[["Vendor", "Price per month (EUR)", "Storage"], ["Arkive", 12, 2], ["Boxwood", None, 5]]),
    )
    stage.put("sources/b.md", "Arkive is a backup service. Its main weakness is slow restores. Boxwood is a sync tool.")
    assert stage.run("Compare the vendors in my documents to out.md", template="comparison", **LED).status == "complete"
    arkive, boxwood = (
        line.split(" | ") for line in stage.get("out.md").split("\n") if line.startswith(("| Ark", "| Box"))
    )
    assert arkive[2].startswith("12 EUR per month") and "slow restores" in arkive[4]
    assert boxwood[2] == "Not found" and boxwood[4].startswith("Not found") and not stage.steps


def test_a_question_takes_a_second_search_for_the_name_that_the_first_found(stage):
    film = stage.page("/film", "Blue Harbour", "Blue Harbour is a 1994 film. Its music was composed by Ana Reyes.")
    person = stage.page("/ana", "Ana Reyes", "Ana Reyes is a composer who was born in Valparaiso.")
    stage.site["/search"] = lambda request: Answer({"results": [{"url": person if "Ana" in request.path else film}]})
    stage.side["answer"] = lambda *_: {"answer": "Valparaiso"}
    ended = stage.run("Where was the composer of the film Blue Harbour born?", only_host="127.0.0.1", **LED)
    assert ended.status == "complete" and ended.reason.startswith("Valparaiso[^p") and person in ended.reason


def test_a_chore_follows_the_users_files_and_a_copy_is_exact(stage):
    stage.put("start.txt", "Open next.txt")
    stage.put("next.txt", "Put the word teal in done.txt")
    stage.side[""] = lambda *_: "teal"
    assert stage.run("Do what start.txt says", **LED).files == ["done.txt"] and stage.get("done.txt") == "teal\n"
    stage.run("Copy next.txt to twin.txt", **LED)
    assert stage.get("twin.txt") == stage.get("next.txt")


def test_plain_orders_are_carried_out_exactly_and_once(stage):
    for name in "abc":
        stage.put(f"{name}.txt", "one\n")
    goal = "Rename a.txt to d.txt, delete b.txt and append 'two' to c.txt. Then replace 'one' with 'zero' in c.txt."
    assert stage.run(goal, **LED).status == "complete" and not stage.requests
    autoagent.tell("Thanks", workspace=stage.root)
    stage.resume()
    assert [stage.get(f"{name}.txt") for name in "abcd"] == [None, None, "zero\ntwo\n", "one\n"]
    stage.run("If it is empty, delete c.txt", **LED)
    assert stage.steps and stage.get("c.txt")


def test_a_sentence_never_loses_what_its_it_refers_to(stage):
    stage.put(
        "sources/a.md",
        "The north pier is built of oak. Gulls nest there. The mill is old. It risks collapse in storms.",
    )
    stage.put("templates/t.md", "## Risks\n\n## Lawsuits\n")
    stage.run("Use the t template and my documents, into out.md", offline=True, **LED)
    assert "The mill is old.[^p1] It risks collapse" in stage.get("out.md") and "## Lawsuits\n\nNot found" in stage.get(
        "out.md"
    )


def test_documents_on_another_topic_stay_out_of_a_report(stage):
    stage.put("sources/a.md", "# The mill\n\nThe mill was founded in 1850. The greatest risk to it is flooding.")
    ended = stage.run("Write a report on oxygen to out.md", template="research-report", offline=True, **LED)
    assert ended.status == "incomplete" and "[^" not in stage.get("out.md")


@pytest.mark.parametrize(
    "reworded, kept",
    [("1874-10-09", True), ("9 October 1874 euros", False), ("1874-10-19", False), ("Not on 9 October 1874", False)],
)
def test_a_preference_may_respell_a_value_but_not_change_it(stage, reworded, kept):
    stage.put("instructions.md", "Write dates as year-month-day, and prices in euros.")
    stage.put("sources/a.md", "The lamp was first lit on 9 October 1874.")
    stage.side[""] = lambda *_: reworded
    ended = stage.run("When was the lamp first lit?", offline=True, **LED)
    assert ended.reason.startswith(f"{reworded if kept else '9 October 1874'}[^p")


def test_other_languages_are_read_by_the_model_and_held_to_the_source(stage):
    stage.put("sources/a.md", "这座灯塔由林海设计。灯塔于一八七四年首次点亮。")
    stage.put("templates/USE_t.md", "- 灯塔由谁设计？\n- 灯塔于哪年首次点亮？\n")
    stage.side["answer"] = lambda prompt, _: {"answer": "林海" if prompt.endswith("设计？") else "一九九九年"}
    stage.run("填写模板，写入out.md", offline=True, **LED)
    assert "**林海**" in stage.get("out.md") and "点亮？ Not found" in stage.get("out.md")
