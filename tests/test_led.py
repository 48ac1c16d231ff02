"""A led model: its small questions on a stand-in that tells odds, and the embedded engine with a real, tiny model."""

import json
import re
from math import log

import pytest
from papers import pdf
from stage import Answer
from test_brief import brief

import autoagent
from autoagent.core.events import ignore
from autoagent.model import download
from autoagent.model.download import model_file

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LED = {"lead": "on", "embeddings": "english", "offline": True}
FILLER = [f"Visitors in season {n} liked the view from the gallery, and the tea." for n in range(60)]


def odds(stage, of_yes):
    """Answers each yes-or-no question with the odds that `of_yes` gives for its quotation and question."""

    def gate(body):
        if body.get("logprobs"):
            quotation, _, question = body["messages"][-1]["content"].rpartition("\n\n")
            yes = of_yes(quotation, question)
            top = [{"token": "Yes", "logprob": log(yes)}, {"token": "No", "logprob": log(1 - yes)}]
            return Answer(
                {"choices": [{"message": {"content": "No"}, "logprobs": {"content": [{"top_logprobs": top}]}}]}
            )
        return None

    stage.gate = gate


def asked(stage, question, kind, **options):
    stage.side["brief"] = brief(**{"out.md": {"form": "answer", "questions": [question]}})
    stage.side["kind"] = lambda *_: {"kind": kind}
    stage.run(f"{question} To out.md", **LED | options)
    return stage.get("out.md")


def test_the_demo_runs_on_the_embedded_engine_and_what_it_writes_verifies(stage):
    stage.cli("demo", "--model", f"local:{TINY}", "--json")
    events = [json.loads(line) for line in stage.out.splitlines()]
    assert events[-1]["usage"]["tokens"] > 0
    assert any(event.get("embedded") for event in events)
    assert not stage.requests
    assert "| Firm | Price (EUR) |" in stage.get("quotes.md")
    assert stage.cli("verify", "quotes.md") == 0


def test_a_real_model_with_no_sense_harms_no_file(stage):
    stage.put("old.md", "Old.")
    model = f"local:{model_file(TINY, ignore)[0]}"
    stage.run("Write new.md as a reply to old.md", model=model, offline=True, continuous_limit=3)
    assert stage.of("briefed")
    assert stage.get("old.md") == "Old."


def test_a_broken_model_file_is_named(stage):
    (stage.home / "broken.gguf").write_bytes(b"GGUF but no more")
    with pytest.raises(autoagent.UsageError, match="cannot load"):
        stage.run(model="local:broken.gguf")


def test_a_cached_model_that_is_no_longer_a_default_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (folder := tmp_path / "autoagent/models").mkdir(parents=True)
    for name in ("HuggingFaceTB--SmolLM2-1.7B-Instruct", "HuggingFaceTB--SmolLM3-3B"):
        (folder / f"{name}.gguf").touch()
    assert model_file("", ignore)[1] == "HuggingFaceTB/SmolLM3-3B"
    assert not any("SmolLM2" in repo for repo in download.BY_MERIT)


@pytest.mark.parametrize("trust, start", [(0.99, "Orla Finch[^p"), (0.6, "Unsure: Orla Finch[^p"), (0.01, "Not found")])
def test_the_odds_decide_between_a_value_unsure_and_not_found(stage, trust, start):
    stage.put("sources/a.md", "\n\n".join([*FILLER, "The pier was designed by Orla Finch.", *FILLER[:9]]))
    odds(stage, lambda quotation, _: trust if "Orla" in quotation else 0.01)
    stage.side["answer"] = lambda *_: {"answer": "Orla Finch"}
    assert asked(stage, "Who designed the pier?", "name").startswith(start)
    assert stage.steps == []


def test_an_answer_from_no_excerpt_is_no_answer(stage):
    stage.put("sources/a.md", "The pier was designed by a Dane.")
    stage.side["answer"] = lambda *_: {"answer": "Smith and Brown"}
    assert asked(stage, "Who designed the pier?", "name") == "Not found\n"


def test_other_languages_are_read_by_the_model_and_held_to_the_source(stage):
    stage.put("sources/a.md", "这座灯塔由林海设计。灯塔于一八七四年首次点亮。")
    stage.put("templates/USE_t.md", "- 灯塔由谁设计？\n- 灯塔于哪年首次点亮？\n")
    stage.side["answer"] = lambda prompt, _: {"answer": "林海" if "设计？" in prompt else "一九九九年"}
    stage.run("填写模板，写入out.md", **LED)
    assert "设计？ 林海[^p1]" in stage.get("out.md")
    assert "点亮？ Not found" in stage.get("out.md")


def test_each_choice_is_weighed_by_itself(stage):
    stage.put("sources/a.md", "The roof has lost slates.")
    stage.put(
        "templates/t.md", "---\nslots:\n  State: {choices: [sound, worn]}\n---\n| Part | State |\n|-|-|\n| Roof | {} |"
    )
    odds(stage, lambda _, question: 0.4 if "worn" in question else 0.01)
    stage.run("Inspect", template="t", **LED)
    assert "| Roof | worn[^p1] |" in stage.get("t.md")


def test_a_figure_is_found_by_table_row_and_year_and_code_changes_its_unit(stage):
    table = "Table: Water use (in thousands)\n| | 2026 | 2025 |\n|---|---|---|\n| Litres drawn | 4,800 | 4,100 |\n"
    stage.put("sources/a.md", "\n\n".join([*FILLER, table]))
    stage.side["formula"] = lambda *_: {"wanted": "litres", "tables": ["water"], "formula": "litres drawn"}
    assert asked(stage, "How many litres were drawn in 2025, in millions?", "number").startswith("4.1 million[^p")


def test_a_count_is_a_query(stage):
    stage.put("sources/a.csv", "Boat,Port\nTern,Hull\nAuk,Leith\nSkua,Hull\n")
    stage.side["query"] = lambda *_: {"column": "boat", "filters": ["port has hull"], "take": "count"}
    text = asked(stage, "How many boats are from Hull?", "number")
    assert re.fullmatch(r"2\[\^p4\]\n\n.*query `SELECT COUNT\(\*\) FROM t WHERE port = 'Hull'`: \"2\"\n", text)


def test_a_table_that_the_goal_describes_is_built_and_filled(stage):
    stage.put("sources/a.pdf", pdf("The north pier opened on 3 May 1901."))
    stage.side["brief"] = brief(**{"t.md": {"form": "table", "row": "file", "columns": ["File", "Opened"]}})
    stage.side["interpret"] = lambda prompt, _: {
        "question": "When?",
        "kind": "file" if "Blank: File" in prompt else "date",
    }
    stage.side["kind"] = lambda *_: {"kind": "date"}
    stage.side["answer"] = lambda *_: {"Opened": "1901-05-03"}
    assert stage.run("Tabulate my piers in t.md", **LED).status == "complete"
    assert "| a.pdf | 1901-05-03[^p1] |" in stage.get("t.md")


def test_a_german_date_does_not_end_its_sentence(stage):
    stage.put("sources/a.md", "Die Brücke wurde am 3. März 1931 eröffnet. Sie ist aus Stein.")
    odds(stage, lambda *_: 0.99)
    stage.side["answer"] = lambda *_: {"answer": "am 3. März 1931"}
    assert asked(stage, "Wann wurde die Brücke eröffnet?", "date").startswith("am 3. März 1931[^p")


def test_a_questionnaires_column_head_is_no_subject_and_its_question_settles_the_kind(stage):
    stage.put("sources/quiz.md", "Every answer is on the last page.")
    stage.put("sources/pier.md", "The pier was built by Telford.")
    stage.put(
        "templates/q.md", "# Piers\n\n| Question | Answer |\n|---|---|\n| Who built the pier? | {short answer} |\n"
    )

    def interpret(_, schema):
        offered = schema["anyOf"][0]["properties"].get("about")
        return {"question": "Who?", "kind": "yes/no"} | ({"about": offered["enum"][-2]} if offered else {})

    stage.side |= {"interpret": interpret, "answer": lambda *_: {"answer": "Telford"}}
    odds(stage, lambda quotation, _: 0.99 if "Telford" in quotation else 0.01)
    stage.run("Fill it in", template="q.md", **LED)
    assert "| Telford[^p" in stage.get("q.md")


WEB = {"lead": "on", "embeddings": "off", "reader": "off", "only_host": ["127.0.0.1"]}


def test_a_first_answer_that_is_only_a_step_is_looked_up(stage):
    film = stage.page("/film", "Tide Song", "Tide Song is a silent film that was shot in the town of Westhaven.")
    town = stage.page("/town", "Westhaven", "Westhaven is a small port that lies at the end of the Gannet Bridge.")
    stage.site["/search"] = lambda request: Answer({"results": [{"url": town if "Westh" in request.path else film}]})
    stage.put("sources/other.md", "Nothing.")
    stage.side["answer"] = lambda prompt, _: {
        "facts": ["A."],
        "answer": "Gannet Bridge" if "Gannet" in prompt else "Westhaven",
    }
    odds(stage, lambda quotation, question: 0.9 if "is the answer" in question or "Gannet" in quotation else 0.05)
    text = asked(stage, "Which bridge ends where Tide Song was shot?", "name", **WEB, offline=False, web=True)
    assert text.startswith("Gannet Bridge[^")


def test_an_answer_may_repeat_a_word_of_the_question(stage):
    stage.put("sources/a.md", "Orla won the cup for Westhaven.")
    stage.put("sources/b.md", "Ines is a singer.")
    stage.side["answer"] = lambda *_: {"facts": ["Unknown."], "answer": "Westhaven club"}
    odds(stage, lambda *_: 0.9)
    assert asked(stage, "For which club did Orla win?", "name").startswith("Westhaven club[^")


def test_an_opening_that_may_answer_is_read_where_nothing_later_does_better(stage):
    stage.put("sources/a.md", "\n\n".join(["Orla Vane keeps the light.", *FILLER]))
    stage.side["answer"] = lambda *_: {"answer": "Orla Vane"}
    odds(stage, lambda quotation, _: 0.7 if "Orla" in quotation else 0.01)
    assert asked(stage, "Who keeps the light?", "name").startswith("Unsure: Orla Vane[^")


def test_the_best_passage_is_read_whole_before_a_slot_is_given_up(stage):
    rules = "Keepers of the Westhaven light must meet rule {} for keepers, which the harbour board set long ago."
    passage = " ".join([*map(rules.format, "ABCDEF"), "It goes to Orla Vane."])
    stage.page("/rules", "Rules", passage)
    stage.page("/tea", "Tea", "The tea room opens daily.")
    stage.side["answer"] = lambda *_: {"facts": ["Unknown."], "answer": "Orla Vane"}
    odds(stage, lambda quotation, _: 0.9 if "Orla" in quotation else 0.01)
    text = asked(stage, "Who is keeper of the Westhaven light?", "name", **WEB, offline=False, web=True)
    assert text.startswith("Orla Vane[^")


def test_an_answer_in_a_word_of_the_models_own_is_asked_for_in_the_sources(stage):
    stage.put("sources/a.md", "Orla is an Irish dancer.")
    stage.put("sources/b.md", "Ines is an Irish singer.")
    own_word = {"facts": ["Orla is Irish", "Ines is Irish"], "answer": "Ireland"}
    stage.side["answer"] = lambda prompt, _: {"answer": "Irish"} if "Copy" in prompt else own_word
    odds(stage, lambda *_: 0.9)
    assert asked(stage, "Where are Orla and Ines from?", "name").startswith("Irish[^")


@pytest.mark.parametrize(
    "question, answers, expected",
    [
        ("Who dances more often, Orla or Ines?", ["Orla", "Ines"], "Orla[^"),
        ("Does Orla dance or sing?", ["yes", "no"], "Yes[^"),
        ("Does Orla dance, yes or no?", ["Yes", "No"], "Yes[^"),
    ],
)
def test_a_question_that_names_both_its_answers_is_not_answered_with_yes(stage, question, answers, expected):
    stage.put("sources/a.md", "Orla dances daily, and Ines weekly.")
    stage.side |= {"two_answers": lambda *_: {"answers": answers}, "answer": lambda *_: {"answer": "Orla"}}
    odds(stage, lambda *_: 0.99)
    assert asked(stage, question, "yes/no").startswith(expected)


@pytest.mark.parametrize("questions", [["Who dances?"], ["Who dances?", "Orla or Ines?"]])
def test_the_users_question_stands_where_the_brief_loses_some_of_it_or_cuts_it_up(stage, questions):
    stage.put("sources/a.md", "Orla dances.")
    stage.side["brief"] = brief(**{"out.md": {"form": "answer", "questions": questions}})
    stage.run("Answer in out.md: Who dances, Orla or Ines?", **LED)
    assert stage.of("briefed")[0].work[0]["questions"] == ["Who dances, Orla or Ines?"]


FREE_WORK, ANSWER = {"form": "other"}, {"form": "answer", "questions": ["Who dances?"]}


@pytest.mark.parametrize("in_goal, alone", [(FREE_WORK, ANSWER), ("mentioned", ANSWER), (FREE_WORK, FREE_WORK)])
def test_a_question_on_the_documents_that_the_brief_misses_is_read_again_by_itself(stage, in_goal, alone):
    def reading(prompt, schema):
        return brief(**{"out.md": in_goal})(prompt, schema) if "out.md" in schema["properties"] else {"result": alone}

    stage.put("sources/a.md", "Orla dances.")
    stage.side["brief"] = reading
    stage.run("Who dances? Write it to out.md.", **LED, continuous_limit=1)
    assert [one["form"] for one in stage.of("briefed")[0].work] == [alone["form"]]
