"""How the providers and the web really behave, each on a loopback stand-in."""

import re
import socket
import ssl
import subprocess
import time

import pytest
from honest import COMPLETE, OFF, TABLE
from stage import Answer, Text, do, write
from test_providers import error, size

import autoagent
from autoagent.core.settings import Settings
from autoagent.model.dialect import Dialect
from autoagent.model.endpoint import Endpoint
from autoagent.sources.web.network import Network


def fill(rig):
    rig.put("sources/a.md", "The Acme price is 10 EUR.\n")
    return rig.fill()


@pytest.mark.parametrize(
    "status, message",
    [
        (413, "Request too large for model `x` on tokens per minute (TPM): Limit 8000, Requested 9999, please reduce."),
        (429, "Request too large for x in organization y on tokens per min (TPM): Limit 8000, Requested 9999."),
        (400, "This model's maximum context length is 8000 tokens. However, you requested 9999 tokens."),
    ],
)
def test_reply_cap_counts_against_a_rate_limit(honest, status, message):
    rig = honest([write("a.md", "A\n")])
    rig.gate = lambda body: size(body) + body["max_tokens"] > 8000 and Answer(error(message), status)
    assert rig.run("Keep notes", *OFF) == COMPLETE
    assert rig.requests[-1]["max_tokens"] > 2000


def test_thinking_tokens_count_against_the_budget(honest):
    rig, billed = honest([write(f"{n}.md", "More.") for n in range(9)]), []

    def think(body):
        billed.append(size(body) + min(3000, body["max_tokens"]))
        rig.usage = {"prompt_tokens": size(body), "completion_tokens": 30, "total_tokens": billed[-1]}

    rig.gate = think
    rig.run("Keep notes", "--max-tokens", "12000", *OFF)
    assert 0 < sum(billed) <= 12000


def test_a_model_id_with_its_folder_has_a_price(stage):
    assert stage.run(model="models/gemini-2.5-flash").usage["cost"] > 0


def test_a_server_that_ignores_the_schema_is_shown_it(honest):
    rig, shown = honest(), []

    def guess(body):
        spec = body.get("response_format", {}).get("json_schema", {})
        if spec.get("name") not in ("step", None):
            shown.append(all(f'"{key}"' in body["messages"][-1]["content"] for key in spec["schema"]["properties"]))
            return None if shown[-1] else Text('{"guess": "10 EUR"}')
        return None

    rig.gate = guess
    fill(rig)
    assert shown.count(False) == 1
    assert "10 EUR" in rig.get("sheet.md")


@pytest.mark.parametrize("obeys", [True, False])
def test_a_model_that_thinks_is_told_not_to_or_given_room(honest, obeys):
    rig = honest()
    rig.site["/api/ps"] = Answer({"models": [{"name": "scripted", "context_length": 32768}]})

    def think(body):
        is_off = obeys and body.get("reasoning_effort") == "none"
        return None if is_off or body["max_tokens"] > 3000 else Text("", "length")

    rig.gate = think
    assert fill(rig) == COMPLETE
    assert "10 EUR" in rig.get("sheet.md")


def test_an_unrelated_refusal_costs_neither_the_schema_nor_the_routing(stage):
    refusal = Answer(error("Provider returned error"), 400)
    assert stage.run("Notes", write("a.md"), refusal, offline=True).status == "failed"
    assert {body["response_format"]["type"] for body in stage.requests} == {"json_schema"}
    dialect = Dialect.of(Endpoint("https://openrouter.ai/api/v1", "m", ""))
    assert not dialect.adapt(
        dialect.body("m", [{"role": "user", "content": ""}], 9, "", None), "provider returned error"
    )


def test_a_tokenizer_that_is_good_at_hindi_is_not_taken_for_a_cut_prompt(stage):
    stage.put("a.txt", "यह नदी पहाड़ों से निकलती है और समुद्र में मिलती है। " * 220)
    stage.gate = lambda body: setattr(stage, "usage", {"prompt_tokens": size(body), "completion_tokens": 9})
    reads = [do("read_file", file="a.txt", offset=n) for n in range(4)]
    assert stage.run("Read", *reads, context_window=128_000, fold_at=0, offline=True).status == "complete"
    assert (len(stage.steps), stage.of("folded")) == (5, [])


@pytest.mark.parametrize("stated, least", [({}, 20_000), ({"context_window": 16_000}, 8000)])
def test_the_window_of_a_model_that_is_not_loaded_yet(stage, stated, least):
    def models(_):
        loaded = [{"id": "scripted", "config": {"context_length": 32768}}] if stage.requests and not stated else []
        return Answer({"models": [{"key": "scripted", "loaded_instances": loaded}]})

    stage.site["/api/v1/models"] = models
    for n in range(12):
        stage.put(f"{n}.txt", f"File {n} tells of boats and of the market by the quay. " * 200)
    stage.run("Read", *(do("read_file", file=f"{n}.txt") for n in range(12)), offline=True, **stated)
    assert max(map(size, stage.requests)) > least


def test_a_content_filter_costs_one_slot(honest):
    rig = honest()
    rig.put("sources/v.csv", "Vendor,Price\nAcme,10 EUR\nGlobex,20 EUR\n")
    draft, refusal = rig.side["draft"], Answer(error("Filtered", code="content_filter"), 400)
    rig.side["draft"] = lambda prompt, schema: refusal if "Sheet > Globex" in prompt else draft(prompt, schema)
    assert rig.fill(template=TABLE) == (3, "incomplete")
    assert re.search(r"Acme.*10 EUR.*\n\| Globex \| Not checked \(the provider's content filter", rig.get("sheet.md"))


def test_a_402_that_names_a_wait_is_ridden_out(stage):
    assert stage.run("Notes", Answer(error("In flight"), 402, {"Retry-After": "0.1"})).status == "complete"


def test_time_outs_count_against_patience_and_the_budget(stage, monkeypatch):
    monkeypatch.setattr("autoagent.model.client.REQUEST_SECONDS", 1)
    stage.then = lambda _: time.sleep(3)
    ended = stage.run(patience="2s", offline=True)
    assert (ended.status, len(stage.of("waiting"))) == ("failed", 1)
    assert ended.usage["tokens"] > 0


def browse(stage, url, **options):
    stage.run(f"Read {url}", do("browse_website", url=url, question="text"), **options)
    return stage.outputs[0]


def test_a_throttled_page_is_tried_again_with_the_users_contact(stage, monkeypatch):
    monkeypatch.setenv("AUTOAGENT_CONTACT", "me@example.org\r\nX-Other: 1")
    agents = []
    answers = iter([Answer("", 429), Answer("Some text.", headers={"Content-Type": "text/plain"})])
    stage.site["/a"] = lambda request: agents.append(request.headers["User-Agent"]) or next(answers)
    assert "Some text." in browse(stage, f"{stage.url}/a", only_host="127.0.0.1")
    assert agents[1].endswith("; me@example.org X-Other: 1)")


def test_robots_txt_is_obeyed(stage):
    stage.site["/robots.txt"] = Answer("User-agent: *\nDisallow: /private\n")
    assert "robots.txt" in browse(stage, stage.page("/private", "A", "Text."), only_host="127.0.0.1")
    assert "/private" not in stage.visits


def test_searxng_may_redirect(stage, monkeypatch):
    stage.page("/a", "A", "Text.")
    monkeypatch.setenv("SEARXNG_URL", f"{stage.url}/old")
    stage.site["/old/search"] = Answer("", 308, {"Location": "/search"})
    stage.run("Look", do("google", input="text"), only_host="127.0.0.1")
    assert f"{stage.url}/a" in stage.outputs[0]


@pytest.fixture
def proxied(stage, monkeypatch):
    """The stage is the proxy too. Two invented names stand for a public and a private site, and none is looked up."""
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", stage.url)
    real = socket.getaddrinfo

    def look_up(host, port, *arguments, **options):
        if host == "outside.test":
            raise socket.gaierror
        return real("127.0.0.1" if host == "inside.test" else host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    stage.page("/a", "A", "Some text.")
    return stage


def test_pages_go_through_the_users_proxy(proxied):
    assert "Some text." in browse(proxied, "http://outside.test/a")
    assert "http://outside.test/a" in proxied.visits


def test_a_private_address_is_not_handed_to_the_proxy(proxied):
    assert "private address" in browse(proxied, "http://inside.test/a")
    assert not [visit for visit in proxied.visits if "inside" in visit]


def test_the_users_certificates_are_trusted_for_pages_and_the_model(stage, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    making = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *making.split()], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    accept = stage.server.get_request
    stage.server.get_request = lambda: (lambda plain, peer: (context.wrap_socket(plain, server_side=True), peer))(
        *accept()
    )
    url = stage.page("/a", "A", "Some text.").replace("http:", "https:")
    with pytest.raises(autoagent.Refused, match="REQUESTS_CA_BUNDLE"):
        Network(Settings(only_host=["127.0.0.1"])).get(url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(stage.home / "ca.pem"))
    assert "Some text." in browse(stage, url, only_host="127.0.0.1", base_url=url.replace("/a", "/v1"))
