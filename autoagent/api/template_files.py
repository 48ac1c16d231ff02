"""Copies the templates that the user names into the workspace."""

from pathlib import Path

from autoagent.core.errors import AgentError, UsageError
from autoagent.core.prompts import prompt
from autoagent.core.text import digest, some
from autoagent.templates.folder import SUFFIXES, find_name, starters, template_names, template_text
from autoagent.templates.template import Template, parse, usable
from autoagent.workspace.files import Files
from autoagent.workspace.paths import CONTEXT_TEMPLATE, free_name, is_litter
from autoagent.workspace.stores.copies import Copies, Copy
from autoagent.workspace.versions import write_atomically


def _copy(files: Files, origin: Path, wanted: str) -> str:
    """An untouched, earlier copy is replaced. Any other file of that name stays, and this one gets a number."""
    copies, data = Copies(files.db), origin.read_bytes()
    earlier = (one for one in copies.under("templates") if one.origin == str(origin))
    path = next((one.path for one in earlier if one.version == files.version(one.path)), "")
    if not path:
        path = wanted if files.peek(wanted) == data else free_name(wanted, files.exists)
    if files.peek(path) != data:
        files.put(path, data, authored=False)
    copies.keep(Copy(path, str(origin), digest(data), ""))
    return path


def locate_template(files: Files, typed: str) -> tuple[Path, Template]:
    """A file as typed, a template of the workspace, another file of the workspace, or a starter."""
    root, own, shipped = files.workspace.root, template_names(files), starters()
    places = [
        Path(typed).expanduser(),
        root / "templates" / (find_name(typed, own) or ""),
        root / typed,
        shipped.get(find_name(typed, shipped) or "", root),
    ]
    path = next((place.resolve() for place in places if place.is_file()), None)
    if not path:
        raise UsageError(f"There is no template {typed}. There are: {some(dict.fromkeys([*own, *shipped]))}.")
    try:
        return path, usable(parse(path.name, template_text(path.name, path.read_bytes())))
    except (AgentError, OSError) as error:
        raise UsageError(f"Cannot use the template {typed}: {error}.") from None


def add_template(files: Files, typed: str) -> str:
    """Its name in templates/, where it is copied if need be."""
    path, folder = locate_template(files, typed)[0], files.workspace.root / "templates"
    if path.is_relative_to(folder) and path.suffix.lower() in SUFFIXES and not is_litter(path.name):
        return path.relative_to(folder).as_posix()
    wanted = path.name.lstrip(".~") + ("" if path.suffix.lower() in SUFFIXES else ".md")
    return _copy(files, path, f"templates/{wanted}").removeprefix("templates/")


def furnish(files: Files) -> None:
    path = files.workspace.root / CONTEXT_TEMPLATE
    if not path.exists():
        write_atomically(path, prompt("context_template").encode() + b"\n")
