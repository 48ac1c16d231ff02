"""The files, templates and list items that stand in the user's words. This is syntax: what is meant is the brief's."""

import re

from autoagent.core.language import sentences
from autoagent.core.text import URL

_SUFFIX = (
    r"(?i:md|markdown|txt|csv|tsv|json|html?|ya?ml|xml|py|toml|tex|rst|pdf|docx|xlsx?|pptx|od[tsp]|rtf|epub|eml"
    r"|png|jpe?g|tiff?|pddl|log|sql|css|sh)"
)
_FILE = re.compile(
    rf"""(?<![\w'’])["'“‘`]([\w/-][\w ./()-]{{0,80}}\.{_SUFFIX})["'”’`]"""
    rf"|(?<![A-Za-z0-9_./@-])((?:\.?/)?(?:[A-Za-z0-9_À-ɏЀ-ӿ./-]+|(?<!\w)(?:(?![A-Za-z])[\w/-])+)\.{_SUFFIX})"
    r"(?![A-Za-z0-9_]|\.\w| template\b)"
)


def files_in(text: str) -> list[str]:
    found = (quoted or plain for quoted, plain in _FILE.findall(URL.sub(" ", text)))
    return list(dict.fromkeys(name.removeprefix("./") for name in found))


def list_items(text: str) -> list[str]:
    """The items of a goal that is written as a list."""
    items = re.findall(r"^[ \t]*(?:\d+[.)]|[-*•]) +(.+)", text, re.M)
    if len(items) < 2 and re.search(r"1[.)] .+ \(?2[.)] ", text):
        items = re.split(r"(?:^|\s)\(?\d[.)]\s+", text)[1:]
    return [item.strip(" ,;") for item in items] if len(items) > 1 else []


def part_for(text: str, path: str) -> str:
    """A list of goals without the items that are about other files. Any other text stays whole."""
    items, name = list_items(text), path.rpartition("/")[2]
    if not name or not any(name in item for item in items):
        return text
    for item in (item for item in items if name not in item):
        text = re.sub(rf"(?:(?:\(?\d+[.)]|[-*•]) +)?{re.escape(item)}[ ,;]*\n?", "", text, count=1)
    return re.sub(r"(?m)^[ \t]*(?:\d+[.)]|[-*•]) +", "", text).strip()


def questions_in(text: str) -> list[str]:
    """The sentences that end in a question mark, each without a lead-in that ends in a colon."""
    asked = (one for line in text.split("\n") for one in sentences(line) if one.rstrip().endswith(("?", "？")))
    return [
        one.partition(": ")[2].strip() if files_in(one.partition(": ")[0]) and ": " in one else one for one in asked
    ]


def stem_of(name: str) -> str:
    return name.rpartition(".")[0] or name


def names_template(text: str, name: str) -> bool:
    """By its path, or by its name beside the word "template"."""
    stem = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", stem_of(name).strip())))
    stem = re.sub(r"(?i)\[\\s_-\]\+template$", "", stem)
    quote, suffix = r"[\"'“”‘’`*]*", r"(?:[\s_-]template)?(?:\.(?:md|txt|docx))?"
    forms = (
        rf"templates[/\\]{stem}{suffix}(?![\w-])",
        rf"(?<![\w-]){stem}(?:\.(?:md|txt|docx))?{quote}[\s_-]+template\b",
        rf"\btemplate:?\s+(?:called\s+|named\s+)?{quote}{stem}{suffix}(?![\w-])",
    )
    return bool(re.search("|".join(forms), text, re.I))
