import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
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


def modules():
    files = (ROOT / "autoagent").rglob("*.py")
    return {".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path for path in files}


def imported_modules(path, known):
    """Those that are imported late or only for their types count too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in known else node.module


def test_no_modules_import_each_other():
    known = modules()
    graph = {name: set(imported_modules(path, known)) & set(known) for name, path in known.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(known)  # or CycleError names the circle


def test_only_the_stores_send_sql_to_the_index():
    sending = [
        name for name, path in modules().items() if re.search(r"db\.(?:rows|value|many)\(", path.read_text("utf-8"))
    ]
    assert [name for name in sending if not name.startswith("autoagent.workspace.stores.")] == []


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert {name for name, path in modules().items() if path.name == "__init__.py"} <= set(listed)


def test_packs_use_the_public_api_only():
    assert [
        name for path in (ROOT / "commands").glob("*.py") for name in imports(path) if name.startswith("autoagent.")
    ] == []


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, autoagent.cli.main, autoagent.api.watch; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"httpx2", "requests", "rich", "jsonschema", "numpy", "sqlite3", "autoagent.packs"} & set(loaded)
