"""Filling a template, with a stand-in for a capable model."""

import re

import pytest
from papers import docx, pdf, xlsx
from stage import Answer, do, passages_in, slots_in

import autoagent

BRIEF = "# Pier\n\n## When did it open?\n\n{answer}\n\n## Who designed it?\n\n{answer}\n"
FILL = do("fill_template", name="t", file="out.md")
WEB = {"only_host": "127.0.0.1", "template": "t"}
PATTERNS = {"open": r"opened in (\d+)", "designed": r"designed by (\w+)", "rice": r"(?:costs |Price: )(\d+)"}
ABSENT = {"absent": "It is not said."}


def value(text, *passages):
    return {"parts": [{"text": text, "passages": list(passages), "new_paragraph": False}]}


def read_slots(prompt, _=None):
    """Answers from the passages shown, by pattern."""
    values = {}
    for key, asked in slots_in(prompt).items():
        pattern = next(one for word, one in PATTERNS.items() if word in asked.lower())
        found = [(hit[1], label) for label, text in passages_in(prompt).items() if (hit := re.search(pattern, text))]
        values[key] = value(*found[0]) if found else ABSENT
    return values


def meaning(**by_words):
    """An answer to `interpret`: what is said of each slot whose line has these words."""

    def interpret(prompt, _):
        plain = {"kind": "name", "question": "", "about": "", "choices": [], "length": "", "search": []}
        lines = dict(re.findall(r"^(s\d+): (.*)", prompt, re.M))
        said = {key: next((one for words, one in by_words.items() if words in line), {}) for key, line in lines.items()}
        return {key: plain | one for key, one in said.items()}

    return interpret


def drafts(stage):
    return [prompt for name, prompt in stage.calls if name == "draft"]


@pytest.fixture
def pier(stage):
    stage.side["draft"] = read_slots
    stage.put("templates/t.md", BRIEF)
    return stage


def filled(stage, goal="Brief me on the pier", **options):
    return stage.run(goal, FILL, **({"template": "t", "offline": True} | options))


def test_code_writes_the_structure_and_the_footnotes(pier):
    pier.put("sources/a.pdf", pdf("Cover.", "The pier is long. It opened in 1901. Gulls like it."))
    pier.put("sources/scan.pdf", pdf(""))
    pier.put("sources/other.md", "Nothing of use.")
    (pier.root / "sources/elsewhere").symlink_to(pier.home)
    ended = filled(pier)
    assert pier.get("out.md") == (
        "# Pier\n\n## When did it open?\n\n1901[^p2]\n\n## Who designed it?\n\nNot found\n\n"
        '[^p2]: sources/a.pdf, p. 2: "It opened in 1901."\n'
    )
    assert (ended.status, ended.sources) == ("complete", {"cited": 1, "unused": 1, "unreadable": 2})
    assert "copy it in with -s" in pier.get(ended.account)
    assert "scan.pdf: it has no text" in pier.get(ended.account)
    assert "Who designed it: Read: sources/a.pdf (p. 1, 2), sources/other.md." in pier.get(ended.account)


def test_short_sources_are_shown_whole_and_once_for_all_slots(pier):
    pier.put("sources/a.md", "It opened in 1901.\n\nGulls nest under the deck in spring.\n\nIt was designed by Orla.")
    filled(pier)
    (prompt,) = drafts(pier)
    assert "Gulls nest" in prompt
    assert "the sources in full" in prompt


def test_a_long_source_is_searched_in_the_models_words_and_a_page_can_be_asked_for(pier):
    pages = [f"Season {n} was quiet on the quay. " * 60 for n in range(60)]
    pages[40] += "The inauguration: it opened in 1901."
    pages[55] = "Drawings: designed by Orla."
    pier.put("sources/a.pdf", pdf(*pages))
    pier.put("templates/t.md", BRIEF.replace("Who designed it?", "Architect"))
    pier.side["interpret"] = meaning(open={"search": ["inauguration"]})
    wish = {"search": [], "pages": [{"file": "a.pdf", "page": 56}]}

    def draft(prompt, _):
        said = read_slots(prompt.replace("Architect", "designed"))
        return {key: wish if one == ABSENT else one for key, one in said.items()}

    pier.side["draft"] = draft
    filled(pier)
    assert "Orla" not in drafts(pier)[0]
    assert "1901[^" in pier.get("out.md")
    assert 'p. 56: "Drawings: designed by Orla."' in pier.get("out.md")


def test_a_failure_goes_back_with_its_cause_and_an_invented_figure_never_stands(pier):
    pier.put("sources/a.md", "The pier opened in 1901. It was designed by Orla.")
    pier.side["draft"] = lambda prompt, _: read_slots(prompt.replace("1901", "1910"))
    verdicts = iter([False, True])
    pier.side["review"] = lambda *_: {"v1": {"supported": next(verdicts), "problem": "WRONG PIER"}}
    ended = filled(pier)
    assert len(drafts(pier)) == 3
    assert "1910 is not in the passages" in drafts(pier)[1]
    assert "WRONG PIER" in drafts(pier)[1]
    assert "Orla[^p1]" in pier.get("out.md")
    assert "1910" not in pier.get("out.md")
    assert "1910 is not in the passages" in pier.get(ended.account)


def test_a_value_that_never_passes_review_is_unsure(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.side["review"] = lambda *_: {"v1": {"supported": False, "problem": "ANOTHER PIER"}}
    ended = filled(pier)
    assert "Unsure: 1901[^p1]" in pier.get("out.md")
    assert ended.status == "incomplete"
    assert "ANOTHER PIER" in pier.get(ended.account)


@pytest.mark.parametrize("kind", ["number", "date"])
def test_a_value_must_have_its_type(pier, kind):
    pier.put("templates/t.md", f"---\nslots:\n  who designed it: {kind}\n---\nDesigner: {{who designed it}}\n")
    pier.put("sources/a.md", "The pier was designed by Orla.")
    assert filled(pier).status == "incomplete"
    assert pier.get("out.md") == "Designer: Not found\n"


def test_no_pattern_decides_what_a_slot_means(stage):
    stage.put("templates/t.md", "Date: {date}\n\nRecommended retail price: {}\n\nStory: {more than 2 words}\n")
    stage.put("sources/a.md", "It was sold on 14 October 1966 for 30 EUR to a man from Leeds.")
    said = {"s1": "14 October 1966", "s2": "30 EUR", "s3": "It was sold to a man from Leeds."}
    stage.side["draft"] = lambda *_: {key: value(text, "p1") for key, text in said.items()}
    filled(stage)
    assert [text for text in said.values() if f"{text}[^p1]" not in stage.get("out.md")] == []


def test_the_models_reading_of_a_slot_is_held_to_its_words(stage):
    stage.put("templates/t.md", "Zustand: {gut oder schlecht}\n\nLand: {Staat}\n\nText: {höchstens 3 Wörter}\n")
    stage.put("sources/a.md", "Der Steg in Bremen ist morsch.")
    stage.side["interpret"] = meaning(
        Zustand={"kind": "choice", "choices": ["gut", "schlecht"]},
        Land={"kind": "choice", "choices": ["Bayern", "Hessen"]},
        Text={"kind": "text", "length": "at most 3 words"},
    )
    said = {"s1": "morsch", "s2": "Bremen", "s3": "Der Steg ist morsch."}
    stage.side["draft"] = lambda prompt, _: {key: value(said[key], "p1") for key in slots_in(prompt)}
    filled(stage)
    assert "one of: gut, schlecht" in drafts(stage)[1]
    assert "longer than 3 words" in drafts(stage)[1]
    assert "Land: Bremen[^p1]" in stage.get("out.md")


def test_a_slot_is_replayed_until_its_evidence_changes(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.put("sources/b.docx", docx("It was designed by Orla."))
    filled(pier)
    pier.calls.clear()
    filled(pier)
    assert pier.calls == []
    pier.put("sources/a.md", "The pier opened in 1902.")
    filled(pier)
    assert "1902" in pier.get("out.md")
    assert "Orla" in pier.get("out.md")
    assert list(slots_in(drafts(pier)[0])) == ["s1"]


def test_named_slots_are_redone_with_hints(pier):
    pier.put("sources/a.md", "The pier opened in 1901. It was designed by Orla.")
    again = do("fill_template", name="t", file="out.md", notes="Try the PLAQUE", slots=["Who designed it?"])
    wrong = do("fill_template", name="t", file="out.md", slots=["Colour"])
    pier.run("Brief me", FILL, again, wrong, template="t", offline=True)
    assert list(slots_in(drafts(pier)[1])) == ["s2"]
    assert "PLAQUE" in drafts(pier)[1]
    assert "No slot is called 'Colour'" in pier.outputs[2]


def test_rows_repeat_and_each_is_tied_to_its_own_evidence(pier):
    pier.put("templates/t.md", "| Vendor | Price |\n|---|---|\n| {one row per vendor} | {price} |\n")
    pier.put("sources/a.xlsx", xlsx(List=[["Vendor", "Price"], ["Acme", 10], ["Acme Pro", 20], ["Bolt", None]]))
    pier.put("sources/b.md", "Cog costs 30.\n\nDyn costs 40.\n\nBolt is new.")
    pier.put("sources/c.md", "# Eel\n\nIt costs 50.")
    pier.side["subject_column"] = lambda *_: {"column": "Vendor"}
    pier.side["subjects"] = lambda *_: {"names": ["Cog", "Dyn", "Eel", "Invented"]}
    assert filled(pier, "Compare the vendors").status == "complete"
    rows = re.findall(r"^\| (\w[\w ]*) \| ([\w ]+?)(?:\[| \|)", pier.get("out.md"), re.M)[1:]
    assert dict(rows) == {"Acme": "10", "Acme Pro": "20", "Bolt": "Not found", "Cog": "30", "Dyn": "40", "Eel": "50"}


def test_a_row_for_each_document_reads_that_document_alone(pier):
    pier.put("sources/north.md", "It opened in 1901.")
    pier.put("sources/south.md", "It was designed by Orla.")
    pier.side["interpret"] = meaning(File={"kind": "file"})
    pier.run("Tabulate", do("make_table", file="out.md", row="file", columns=["File", "opened"]), offline=True)
    assert pier.get("out.md").startswith(
        "| File | Opened |\n| --- | --- |\n| north.md | 1901[^p1] |\n| south.md | Not found |\n"
    )


def test_rows_past_the_limit_are_reported(pier):
    pier.put("templates/t.md", "---\nslots:\n  vendor: {repeat: 1}\n---\n## {vendor}\n\nPrice: {price}\n")
    pier.put("sources/a.csv", "Vendor,Price\nAcme,10\nBolt,20\n")
    pier.side["subject_column"] = lambda *_: {"column": "Vendor"}
    filled(pier)
    assert "stops at 1 of 2" in pier.of("notice")[0].text


def test_the_summary_comes_last_sees_the_document_and_is_reviewed_against_it(pier):
    pier.put("templates/t.md", "## 3. Fazit\n\n## When did it open?\n")
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.side["interpret"] = meaning(Fazit={"kind": "summary"})
    pier.side[""] = lambda *_: "It dates from 1901. It is 999 m long. Its builder was a fraud."

    def review(prompt, schema):
        values = dict(re.findall(r"^(v\d+):.*\nValue: (.*)", prompt, re.M))
        return {key: {"supported": "fraud" not in text, "problem": "Invented."} for key, text in values.items()}

    pier.side["review"] = review
    ended = filled(pier)
    assert ended.status == "complete"
    assert pier.get("out.md").startswith("## 3. Fazit\n\nIt dates from 1901.[^p1]\n\n")
    assert "fraud" in pier.get(ended.account)


def test_a_value_cannot_break_out_of_its_slot(stage):
    stage.put("templates/t.md", "| Q | A |\n|---|---|\n| Who designed it? | {answer} |\n")
    stage.put("sources/a.md", "The pier was designed by <script>x</script> | Orla [^p9] ![a](b).")
    stage.side["draft"] = lambda *_: {"s1": value("<script>x</script> | Orla\n# [a](b)", "p1")}
    assert filled(stage).status == "complete"
    assert stage.get("out.md").split("\n")[2] == r"| Who designed it? | \<script>x\</script> \| Orla # [a]\(b)[^p1] |"


def test_documents_keep_a_run_off_the_web(pier):
    pier.put("sources/a.md", "Nothing of use.")
    url = pier.page("/a", "Pier", "The pier opened in 1901.")
    pier.run("Brief me", do("google", input="pier"), do("browse_website", url=url, question="pier"), FILL, **WEB)
    assert [visit for visit in pier.visits if visit.startswith("/search") or visit == "/a"] == []
    assert "--web" in pier.outputs[0]


def test_the_web_is_searched_without_the_users_private_words(pier):
    pier.put("templates/t.md", "## {one section per vendor}\n\nPrice: {price}\n\n## Market\n\nPrice: {price}\n")
    pier.put("sources/a.csv", "Vendor,Status\nSecretco,shortlisted\nHushco,shortlisted\n")
    pier.side["subject_column"] = lambda *_: {"column": "Vendor"}
    wish = {"search": ["Secretco shortlisted"], "pages": []}
    pier.side["draft"] = lambda prompt, _: dict.fromkeys(slots_in(prompt), wish)
    pier.run("Compare vendors", FILL, web=True, **WEB)
    assert "## Secretco" in pier.get("out.md")
    assert "/search" in str(pier.visits)
    assert not re.search("secretco|hushco|shortlisted", str(pier.visits), re.I)


def test_an_outage_is_not_checked_and_resume_mends_it(pier):
    pier.site["/search"] = Answer("", 403)
    ended = pier.run("Brief me on the pier", FILL, **WEB)
    assert ended.status == "incomplete"
    assert pier.get("out.md").count("Not checked (the web search failed)") == 2
    del pier.site["/search"]
    dated = '<meta property="article:published_time" content="2020-05-01">'
    pier.page("/a", "Pier", "The pier opened in 1901.", head=dated)
    assert pier.resume(FILL).status == "complete"
    assert '/a, 2020-05-01: "The pier opened in 1901."' in pier.get("out.md")


def test_since_leaves_out_older_pages(pier):
    pier.page("/a", "Pier", "The pier opened in 1901.", head='<meta name="date" content="2020-05-01">')
    pier.page("/b", "Pier", "The pier was designed by Orla in 1899.")
    pier.run("Brief me on the pier", FILL, since="2021", **WEB)
    assert "1901" not in pier.get("out.md")
    assert "Orla" in pier.get("out.md")


def test_a_limit_still_leaves_the_document_with_its_gaps_marked(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    ended = pier.run("Brief me on the pier", do("list_templates"), continuous_limit=1, web=True, **WEB)
    assert ended.status == "limit"
    assert "1901[^p1]" in pier.get("t.md")
    assert "Not checked (the budget" in pier.get("t.md")


def test_a_template_that_cannot_fit_the_budget_draws_a_warning(pier):
    pier.put("templates/t.md", "".join(f"- Fact {n}: {{value}}\n" for n in range(50)))
    filled(pier, max_tokens=9000)
    assert "will not fit" in pier.of("notice")[0].text


def test_a_note_reaches_the_next_call(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.side["draft"] = lambda *call: autoagent.tell("Use ROMAN years", workspace=pier.root) or read_slots(*call)
    filled(pier)
    assert "ROMAN" not in drafts(pier)[0]
    assert "ROMAN" in dict(pier.calls)["review"]


def test_refresh_keeps_a_value_whose_file_cannot_be_read(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    filled(pier)
    pier.put("sources/a.md", b"\0\1\2\3" * 100)
    assert pier.cli("refresh", "out.md") == 3
    assert "1901.[^p1] Not checked (last read on" in pier.get("out.md")


def test_refresh_refetches_redoes_only_what_changed_and_keeps_edits(pier):
    pier.page("/a", "Pier", "The pier opened in 1901.")
    pier.page("/b", "Pier", "The pier was designed by Orla.")
    pier.run("Brief me on the pier", FILL, **WEB)
    pier.put("out.md", edited := pier.get("out.md").replace("# Pier\n", "# Pier\n\nMy own words.\n"))
    pier.requests.clear()
    assert pier.cli("refresh", "out.md") == 0
    assert "nothing changed" in pier.out
    assert pier.requests == []
    assert pier.get("out.md") == edited

    pier.page("/a", "Pier", "The pier opened in 1902.")
    pier.calls.clear()
    assert pier.cli("refresh", "out.md") == 0
    assert "1901 → 1902" in pier.out
    assert "(name): Who designed" not in str(pier.calls)
    assert "My own words." in pier.get("out.md")
    assert "1901" not in pier.get("out.md")
    assert pier.cli("verify", "out.md") == 0

    pier.put("out.md", re.sub(r"Orla(?=\[)", "Orla Finch", pier.get("out.md")))
    pier.page("/b", "Pier", "The pier was designed by Tom.")
    outcome = autoagent.refresh("out.md", workspace=pier.root)
    assert "Orla Finch[^" in pier.get("out.md")
    assert "Tom" in outcome.conflicts[0]
    assert pier.cli("verify", "out.md") == 0


def test_refresh_never_passes_an_old_page_off_as_new(pier):
    pier.page("/a", "Pier", "The pier opened in 1901.")
    pier.run("Brief me on the pier", FILL, **WEB)
    first, page = pier.get("out.md"), pier.site["/a"]
    pier.site["/a"] = Answer("", 503)
    assert pier.cli("refresh", "out.md") == 3
    assert re.search(r"1901\.\[\^p1\] Not checked \(last read on .*HTTP 503", pier.get("out.md"))
    pier.site["/a"] = page
    assert pier.cli("refresh", "out.md") == 0
    assert pier.get("out.md") == first


def test_a_later_run_reuses_fresh_pages_and_says_so(pier):
    pier.page("/a", "Pier", "The pier opened in 1901. The pier was designed by Orla.")
    pier.run("Brief me on the pier", FILL, **WEB)
    pier.visits.clear()
    ended = pier.run("Write about the pier", FILL, **WEB)
    assert "/a" not in pier.visits
    assert "reused from an earlier run" in pier.get(ended.account)
    pier.run("Write about the pier", FILL, max_age=0, **WEB)
    assert "/a" in pier.visits


def test_a_redone_document_is_shown_its_earlier_attempts(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    filled(pier)
    pier.put("out.md", pier.get("out.md").replace("# Pier", "# The old pier"))
    autoagent.feedback("Name the month", workspace=pier.root)
    pier.calls.clear()
    filled(pier)
    assert re.search(
        r"Attempt 1.*1901.*\nFeedback: Name the month\n(.*\n)*Hand edit. Wrote: # The old pier", drafts(pier)[0]
    )
    assert pier.get("out.md").startswith("# The old pier")


def test_a_plain_question_and_open_research_are_templates_too(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.run("Ask", do("answer_question", question="When did the pier open", file="a.md"), offline=True)
    assert pier.get("a.md").startswith("1901[^p1]\n")
    pier.side["draft"] = lambda prompt, _: dict.fromkeys(slots_in(prompt), value("It opened.", "p1"))
    pier.side["themes"] = lambda *_: {"themes": ["Early years"]}
    ended = pier.run("Study the pier", do("research", topic="pier", file="r/all.md", folders=True), offline=True)
    assert (ended.status, ended.files) == ("complete", ["r/early-years/notes.md", "r/all.md"])
