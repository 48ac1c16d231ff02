"""Where contexts live."""

import re

from autoagent.core.errors import Mistake
from autoagent.core.text import some
from autoagent.workspace.paths import Workspace


def check_name(name: str, what: str) -> str:
    """A name that is safe as one folder or file."""
    name = name.strip()
    if not re.fullmatch(r"\w[\w .,()&'+-]{0,79}", name) or name.endswith("."):
        raise Mistake(f"{name!r} cannot name a {what}. Use letters, digits, spaces and hyphens.")
    return name


def context_names(workspace: Workspace) -> list[str]:
    found = (path.parent.name for path in (workspace.root / "contexts").glob("*/context.md"))
    return sorted(name for name in found if workspace.is_file(f"contexts/{name}/context.md"))


def find_context(workspace: Workspace, name: str) -> str:
    names = context_names(workspace)
    for known in sorted(names, key=lambda known: known != name):
        if known.casefold() == name.strip().casefold():
            return known
    raise Mistake(f"There is no context {name!r}. Contexts: {some(names)}.")
