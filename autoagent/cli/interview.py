"""With no goal on a terminal: one typed line becomes a name, a role and goals that the user can edit."""

from pathlib import Path
from typing import Any

from autoagent.agent.prepare import expand
from autoagent.api.workspaces import open_files, open_model
from autoagent.cli.display import Plain
from autoagent.core.classic import dump_ai_settings
from autoagent.core.environment import load_settings
from autoagent.core.errors import Refused, UsageError
from autoagent.core.events import Notice
from autoagent.workspace.versions import write_atomically


def _edited(screen: Plain, name: str, role: str, goals: list[str]) -> tuple[str, str, list[str]]:
    def change(label: str, value: str) -> str:
        return (screen.ask(f"{label} [{value}]: ") or "").strip() or value

    name, role = change("Name", name), change("Role", role)
    goals = [change(f"Goal {number} (- drops it)", goal) for number, goal in enumerate(goals, 1)]
    while more := (screen.ask("Another goal, or Enter: ") or "").strip():
        goals.append(more)
    return name, role, [goal for goal in goals if goal != "-"]


def interview(screen: Plain, workspace: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options to add to the run."""
    line = (screen.ask("What should I do? ") or "").strip()
    if not line:
        raise UsageError("No goal was given.")
    with open_files(workspace) as files, open_model(load_settings(options), files, screen.show) as model:
        try:
            name, role, goals = expand(line, model)
        except Refused:
            return {"ai_goal": [line]}
    while True:
        shown = dump_ai_settings(name, role, goals)
        answer = screen.ask(f"\n{shown}\nEnter to start, e to edit, s to save and start, o for only your own line: ")
        if answer is None:
            raise UsageError("No goal was chosen.")
        choice = answer.strip().lower()
        if choice == "e":
            name, role, goals = _edited(screen, name, role, goals)
        elif choice == "o":
            return {"ai_goal": [line]}
        elif choice in ("", "y", "s"):
            break
    if choice == "s":
        path, number = Path("ai_settings.yaml"), 1
        while path.exists():
            path = Path(f"ai_settings-{(number := number + 1)}.yaml")
        write_atomically(path, shown.encode())
        screen.show(Notice(f"Saved. Use it again with: autoagent run -C {path}"))
    return {"ai_name": name, "ai_role": role, "ai_goal": goals}
