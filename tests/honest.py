"""A stage that is driven through the command line, with a home of its own, and a model that only ever quotes."""

import json
import os
import re
import subprocess
import sys

from click.testing import CliRunner
from stage import DONE, Stage, do, slots_in
from test_fill import ABSENT, meaning, value

from autoagent.cli.main import cli

COMPLETE, OFF, LOCAL = (0, "complete"), ("--offline",), ("--only-host", "127.0.0.1")
PRICE = "# Sheet\n\n- **Price:** {price}\n"
TABLE = "# Sheet\n\n| Vendor | Price | Notes |\n|---|---|---|\n| {one row per vendor} | {price} | - |\n"
FILL = do("fill_template", name="sheet", file="sheet.md")


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def cite_first(text, file="out.md"):
    """A move that writes `text`, with @ as the marker of the passage last shown."""
    return lambda prompt: do("write_to_file", file=file, text=text.replace("@", re.findall(r"\[\^p\d+\]", prompt)[-1]))


class Honest(Stage):
    """Fills each slot with its best-matching passage, word for word, unless `say` gives other words."""

    def __init__(self, home, monkeypatch, script=(), then=DONE):
        super().__init__(home)
        self.script, self.then, self._monkeypatch = list(script), then, monkeypatch
        self.say, self.on_fill, self.prose, self.names, self.env, self.limit = None, None, "Noted.", [], {}, []
        self.side = {
            "draft": self._draft,
            "interpret": meaning(**{"Summary": {"kind": "summary"}, "{title}": {"kind": "title"}}),
            "subject_column": lambda _, schema: {"column": schema["properties"]["column"]["enum"][1]},
            "subjects": lambda *_: {"names": self.names},
            "themes": lambda *_: {"themes": self.names},
            "": lambda *_: self.prose,
        }

    @property
    def prompts(self):
        return ["\n".join(one["content"] for one in body["messages"]) for body in self.requests]

    def _draft(self, prompt, _):
        if self.on_fill:
            self.on_fill()
        found, source, values = [], "", {}
        for line in prompt.split("\n"):
            source = line if line.startswith("# ") else source
            found += [(label, source, text) for label, text in re.findall(r"^(p\d+): (.*)", line)]
        for key, asked in slots_in(prompt).items():
            best = max(found, key=lambda one: len(words(asked) & words(f"{one[1]} {one[2]}")), default=None)
            fits = best and (self.say or words(asked) & words(best[2]))
            values[key] = value(self.say or best[2], best[0]) if fits else ABSENT
        return values

    def _enter(self, arguments):
        for name, text in (self.environment | {"XDG_CONFIG_HOME": str(self.home / ".config")} | self.env).items():
            self._monkeypatch.setenv(name, text)
        self._monkeypatch.chdir(self.home)
        return [*map(str, arguments), *(["-w", str(self.root)] if self.root else [])]

    def start(self, *arguments):
        command = [*self.limit, sys.executable, "-m", "autoagent", *self._enter(arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=os.environ, encoding="utf-8", **pipes)

    def cli(self, *arguments):
        if self.limit:
            return super().cli(*arguments)
        result = CliRunner().invoke(cli, self._enter(arguments), catch_exceptions=False)
        self.out, self.err = result.stdout, result.stderr
        return result.exit_code

    def run(self, goal, *arguments):
        code = self.cli("run", goal, "-c", "--json", *arguments)
        assert self.out, self.err
        return code, json.loads(self.out.splitlines()[-1])["status"]

    def own(self, name, content):
        """A file of the user's, outside the workspace."""
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def fill(self, *arguments, template=PRICE, goal="Describe Acme from my documents"):
        if self.get("templates/sheet.md") != template:
            self.put("templates/sheet.md", template)
        self.script = [FILL]
        return self.run(goal, "-t", "sheet", *(arguments if "--only-host" in arguments else OFF + arguments))

    def edit(self, name, old, new):
        assert old in self.get(name)
        self.put(name, self.get(name).replace(old, new, 1))
