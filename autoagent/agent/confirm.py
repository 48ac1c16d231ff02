"""Questions on the user's words alone, so that no file can talk the model into an answer."""

from autoagent.core.command import choice, list_of, object_of
from autoagent.core.errors import Refused
from autoagent.core.events import Change
from autoagent.core.prompts import conversation
from autoagent.model.client import Model

CHANGES = {
    "write": "Do they ask for a change to the content of {path}?",
    "move": "Do they ask for {path} to be moved or renamed?",
    "delete": "Do they ask for {path} to be deleted?",
}
UNTOUCHED = "Do they ask for {path} to be left untouched?"
FATES = {"keep": "", "edit": "write", "move": "move", "delete": "delete"}
NEEDS = ("nothing more", "sending or publishing", "buying or booking", "running or installing a program")


def _says_yes(model: Model, examples: str, name: str, words: str, question: str, first: str) -> bool:
    schema = object_of({"answer": choice(first, "no" if first == "yes" else "yes")})
    messages = conversation(examples, words=words, question=question)
    return bool(model.ask_json(messages, name, schema, 20)["answer"] == "yes")


def agrees(model: Model, words: str, question: str, default: bool) -> bool:
    try:
        return _says_yes(model, "confirm", "confirm", words, question, "yes" if default else "no")
    except Refused:
        return default


def confirms(model: Model, words: str, change: Change) -> bool:
    """The opposite is asked too, since a weak model says yes to anything."""

    def says_yes(name: str, question: str) -> bool:
        return _says_yes(model, "confirm_change", name, words, question.format(path=change["path"]), "no")

    try:
        return says_yes("confirm", CHANGES[change["do"]]) and not says_yes("keep", UNTOUCHED)
    except Refused:
        return False


def kinds_of_change(model: Model, words: str) -> set[str]:
    """What may be done to files that exist: write, move or delete."""
    schema = object_of({"existing files": list_of(choice(*FATES), 1, 3)})
    try:
        said = model.ask_json(conversation("fates", words=words), "fates", schema, 30)["existing files"]
    except Refused:
        return set()
    return {FATES[one] for one in said} - {""}


def beyond_files(model: Model, words: str) -> str:
    """What the words ask for that no built-in command does, or nothing."""
    said = model.ask_json(conversation("possible", request=words), "possible", object_of({"needs": choice(*NEEDS)}), 20)
    return "" if said["needs"] == NEEDS[0] else str(said["needs"])
