"""Chooses a name for a document that a person would recognise."""

import re

from autoagent.core.language import CJK, coverage
from autoagent.sources.document import Document


def is_a_name(text: str) -> bool:
    """Not a file's name, a path or a serial number, and not words with nothing but codes around them."""
    if re.search(r"\w\.(?:html?|docx?|pdf|txt|xlsx?|pptx?|rtf|indd|dvi|tex|odt|qxd|xml)\b|[\\_]|://", text, re.I):
        return False
    letters = sum(map(len, re.findall(r"(?<!\w)[^\W\d]{3,}(?!\w)", text))) + 2 * sum(map(len, CJK.findall(text)))
    return letters >= max(3, len(text) / 3)


def title_of(declared: str, prominent: str, document: Document) -> str:
    """The title that a file declares is often left over from a template, so its opening must bear it out."""
    words = re.sub(r"\d+", "", declared)
    reach = 6000 if len(words.split()) > 1 else 500  # one word, such as "Document", turns up further on by chance
    opening = Document(document.parts[:3]).text[:reach]
    return declared if is_a_name(declared) and coverage(words, opening) >= 0.6 else prominent
