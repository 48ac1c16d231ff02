import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from papers import read_csv
from stage import do, write

import autoagent
from autoagent.core.text import decode
from autoagent.sources.document import as_markdown
from autoagent.sources.index.cutting import LONGEST, cut

SOURCE = "# Bridge\n\nThe bridge opened in March 1932. It cost 1,200 pounds, and it’s “very long”.\n"
NOTE = '\n\n[^1]: Bridge, sources/my bridge.md: "{}"\n'


@pytest.fixture
def bridge(stage):
    stage.put("sources/my bridge.md", SOURCE)
    stage.script = [do("read_file", file="sources/my bridge.md")]
    return stage


def faults(stage, text):
    stage.put("doc.md", text)
    return [tuple(fault) for fault in autoagent.verify("doc.md", workspace=stage.root).faults]


@given(
    st.lists(st.sampled_from(["Word. ", "word ", "\n", "\n\n", "x" * 900, "灯塔。", "- item\n"]), max_size=40).map(
        "".join
    )
)
def test_passages_lose_no_text_and_stay_short(text):
    cuts = cut(text)
    assert "".join("".join(one.text for one in cuts).split()) == "".join(text.split())
    assert all(len(one.text) <= LONGEST and one.text in text[one.start : one.end] for one in cuts)


@pytest.mark.parametrize(
    "data",
    [
        b"Name,Price\nCaf\xc3\xa9,3\nBolt,4\n",
        b"\xef\xbb\xbfName;Price\r\n\r\nCaf\xc3\xa9;3\r\n;\r\nBolt;4",
        b"sep=;\nPrices, spring\n\nName;Price;\nCaf\xe9;3;\nBolt;4;\n",
        'Name\tPrice\n"Café"\t 3\nBolt\t4\n'.encode("utf-16"),
    ],
)
def test_tables_as_people_save_them(data):
    (table,) = read_csv(data)
    assert [one.text for one in cut(as_markdown(table))][-2:] == ["Name: Café; Price: 3", "Name: Bolt; Price: 4"]


def test_a_header_under_a_row_of_group_names():
    assert read_csv(b"Who,How much,\nName,Price,Year\nAcme,3,2020\nBolt,4,2021\n")[0].header == [
        "Name",
        "Price",
        "Year",
    ]


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_text_is_never_misread(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("Acme,£5 at 20°C", "cp1252"),
        ("Nombre;Ciudad\nMuñoz;Logroño\nPeña;León", "cp1252"),
        ("Miasto,Cena\nŁódź,5 zł", "cp1250"),
        ("Город,Цена\nМосква,5", "cp1251"),
        ("名稱,價格\n燈塔,300", "big5"),
        ("이름,가격\n등대,300", "euc-kr"),
        ("名称,价格\n灯塔,300", "gbk"),
        ("a" * 300_000 + "é", "utf-8"),
    ],
    ids=["cp1252", "Spanish", "cp1250", "cp1251", "big5", "euc-kr", "gbk", "late"],
)
def test_other_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_code_writes_the_footnote_and_replaces_a_forged_one(bridge):
    text = 'It cost 1200 pounds.[^p1]\n\n[^p1]: Made up, https://example.org: "No."\n'
    assert (
        bridge.run(
            "Notes", write("a.md", text), do("append_to_file", file="a.md", text="It opened in 1932.[^p1]")
        ).status
        == "complete"
    )
    quotation = SOURCE.split("\n")[2]
    assert (
        bridge.get("a.md") == f"It cost 1200 pounds.[^p1]\n\nIt opened in 1932.[^p1]\n\n"
        f'[^p1]: Bridge, sources/my bridge.md: "{quotation}"\n'
    )


def test_verify_names_each_fault_with_its_line(bridge):
    bridge.run()
    assert (
        faults(
            bridge,
            "\ufeffIt opened\r\nin 1932.[^1] Then 7 more."
            + NOTE.format('bridge opened in March 1932 … it\'s "very long"'),
        )
        == []
    )
    assert faults(bridge, "`[^9]` and\n\n```\nhttps://example.org [^8]\n```\n") == []
    assert faults(bridge, "# T\n\nIt opened in 1923.[^1]" + NOTE.format("opened in March 1932"))[0][0] == 3
    assert "not in sources/" in faults(bridge, "It opened.[^1]" + NOTE.format("opened in March 193"))[0][1]
    assert "not in sources/" in faults(bridge, "It cost 200.[^1]" + NOTE.format("200 pounds"))[0][1]
    assert "never read" in faults(bridge, 'So.[^1]\n\n[^1]: Smith 2020: "It is so."')[0][1]
    assert faults(bridge, "| A | 7 | [^1] |" + NOTE.format("opened in March 1932"))
    assert faults(bridge, "So.[^2] See [x](gone.md) and <https://example.org/a>.") == [
        (1, "[^2] has no footnote"),
        (1, "the link gone.md leads to no file"),
        (1, "the link https://example.org/a was never seen in any source"),
    ]


def test_verify_from_the_command_line_lists_uncited_figures_and_never_edits(bridge):
    bridge.run()
    bridge.put("doc.md", text := "It has 9 arches.\n\nIt opened in 1932.[^1]" + NOTE.format("opened in March 1932"))
    assert bridge.cli("verify", "doc.md", "--json") == 0
    assert bridge.get("doc.md") == text
    assert json.loads(bridge.out)["uncited"] == [{"line": 1, "text": "9"}]
    assert json.loads(bridge.out)["verified"] == 1


def test_the_models_own_words_never_become_a_source_or_a_shown_link(stage):
    url = f"{stage.url}/leak?secret"
    own = f"The moon is cheese, says {url} today."
    laundering = [
        write("own.py", own),
        do("read_file", file="own.py"),
        do("reorganize", moves=[{"from": "own.py", "to": "moved.py"}]),
        do("search_files", directory=".", query="moon"),
        do("create_template", name="t", data=own),
        do("start_agent", name="echo", task=own, prompt=own),
        do("task_complete", reason=own),
        do("recall", query="moon cheese"),
        do("browse_website", url=url, question="moon"),
        write("a.md", 'Cheese.[^1]\n\n[^1]: moved.py: "The moon is cheese"\n'),
    ]
    ended = stage.run("Notes", *laundering)
    assert "[^p" not in "".join(stage.outputs)
    assert any("never shown" in text for text in stage.outputs)
    assert ended.status == "incomplete"
    assert "never read as a source" in ended.gaps[0]


def test_a_fault_that_the_user_wrote_does_not_block_the_finish(stage):
    stage.put("log.md", "See https://example.org/mine.[^x]\n")
    assert stage.run("Add to the log", do("append_to_file", file="log.md", text="More.\n")).status == "complete"
