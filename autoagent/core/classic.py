"""Classic AutoGPT's ai_settings.yaml."""

from pathlib import Path
from typing import Any

import yaml

from autoagent.core.environment import read_user_file
from autoagent.core.errors import UsageError
from autoagent.core.settings import parse_option


def _goal(item: Any, path: Path) -> str:
    # YAML reads "- Note this: the roof" as a mapping.
    if isinstance(item, dict) and all(isinstance(value, str) for value in item.values()):
        return "; ".join(f"{key}: {value}".strip() for key, value in item.items())
    if not isinstance(item, str):
        raise UsageError(f"{path}: each item of ai_goals must be one line of text. Check the indents.")
    return item


def read_ai_settings(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The options that the file sets, and warnings."""
    try:
        data = yaml.load(read_user_file(path).expandtabs(2), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict):
        raise UsageError(f"{path} must have the keys ai_name, ai_role and ai_goals.")
    options: dict[str, Any] = {}
    warnings = []
    for typed, value in data.items():
        key = typed.lower().replace("-", "_").replace(" ", "_")
        if key == "ai_goals":
            goals = [_goal(item, path) for item in (value if isinstance(value, list) else [value])]
            options["ai_goal"] = [goal for goal in goals if goal.strip()]
        elif key not in ("ai_name", "ai_role", "api_budget"):
            warnings.append(f"{path}: {typed} is not a setting. The keys are ai_name, ai_role, ai_goals, api_budget.")
        elif not isinstance(value, str):
            raise UsageError(f"{path}: {typed} must be one value. Check the indents.")
        elif key != "api_budget":
            options[key] = value
        elif value not in ("", "null", "~") and (budget := parse_option("max_cost", value, f"api_budget in {path}")):
            options["max_cost"] = budget
    return options, warnings


def dump_ai_settings(name: str, role: str, goals: list[str]) -> str:
    return yaml.safe_dump({"ai_name": name, "ai_role": role, "ai_goals": goals}, allow_unicode=True, sort_keys=False)
