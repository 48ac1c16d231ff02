import pytest
from autoagent.core.goal import Goal, files_to_write


@pytest.mark.parametrize(
    "goal, wanted",
    [
        ("Write a poem about rain to poem.md", ["poem.md"]),
        ("Read old.txt and save a summary as notes/new.md.", ["notes/new.md"]),
        ("Summarise old.txt in summary.md", ["summary.md"]),
        ("Create a.md and b.csv", ["a.md", "b.csv"]),
        ('Put the result in "My Report.md"', ["My Report.md"]),
        ("Update old.txt with today's news", ["old.txt"]),
        ("Follow the steps in old.txt", []),
        ("Follow the steps in absent.txt", []),
        ("Read absent.md and delete gone.md", []),
        ("Do not write draft.md", []),
        ("Write a guide to Node.js from https://example.org/a.html", []),
        ("Fill in templates/brief.md using sources/a.md", []),
        ("Use the brief.md template; the answer goes in out.md", ["out.md"]),
        ("Write a report on the history of the canal and its locks in report.md", ["report.md"]),
        ("Schreibe einen Bericht nach bericht.md", ["bericht.md"]),
        ("把结果写入report.md", ["report.md"]),
        ("Rename old.txt to new.txt", ["new.txt"]),
    ],
)
def test_the_files_that_a_goal_asks_for(goal, wanted):
    assert files_to_write(goal, lambda name: name == "old.txt") == wanted


@pytest.mark.parametrize(
    "goal, question",
    [
        ("Who built the pier?", "Who built the pier?"),
        ("Who built the pier? Look it up online and put only the answer in a.md.", "Who built the pier?"),
        ("Use the web. Answer this in a.txt: which pier is older", "which pier is older"),
        ("Find out who built the pier and write it to a.md", "who built the pier?"),
        (
            "The pier burned twice. When was it rebuilt? Save the answer to a.md",
            "The pier burned twice. When was it rebuilt?",
        ),
        ("In a.md, write just the answer to this question: Who built the pier?", "Who built the pier?"),
        ('Save to a.md the answer to "Who built the pier?" after searching the web.', "Who built the pier?"),
        ("Question: Who built the pier?\nResearch it, then write a short answer to a.md.", "Who built the pier?"),
        ("Who built the pier (answer in a.md)?", "Who built the pier?"),
        ("Write a report on piers to a.md", ""),
        ("Can you write a report on piers?", ""),
        ("Who built it? Who paid? Who runs it?", ""),
    ],
)
def test_the_question_in_a_goal(goal, question):
    assert Goal(goal).question == question


@pytest.mark.parametrize(
    "goal, topic",
    [
        ("Write a briefing on tidal power to b.md, using the brief template.", "tidal power"),
        ("Research kelp farming, sort the findings into folders, finish with a synthesis", "kelp farming"),
        ("Compare Acme, Bolt and Cog and save it as c.md", "Acme, Bolt and Cog"),
        ("Using my documents, complete the memo template for the Bank of England.", "the Bank of England"),
    ],
)
def test_the_topic(goal, topic):
    assert Goal(goal).topic == topic


def test_a_template_is_named_by_its_path_or_beside_the_word():
    for text in ("use the Fact Sheet template", "follow templates/fact-sheet.md", 'the template "fact_sheet"'):
        assert Goal(text).names_template("fact-sheet.md")
    assert not Goal("write a fact sheet, with no template").names_template("fact-sheet.md")
    assert not Goal("use the long-memo template").names_template("memo.md")
