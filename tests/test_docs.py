"""The manual stays true: its references are current, its links lead somewhere, and its examples run."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from stage import DONE, do

from autoagent.core.text import slug
from autoagent.templates.template import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def test_the_references_are_current():
    for name, make in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == make(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists()
        assert not anchor or anchor in map(slug, re.findall(r"^#+ (.+)", file.read_text(), re.M))
    reference = (ROOT / "docs/cli.md").read_text(encoding="utf-8") + "--help --workspace"
    assert [flag for flag in re.findall(r"`(--[a-z-]+)", text) if flag not in reference] == []


@pytest.mark.parametrize(
    "page", [one for one in PAGES if examples(one, "(?:sh|python|markdown)")], ids=lambda page: page.name
)
def test_examples_run(stage, page):
    def move(prompt):
        named = re.search(r"Goal: .*?(\w+\.md)", prompt)
        return (
            DONE
            if "fill_template result" in prompt
            else do("fill_template", name="fact-sheet", file=named[1] if named else "out.md")
        )

    stage.then = move
    (stage.home / "autoagent").symlink_to(ROOT / "autoagent")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, program in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-P", "-c"])):
        for code in examples(page, language):
            done = subprocess.run([*program, code], env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
    for text in examples(page, "markdown"):
        assert parse("example.md", text).slots
