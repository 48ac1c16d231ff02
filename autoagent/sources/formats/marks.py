"""Plain-text forms of what type shows: raised, struck and ticked."""

import re

TICKED, UNTICKED = "☒", "☐"
STRUCK = "[struck out: "
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


def raised(text: str) -> str:
    """So that a power or a note mark never joins the number before it. The th of 4th stays as it is."""
    return text.translate(_RAISED) if re.search(r"\d", text) else text


def struck(text: str) -> str:
    return f" {STRUCK}{text.strip()}] " if text.strip() else text


def tidy(text: str) -> str:
    return " ".join(text.split())
