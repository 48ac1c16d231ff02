"""A led model's report from the web: each source has its say, in words that it bears out, and disputes are shown."""

import re

import pytest
from test_brief import brief
from test_led import WEB, odds

OAK, LATER = "The pier was built in 1902 of oak.", "The pier was built in 1910 of oak."
FERRIES = "Ferries call at the pier twice a day."
NAMES = ["Westhaven", "Eastby", "Norcott", "Southwold"]  # of the pages


def report(
    stage,
    pages,
    written,
    themes=("Building",),
    is_silent=lambda quotation: False,
    summary="A pier.",
    at_issue="When?",
    folders=False,
):
    """Its sections, without markers. `written` has what the model makes of each sentence that it is shown."""

    def of_yes(quotation, question):
        is_a_pair = question.startswith("A: ") or "both be true" in question
        is_at_odds = OAK in quotation + question and LATER in quotation + question
        if is_a_pair:
            return 0.98 if is_at_odds != ("both be true" in question) else 0.02
        if "Who paid" in question:
            return 0.98 if OAK in quotation else 0.02
        return 0.02 if "table" in quotation or ("belong under" in question and is_silent(quotation)) else 0.98

    def in_words(prompt, _):
        if "A, from" in prompt:
            return at_issue
        stage.summed_up = prompt
        return summary

    for number, text in enumerate(pages):
        stage.page(f"/{number}", NAMES[number], text)
    stage.side |= {
        "brief": brief(**{"out.md": {"form": "report", "topic": "the pier", "folders": folders}}),
        "themes": lambda *_: {"themes": list(themes)},
        "questions": lambda *_: dict.fromkeys(themes, "How did the pier come about?"),
        "answer": lambda prompt, _: {"sentences": [said for read, said in written.items() if read in prompt] or ["-"]},
        "": in_words,
    }
    odds(stage, of_yes)
    stage.run("Report on the pier in out.md", **WEB)
    text = re.sub(r"\[\^p\d+]", "", stage.get("out.md"))
    return dict(re.findall(r"^## (.*)\n\n(.*)", text, re.M))


def copied(*sentences):
    return {one: one for one in sentences}


def test_sources_that_disagree_are_both_quoted_and_one_off_the_topic_is_not(stage):
    pages = [OAK, LATER, "A pier table is built of oak."]
    assert report(stage, pages, copied(*pages))["Building"] == f"The sources disagree. {OAK} {LATER}"


def test_a_disagreement_is_found_though_the_model_wrote_only_one_side(stage):
    sections = report(stage, [OAK, f"{FERRIES} {LATER}"], {OAK: "The oak pier dates from 1902."} | copied(FERRIES))
    assert sections["Building"] == f"{FERRIES} The sources disagree. {OAK} {LATER}"


def test_the_summary_is_shown_neither_side(stage):
    report(stage, [OAK, f"{FERRIES} {LATER}"], copied(OAK, FERRIES))
    assert FERRIES in stage.summed_up
    assert not re.search("1902|1910", stage.summed_up)


def test_alike_sentences_that_can_both_be_true_are_no_dispute(stage):
    pages = [OAK, "The pier was rebuilt in 1950 of oak and steel girders."]
    assert "disagree" not in report(stage, pages, copied(*pages))["Building"]


@pytest.mark.parametrize("at_issue", ["Who paid for the pier?", "When was the Westhaven pier built?"])
def test_sentences_are_no_dispute_unless_both_answer_one_question_on_one_subject(stage, at_issue):
    assert "disagree" not in report(stage, [OAK, LATER], copied(OAK), at_issue=at_issue)["Building"]


@pytest.mark.parametrize(
    "said, stands",
    [
        ("Ferries call daily at the oak pier of 1902.", "Ferries call daily at the oak pier of 1902."),
        ("Ferries call twice a day, proving its lasting national importance.", FERRIES),
    ],
)
def test_the_summary_may_join_findings_but_not_add_to_them(stage, said, stands):
    assert report(stage, [OAK, FERRIES], copied(OAK, FERRIES), summary=said)["Summary"] == stands


def test_a_section_never_states_one_side_of_an_earlier_dispute(stage):
    sections = report(stage, [OAK, LATER], copied(OAK), themes=["Building", "Timber"])
    assert sections["Timber"] == f"The sources disagree. {OAK} {LATER}"


@pytest.mark.parametrize(
    "said, stands",
    [
        ("The pier is served by ferries twice a day.", "The pier is served by ferries twice a day."),
        ("Ferries call at the pier twice a day, to keep rising tourist crowds happy.", FERRIES),
        ("Ferries call at [the pier] twice a day.", FERRIES),
    ],
)
def test_a_sentence_that_adds_to_its_source_gives_way_to_the_sources_own(stage, said, stands):
    assert report(stage, [FERRIES, "A table."], {FERRIES: said})["Building"] == stands


def test_a_sentence_that_a_quotation_mark_broke_apart_gives_way_to_the_sources_own(stage):
    keeper = 'The pier was kept by Orla "Gannet" Vane.'
    fragments = {keeper: "The pier was kept by Orla", "Gannet": "Gannet"}
    assert report(stage, [keeper, "A table."], fragments)["Building"] == keeper


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_a_report_gets_folders_only_where_a_second_question_confirms_the_wish(stage, is_confirmed):
    stage.side["confirm"] = lambda *_: {"answer": "yes" if is_confirmed else "no"}
    stage.side["interpret"] = lambda *_: {"question": "How was it built?", "kind": "text", "search": "pier"}
    assert report(stage, [FERRIES, "A table."], copied(FERRIES), folders=True)["Building"] == FERRIES
    assert ("building/notes.md" in stage.get("out.md")) == is_confirmed


def test_sources_with_nothing_on_a_theme_leave_room_for_the_next(stage):
    pages = [f"How the pier did come about is a long story, says {name}." for name in ("Ann", "Bea", "Cy")] + [FERRIES]
    sections = report(stage, pages, copied(FERRIES), is_silent=lambda quotation: "story" in quotation)
    assert sections["Building"] == FERRIES
