"""Commands for files."""

import posixpath
import re
from typing import TypedDict
from urllib.parse import quote, unquote

from autoagent.commands.session import Session
from autoagent.core.command import command
from autoagent.core.errors import Mistake
from autoagent.core.markdown import footnotes, mask_code, without
from autoagent.core.text import count, decode, some
from autoagent.documents.check import keep_users_words
from autoagent.evidence.citations import OUR_MARKER, OURS, cite, foreign_labels, relabelled
from autoagent.memory.instructions import standing
from autoagent.sources.formats.readers import BINARY
from autoagent.workspace.stores.records import RecordStore

_SHOWN_MARKER = re.compile(r"(?<!\S)\[\^p\d+\] |\[\^p\d+\]")


def save(session: Session, path: str, text: str, seen: bool = True) -> str:
    """Write the model's text, with footnotes for its markers. Gives a warning, if there is cause for one."""
    if path.lower().endswith(BINARY):
        raise Mistake(f"Cannot write {path} as text. Write markdown; the user can export it.")
    old = session.files.peek(path) or b""
    is_markdown = path.lower().endswith((".md", ".markdown"))
    text = cite(text, session.sources.archive) if is_markdown else _SHOWN_MARKER.sub("", text)
    if b"\r\n" in old:  # the user's file keeps its line ends
        text = re.sub(r"\r?\n", "\r\n", text)
    notes = "\n".join([standing(session.files), *session.state.told.values()])
    keep_users_words(session.sources.archive, path, session.state.goal, notes)
    session.files.write(path, text, seen=seen)
    cited = set(OUR_MARKER.findall(mask_code(text))) if "[^p" in text else set()
    unknown = cited - {note.label[1:] for note in footnotes(text)} if cited else set()
    return f" No passage has the marker {some(f'[^p{n}]' for n in sorted(unknown))}: mend that." if unknown else ""


@command(effect="write")
def write_to_file(session: Session, file: str, text: str) -> str:
    """Create or replace a file."""
    files = session.files
    path = files.resolve(file)
    files.check(path)
    old = files.peek(path)
    if files.is_unseen(path, session.state.started):
        raise Mistake(f"The user has just saved {path}. Read it first, and keep their text.")
    if old and b"[^p" in old:  # the model may be repeating another workspace's footnotes
        copied = [note for note in footnotes(text) if note.text.encode() in old]
        foreign = foreign_labels(files.text(path), session.sources.archive)
        text = relabelled(text, {note.label: foreign[note.label] for note in copied if note.label in foreign})
    warning = save(session, path, text)
    if old is not None and old == files.peek(path):
        return f"{path} already has exactly this text.{warning}"
    replaced = " It replaced what was there; to add to a file, use append_to_file." if old else ""
    return f"Wrote {path}.{replaced}{warning}"


@command(effect="write")
def append_to_file(session: Session, file: str, text: str) -> str:
    """Add to a file's end."""
    path = session.files.resolve(file)
    with session.files.workspace.writing:
        old = session.files.text(path)
        old = relabelled(old, foreign_labels(old, session.sources.archive))
        ours = [note for note in footnotes(old) if OURS.fullmatch(note.label)]
        if ours:
            gap = "\n" if text.startswith(("\n", "|", "- ")) else "\n\n"
            old = without(old, ours).rstrip("\n") + gap
        return f"Added to {path}.{save(session, path, old + text, seen=False)}"


@command(effect="write")
def edit_file(session: Session, file: str, old: str, new: str) -> str:
    """Replace text that stands once in a file."""
    path = session.files.resolve(file)
    with session.files.workspace.writing:
        session.files.check(path, seen=False)
        text = decode(session.files.require(path))
        if old not in text:  # perhaps copied with the markers that reading shows
            old, new = (_SHOWN_MARKER.sub("", one) for one in (old, new))
        foreign = foreign_labels(text, session.sources.archive)
        if foreign:
            repeated = {label: name for label, name in foreign.items() if f"[^{label}]" in old}
            text, old, new = relabelled(text, foreign), relabelled(old, foreign), relabelled(new, repeated)
        body = without(text, footnotes(text))
        times = body.count(old) or text.count(old)
        if not old or times != 1:
            raise Mistake(
                f"That text stands {count(times if old else 0, 'time')} in {path}. Quote enough to match once."
            )
        return f"Edited {path}.{save(session, path, text.replace(old, new, 1), seen=False)}"


@command(effect="write")
def delete_file(session: Session, file: str) -> str:
    """Delete a file."""
    path = session.files.resolve(file)
    session.files.require(path)
    session.files.change({path: None})
    return f"Deleted {path}."


Move = TypedDict("Move", {"from": str, "to": str})


def _relinked(text: str, old_path: str, moves: dict[str, str]) -> str:
    """The text with its relative links pointing where their files, and it, will be."""
    masked, home = mask_code(text), posixpath.dirname(moves.get(old_path, old_path))

    def follow(link: re.Match[str]) -> str:
        written = link["angled"] or link["target"]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(old_path), unquote(written)))
        if (
            masked[link.start()] == " "
            or ":" in written
            or written.startswith("/")
            or not {target, old_path} & set(moves)
        ):
            return link[0]
        new = posixpath.relpath(moves.get(target, target), home or ".")
        return link["lead"] + (f"<{new}" if link["angled"] else re.sub(r"[ ()]", lambda c: quote(c[0]), new))

    pattern = r"(?P<lead>\]\(|^\[(?!\^)[^\]\n]+\]: +)(?:<(?P<angled>[^<>#\n]+)|(?P<target>[^\s()#<]+))"
    return re.sub(pattern, follow, text, flags=re.M)


def _file_moves(session: Session, moves: list[Move]) -> dict[str, str]:
    files, workspace = session.files, session.files.workspace
    pairs = []
    for move in moves:
        source = files.resolve(move["from"])
        inside = workspace.files(source)
        if inside:
            target = workspace.relative(move["to"])
            pairs += [(path, workspace.relative(f"./{target}/{path[len(source) + 1 :]}")) for path in inside]
        else:
            files.require(source)
            into = move["to"].endswith("/") or (workspace.root / workspace.relative(move["to"])).is_dir()
            pairs.append((source, files.resolve(f"{move['to']}/{posixpath.basename(source)}" if into else move["to"])))
    mapping = dict(pairs)
    if len(mapping) < len(pairs) or len(set(mapping.values())) < len(pairs):
        raise Mistake("Nothing was moved: two moves share a source or a destination.")
    taken = [target for target in mapping.values() if files.exists(target) and target not in mapping]
    if taken:
        raise Mistake(f"Nothing was moved: {some(taken)} already exists.")
    return mapping


@command(effect="write")
def reorganize(session: Session, moves: list[Move]) -> str:
    """Move files, given [{from, to}]; links follow."""
    files, workspace = session.files, session.files.workspace
    with workspace.writing:
        mapping = _file_moves(session, moves)
        changes: dict[str, bytes | None] = {}
        users = set()
        for path in dict.fromkeys([*mapping, *workspace.listing()]):
            if path in mapping or (path.lower().endswith(".md") and not workspace.protection(path)):
                old = data = files.require(path)
                if path.lower().endswith(".md"):
                    data = _relinked(old.decode(errors="surrogateescape"), path, mapping).encode(
                        errors="surrogateescape"
                    )
                if path in mapping or data != old:
                    changes[mapping.get(path, path)] = data
                    if files.last_written(path) is None:
                        users.add(mapping.get(path, path))
        files.change(changes | {path: None for path in mapping if path not in changes}, seen=False, users=users)
        RecordStore(files.db).move(mapping)
    return "Moved " + some((f"{source} to {target}" for source, target in mapping.items()), 50) + "."
