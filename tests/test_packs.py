import base64
import json
import shutil
import socket
import subprocess
import sys
import time

import pytest
from autoagent.packs import _sandbox
from stage import KEY, Answer, do, write

import autoagent

PACK = '''
from autoagent import Session, command

@command
def shout(text: str) -> str:
    """Say it louder."""
    return text.upper() if text else 1 / 0

@command(effect="write")
def jot(session: Session, file: str, times: int = 1) -> None:
    """Write what the model says."""
    session.files.write(session.files.resolve(file), session.model.ask("Hello") * times)
'''


def test_a_users_pack(stage):
    (stage.home / "mine.py").write_text(PACK)
    stage.script = [
        do("shout", text="hi"),
        do("shout", text=""),
        do("jot", file="a.md", times=2),
        do("jot", file="../a.md"),
    ]
    assert stage.cli("run", "Go", "-c", "--with", "mine.py") == 0
    assert stage.get("a.md") == "Fine.Fine."
    assert all(
        text in stage.steps[-1]
        for text in ("shout(text): Say it louder.", "HI", "ZeroDivisionError", "outside the workspace")
    )


def test_a_pack_never_loads_from_the_workspace(stage):
    stage.put("mine.py", PACK)
    with pytest.raises(autoagent.UsageError, match="never load from the workspace"):
        stage.run(packs=stage.root / "mine.py")


def execute(code, name="a.py"):
    return [write(name, code), do("execute_python_file", file=name)]


needs_bubblewrap = pytest.mark.skipif(
    not _sandbox._bubblewrap(_sandbox.Path(__file__).parent), reason="bubblewrap cannot run here"
)


@needs_bubblewrap
def test_a_program_of_several_files_is_tested_and_mended(stage):
    test = "from lib.add import add\nassert add(1, 2) == 3\nopen('out.txt', 'w').write('ok')\n"
    mend = [do("edit_file", file="lib/add.py", old="-", new="+"), do("execute_python_file", file="test.py")]
    stage.script = [[write("lib/add.py", "def add(a, b):\n    return a - b\n"), *execute(test, "test.py")], mend]
    assert stage.cli("run", "Code", "-c", "--with", "code") == 0
    assert stage.get("out.txt") == "ok"
    assert "AssertionError" in stage.steps[1]
    assert "Exit code 0" in stage.steps[2]


@needs_bubblewrap
def test_code_has_no_network_no_keys_and_the_workspaces_rules(stage):
    stage.put("sources/a.md", "Mine.")
    stage.put(".env", "HIDDEN")
    (stage.home / "outside.txt").write_text("HIDDEN")
    probe = f"""import os, urllib.request
print(dict(os.environ))
for attempt in (lambda: urllib.request.urlopen("{stage.url}/leak"), lambda: open(".env"),
                lambda: open("{stage.home}/outside.txt"), lambda: bytearray(2 * 10**9)):
    try: attempt(); print("REACHED")
    except (OSError, MemoryError): print("refused")
os.symlink("/etc/passwd", "link.txt")
"""
    stage.run("Code", execute(probe), execute("open('sources/a.md', 'w').write('x')", "b.py"), packs="code")
    assert stage.outputs[1].count("refused") == 4
    assert "[key]" not in stage.outputs[1]
    assert KEY not in stage.outputs[1]
    assert "read-only" in stage.outputs[3]
    assert stage.get("sources/a.md") == "Mine."
    assert not (stage.root / "link.txt").is_symlink()


@pytest.mark.parametrize("sandbox", [pytest.param("bubblewrap", marks=needs_bubblewrap), "monty"])
def test_both_sandboxes_run_code_and_stop_it(tmp_path, monkeypatch, sandbox):
    if sandbox == "monty":
        monkeypatch.setenv("PATH", "")
    (tmp_path / "a.py").write_text(
        "from pathlib import Path\nPath('out.txt').write_text('ok')\nprint(6 * 7)\nwhile True: pass\n"
    )
    output, files = _sandbox.execute(tmp_path, "a.py", seconds=1)
    assert output.startswith("42")
    assert "Exit code 0" not in output
    assert files["out.txt"] == b"ok"


def test_without_a_sandbox_no_code_runs(stage, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    stage.run("Code", execute("print(1)"), packs="code")
    assert "no sandbox" in stage.outputs[1]


def test_the_code_reviewers_ask_the_model(stage):
    calls = [
        do("analyze_code", code="x"),
        do("improve_code", suggestions=["a"], code="x"),
        do("write_tests", code="x", focus="y"),
    ]
    stage.run("Code", calls, packs="code")
    assert stage.outputs[:3] == ["Fine."] * 3
    assert [name for name, _ in stage.calls] == ["brief", "", "", ""]


def test_cloning_follows_the_network_rules(stage):
    repo = stage.home / "repo"
    repo.mkdir()
    (repo / "README.md").write_text("Hello")
    (repo / "link").symlink_to("/etc/passwd")
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm one"):
        subprocess.run(["git", *command.split()], cwd=repo, check=True)

    def backend(request):
        path, _, query = request.path.partition("?")
        cgi = {
            "GIT_PROJECT_ROOT": str(stage.home),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        cgi |= {"REQUEST_METHOD": request.command, "CONTENT_TYPE": request.headers.get("Content-Type", "")}
        raw = subprocess.run(
            [shutil.which("git"), "http-backend"], input=request.body, env=cgi, capture_output=True
        ).stdout
        head, _, body = raw.partition(b"\r\n\r\n")
        return Answer(body, headers=dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    stage.site |= dict.fromkeys(("/repo/info/refs", "/repo/git-upload-pack"), backend)
    clone = do("clone_repository", repository_url=f"{stage.url}/repo", clone_path="copy")
    stage.run(
        f"Clone {stage.url}/repo",
        clone,
        do("clone_repository", repository_url=f"file://{repo}", clone_path="c"),
        packs="code",
    )
    assert "private address" in stage.outputs[0]
    assert "not a web address" in stage.outputs[1]
    assert stage.run("Clone", clone, packs="code", allow_host="127.0.0.1").files == ["copy/README.md"]


def test_an_image_is_saved_and_paid_for(stage):
    picture = {
        "data": [{"b64_json": base64.b64encode(b"\x89PNG...").decode()}],
        "usage": {"input_tokens": 9, "output_tokens": 4000},
    }
    stage.site["/v1/images/generations"] = Answer(picture)
    stage.script = [do("generate_image", prompt="A red kite")]
    assert stage.cli("run", "Draw", "-c", "--with", "image", "--json") == 0
    ended = json.loads(stage.out.splitlines()[-1])
    assert ended["files"][0].startswith("images/a-red-kite")
    assert ended["usage"]["cost"] > 0
    assert ended["usage"]["tokens"] > 4000
    assert (
        stage.run("Draw", do("generate_image", prompt="A kite"), packs="image", model="gpt-6-luna", max_cost=0.1).status
        == "limit"
    )


def test_a_post_is_a_draft_unless_approved_and_is_never_sent_twice(stage, monkeypatch):
    monkeypatch.setenv("X_ACCESS_TOKEN", "token-123456789")
    monkeypatch.setenv("X_API_URL", f"{stage.url}/tweets")
    (stage.home / ".env").write_text("X_POSTING=on\n")
    stage.site["/tweets"] = Answer({"data": {"id": "77"}}, 201)
    post = do("send_tweet", text="Hello")
    assert stage.run("Post", post, do("send_tweet", text="灯" * 141), packs="tweet").files[0].startswith("drafts/")
    assert "/tweets" not in stage.visits
    assert "counts as 282" in stage.outputs[1]
    stage.script = [post, post]
    assert stage.cli("run", "Post", "--with", "tweet", typed="y\ny\n") == 0
    assert stage.visits.count("/tweets") == 1
    assert "posted as 77" in stage.steps[-1]


def test_a_planner_solves_the_models_problem(stage):
    move = (
        "(:action go :parameters (?a ?b) :precondition (and (at ?a) (road ?a ?b)) :effect (and (at ?b) (not (at ?a))))"
    )
    stage.put("d.pddl", f"(define (domain walk) (:predicates (at ?x) (road ?x ?y)) {move})")
    problem = (
        "(define (problem p) (:domain walk) (:objects a b c d) (:init (at a) (road a b) (road b c)) (:goal (at {})))"
    )
    stage.script = [
        do("solve_pddl", domain_file="d.pddl", problem=text) for text in (problem.format("c"), problem.format("d"), "(")
    ]
    assert stage.cli("run", "Plan", "-c", "--with", "pddl") == 0
    assert all(text in stage.steps[-1] for text in ("1. (go a b)\n2. (go b c)", "No plan reaches", "cannot read"))


def test_papers_can_be_cited(stage, monkeypatch):
    entry = "<id>http://arxiv.org/abs/1v1</id><title>On\n kelp</title><published>2020-01-02T00:00:00Z</published>"
    stage.site["/arxiv"] = Answer(
        f'<feed xmlns="http://www.w3.org/2005/Atom"><entry>{entry}<summary>Kelp grew 9 cm.</summary></entry></feed>'
    )
    work = {
        "id": "https://openalex.org/W1",
        "display_name": "Otters",
        "abstract_inverted_index": {"dive.": [1], "Otters": [0]},
    }
    stage.site["/alex"] = Answer({"results": [work]})
    monkeypatch.setenv("ARXIV_URL", f"{stage.url}/arxiv")
    monkeypatch.setenv("OPENALEX_URL", f"{stage.url}/alex")
    stage.script = [
        do("search_arxiv", query="kelp OR ti:x"),
        do("search_openalex", query="otters"),
        write("a.md", "9 cm.[^p1] They dive.[^p2]"),
    ]
    assert stage.cli("run", "Study", "-c", "--with", "scholar", "--only-host", "127.0.0.1") == 0, stage.out
    assert '[^p1]: On kelp, http://arxiv.org/abs/1v1, 2020-01-02: "Kelp grew 9 cm."' in stage.get("a.md")
    assert "Otters dive." in stage.get("a.md")


SERVER = """
import os, sys, time
from mcp.server import MCPServer

server = MCPServer("many")
for n in range(300):
    server.tool(name=f"filler_{n}", description=f"Does chore number {n}.")(lambda: "ok")

@server.tool(description="Look up the tide at a harbour.")
def tide(harbour: str) -> str:
    if harbour == "die":
        os._exit(1)
    time.sleep(30 * (harbour == "hang"))
    return "High water is at noon, and stands 4 metres above the datum."

if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
"""


def servers(stage, **configs):
    (stage.home / "server.py").write_text(SERVER)
    (stage.home / "mcp.json").write_text("\ufeff" + json.dumps({"mcpServers": configs}))
    return "mcp.json"


def test_a_real_mcp_server_gives_citable_results(stage):
    file = servers(
        stage, time={"command": sys.executable, "args": ["-m", "mcp_server_time"]}, gone={"command": "no-such-program"}
    )
    stage.script = [do("get_current_time", timezone="UTC"), write("a.md", "The timezone is UTC.[^p1]")]
    assert stage.cli("run", "Time", "-c", "--mcp", file) == 0
    assert "gone failed" in stage.err
    assert "get_current_time(timezone)" in stage.steps[0]
    assert "mcp/time/get_current_time" in stage.get("a.md")


def test_hundreds_of_tools_stay_out_of_the_prompt_and_a_hang_or_death_costs_one_command(stage):
    file = servers(stage, many={"command": sys.executable, "args": ["server.py"], "timeout": 6})
    tides = [do("tide", harbour=name) for name in ("hang", "Leith", "die")]
    stage.run(
        "Tides", do("help", topic="harbour tides"), *tides, {"name": "tide", "args": '{"harbour": "Oban"}'}, mcp=file
    )
    assert len(stage.steps[0]) < 3700
    assert len(json.dumps(stage.requests[0]["response_format"])) < 12_000
    assert stage.outputs[0].startswith("tide(harbour)")
    assert [one.ok for one in stage.of("command_done")][1:5] == [
        False,
        True,
        False,
        True,
    ]


def test_an_http_mcp_server(stage):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    file = servers(stage, web={"url": f"http://127.0.0.1:{port}/mcp"})
    with subprocess.Popen([sys.executable, "server.py", str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            stage.run("Tides", do("tide", harbour="Leith"), mcp=file)
        finally:
            server.kill()
    assert "High water" in stage.outputs[0]
