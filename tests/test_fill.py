import re

import pytest
from papers import docx, pdf, xlsx
from stage import Answer, do

import autoagent

BRIEF = "# Pier\n\n## When did it open?\n\n{answer}\n\n## Who designed it?\n\n{answer}\n"
FILL = do("fill_template", name="t", file="out.md")
WEB = {"only_host": "127.0.0.1", "template": "t"}
PATTERNS = {"open": r"opened in (\d+)", "designed": r"designed by (\w+)", "rice": r"(?:costs |Price: )(\d+)"}


def read_slots(prompt, schema):
    """A stand-in for a capable model: it answers from the slot's own passages, by pattern."""
    values = {}
    for key, body in re.findall(r"^## (s\d+) (.*?)(?=^## s|\Z)", prompt, re.S | re.M):
        pattern = next(one for word, one in PATTERNS.items() if word in body.partition("\n")[0])
        found = re.search(rf"^(p\d+) .*?{pattern}", body, re.M)
        label = found[1] if found else re.search(r"^(p\d+) ", body, re.M)[1]
        values[key] = {"found": bool(found), "parts": [{"text": found[2] if found else "", "passages": [label]}]}
    return values


@pytest.fixture
def pier(stage):
    stage.side["fill"] = read_slots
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
    assert "scan with no text" in pier.get(ended.account) and "Who designed it?" in pier.get(ended.account)


def test_a_value_that_fails_review_is_revised_then_dropped(pier):
    pier.put("sources/a.md", "The pier opened in 1901. It was designed by Orla.")
    pier.side["fill"] = lambda prompt, schema: read_slots(prompt.replace("1901", "1910"), schema)
    verdicts = iter([False, True])
    pier.side["review"] = lambda _, schema: {
        key: {"supported": next(verdicts), "problem": "WRONG PIER"} for key in schema["properties"]
    }
    filled(pier)
    drafts = [prompt for name, prompt in pier.calls if name == "fill"]
    assert len(drafts) == 3 and "1910 is not in the passage" in drafts[1] and "WRONG PIER" in drafts[1]
    assert "Not found" in pier.get("out.md") and "Orla[^p1]" in pier.get("out.md") and "1910" not in pier.get("out.md")


def test_a_value_must_have_its_type(pier):
    pier.put("templates/t.md", "---\nslots:\n  who designed it: number\n---\nDesigner: {who designed it}\n")
    pier.put("sources/a.md", "The pier was designed by Orla.")
    assert filled(pier).status == "incomplete" and pier.get("out.md") == "Designer: Not found\n"


def test_a_slot_is_replayed_until_its_evidence_changes(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.put("sources/b.docx", docx("It was designed by Orla."))
    filled(pier)
    pier.calls.clear()
    filled(pier)
    assert pier.calls == []
    pier.put("sources/a.md", "The pier opened in 1902.")
    filled(pier)
    assert "1902" in pier.get("out.md") and "Orla" in pier.get("out.md") and "Who designed" not in str(pier.calls)


def test_rows_repeat_and_no_price_lands_in_another_row(pier):
    pier.put("templates/t.md", "| Vendor | Price |\n|---|---|\n| {one row per vendor} | {price} |\n")
    pier.put("sources/a.xlsx", xlsx(List=[["Vendor", "Price"], ["Acme", 10], ["Acme Pro", 20], ["Bolt", None]]))
    pier.put("sources/b.md", "Cog costs 30, while Dyn costs 40. Bolt is new. Eel is a vendor too. It costs 50.")
    pier.side["subjects"] = lambda *_: {"names": ["Cog", "Dyn", "Eel", "Invented"]}
    assert filled(pier, "Compare the vendors").status == "complete"
    rows = re.findall(r"^\| (\w[\w ]*) \| ([\w ]+?)(?:\[| \|)", pier.get("out.md"), re.M)[1:]
    assert dict(rows) == {"Acme": "10", "Acme Pro": "20", "Bolt": "Not found", "Cog": "30", "Dyn": "40", "Eel": "50"}


def test_many_sources_get_a_note_each_and_the_summary_comes_last(stage):
    stage.put("templates/t.md", "## Summary\n\n## Findings\n\n{what the papers found, in several paragraphs}\n")
    for n in range(60):
        stage.put(f"sources/{n}.md", f"# Paper {n}\n\nWe found that kelp grew {n + 100} cm.")

    def section(prompt, schema):
        notes = re.findall(r"^(p\d+) .*?: (NOTE.*)", prompt, re.M)
        return {
            "s1": {"found": True, "parts": [{"text": t, "passages": [p], "new_paragraph": False} for p, t in notes]}
        }

    stage.side["notes"] = lambda prompt, _: {
        p: f"NOTE {n} cm." for p, n in re.findall(r"^(p\d+) .*?(\d+) cm", prompt, re.M)
    }
    stage.side["fill"], stage.side[""] = section, lambda *_: "Kelp grows. It grew 999 cm."
    assert filled(stage, "Review the papers on kelp").status == "complete"
    assert autoagent.verify("out.md", workspace=stage.root).verified == 60
    assert stage.calls[[name for name, _ in stage.calls].index("")][1].count("NOTE") == 60
    assert stage.get("out.md").startswith("## Summary\n\nKelp grows.\n")


def test_a_value_cannot_break_out_of_its_slot(stage):
    stage.put("templates/t.md", "| Q | A |\n|---|---|\n| Who designed it? | {answer} |\n")
    stage.put("sources/a.md", "The pier was designed by <script>x</script> | Orla [^p9] ![a](b).")
    text = "<script>x</script> | Orla\n# [a](b)"
    stage.side["fill"] = lambda *_: {"s1": {"found": True, "parts": [{"text": text, "passages": ["p1"]}]}}
    assert filled(stage).status == "complete"
    assert stage.get("out.md").split("\n")[2] == r"| Who designed it? | \<script>x\</script> \| Orla # [a]\(b)[^p1] |"


def test_the_web_is_searched_without_the_users_private_words(pier):
    pier.put("templates/t.md", "## {one section per vendor}\n\nPrice: {price}\n")
    pier.put("sources/a.csv", "Vendor,Status\nSecretco,shortlisted\nHushco,shortlisted\n")
    pier.run("Compare vendors", FILL, **WEB)
    assert "## Secretco" in pier.get("out.md") and not re.search("secretco|hushco|shortlisted", str(pier.visits), re.I)


def test_an_outage_is_not_checked_and_resume_mends_it(pier):
    pier.site["/search"] = Answer("", 403)
    ended = pier.run("Brief me on the pier", FILL, **WEB)
    assert ended.status == "incomplete" and pier.get("out.md").count("Not checked (the web search failed)") == 2
    del pier.site["/search"]
    pier.page(
        "/a", "Pier", "The pier opened in 1901.", head='<meta property="article:published_time" content="2020-05-01">'
    )
    assert pier.resume(FILL).status == "complete" and '/a, 2020-05-01: "The pier opened in 1901."' in pier.get("out.md")


def test_since_leaves_out_older_pages(pier):
    pier.page("/a", "Pier", "The pier opened in 1901.", head='<meta name="date" content="2020-05-01">')
    pier.page("/b", "Pier", "The pier was designed by Orla in 1899.")
    pier.run("Brief me on the pier", FILL, since="2021", **WEB)
    assert "1901" not in pier.get("out.md") and "Orla" in pier.get("out.md")


def test_a_limit_still_leaves_the_document_with_its_gaps_marked(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    ended = pier.run("Brief me on the pier", do("list_templates"), continuous_limit=1, **WEB)
    assert ended.status == "limit" and "1901[^p1]" in pier.get("t.md") and "Not checked (the budget" in pier.get("t.md")


def test_a_template_that_cannot_fit_the_budget_draws_a_warning(pier):
    pier.put("templates/t.md", "".join(f"- Fact {n}: {{value}}\n" for n in range(50)))
    filled(pier, max_tokens=9000)
    assert "will not fit" in pier.of("notice")[0].text


def test_a_note_reaches_the_next_slot(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.side["fill"] = lambda *call: autoagent.tell("Use ROMAN years", workspace=pier.root) or read_slots(*call)
    filled(pier)
    assert "ROMAN" not in pier.calls[0][1] and "ROMAN" in pier.calls[1][1]


def test_refresh_refetches_redoes_only_what_changed_and_keeps_edits(pier):
    pier.page("/a", "Pier", "The pier opened in 1901.")
    pier.page("/b", "Pier", "The pier was designed by Orla.")
    pier.run("Brief me on the pier", FILL, **WEB)
    pier.put("out.md", edited := pier.get("out.md").replace("# Pier\n", "# Pier\n\nMy own words.\n"))
    pier.requests.clear()
    assert pier.cli("refresh", "out.md") == 0 and "nothing changed" in pier.out
    assert pier.requests == [] and pier.get("out.md") == edited

    pier.page("/a", "Pier", "The pier opened in 1902.")
    pier.calls.clear()
    assert (
        pier.cli("refresh", "out.md") == 0
        and "1901 → 1902" in pier.out
        and "(fact): Who designed" not in str(pier.calls)
    )
    assert (
        "My own words." in pier.get("out.md") and "1901" not in pier.get("out.md") and pier.cli("verify", "out.md") == 0
    )

    pier.put("out.md", re.sub(r"Orla(?=\[)", "Orla Finch", pier.get("out.md")))
    pier.page("/b", "Pier", "The pier was designed by Tom.")
    outcome = autoagent.refresh("out.md", workspace=pier.root)
    assert "Orla Finch[^" in pier.get("out.md") and "Tom" in outcome.conflicts[0] and pier.cli("verify", "out.md") == 0


def test_refresh_never_passes_an_old_page_off_as_new(pier):
    pier.page("/a", "Pier", "The pier opened in 1901.")
    pier.run("Brief me on the pier", FILL, **WEB)
    first, page = pier.get("out.md"), pier.site["/a"]
    pier.site["/a"] = Answer("", 503)
    assert pier.cli("refresh", "out.md") == 3
    assert re.search(r"1901\.\[\^p1\] Not checked \(last read on .*HTTP 503", pier.get("out.md"))
    pier.site["/a"] = page
    assert pier.cli("refresh", "out.md") == 0 and pier.get("out.md") == first


def test_a_later_run_reuses_fresh_pages_and_says_so(pier):
    pier.page("/a", "Pier", "The pier opened in 1901. The pier was designed by Orla.")
    pier.run("Brief me on the pier", FILL, **WEB)
    pier.visits.clear()
    ended = pier.run("Write about the pier", FILL, **WEB)
    assert "/a" not in pier.visits and "reused from an earlier run" in pier.get(ended.account)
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
        r"Attempt 1.*1901.*\nFeedback: Name the month\n(.*\n)*Hand edit. Wrote: # The old pier", pier.calls[0][1]
    )
    assert pier.get("out.md").startswith("# The old pier")


def test_a_plain_question_and_open_research_are_templates_too(pier):
    pier.put("sources/a.md", "The pier opened in 1901.")
    pier.run("Ask", do("answer_question", question="When did the pier open", file="a.md"), offline=True)
    assert pier.get("a.md").startswith("1901[^p1]\n")
    del pier.side["fill"]
    pier.side["themes"] = lambda *_: {"themes": ["Early years"]}
    ended = pier.run("Study the pier", do("research", topic="pier", file="r/all.md", folders=True), offline=True)
    assert (ended.status, ended.files) == ("complete", ["r/early-years/notes.md", "r/all.md"])
