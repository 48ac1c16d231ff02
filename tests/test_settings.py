import os

import pytest
from stage import KEY, Answer, do

import autoagent
from autoagent.core.environment import load_settings


def dotenv(folder, text, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".env").write_bytes(text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_flags_then_environment_then_local_then_own_file(stage, monkeypatch, encoding):
    names = ["AUTOAGENT_MAX_TOKENS", "AUTOAGENT_CONTINUOUS_LIMIT", "AUTOAGENT_FOLD_AT", "AUTOAGENT_MAX_TIME"]
    dotenv(stage.home / "config/autoagent", "".join(f"{name}=1\n" for name in names))
    dotenv(stage.home, "".join(f'export {name.lower()} = "2"  # why\r\n\r\n' for name in reversed(names[:3])), encoding)
    for name in names[:2]:
        monkeypatch.setenv(name, "3")
    settings = load_settings({"max_tokens": "4,000"})
    assert (settings.max_tokens, settings.continuous_limit, settings.fold_at, settings.max_time) == (4000, 3, 2, 1)


def test_a_local_dotenv_cannot_widen_anything_or_get_a_key_from_elsewhere(stage, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    lines = [
        f"OPENAI_BASE_URL={stage.url}/v1",
        "AUTOAGENT_WITH=code",
        "AUTOAGENT_ANY_URL=1",
        "AUTOAGENT_ONLY_HOST=127.0.0.1",
    ]
    dotenv(stage.home, "\n".join([*lines, "AUTOAGENT_MAX_TOKEN=5", "AUTOAGENT_AI_NAME=${OPENAI_API_KEY}"]))
    url = stage.page("/a", "A", "Text.")
    stage.run(f"Read {url}", do("browse_website", url=url, question="text"))
    assert KEY not in str(stage.headers) + str(stage.requests)
    assert "execute_python" not in stage.steps[0]
    assert "/a" not in stage.visits
    assert "Did you mean AUTOAGENT_MAX_TOKENS" in str(stage.of("notice"))
    assert len(stage.of("notice")) == 4


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["run", "Go", "--max-time", "soon"], "90s, 30m or 8h"),
        (["run", "Go", "-l", "-3"], "whole number"),
        (["run", "Go", "--since", "01/02/2024"], "2026-03-31"),
        (["run", "Go", "--base-url", "localhost:80"], "http://"),
        (["run", "Go", "-t", "absent"], "fact-sheet.md"),
        (["run", "Go", "--with", "absent"], "scholar"),
        (["run", "Go", "-C", "absent.yaml"], "absent.yaml"),
        (["run", "Go", "--model", "local:absent.gguf"], "no model file"),
        (["run", "-c"], "Give a goal"),
        (["resume"], "no run"),
        (["verify", "absent.md"], "no file absent.md"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_names_the_cause(stage, arguments, message):
    assert stage.cli(*arguments) == 2
    assert message in stage.err
    assert not stage.requests


def test_classic_settings(stage):
    file = stage.home / "ai_settings.yaml"
    file.write_text(
        "\ufeffAI_Name: Scribe\r\nai_role: keeps notes\r\nai_goals:\r\n"
        "\t- Note: the ROOF\r\n\t- no\r\napi_budget: 0.0\r\nodd: 1\r\n"
    )
    stage.run("", ai_settings=file)
    assert "You are Scribe, keeps notes" in stage.steps[0]
    assert "1. Note: the ROOF\n2. no" in stage.steps[0]
    assert "odd is not a setting" in stage.of("notice")[0].text
    file.write_text("ai_name:\n  ai_role: x\n")
    with pytest.raises(autoagent.UsageError, match="ai_name must be one value"):
        stage.run("Go", ai_settings=file)


def test_with_no_model_named_the_served_one_is_used(stage, monkeypatch):
    monkeypatch.delenv("AUTOAGENT_MODEL")
    stage.site["/v1/models"] = Answer({"data": [{"id": "only-one"}, {"id": "text-embed"}]})
    stage.run()
    assert stage.requests[0]["model"] == "only-one"
    stage.site["/v1/models"] = Answer({"data": [{"id": "one"}, {"id": "two"}]})
    with pytest.raises(autoagent.UsageError, match="serves one, two"):
        stage.run()


def test_a_workspace_never_slips_to_the_embedded_model(stage, monkeypatch):
    stage.run()
    for name in ("AUTOAGENT_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    with pytest.raises(autoagent.UsageError, match="last ran on scripted"):
        stage.run()


def test_a_console_that_cannot_show_a_character(stage, monkeypatch):
    monkeypatch.setitem(os.environ, "PYTHONIOENCODING", "ascii")
    stage.script = [do("write_to_file", file="a.md", text="灯塔"), do("task_complete", reason="灯塔 done")]
    assert stage.cli("run", "Go", "-c") == 0
    assert "?? done" in stage.out
    assert stage.get("a.md") == "灯塔"


def test_the_templates_subcommand(stage):
    assert stage.cli("templates", "comparison", "--copy") == 0
    assert stage.get("templates/comparison.md")
    assert stage.cli("templates") == 0
    assert stage.out.count("comparison.md") == 2
    assert stage.cli("templates", "comparison") == 0
    assert "repeats" in stage.out
