import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    "cli",
    "api",
    "agent",
    "commands",
    "memory",
    "documents",
    "fill",
    "evidence",
    "templates",
    "sources",
    "model",
    "workspace",
    "core",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down_only():
    upward = [
        f"{path.relative_to(ROOT)} imports {name}"
        for depth, layer in enumerate(LAYERS)
        for path in (ROOT / "autoagent" / layer).rglob("*.py")
        for name in imports(path)
        if name.startswith(tuple(f"autoagent.{above}" for above in LAYERS[:depth])) or (name == "autoagent" and depth)
    ]
    assert upward == []


def test_packs_use_the_public_api_only():
    assert [
        name for path in (ROOT / "commands").glob("*.py") for name in imports(path) if name.startswith("autoagent.")
    ] == []


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, autoagent.cli.main, autoagent.api.watch; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"requests", "rich", "jsonschema", "numpy", "sqlite3", "autoagent.packs"} & set(loaded)
