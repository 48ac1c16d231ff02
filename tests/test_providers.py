import itertools
import json
import socket
import time

import pytest
from stage import DONE, HANG_UP, Answer, do, write

import autoagent
from autoagent.model.faults import classify


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


QUOTA = "You exceeded your current quota."
GEMINI_LIMIT = [error(QUOTA, code=429, details=[{"@type": "RetryInfo", "retryDelay": "12s"}])]


@pytest.mark.parametrize(
    "status, body, kind, wait, window",
    [
        (429, error(QUOTA, type="insufficient_quota"), "credit", 0, 0),
        (429, error(code="project_spend_limit_exceeded"), "credit", 0, 0),
        (429, error(code="billing_not_active"), "credit", 0, 0),
        (402, error("Insufficient credits"), "credit", 0, 0),
        (429, GEMINI_LIMIT, "wait", 12, 0),
        (429, error("Please try again in 1m2.5s."), "wait", 62.5, 0),
        (503, error("Loading model", type="unavailable_error"), "wait", 0, 0),
        (200, {"choices": None} | error("Busy", code=429), "wait", 0, 0),
        (200, error("No credit", code=402), "credit", 0, 0),
        (401, error("Incorrect API key provided"), "key", 0, 0),
        (400, [error("API key not valid.")], "key", 0, 0),
        (404, error("model 'x' not found"), "model", 0, 0),
        (400, error("This model's maximum context length is 8192 tokens.", code=400), "overflow", 0, 8192),
        (400, error("Input tokens exceed the configured limit of 272,000 tokens."), "overflow", 0, 272000),
        (400, error("Your input exceeds the context window.", code="context_length_exceeded"), "overflow", 0, 0),
        (
            400,
            error("request (3516 tokens) is long", type="exceed_context_size_error", n_ctx=2048),
            "overflow",
            0,
            2048,
        ),
        (400, error("prompt is longer than the context length"), "overflow", 0, 0),
        (400, {"error": "Tokens to keep is greater than the context length"}, "overflow", 0, 0),
        (400, error("prompt is too long: 210000 tokens > 200000 maximum"), "overflow", 0, 200000),
        (400, [error("The input token count (9) exceeds the maximum number of tokens allowed (8).")], "overflow", 0, 8),
        (400, {"error": "'response_format.type' must be 'json_schema'"}, "request", 0, 0),
    ],
)
def test_each_providers_error_is_understood(status, body, kind, wait, window):
    fault = classify(status, json.dumps(body), {})
    assert (fault.kind, fault.wait, fault.window) == (kind, wait, window)


def test_outages_are_ridden_out_without_spending_steps(stage):
    busy = Answer(error("Slow down"), 429, {"Retry-After": "0.7"})
    faults = [busy, HANG_UP, write("a.md"), Answer("<html>Gateway</html>"), Answer({"choices": None}), write("b.md")]
    ended = stage.run("Notes", *faults)
    assert (ended.status, ended.usage["steps"]) == ("complete", 3)
    assert [event.seconds for event in stage.of("waiting")] == [0.7, 1, 0.5, 1]


def test_an_hour_of_outage_is_within_patience_and_three_are_not(stage, monkeypatch):
    monkeypatch.setattr("autoagent.model.connection.Connection.keep_quiet", lambda *_: None)  # skips the sleeping only
    down = Answer(error("Down"), 503)
    assert stage.run("Notes", *[down] * 70).status == "complete"
    assert sum(event.seconds for event in stage.of("waiting")) > 3600
    assert stage.run("Notes", *[down] * 190).status == "failed"


def test_a_bad_key_stops_at_once_and_says_where_it_came_from(stage):
    (stage.home / ".env").write_text("OPENAI_API_KEY=sk-newer-1234567\n")
    ended = stage.run("Notes", Answer(error("Incorrect API key"), 401))
    assert (ended.status, ended.exit_code, len(stage.steps)) == ("failed", 1, 1)
    assert "came from the environment, and hides the one in ./.env" in ended.reason
    assert stage.resume().status == "complete"


def test_an_address_that_never_answers_fails_soon(stage, monkeypatch):
    monkeypatch.setattr("autoagent.model.client.FIRST_CONTACT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ended = stage.run("Notes", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert ended.status == "failed"
    assert "Start the server" in ended.reason


@pytest.mark.parametrize("refused, left", [({"json_schema"}, "json_object"), ({"json_schema", "json_object"}, None)])
def test_a_refused_format_is_dropped_and_remembered(stage, refused, left):
    def kind(body):
        return body.get("response_format", {}).get("type")

    stage.gate = lambda body: kind(body) in refused and Answer(error("This response_format type is unavailable"), 400)
    assert stage.run("Notes", write("a.md"), offline=True).status == "complete"
    assert [kind(body) for body in stage.requests][len(refused) :] == [left, left]


def test_the_name_of_the_output_cap_is_learned(stage):
    advice = error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    stage.gate = lambda body: "max_tokens" in body and Answer(advice, 400)
    assert stage.run().status == "complete"
    assert "response_format" in stage.requests[-1]
    assert set(stage.requests[-1]) == {"model", "messages", "max_completion_tokens", "response_format"}


def long_reads(stage, number=8):
    for n in range(number):
        stage.put(f"{n}.txt", f"File {n} tells of boats and of the market by the quay. " * 200)
    return [do("read_file", file=f"{n}.txt") for n in range(number)]


def size(body):
    return sum(len(message["content"]) for message in body["messages"]) // 4


@pytest.mark.parametrize(
    "path, answer",
    [
        ("/props", {"default_generation_settings": {"n_ctx": 4096}}),
        ("/v1/models", {"data": [{"id": "scripted", "max_model_len": 4096}]}),
        ("/api/ps", {"models": []}),
        (
            "/api/v1/models",
            {"models": [{"loaded_instances": [{"id": "scripted", "config": {"context_length": 4096}}]}]},
        ),
    ],
)
def test_a_window_that_the_server_tells_is_kept_to(stage, path, answer):
    stage.site[path] = Answer(answer)
    assert stage.run("Read about the QUAY", *long_reads(stage)).status == "complete"
    assert all(size(body) + body["max_tokens"] <= 4096 for body in stage.requests)
    assert "QUAY" in stage.steps[-1]


def test_a_window_is_learned_from_a_refusal_that_names_no_size(stage):
    stage.gate = lambda body: size(body) > 5000 and Answer(error("prompt is longer than the context length"), 400)
    assert stage.run("Read", *long_reads(stage)).status == "complete"
    assert len(stage.requests) - len(stage.steps) <= 3


def test_a_server_that_drops_messages_silently_is_noticed(stage):
    def cut(body):
        stage.usage = {"prompt_tokens": min(size(body), 4000), "completion_tokens": 5}

    stage.gate = cut
    stage.run("Read", *long_reads(stage, 12))
    assert sum(size(body) > 4096 for body in stage.requests) <= 2
    assert size(stage.requests[-1]) <= 4096


def endless():
    numbers = itertools.count()
    return lambda _: write(f"{next(numbers)}.md", "More. " * 40)


def test_money_is_a_hard_limit_across_resumes(stage):
    stage.then = endless()
    ended = stage.run("Notes", model="gpt-6.2-sol", max_cost=0.05)
    assert ended.status == "limit"
    assert 0.03 < ended.usage["cost"] <= 0.05
    assert "nearly spent" in stage.steps[-1]
    assert stage.resume().usage["cost"] == ended.usage["cost"]
    assert stage.resume(DONE, max_cost=1).status == "complete"
    assert "budget was raised" in stage.steps[-1]


def test_the_providers_own_cost_counts_and_missing_usage_is_estimated(stage):
    stage.then, stage.usage = endless(), {"prompt_tokens": 900, "completion_tokens": 9, "cost": 0.25}
    assert 3 <= stage.run("Notes").usage["cost"] <= 5
    stage.usage = None
    ended = stage.run("Notes", max_tokens=20_000)
    assert ended.status == "limit"
    assert 10_000 < ended.usage["tokens"] <= 20_000


def test_a_cost_limit_without_a_price_is_a_usage_error_and_hides_no_run(stage):
    stage.run("The first run")
    with pytest.raises(autoagent.UsageError, match="price of scripted is not known"):
        stage.run("Notes", max_cost=1)
    assert autoagent.status(workspace=stage.root)["goal"] == "The first run"


def test_sub_agents_share_the_step_limit(stage):
    stage.then = endless()
    team = [do("start_agent", name=name, task="Write", prompt="Write") for name in "abc"]
    assert stage.run("Notes", team, continuous_limit=8).status == "limit"
    assert len(stage.steps) == 8


def test_a_slow_reply_cannot_outlast_the_time_limit(stage):
    assert stage.run("Notes", lambda _: time.sleep(20), max_time="1s").status == "limit"


def test_a_slow_page_cannot_outlast_it_either(stage):
    stage.site["/slow"] = lambda _: time.sleep(15)
    look = do("browse_website", url=f"{stage.url}/slow", question="x")
    assert stage.run("Read", look, max_time="2s", only_host="127.0.0.1").status == "limit"
    assert not stage.outputs


def test_a_server_that_is_still_loading_is_asked_again_what_it_serves(stage):
    loaded = Answer({"data": [{"id": "scripted", "owned_by": "llamacpp", "meta": {"n_ctx": 4096}}]})
    answers = iter([Answer(error("Loading model"), 503)])
    stage.site["/v1/models"] = lambda _: next(answers, loaded)
    assert stage.run().status == "complete"
    assert stage.requests[0]["temperature"] == 0


def test_side_calls_go_to_the_fast_model(stage):
    stage.then = do("do_nothing")
    stage.run(fast_model="quick")
    assert {(body["model"], "response_format" in body) for body in stage.requests} == {
        ("scripted", True),
        ("quick", False),
    }
