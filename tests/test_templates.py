import pytest
from hypothesis import given
from hypothesis import strategies as st
from stage import DONE, do, write

from autoagent.core.errors import Mistake
from autoagent.documents.merge import Lines
from autoagent.documents.merge import merge as merge_lines
from autoagent.templates.conform import problems
from autoagent.templates.folder import starters
from autoagent.templates.template import Repeat, parse

PIER = "# Pier\n\n## Age\n\n{how old it is}\n\n## Owner\n\n- **Name:** {who owns it}\n\n"
PIER += "| Part | Cost |\n|---|---|\n| Deck | {cost} |\n"
PIER_FILLED = PIER.replace("{how old it is}", "Old.").replace("{who owns it}", "The town").replace("{cost}", "Low")


def slots(text):
    return [(slot.place, slot.lead, slot.label, slot.words) for slot in parse("t.md", text).slots]


def test_a_slot_is_read_with_its_heading_row_or_item():
    assert slots(PIER) == [
        ("block", "", "Age", "how old it is"),
        ("inline", "", "Name", "who owns it"),
        ("cell", "Deck", "Cost", "cost"),
    ]
    assert slots("| Feature | Acme |\n|---|---|\n| Price | {} |") == [("cell", "Price", "Acme", "")]
    assert slots("**Who built it?**\n\n{answer}") == [("block", "", "Who built it?", "answer")]


def test_outlines_and_lists_imply_slots():
    assert [one[2] for one in slots("Title\n===\n\n## A ##\n### B\n## C\n\nFixed text.\n")] == ["B"]
    assert [one[2] for one in slots("# Ask\n\n1. Who?\n2. Cost\n")] == ["Who?", "Cost"]


def test_braces_in_code_comments_and_after_a_backslash_are_literal():
    assert slots("`{a}` \\{b} <!-- {c} -->\n\n```\n{d}\n```\n\n    {e}\n\n{real\none}") == [
        ("block", "", "", "real one")
    ]


def test_front_matter_gives_types_and_repetition():
    meta = "---\nRequired: Yes\noutput: o.md\nslots:\n  tool: {repeat: 3}\n  Free:\n    type: yes/no\n"
    meta += "  tier: {choices: [A, no]}\n  end: {length: 20 words}\n---\n"
    template = parse("t.md", meta + "## {tool}\n\nFree: {?x}\n\nTier: {tier}\n\n## End\n\n{end}")
    tool, free, tier, end = template.slots
    assert (
        template.required,
        template.output,
        isinstance(template.parts({one: one for one in template.slots})[0], Repeat),
    ) == (True, "o.md", True)
    assert (tool.repeat, free.kind, tier.choices, end.most_words) == (3, "yes/no", ("A", "no"), 20)


@pytest.mark.parametrize(
    "text, cause",
    [
        (" \n", "empty"),
        ("---\nslots: [\n---\n{a}", "not valid YAML"),
        ("---\nrequired: true\n{a}", "no closing"),
        ("---\nslots:\n  a: {type: colour}\n---\n{a}", "type of {a}"),
        ("---\nslots:\n  b: number\n---\n{a}", "no slot has those words"),
        ("{a}\n\n" * 501, "limit of 500 slots"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_template_names_its_fault(text, cause):
    with pytest.raises(Mistake, match=cause.replace("{", r"\{")):
        parse("t.md", text)


@given(
    st.lists(
        st.sampled_from(
            [
                "# A",
                "## {b}",
                "- {one item per c}",
                "| x | {y} |",
                "|---|---|",
                "",
                "```",
                "{",
                "}",
                "---",
                "1. q",
                "  - r",
                "> # s",
                "===",
            ]
        ),
        max_size=12,
    )
)
def test_any_text_parses_or_is_refused_and_never_conforms_to_itself(lines):
    try:
        template = parse("t.md", text := "\n".join(lines))
    except Mistake:
        return
    assert problems(template, text) or not any(slot.words for slot in template.slots)


@pytest.mark.parametrize("name", starters())
def test_the_starters_parse(name):
    assert len(parse(name, starters()[name].read_text()).slots) >= 5


@pytest.mark.parametrize(
    "old, new, problem",
    [
        ("Old.", "{how old it is}", "is not filled in"),
        ("Old.", "", 'section "Age" is empty'),
        ("Old.", "how old it is", 'section "Age" is empty'),
        ("## Age\n\nOld.\n\n", "", '"## Age" is missing'),
        (" The town", "", "Name"),
        ("Low", "", "Deck"),
    ],
)
def test_conformance(old, new, problem):
    template = parse("t.md", PIER)
    assert problems(template, PIER_FILLED + "\n## Extra\n\nMore.\n") == []
    assert problem in " ".join(problems(template, PIER_FILLED.replace(old, new)))


def test_a_template_that_arrives_mid_run_binds_and_a_broken_edit_leaves_it_standing(stage):
    def drop(text, move):
        return lambda _: stage.put("templates/pier.md", text) or move

    ended = stage.run("Notes", drop(PIER, DONE), drop("", DONE), write("out.md", PIER_FILLED))
    assert "how old it is" in stage.steps[1]
    assert len(stage.steps) == 4
    assert ended.status == "complete"
    assert "last good version stands" in stage.of("notice")[0].text


def test_each_required_template_needs_a_document_of_its_own_from_this_run(stage):
    stage.put("old.md", PIER_FILLED)
    stage.put("templates/USE_a.md", PIER)
    stage.put("templates/b.md", "---\nrequired: true\n---\n" + PIER)
    assert stage.run("Notes", write("one.md", PIER_FILLED)).status == "incomplete"
    assert stage.resume(write("two.md", PIER_FILLED)).status == "complete"


def test_offered_optional_and_model_made_templates_do_not_bind(stage):
    stage.put("templates/offered.md", PIER)
    optional = lambda _: stage.put("templates/o.md", "---\nrequired: false\n---\n" + PIER) or write("a.md")  # noqa: E731
    made = do("create_template", name="mine", data=PIER)
    assert (
        stage.run("Notes", optional, made, do("list_templates"), do("read_template", name="Mine")).status == "complete"
    )
    assert "offered.md" in stage.steps[0]
    assert stage.outputs[2] == "- offered.md\n- o.md\n- mine.md"
    assert PIER in stage.outputs[3]


def merge(base, mine, new):
    return merge_lines(Lines.of(base), mine, Lines.of(new))


def test_merging_keeps_edits_down_to_the_cell_and_the_user_wins():
    base = "# T\n\n| A | 1 | x |\n| B | 2 | y |\n\nIt is old.\n"
    mine = "# T\n\nMy note.\n\n| A | 1 | mine |\n| B | 2 | y |\n\nIt is very old.\n"
    new = "# T\n\n| A | 5 | x |\n| B | 6 | y |\n| C | 7 | z |\n\nIt is new.\n"
    text, conflicts = merge(base, mine, new)
    assert text == "# T\n\nMy note.\n\n| A | 5 | mine |\n| B | 6 | y |\n| C | 7 | z |\n\nIt is very old.\n"
    assert conflicts == ['Kept your "It is very old.", where the sources now give "It is new."']


LINES = st.lists(st.sampled_from(["a b", "c d", "e f", "", "| g | h |"]), max_size=7).map(
    lambda one: "\n".join(["#", *one, "."]) + "\n"
)


@given(LINES, LINES)
def test_merging_one_sided_changes_gives_that_side(base, other):
    assert merge(base, other, base) == merge(base, base, other) == merge(base, other, other) == (other, [])
