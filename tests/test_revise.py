"""Revising a document, and asking about one."""

import os
import pty
import subprocess
import sys

import pytest
from honest import COMPLETE, OFF
from stage import slots_in

import autoagent
from autoagent.cli.answers import readable

FORM = """# Sheet

- **Owner:** {}

| Vendor | Price |
|---|---|
| {one row per vendor} | {} |

## History

{}
"""


@pytest.fixture
def sheet(honest):
    rig = honest()
    rig.put("sources/acme.md", "# Acme\n\nThe Acme price is ten euros.\n\nThe Acme warranty is long.")
    rig.put("sources/bolt.md", "# Bolt\n\nThe Bolt price is nine euros.\n\nThe Bolt warranty is short.")
    history = "Its history began at sea. It went on by rail. It ended in a shed. Nobody minded."
    rig.put("sources/notes.md", f"The owner is Orla.\n\nThe author is Ines.\n\n{history}")
    rig.names = ["Acme", "Bolt"]
    assert rig.fill(template=FORM) == COMPLETE
    rig.calls.clear()
    return rig


def revise(rig, request, *changes):
    rig.side["revise"] = lambda *_: {"changes": list(changes)}
    return rig.cli("revise", "sheet.md", request, *OFF)


def drafted(rig):
    return [slot for name, prompt in rig.calls if name == "draft" for slot in slots_in(prompt).values()]


WARRANTY = "add a column for the warranty", {"do": "add_column", "name": "warranty"}


def test_a_new_column_is_all_that_is_filled_and_hand_edits_stay(sheet):
    sheet.edit("sheet.md", "ten euros.[", "ten euros, they say.[")
    assert sheet.cli("export", "sheet.md") == 0
    assert revise(sheet, *WARRANTY) == 0
    assert "+| Acme | The Acme price is ten euros, they say. | The Acme warranty is long. |" in sheet.out
    assert "out of date: sheet.html" in sheet.err
    assert [one for one in drafted(sheet) if "Warranty" not in one] == []
    assert sheet.get("templates/sheet.md") == FORM
    assert sheet.cli("verify", "sheet.md") == 0


def test_refresh_keeps_a_revision_and_rewind_takes_it_back(sheet):
    before = sheet.get("sheet.md")
    revise(sheet, *WARRANTY)
    step = sheet.out.split("rewind ")[1].split()[0]
    revised = sheet.get("sheet.md")
    assert sheet.cli("refresh", "sheet.md", *OFF) == 0
    assert sheet.get("sheet.md") == revised
    assert sheet.cli("rewind", step) == 0
    assert sheet.get("sheet.md") == before
    assert sheet.cli("refresh", "sheet.md", *OFF) == 0
    assert sheet.get("sheet.md") == before


def test_a_slot_is_redone_in_its_new_meaning(sheet):
    redo = {"do": "redo", "target": "Owner", "row": "all", "question": "Which author?"}
    assert revise(sheet, "no, the owner is the author", redo) == 0
    assert len(drafted(sheet)) == 1
    assert sheet.cli("refresh", "sheet.md", *OFF) == 0
    assert "**Owner:** The author is Ines." in sheet.get("sheet.md")


def test_a_changed_source_does_not_change_what_was_not_asked_for(sheet):
    sheet.put("sources/acme.md", "# Acme\n\nThe Acme price is twenty euros.\n\nThe Acme warranty is long.")
    revise(sheet, *WARRANTY)
    assert "| The Acme price is ten euros." in sheet.get("sheet.md")
    sheet.cli("refresh", "sheet.md", *OFF)
    assert "| The Acme price is twenty euros." in sheet.get("sheet.md")


def test_shorter(sheet):
    revise(sheet, "make section 1 shorter", {"do": "shorten", "target": "History"})
    assert drafted(sheet)[0].endswith("(at most 2 sentences)")


def test_a_hand_edit_stays_in_its_row_when_the_first_column_is_renamed(sheet):
    sheet.edit("sheet.md", "ten euros.[", "ten euros, they say.[")
    assert revise(sheet, "say firm", {"do": "rename", "target": "Vendor", "name": "Firm"}) == 0
    assert "| Acme | The Acme price is ten euros, they say.[" in sheet.get("sheet.md")


def test_a_hand_edit_does_not_pass_to_the_column_that_replaces_its_own(sheet):
    sheet.edit("sheet.md", "ten euros.[", "ten euros, they say.[")
    assert (
        revise(sheet, "swap the price for the warranty", {"do": "remove_column", "target": "Price"}, WARRANTY[1]) == 0
    )
    assert "| Acme | The Acme warranty is long.[" in sheet.get("sheet.md")
    assert 'they say." went with its column' in sheet.err


def test_rows_names_and_a_dictated_value(sheet):
    changes = [
        {"do": "remove_row", "target": "Bolt"},
        {"do": "set_value", "target": "Price", "row": "Acme", "value": "12 EUR"},
        {"do": "rename", "target": "Vendor", "name": "Firm"},
        {"do": "remove_section", "target": "History"},
    ]
    assert revise(sheet, "Drop Bolt and the history, say firm for vendor. Acme costs 12 EUR", *changes) == 0
    assert "| Firm | Price |\n|---|---|\n| Acme | 12 EUR |\n\n[^" in sheet.get("sheet.md")
    assert sheet.cli("verify", "sheet.md") == 0
    sheet.cli("export", "sheet.md")
    assert "Edited by hand" in sheet.get("sheet.html")


@pytest.mark.parametrize(
    "change, why",
    [
        ({"do": "cannot", "why": "It has no colours."}, "It has no colours"),
        ({"do": "add_column", "name": "Colour"}, "your words do not name"),
        ({"do": "set_value", "target": "Owner", "row": "all", "value": "Ines"}, "no usable answer"),
        ({"do": "redo", "target": "Owner", "row": "all", "question": "Whose zebra?"}, "the sources have no answer"),
        ({"do": "remove_column", "target": "Vendor"}, "names the rows"),
    ],
)
def test_a_request_that_cannot_be_followed_changes_nothing(sheet, change, why):
    before = sheet.get("sheet.md")
    assert revise(sheet, "add a column for the warranty, and so on", WARRANTY[1], change) == 3
    assert why in sheet.out
    assert sheet.cli("refresh", "sheet.md", *OFF) == 0
    assert sheet.get("sheet.md") == before


def test_the_run_still_resumes_after_a_revision(sheet):
    revise(sheet, *WARRANTY)
    assert sheet.cli("resume", "-c") == 0
    assert "Warranty" in sheet.get("sheet.md")


def test_ask_prints_numbered_sources_and_writes_no_file(sheet):
    files = {path for path in sheet.root.rglob("*") if ".autoagent" not in path.parts}
    assert sheet.cli("ask", "Which author wrote it?", *OFF) == 0
    assert sheet.out == 'The author is Ines.[1]\n\n[1] sources/notes.md: "The author is Ines."\n'
    assert {path for path in sheet.root.rglob("*") if ".autoagent" not in path.parts} == files
    assert sheet.cli("ask", "Whose zebra?", *OFF) == 3


def test_ask_reads_a_report_as_the_user_left_it(sheet):
    sheet.edit("sheet.md", "The owner is Orla.[", "Orla and her sister.[")
    reply = autoagent.ask("Who is the owner?", workspace=sheet.root, offline=True)
    assert (reply.report, reply.text.partition("[")[0]) == ("sheet.md", "**Owner:** Orla and her sister.")


def test_a_conversation_on_a_terminal(sheet):
    sheet.side[""] = lambda *_: "No"  # to each value of the report
    sheet.side["follow_up"] = lambda prompt, _: {"question": "Which Bolt warranty?" if "Ines" in prompt else ""}
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"Which author wrote it?\nAnd its warranty?\n\n")
    command = [sys.executable, "-m", "autoagent", "ask", "-w", sheet.root, *OFF]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60, check=True)
    assert "(Which Bolt warranty?)\nThe Bolt warranty is short.[1]" in done.stdout


def test_an_answer_reads_without_markers_or_escapes():
    text = '2\\*3 is 6.[^p9] Use `a\\*`.\n\n[^p9]: Computed: 2[^p4] × 3 = 6\n[^p4]: a\\_b.md: "Two."\n'
    assert readable(text) == '2*3 is 6.[1] Use `a\\*`.\n\n[1] Computed: 2[2] × 3 = 6\n[2] a_b.md: "Two."'
