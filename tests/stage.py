"""A scripted model, a search engine and a web site on one loopback port, with a workspace to run against."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import autoagent

KEY = "sk-test-4f9a17c2e8"


@dataclass
class Answer:
    """Any HTTP answer. A body that is not text is sent as JSON."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Text:
    """A model's reply, exactly."""

    content: str | None
    finish: str = "stop"


HANG_UP = object()


def do(command, /, **args):
    return {"name": command, "args": args}


def write(file, text="Text.\n"):
    return do("write_to_file", file=file, text=text)


DONE = do("task_complete", reason="Done.")


def simplest(schema, root=None):
    """The plainest value that fits a schema."""
    root = root or schema
    if "$ref" in schema:
        return simplest(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return simplest(schema["anyOf"][0], root)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    match schema["type"]:
        case "object":
            return {name: simplest(inner, root) for name, inner in schema["properties"].items()}
        case "array":
            return [simplest(schema["items"], root)] * schema.get("minItems", 0)
        case kind:
            return {"string": "Fine.", "boolean": True, "integer": 1}[kind]


def slots_in(prompt):
    """The slots that a `draft` request asks for, by key."""
    return dict(re.findall(r"^(s\d+) \([\w/]+\): (.*)", prompt, re.M))


def passages_in(prompt):
    return dict(re.findall(r"^(p\d+): (.*)", prompt, re.M))


def cite_the_first(prompt, _):
    """An answer to `draft` that fills every slot."""
    first = [{"text": "Fine.", "passages": [label], "new_paragraph": False} for label in passages_in(prompt)][:1]
    return {key: {"parts": first} if first else {"absent": ""} for key in slots_in(prompt)}


class Stage:
    """`script` has a move for each step: a command, a list of them, a Text, an Answer, or a function of the prompt.

    `side` maps the name of another request ("" for plain text) to a function of its prompt and schema.
    """

    def __init__(self, home):
        self.home, self.root = home, home / "ws"
        self.root.mkdir()
        self.script, self.then, self.side, self.site = [], DONE, {"draft": cite_the_first}, {}
        self.requests, self.steps, self.calls, self.visits, self.events = [], [], [], [], []
        self.gate = lambda body: None  # may answer in the model's place
        self.usage, self.tokens = True, 0
        self.results = None  # what a search gives; by default, every page
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.stage, self.server.handle_error = self, lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.environment = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "SEARXNG_URL": self.url,
            "AUTOAGENT_MODEL": "scripted",
            "AUTOAGENT_EMBEDDINGS": "off",
            "XDG_CONFIG_HOME": str(home / "config"),
        }

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def put(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def get(self, name):
        return (self.root / name).read_bytes().decode() if (self.root / name).is_file() else None

    def page(self, path, title, *paragraphs, head=""):
        body = "".join(f"<p>{text}</p>" for text in paragraphs)
        html = f"<html><head><title>{title}</title>{head}</head><body><article>{body}</article></body></html>"
        self.site[path] = Answer(html, headers={"Content-Type": "text/html; charset=utf-8"})
        return self.url + path

    def run(self, goal="Keep notes", *script, **options):
        self.script += script
        return autoagent.run(goal, workspace=self.root, on_event=self.events.append, **options)

    def resume(self, *script, **options):
        self.script += script
        return autoagent.resume(workspace=self.root, on_event=self.events.append, **options)

    def of(self, kind):
        return [event for event in self.events if event.type == kind]

    @property
    def after_the_brief(self):
        """The side calls that a goal costs beyond its brief."""
        return [call for call in self.calls if call[0] != "brief"]

    @property
    def outputs(self):
        """The text of each command's result."""
        return [event.text for event in self.of("command_done")]

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "autoagent", *map(str, arguments), "-w", str(self.root)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.home, env=os.environ, encoding="utf-8", **pipes, **options)

    def cli(self, *arguments, typed="", **options):
        with self.start(*arguments, **options) as process:
            try:
                self.out, self.err = process.communicate(typed, 120)
            finally:
                process.kill()
        assert "Traceback" not in self.err, self.err
        return process.returncode

    def _move(self, body, prompt):
        spec = body.get("response_format", {}).get("json_schema", {})
        name = spec.get("name", "step" if "Commands (" in prompt else "")
        if name == "step":
            self.steps.append(prompt)
            return self.script.pop(0) if self.script else self.then
        self.calls.append((name, prompt))
        plainly = lambda _, schema: simplest(schema) if schema else "Fine."  # noqa: E731
        said = self.side.get(name, plainly)(prompt, spec.get("schema"))
        return said if isinstance(said, Answer) else Text(said if isinstance(said, str) else json.dumps(said))

    def chat(self, body):
        self.requests.append(body)
        prompt = "\n".join(str(message["content"]) for message in body["messages"])
        move = self.gate(body) or self._move(body, prompt)
        while callable(move):
            move = move(prompt)
        if isinstance(move, dict | list):
            move = Text(json.dumps({"braindump": "Next.", "commands": move if isinstance(move, list) else [move]}))
        if not isinstance(move, Text):
            return move
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(move.content or "") // 4}
        choice = {"message": {"role": "assistant", "content": move.content}, "finish_reason": move.finish}
        self.tokens += sum(usage.values())
        return Answer({"choices": [choice], "usage": self.usage and (usage if self.usage is True else self.usage)})

    def serve(self, request):
        self.visits.append(request.path)
        path = urlsplit(request.path).path
        if path == "/search" and path not in self.site:
            pages = [one for one in self.site if not one.startswith(("/v1", "/api", "/props"))]
            found = [{"url": self.url + one, "title": one, "content": "A page."} for one in pages]
            return Answer({"results": found if self.results is None else self.results})
        answer = self.site.get(path, Answer("No such page", 404))
        return answer(request) if callable(answer) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        stage = self.server.stage
        if is_chat := self.path.endswith("/chat/completions"):
            stage.headers = self.headers
        try:
            answer = stage.chat(json.loads(self.body)) if is_chat else stage.serve(self)
        except Exception as error:  # a hang-up would be waited out like an outage
            answer = Answer({"error": {"message": f"The test's own script failed: {error!r}"}}, 401)
        if answer is HANG_UP:
            return
        body = answer.body if isinstance(answer.body, str | bytes) else json.dumps(answer.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
