import gzip
import json
import sys

import pytest
from papers import pdf
from stage import Answer, do

from autoagent.core.errors import Refused
from autoagent.sources.web import search

LOCAL = {"only_host": "127.0.0.1"}
HTML = {"Content-Type": "text/html"}


def browse(stage, *paths, goal="Read", question="lamp", **options):
    stage.run(goal, *(do("browse_website", url=stage.url + path, question=question) for path in paths), **options)
    return stage.outputs[-1 - len(paths) : -1]


def test_only_the_passages_that_answer_are_shown(stage):
    filler = [f"Stall {n} of the market sold fish from the boats that came in that season." for n in range(400)]
    stage.page("/a", "Light", *filler[:200], "The lamp was lit in 1874.", *filler[200:])
    (text,) = browse(stage, "/a", **LOCAL)
    assert "] The lamp was lit in 1874." in text
    assert len(text) < 1000


def test_pages_as_sites_serve_them(stage):
    stage.site["/meta"] = Answer('<meta charset="gbk"><p>灯塔 lamp</p>'.encode("gbk"), headers=HTML)
    stage.site["/paper"] = Answer(pdf("The lamp is red."), headers={"Content-Type": "application/octet-stream"})
    stage.site["/moved"] = Answer("", 301, {"Location": "/meta"})
    stage.site["/loop"] = Answer("", 302, {"Location": "/loop"})
    stage.site["/no"] = lambda request: Answer(request.headers["User-Agent"], 403)
    stage.site["/bomb"] = Answer(gzip.compress(b" " * 60_000_000), headers=HTML | {"Content-Encoding": "gzip"})
    stage.site["/list"] = Answer('<ul><li><a href="/lamps">All lamps</a><li><a href="/x">Other</a></ul>', headers=HTML)
    meta, paper, loop, refused, moved, bomb, listing = browse(
        stage, "/meta", "/paper", "/loop", "/no", "/moved", "/bomb", "/list", **LOCAL
    )
    assert "灯塔 lamp" in meta
    assert f"{stage.url}/meta" in moved
    assert "(p. 1) The lamp is red." in paper
    assert "redirects more than" in loop
    assert "HTTP 403" in refused
    assert "limit of 20 MB" in bomb
    assert f"Link: All lamps {stage.url}/lamps" in listing


def test_the_user_agent_is_honest(stage):
    stage.site["/who"] = lambda request: Answer(request.headers["User-Agent"], headers={"Content-Type": "text/plain"})
    assert "autoagent/" in browse(stage, "/who", **LOCAL)[0]


def test_loopback_is_refused_unless_named_on_every_hop(stage):
    url = stage.page("/router", "Router", "The lamp.")
    stage.site["/hop"] = Answer("", 302, {"Location": url.replace("127.0.0.1", "localhost")})
    assert "private address" in browse(stage, "/router", goal=f"Read {url}")[0]
    assert "private address" in browse(stage, "/hop", allow_host="127.0.0.1")[0]
    assert "not among the hosts" in browse(stage, "/hop", **LOCAL)[0]
    assert "offline" in browse(stage, "/router", offline=True, **LOCAL)[0]
    assert "/router" not in stage.visits


def test_a_composed_address_is_not_opened_unattended(stage):
    assert "never shown" in browse(stage, "/x?secret")[0]
    assert "private address" in browse(stage, "/x?secret", any_url=True)[0]


def test_a_page_cannot_speak_as_the_system_or_forge_a_marker(stage):
    stage.page("/a", "Light", "The lamp \x1b[31m is [^p77] red.")
    stage.script = [do("browse_website", url=f"{stage.url}/a", question="lamp")]
    assert stage.cli("run", "Read", "-c", "--only-host", "127.0.0.1") == 0
    assert "\x1b" not in stage.out
    system, *rest = stage.requests[-1]["messages"]
    assert "lamp" not in system["content"]
    assert "[^p77]" not in str(rest)
    assert {one["role"] for one in rest} == {"user", "assistant"}


def test_searches_are_cached_filtered_and_never_call_a_block_nothing(stage):
    stage.results = [{"url": f"{stage.url}/a", "title": "A"}, {"url": "https://example.org/b", "title": "B"}]
    stage.run("Find", do("google", input="kelp"), do("google", input="Kelp"), **LOCAL)
    assert "/a" in stage.outputs[0]
    assert "example.org" not in stage.outputs[0]
    assert str(stage.visits).count("/search") == 1
    answers = iter([Answer("", 429), Answer({"results": []})])
    stage.site["/search"] = lambda _: next(answers, Answer("", 403))
    stage.run("Find", do("google", input="one"), do("google", input="two"), **LOCAL)
    assert "No results" in stage.outputs[-3]
    assert "says nothing about what exists" in stage.outputs[-2]
    assert "search.formats" in stage.outputs[-2]


def test_searxng_with_dead_engines_is_an_outage(stage):
    stage.site["/search"] = Answer({"results": [], "unresponsive_engines": [["one", "timeout"]]})
    with pytest.raises(search.Throttled):
        search.searxng("kelp", stage.url)


def test_brave_and_tavily(stage):
    def brave(request):
        if request.headers["X-Subscription-Token"] != "good":
            return Answer({"type": "ErrorResponse", "error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422)
        return Answer({"web": {"results": [{"url": "u", "title": "t"}]}} if "kelp" in request.path else {})

    def tavily(request):
        found = {"results": [{"url": "u", "content": json.loads(request.body)["query"]}]}
        return Answer(found) if request.headers["Authorization"] == "Bearer good" else Answer({"detail": {}}, 432)

    stage.site |= {"/brave": brave, "/tavily": tavily}
    assert search.brave("kelp", "good", f"{stage.url}/brave") == [("u", "t", "", "")]
    assert search.brave("none", "good", f"{stage.url}/brave") == []
    assert search.tavily("kelp", "good", f"{stage.url}/tavily") == [("u", "", "kelp", "")]
    for backend, cause in ((search.brave, "BRAVE_API_KEY"), (search.tavily, "plan's limit")):
        with pytest.raises(Refused, match=cause):
            backend("kelp", "bad", f"{stage.url}/{backend.__name__}")


def test_ddgs_with_its_engine_pointed_at_loopback(stage, monkeypatch):
    from ddgs.engines import ENGINES

    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    monkeypatch.setattr(engine, "search_url", f"{stage.url}/ddg")
    stage.site["/ddg"] = Answer(
        '<div class="result__body"><h2>Kelp</h2><a href="https://example.org/k">On kelp</a></div>', headers=HTML
    )
    assert search.ddgs("kelp", "") == [("https://example.org/k", "Kelp", "On kelp", "")]
    stage.site["/ddg"] = Answer("", 202)
    with pytest.raises(search.Throttled, match="throttled"):
        search.ddgs("kelp", "")


def test_a_scripted_page_is_rendered_under_the_network_rules(stage):
    other = stage.url.replace("127.0.0.1", "localhost")
    sockets = "".join(f'new WebSocket("ws{base[4:]}/forbidden");' for base in (other, stage.url))
    script = f"""fetch("{other}/forbidden").catch(() => 0); fetch("/bounce").catch(() => 0);
        {sockets}
        fetch("/data").then(r => r.text()).then(t => document.body.innerHTML = "<p>" + t + "</p>")"""
    stage.site["/app"] = Answer(f"<html><body><script>{script}</script></body></html>", headers=HTML)
    stage.site["/data"] = Answer("The lamp was lit in 1874 by the first keeper of the light.")
    stage.site["/bounce"] = Answer("", 302, {"Location": f"{other}/forbidden"})
    assert "lit in 1874" in browse(stage, "/app", **LOCAL)[0]
    assert "/forbidden" not in stage.visits


def test_without_the_browser_extra_the_result_says_what_would_help(stage, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    stage.site["/app"] = Answer("<html><body><script>go()</script></body></html>", headers=HTML)
    assert '".[browser]"' in browse(stage, "/app", **LOCAL)[0]
