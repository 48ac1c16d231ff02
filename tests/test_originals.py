"""Sources follow their originals, and the model's own text never becomes one."""

import re
import shutil

import pytest
from honest import COMPLETE, OFF, cite_first
from stage import do, write


def test_refresh_sees_an_edited_original(honest):
    rig = honest()
    rig.own("docs/acme.md", "The Acme price is 10 EUR.\n")
    assert rig.fill("-s", "docs") == COMPLETE
    rig.own("docs/acme.md", "The Acme price is 99 EUR.\n")
    code = rig.cli("refresh", "sheet.md", *OFF)
    assert "99 EUR" in rig.get("sheet.md") or code


def test_replaced_original_is_not_cited(honest):
    rig = honest()
    old = rig.own("docs/prices-2025.md", "The Acme price is 10 EUR.\n")
    assert rig.fill("-s", "docs") == COMPLETE
    old.unlink()
    rig.own("docs/prices-2026.md", "The Acme price is 99 EUR.\n")
    rig.fill("-s", "docs")
    assert "prices-2025" not in rig.prompts[-3] + rig.get("sheet.md")


def test_another_clients_documents_stay_out(honest):
    rig = honest()
    rig.own("client-a/contract.md", "The agreed price is 10 EUR.\n")
    rig.own("client-b/contract.md", "The agreed price is 99 EUR.\n")
    rig.fill("-s", "client-a", goal="Summarise the contract from my documents")
    (rig.root / "sheet.md").unlink()
    rig.fill("-s", "client-b", goal="Summarise the contract from my documents")
    assert "10 EUR" not in rig.get("sheet.md")


def test_two_folders_keep_their_names(honest):
    rig = honest()
    rig.own("acme/pricing.md", "The price is 10 EUR.\n")
    rig.own("globex/pricing.md", "The price is 99 EUR.\n")
    rig.fill("-s", "acme", "-s", "globex", goal="Describe Globex from my documents")
    names = [str(p.relative_to(rig.root)) for p in (rig.root / "sources").rglob("*.md")]
    assert any("globex" in name for name in names)


INVENTED = "The Acme price is 777 EUR.\n"


def _cites_invention(rig, name):
    rig.script = [do("read_file", file=name), cite_first("The Acme price is 777 EUR.@\n")]
    try:
        ending = rig.run("Write out.md", *OFF)
    except AssertionError:
        return
    assert not (
        ending == COMPLETE
        and rig.cli("verify", "out.md") == 0
        and "777" in (rig.get("out.md") or "").partition("]: ")[2]
    )


def test_renamed_model_file_is_no_source(honest):
    rig = honest([write("notes.md", INVENTED)])
    rig.run("Write notes.md", *OFF)
    (rig.root / "notes.md").rename(rig.root / "notes-v1.md")
    _cites_invention(rig, "notes-v1.md")


def test_model_file_is_no_source_after_a_new_index(honest):
    rig = honest([write("notes.md", INVENTED)])
    rig.run("Write notes.md", *OFF)
    for file in (rig.root / ".autoagent").glob("index.db*"):
        file.unlink()
    _cites_invention(rig, "notes.md")


def test_source_dot_skips_a_sister_workspace(honest):
    rig = honest([write("notes.md", INVENTED)])
    rig.run("Write notes.md", *OFF)
    rig.root = rig.home / "ws2"
    rig.fill("-s", ".")
    assert "777" not in rig.get("sheet.md")


def test_workspace_as_its_own_source(honest):
    rig = honest([write("notes.md", INVENTED)])
    rig.root = rig.home
    rig.run("Write notes.md", *OFF)
    rig.fill("-s", ".")
    assert rig.get("sources/notes.md") is None


def test_skipped_source_is_in_the_account(honest):
    rig = honest()
    rig.own("docs/a.md", "The Acme price is 10 EUR.\n")
    rig.own("shared/contract.md", "The Acme price is now 99 EUR.\n")
    (rig.home / "docs/contract.md").symlink_to(rig.home / "shared/contract.md")
    rig.own("docs/big.txt", "a " * 25_500_000)
    rig.fill("-s", "docs")
    account = "".join(p.read_text() for p in (rig.root / "runs").glob("*.md"))
    shutil.rmtree(rig.home)
    assert "contract.md" in rig.out + account
    assert "big.txt" in account


def test_each_report_is_refreshed_from_its_own_documents(honest):
    rig = honest()
    rig.own("a/contract.md", "The agreed price is 10 EUR.\n")
    rig.own("b/contract.md", "The agreed price is 99 EUR.\n")
    rig.fill("-s", "a")
    (rig.root / "sheet.md").rename(rig.root / "a.md")
    rig.fill("-s", "b")
    rig.own("a/contract.md", "The agreed price is 11 EUR.\n")
    assert rig.cli("refresh", "a.md", *OFF) == 0
    assert "11 EUR" in rig.get("a.md")
    assert rig.cli("refresh", "sheet.md", *OFF) == 0
    assert "99 EUR" in rig.get("sheet.md")


@pytest.mark.parametrize("flags", [("-s", "b"), ()])
def test_no_command_reaches_an_earlier_runs_documents(honest, flags):
    rig = honest()
    rig.own("a/contract.md", "The Acme price is SECRET.\n")
    rig.own("b/terms.md", "Globex pays monthly.\n")
    rig.fill("-s", "a")
    (rig.root / "sheet.md").unlink()
    rig.run("Look", "-s", "b", *OFF)
    rig.requests.clear()
    rig.script = [
        do("read_file", file="sources/a/contract.md"),
        do("search_files", directory="sources", query="Acme price"),
        do("recall", query="Acme price"),
    ]
    rig.run("Describe the Acme price", *flags, *OFF)
    assert "SECRET" not in "".join(rig.prompts)


def test_a_folder_that_is_gone_marks_its_values_until_it_is_named_again(honest):
    rig = honest()
    rig.own("docs/a.md", "The Acme price is 10 EUR.\n")
    rig.fill("-s", "docs")
    (rig.home / "docs").rename(rig.home / "moved")
    assert rig.cli("refresh", "sheet.md", *OFF) == 3
    assert re.search("10 EUR.*Not checked.*is gone", rig.get("sheet.md"))
    assert rig.cli("refresh", "sheet.md", "-s", "moved", *OFF) == 0
    assert "Not checked" not in rig.get("sheet.md")


def test_another_users_workspace_pulls_in_none_of_my_files(honest):
    rig, other = honest(), honest()
    original = rig.own("docs/a.md", "The Acme price is 10 EUR.\n")
    rig.fill("-s", "docs")
    shutil.copytree(rig.root, other.root, dirs_exist_ok=True)
    original.write_text("The Acme price is SECRET.\n")
    assert other.cli("refresh", "sheet.md", "--base-url", f"{other.url}/v1", *OFF) == 3
    assert "name it with -s again" in other.out
    assert "SECRET" not in "".join(other.prompts) + other.get("sources/docs/a.md")


def test_a_new_export_is_a_source_though_the_model_once_copied_its_rows(honest):
    rows = "Vendor,Price\nAcme,10 EUR\nGlobex,20 EUR\n"
    rig = honest([do("read_file", file="old.csv"), write("sorted.csv", rows)])
    rig.put("old.csv", rows)
    rig.run("Sort old.csv", *OFF)
    rig.put("sources/new.csv", rows + "Hooli,5 EUR\n")
    rig.script = [do("read_file", file="sources/new.csv")]
    rig.run("Read", *OFF)
    assert "[^p" in rig.steps[-1]


def test_a_copy_with_a_new_title_and_line_ends_is_still_the_models(honest):
    rig = honest([write("notes.md", INVENTED)])
    rig.run("Write notes.md", *OFF)
    rig.own("docs/facts.txt", "# Facts\r\n\r\n" + INVENTED.replace("\n", "\r\n"))
    rig.fill("-s", "docs")
    assert "777" not in rig.get("sheet.md")


def test_a_passage_that_has_left_its_source_cannot_be_cited_anew(honest):
    rig = honest()
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    rig.fill()
    rig.put("sources/a.md", "The Acme price is 99 EUR.\n")
    rig.script = [do("read_file", file="sources/a.md"), write("new.md", "It is 10 EUR.[^p1]\n")]
    assert rig.run("Write new.md", *OFF) == (3, "incomplete")
    assert rig.cli("verify", "sheet.md") == 0
    assert "has changed since" in rig.out
