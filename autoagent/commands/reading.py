"""Commands that read, search and query files."""

import re
from contextlib import suppress

from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import AgentError, Mistake
from autoagent.core.passage import Passage
from autoagent.core.text import decode, one_line, some, urls
from autoagent.workspace.paths import OWN_FOLDERS
from autoagent.workspace.stores.passages import Section
from autoagent.workspace.stores.words import Scope

OUTLINE = 1500  # characters


def _path(session: Session, file: str) -> str:
    files = session.files
    path = files.resolve(file)
    return path if files.exists(path) else files.workspace.in_sources(file) or path


def _span(sections: list[Section], page: str, path: str) -> tuple[int, int | None]:
    """Where a page, a range of pages or a sheet starts and ends."""
    numbers = re.fullmatch(r"(?:p\w*\.? ?)?(\d{1,6})(?: ?[-–] ?(\d{1,6}))?", page.strip(), re.I)
    wanted = {f"sheet {page.strip()}".casefold(), f"slide {page.strip()}", page.strip().casefold()}
    if numbers:
        wanted |= {f"p. {n}" for n in range(int(numbers[1]), min(int(numbers[2] or numbers[1]), 100_000) + 1)}
    inside = [n for n, one in enumerate(sections) if one.place.casefold() in wanted]
    if not inside:
        known = list(dict.fromkeys(one.place for one in sections if one.place))
        has = f"{known[0]} to {known[-1]}" if len(known) > 20 else some(known)
        raise Mistake(f"{path} has no text at {page!r}. Its pages or sheets: {has}.")
    following = sections[inside[-1] + 1 :]
    return sections[inside[0]].position, following[0].position if following else None


def _outline(sections: list[Section], room: int) -> str:
    """The first heading of each page, or each top heading, thinned out evenly to fit."""
    entries: dict[str, str] = {}
    for position, place, heading in sections:
        title = one_line(heading.rpartition(" > ")[2] if not place else heading.partition(" > ")[0], 50)
        if title or place.startswith("sheet"):
            entries.setdefault(place or title, f"{place or f'offset {position}'} {title}".strip())
    lines = list(entries.values())
    step = 1 + sum(len(line) + 2 for line in lines) // room
    last = f" It ends at {sections[-1].place}." if sections and sections[-1].place.startswith("p.") else ""
    return f"\nOutline: {'; '.join(lines[::step])}.{last}" if len(lines) > 1 else last


@command(effect="read")
def read_file(session: Session, file: str, offset: int = 0, page: str | int = "") -> str:
    """Read any document, spreadsheet or scan. `page` is a page, a range such as 3-5, or a sheet."""
    files, sources, size = session.files, session.sources, session.page - 150
    path, offset, outline = _path(session, file), max(0, offset), ""
    data = files.read(path)
    if sources.indexer.is_source(path):
        source, archive = sources.indexer.add(path), sources.archive
        start, stop = _span(archive.outline(source), str(page), path) if page else (0, None)
        text, end, length = archive.marked(source, max(offset, start), size, stop)
        if end < length and not (offset or page):
            outline = _outline(archive.outline(source), min(OUTLINE, size // 5))
            text, end, length = archive.marked(source, 0, size - len(outline))
    elif page:
        raise Mistake(f"{path} has no pages. Use offset.")
    else:
        whole = decode(data)
        sources.archive.show(urls(files.users_lines(path, whole)) if not path.startswith(OWN_FOLDERS) else [])
        text, end, length = whole[offset : offset + size], offset + size, len(whole)
    if offset and offset >= length:
        raise Mistake(f"{path} has only {length:,} characters.")
    more = f"\n(Shown to character {end} of {length}. For more, give offset {end}.)" if end < length else ""
    return f"{path}:\n{text or '(empty)'}{more}{outline}"


def _hit(passage: Passage) -> str:
    if not passage.citable:
        return f"{passage.title}: {passage.text}"
    where = ", ".join(filter(None, [passage.location, passage.place, passage.heading if passage.cells else ""]))
    return f"{passage.marker} {where}: {passage.text}"


@command(effect="read")
def search_files(session: Session, directory: str, query: str = "") -> str:
    """List a folder, or search the text of a folder or one file."""
    workspace, indexer = session.files.workspace, session.sources.indexer
    folder = workspace.relative(directory if directory.strip() != "/" else "")
    if (workspace.root / folder).is_dir():
        paths = workspace.files(folder) if folder else workspace.listing()
    elif session.files.exists(file := _path(session, directory)):
        folder, paths = file, [file]
    else:
        raise Mistake(f"There is no folder or file {folder}. Files: {some(workspace.listing())}.")
    if not query.strip():
        return f"Files in {folder or 'the workspace'}: {some(paths, 300)}"
    locations = []
    for path in paths:
        with suppress(*(AgentError, OSError) if path != folder else ()):
            locations.append(indexer.add(path).location if indexer.is_source(path) else indexer.add_note(path))
    found = session.sources.index.find(query, Scope(["file", "note"], locations=locations)) if locations else []
    named = [path for path in paths if query.casefold().strip("*") in path.casefold()]
    lines = [f"Names that match: {some(named)}"] if named else []
    return "\n".join([*lines, *map(_hit, found)]) or "Nothing matches."


@command(effect="read")
def query_table(session: Session, file: str, sql: str) -> str:
    """One SQLite SELECT over a CSV or xlsx file; the result can be cited. Empty `sql` shows its tables."""
    path, sources = _path(session, file), session.sources
    session.files.require(path)
    if not sources.indexer.is_source(path):
        raise Mistake(f"{path} is not one of the user's documents, so it cannot be queried.")
    sources.indexer.add(path)
    queries = session.documents.queries
    tables = queries.sheets(path).describe(3)
    if not sql.strip():
        return tables
    try:
        _, passage = queries.run(path, sql)
    except Mistake as error:
        raise Mistake(f"{error}\n{tables}") from None
    return f"{passage.marker} {passage.text}"
