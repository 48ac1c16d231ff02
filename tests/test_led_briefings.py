"""A led model fills a user's template from the web, where a search also finds pages on other matters."""

import re

import pytest
from test_led import FILLER, LED, WEB, odds

MAP = "The map of the pier is drawn at county scale."


def filled(stage, question, settings=""):
    stage.put("templates/q.md", f"{settings}# The pier\n\n## {question}\n\n{{x}}\n")
    stage.run("Fill it in on the pier", template="q.md", web=True, **WEB)
    return stage.get("q.md").split("\n\n")[2]


@pytest.mark.parametrize(
    "settings, expected", [("", "Unsure: county scale[^"), ("---\nslots: {x: {type: number}}\n---\n", "Not found")]
)
def test_an_answer_of_another_kind_is_dropped_only_where_the_user_set_the_kind(stage, settings, expected):
    stage.page("/map", "Map", MAP)
    stage.page("/tea", "Tea", "The tea room opens daily.", *FILLER)
    stage.side |= {"kind": lambda *_: {"kind": "number"}, "answer": lambda *_: {"answer": "county scale"}}
    odds(stage, lambda *_: 0.99)
    assert filled(stage, "At what scale is the map drawn?", settings).startswith(expected)


@pytest.mark.parametrize(
    "said, expected",
    [
        ("The pier's map is at county scale.", "The pier's map is at county scale.[^"),
        ("The pier's map is drawn at county scale to help lost sailors.", f"{MAP}[^"),
        ("The map is drawn in the tea room, which opens daily.", "Not found"),
    ],
)
def test_sentences_stand_only_on_quotations_that_answer_the_question_and_say_as_much(stage, said, expected):
    stage.page("/map", "Map", MAP)
    stage.page("/tea", "Tea", "The tea room opens daily on the pier, where a map hangs.")
    stage.side |= {"kind": lambda *_: {"kind": "text"}, "answer": lambda *_: {"sentences": [said]}}
    odds(stage, lambda quotation, question: 0.01 if "answer the" in question and MAP not in quotation else 0.99)
    assert filled(stage, "How is the map drawn?").startswith(expected)


def test_a_length_in_the_blanks_words_is_asked_once_and_kept(stage):
    stage.put("sources/map.md", f"{MAP} It hangs in the tea room.")
    blank = "{in one short sentence}"
    stage.put("templates/q.md", f"## How is the map drawn?\n\n{blank}\n\n## Why is it famous?\n\n{blank}\n")
    stage.side |= {
        "interpret": lambda *_: {"question": "How?", "kind": "text"},
        "length": lambda *_: {"length": "at most 1 sentences"},
        "answer": lambda *_: {"sentences": [f"{MAP} It hangs in the tea room."]},
    }
    odds(stage, lambda *_: 0.99)
    stage.run("Fill it in", template="q.md", **LED)
    assert re.findall(r"^(?!#|\[).+?(?=\[\^)", stage.get("q.md"), re.M) == [MAP, MAP]
    assert [name for name, _ in stage.calls].count("length") == 1
