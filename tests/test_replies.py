import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from autoagent.agent.reply import read_reply
from autoagent.agent.schema import step_schema
from autoagent.commands.registry import built_in
from autoagent.core.lenient import objects_in
from autoagent.model.reply import Reply

COMMANDS = built_in()


def wrap(args, name="write_to_file"):
    return '{"command": {"name": "' + name + '", "args": ' + args + "}}"


GOOD = wrap('{"file": "a.md", "text": "Hi"}')


def read(text, cut_off=False):
    return read_reply(Reply(text, cut_off), COMMANDS)


@pytest.mark.parametrize(
    "reply, text",
    [
        (f"```json\n{GOOD}\n```", "Hi"),
        (f'A 5" brace }} and {{ here.\n{GOOD} Then {{later}}.', "Hi"),
        (f"<think>{GOOD.replace('Hi', 'Draft')}</think>{GOOD}", "Hi"),
        (f"{GOOD.replace('Hi', 'Draft')} No.</think>\n{GOOD}", "Hi"),
        (f'<think>Try {{"command": {{"name": "x</think>{GOOD}', "Hi"),
        (GOOD + GOOD, "Hi"),
        (f"[{GOOD}]", "Hi"),
        (wrap('{"file": "a.md", # the name\n /* and */ "text": "a # b // c",}'), "a # b // c"),
        (wrap('{"file": "a.md", "text": "one\n\ttwo"}'), "one\n\ttwo"),
        (wrap(r'{"file": "a.md", "text": "C:\Users\Me"}'), r"C:\Users\Me"),
        (wrap('{"file": "a.md", "text": "<think>x</think> ```sh```"}'), "<think>x</think> ```sh```"),
        (wrap("{'path': 'a.md', 'content': 'It\\'s \"so\"'}"), 'It\'s "so"'),
        (wrap(json.dumps('{"file": "a.md", "text": "Hi"}')), "Hi"),
        (wrap('{"file": "a.md", "text": ""}'), ""),
        ('{"name": "write_to_file", "arguments": {"file": "a.md", "text": "Hi"}}', "Hi"),
    ],
)
def test_damage_with_one_reading_is_mended(reply, text):
    assert read(reply).commands == [{"name": "write_to_file", "args": {"file": "a.md", "text": text}}]


@pytest.mark.parametrize(
    "reply, fault",
    [
        ("Sure, I will.", "no command"),
        ("", "empty"),
        (GOOD[:-9], "cut off"),
        (f"<think>{GOOD}", "reasoning"),
        (GOOD + GOOD.replace("Hi", "Ho"), "several objects"),
        (GOOD + GOOD[:-12], "cut off"),
        (wrap('{"file": "a.md", "text": "a", "text": "b"}'), "twice"),
        (wrap('{"file": "a.md", "text": "say "a", "b" now"}'), "damaged"),
        (wrap(r'{"file": "a.md", "text": "C:\Users\new"}'), "two ways"),
        (wrap('{"file": "<file>", "text": "Hi"}'), "placeholder"),
        (wrap('{"file": "a.md"}'), "write_to_file(file, text)"),
        (wrap('{"file": "a.md", "text": null}'), "not of type 'string'"),
        (wrap('{"file": "a.md", "path": "b.md", "text": "Hi"}'), "'path' was unexpected"),
        (wrap("{}", "write_file"), "write_to_file"),
        ('{"command": ' + "[" * 5000, "nested"),
    ],
)
def test_anything_else_runs_nothing_and_names_the_fault(reply, fault):
    step = read(reply)
    assert step.commands == []
    assert fault in step.fault


@pytest.mark.parametrize("moves", [{"a": "b"}, [["a", "b"]], {"from": "a", "to": "b"}, [{"source": "a", "dest": "b"}]])
def test_moves_in_any_plain_form(moves):
    assert read(wrap(json.dumps({"moves": moves}), "reorganize")).commands[0]["args"] == {
        "moves": [{"from": "a", "to": "b"}]
    }


def test_the_output_limit_is_named():
    assert "append_to_file" in read(GOOD, cut_off=True).fault
    assert "output limit" in read("", cut_off=True).fault


def test_one_bad_command_stops_them_all():
    calls = [{"name": "do_nothing", "args": {}}, {"name": "read_file", "args": {}}]
    assert read(json.dumps({"commands": calls})).commands == []


@given(st.text(), st.booleans(), st.sampled_from(["{}", "```json\n{}\n```", "Here:\n{}\nDone.", "<think>hm</think>{}"]))
def test_a_string_is_never_touched(text, ascii_only, frame):
    value = {"command": {"text": text}}
    assert objects_in(frame.replace("{}", json.dumps(value, ensure_ascii=ascii_only))) == ([value], "")


@given(st.text(min_size=1), st.data())
def test_no_prefix_of_a_reply_runs(text, data):
    whole = wrap(json.dumps({"file": "a.md", "text": text}))
    assert read(whole[: data.draw(st.integers(0, len(whole) - 1))]).commands == []


@given(st.text(alphabet="{}[]\"':,\\ncommand<think>/ 1"))
def test_noise_is_a_fault_not_a_crash(text):
    assert read(text).fault


def test_the_step_schema_is_valid_under_strict_mode():
    def check(node):
        assert set(node) <= {
            "type",
            "properties",
            "required",
            "additionalProperties",
            "items",
            "anyOf",
            "enum",
            "minItems",
        }
        if node.get("type") == "object":
            assert node["additionalProperties"] is False
            assert node["required"] == list(node["properties"])
        for inner in [*node.get("properties", {}).values(), *node.get("anyOf", []), *filter(None, [node.get("items")])]:
            check(inner)

    Draft202012Validator.check_schema(schema := step_schema(COMMANDS))
    check(schema)
