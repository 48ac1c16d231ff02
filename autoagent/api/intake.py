"""Copies the documents and templates that the user names into the workspace."""

import os
from pathlib import Path, PurePosixPath

from autoagent.core.errors import AgentError, UsageError
from autoagent.core.events import Emit, Notice
from autoagent.core.prompts import prompt
from autoagent.core.text import decode, digest, some
from autoagent.sources.archive import Archive
from autoagent.templates.folder import find_name, starters, template_names
from autoagent.templates.template import Template, parse
from autoagent.workspace.files import MAX_FILE_BYTES, Files
from autoagent.workspace.paths import CONTEXT_TEMPLATE, is_litter
from autoagent.workspace.versions import write_atomically


def _copy(files: Files, origin: Path, wanted: str) -> str:
    """An untouched, earlier copy is replaced. Any other file of that name stays, and this one gets a number."""
    archive, data, name = Archive(files.db), origin.read_bytes(), PurePosixPath(wanted)
    path, number = wanted, 1
    while (old := files.peek(path)) not in (None, data) and archive.cached(f"copy:{path}") != [
        str(origin),
        digest(old or b""),
    ]:
        number += 1
        path = str(name.with_stem(f"{name.stem} ({number})"))
    if old is None:
        write_atomically(files.workspace.root / files.workspace.relative(path), data)
    elif old != data:
        files.put(path, data, authored=False)
    archive.cache(f"copy:{path}", [str(origin), digest(data)])
    return path


def add_sources(files: Files, paths: list[str], emit: Emit) -> None:
    root = files.workspace.root
    for typed in paths:
        given = Path(typed).expanduser().resolve()
        if not given.exists():
            raise UsageError(f"There is no file or folder {typed} to copy into sources/.")
        if given.is_relative_to(root / "sources"):
            continue
        found = [(given, given.name.lstrip(".~"))] if given.is_file() else []
        for parent, folders, names in os.walk(given):
            folders[:] = [
                name for name in folders if not is_litter(name) and Path(parent, name) not in (root, root / "sources")
            ]
            inner = (Path(parent, name) for name in sorted(names) if not is_litter(name))
            found += [
                (one, one.relative_to(given).as_posix())
                for one in inner
                if one.is_file() and one.resolve().is_relative_to(given)
            ]
        for origin, name in found:
            try:
                if origin.stat().st_size > MAX_FILE_BYTES:
                    raise UsageError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
                _copy(files, origin, f"sources/{name}")
            except (AgentError, PermissionError) as error:
                emit(Notice(f"{origin} was not copied: {getattr(error, 'strerror', None) or error}."))


def locate_template(files: Files, typed: str) -> tuple[Path, Template]:
    """A file as typed, a template of the workspace, another file of the workspace, or a starter."""
    root, own, shipped = files.workspace.root, template_names(files), starters()
    places = [
        Path(typed).expanduser(),
        root / "templates" / (find_name(typed, own) or ""),
        root / typed,
        shipped.get(find_name(typed, shipped) or "", root),
    ]
    if not (path := next((place.resolve() for place in places if place.is_file()), None)):
        raise UsageError(f"There is no template {typed}. There are: {some(dict.fromkeys([*own, *shipped]))}.")
    try:
        return path, parse(path.name, decode(path.read_bytes()))
    except (AgentError, OSError) as error:
        raise UsageError(f"Cannot use the template {typed}: {error}.") from None


def add_template(files: Files, typed: str) -> str:
    """Its name in templates/, where it is copied if need be."""
    path, folder = locate_template(files, typed)[0], files.workspace.root / "templates"
    if path.is_relative_to(folder) and path.suffix.lower() == ".md" and not is_litter(path.name):
        return path.relative_to(folder).as_posix()
    wanted = path.name.lstrip(".~") + ".md" * (path.suffix.lower() != ".md")
    return _copy(files, path, f"templates/{wanted}").removeprefix("templates/")


def furnish(files: Files) -> None:
    if not (path := files.workspace.root / CONTEXT_TEMPLATE).exists():
        write_atomically(path, prompt("context_template").encode() + b"\n")
