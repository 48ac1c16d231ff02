"""A led model fills a user's template from the web, where a search also finds pages on other matters."""

import pytest
from test_led import FILLER, WEB, odds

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
