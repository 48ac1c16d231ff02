import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from papers import docx, pdf, xlsx
from stage import KEY, do, write

import autoagent
from autoagent.core.errors import Mistake
from autoagent.workspace.paths import Workspace


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    home = tmp_path_factory.mktemp("paths")
    made = Workspace(home / "ws")
    made.create()
    (made.root / "out").symlink_to(home)
    (made.root / "inner").symlink_to(made.private)
    return made


PARTS = ["..", ".", "", "a", "out", "inner", "ws", ".env", "~", "C:", "a.md", "\0", "sources", " "]


@given(st.lists(st.sampled_from(PARTS), max_size=6), st.sampled_from("/\\"))
def test_a_path_is_refused_or_is_visible_and_inside(place, parts, separator):
    try:
        path = place.relative(separator.join(parts))
    except Mistake:
        return
    real = (place.root / path).resolve()
    assert real.is_relative_to(place.root)
    assert not any(one.startswith(".") for one in real.relative_to(place.root).parts)


def test_an_absolute_path_inside_is_shown_relative_and_folders_are_made(stage):
    stage.run("Keep notes", write(str(stage.root / "deep/er/a.md")))
    assert stage.outputs[0] == "Wrote deep/er/a.md."


@pytest.mark.parametrize("name", ["sources/a.md", "SOURCES/new.md", "templates/t.md", "instructions.md", "alias.md"])
def test_the_users_steering_files_are_read_only(stage, name):
    for path in ("sources/a.md", "templates/t.md", "instructions.md"):
        stage.put(path, "# Mine\n\nText.\n")
    (stage.root / "alias.md").symlink_to("sources/a.md")
    stage.run("Tidy", write(name), do("append_to_file", file=name, text="x"), do("delete_file", file=name))
    assert not stage.of("file_changed")


def test_a_rewrite_says_so_keeps_the_old_text_and_a_failed_write_skips_the_rest(stage):
    stage.run("Notes", write("a.md", "one"), write("a.md", "two"), write("a.md", "two"), [write("../x"), write("b.md")])
    assert "append_to_file" in stage.outputs[1]
    assert "already has" in stage.outputs[2]
    assert "Skipped" in stage.outputs[4]
    assert b"one" in [path.read_bytes() for path in (stage.root / ".autoagent/versions").iterdir()]


def test_a_file_that_the_user_changed_is_not_overwritten_until_read(stage):
    stage.run("Notes", write("a.md", "first"))
    stage.put("a.md", "the user's")
    seen = []
    look = lambda _: seen.append(stage.get("a.md")) or do("read_file", file="a.md")  # noqa: E731
    stage.run("Notes", do("append_to_file", file="a.md", text="!"), write("a.md", "x"), look, write("a.md", "merged"))
    assert seen == ["the user's!"]
    assert stage.get("a.md") == "merged"


def test_edits_must_match_once_and_keep_line_ends(stage):
    stage.put("a.md", "one\r\ntwo two\r\n")
    stage.run("Edit", *(do("edit_file", file="a.md", old=old, new="1\n2") for old in ("two", "three", "one")))
    assert "2 times" in stage.outputs[0]
    assert "0 times" in stage.outputs[1]
    assert stage.get("a.md") == "1\r\n2\r\ntwo two\r\n"


def test_a_missing_file_lists_those_that_exist(stage):
    stage.put("notes.md", "x")
    stage.run("Read", do("read_file", file="note.md"))
    assert "Files: notes.md" in stage.outputs[0]


def test_a_long_file_is_paged_without_loss_even_with_no_line_breaks(stage):
    stage.put("long.txt", "".join(f"w{n}x" for n in range(9000)))

    def next_page(prompt):
        last = stage.outputs[-1]
        return (
            do("read_file", file="long.txt", offset=int(last.split()[-1][:-2])) if "give offset" in last else stage.then
        )

    stage.run("Read", do("read_file", file="long.txt"), *[next_page] * 6)
    pages = [text for text in stage.outputs if text.startswith("long.txt")]
    assert max(map(len, pages)) <= 12_000
    assert "".join(re.sub(r"\[\^p\d+\] ", "", page.split("\n")[1]) for page in pages) == stage.get("long.txt")


@pytest.mark.parametrize(
    "name, content, shown",
    [
        ("a.pdf", pdf("First page.", "The lamp is red."), "(p. 2) [^p2] The lamp is red."),
        ("a.docx", docx("# Lamps", "The lamp is red."), "The lamp is red."),
        ("a.xlsx", xlsx(Lamps=[["Lamp", "Colour"], ["North", "red"]]), "(sheet Lamps) [^p1] | North | red |"),
        ("a.HTML", b"<p>Caf\xe9 lamp</p><script>x()</script><meta charset=windows-1252>", "Café lamp"),
        ("a.txt", "Größe der Lampe".encode("utf-16"), "Größe der Lampe"),
        ("a.txt", "名前と価格、東京の灯台について".encode("cp932"), "東京の灯台"),
        ("scan.pdf", pdf(""), "it has no text"),
        ("bad.docx", b"PK not a zip", "damaged"),
        ("locked.xlsx", b"\xd0\xcf\x11\xe0rest", "password"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\xff", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_documents_are_read_or_refused_with_a_cause(stage, name, content, shown):
    stage.put(name, content)
    stage.run("Read", do("read_file", file=name))
    assert shown in stage.outputs[0]


def test_a_pipe_is_no_file_and_a_huge_file_is_refused(stage):
    os.mkfifo(stage.root / "pipe.md")
    with (stage.root / "huge.txt").open("wb") as file:
        file.truncate(60_000_000)
    stage.run("Read", do("read_file", file="pipe.md"), do("read_file", file="huge.txt"))
    assert "no file" in stage.outputs[0]
    assert "limit of 50 MB" in stage.outputs[1]


def test_reorganize_moves_all_or_nothing_and_links_follow(stage):
    stage.put("index.md", "See [a](a.md#top) and `[a](a.md)`.\n")
    stage.put("a.md", "Back to [index](index.md).\n")
    stage.put("b.md", "B")
    moves = [{"from": "a.md", "to": "my notes/a.md"}, {"from": "b.md", "to": "sources/b.md"}]
    stage.run(
        "Tidy", do("reorganize", moves=moves), do("reorganize", moves=moves[:1]), do("read_file", file="my notes/a.md")
    )
    assert "read-only" in stage.outputs[0]
    assert stage.get("b.md") == "B"
    assert stage.get("a.md") is None
    assert stage.get("index.md") == "See [a](my%20notes/a.md#top) and `[a](a.md)`.\n"
    assert "[^p1] Back to [index](../index.md)." in stage.outputs[2], "a moved file is still the user's"


def test_search_finds_two_character_chinese_words_and_the_agents_own_notes(stage):
    stage.put("sources/zh.md", "这座灯塔于一八七四年首次点亮。")
    searches = [do("search_files", directory=".", query=query) for query in ("灯塔", 'otter* "(', "zebra")]
    stage.run("Look", write("own.md", "An otter swam."), *searches)
    assert "[^p" in stage.outputs[1]
    assert stage.outputs[2] == "own.md: An otter swam."
    assert "Nothing" in stage.outputs[3]


def test_markdown_only(stage):
    stage.run("Notes", write("a.py"), write("a.md"), markdown_only=True)
    assert [event.path for event in stage.of("file_changed")] == ["a.md"]


def test_a_key_in_a_users_file_reaches_no_prompt_and_no_journal(stage):
    stage.put("sources/keys.txt", f"Our key is {KEY} for now.")
    stage.run(f"Read about {KEY}", do("read_file", file="sources/keys.txt"))
    stored = b"".join(path.read_bytes() for path in (stage.root / ".autoagent").rglob("*") if path.is_file())
    assert "[key]" in stage.steps[1]
    assert KEY not in str(stage.requests)
    assert KEY.encode() not in stored


def test_sources_are_copied_without_losing_a_namesake(stage):
    for folder in ("one", "two"):
        (stage.home / folder).mkdir()
        (stage.home / folder / "a.md").write_text(folder)
    stage.run("Notes", source=["one", "two/a.md"])
    (stage.home / "one/a.md").write_text("newer")
    stage.run("Notes", source=["one"])
    assert (stage.get("sources/one/a.md"), stage.get("sources/a.md")) == ("newer", "two")
    with pytest.raises(autoagent.UsageError, match="no file or folder"):
        stage.run("Notes", source="absent")


@pytest.mark.parametrize(
    "expression, result",
    [
        ("0.1 + 0.2", "= 0.3"),
        ("1,200 * 2^3", "= 9600"),
        ("round(mean(1, 2), 1)", "= 1.5"),
        ("9**9**9", "no result"),
        ("1/0", "no result"),
        ("open('x')", "arithmetic only"),
    ],
)
def test_calculate(stage, expression, result):
    stage.run("Add", do("calculate", expression=expression))
    assert result in stage.outputs[0]
