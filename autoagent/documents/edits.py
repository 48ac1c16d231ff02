"""Carries the user's hand edits over into a new rendering of a document."""

from collections.abc import Sequence

from autoagent.core.markdown import MARKER, definitions_for, footnotes, without
from autoagent.core.text import decode, digest
from autoagent.documents.columns import with_columns_of
from autoagent.documents.merge import Lines, merge, owners_by_name
from autoagent.documents.pairing import likeness
from autoagent.documents.record import Attempt, Record
from autoagent.evidence.citations import OURS
from autoagent.templates.revisions import Revision
from autoagent.workspace.files import Files


def _body(text: str) -> str:
    return without(text, [note for note in footnotes(text) if OURS.fullmatch(note.label)])


def text_of_version(files: Files, version: str) -> str:
    return decode(files.versions.read(version)) if files.versions.has(version) else ""


def _is_nearer(text: str, one: str, other: str) -> bool:
    return likeness(text, one) > likeness(text, other)


def settle_after_a_kill(record: Record, files: Files) -> None:
    """Forgets the last attempt if it never reached the file, which the user may have edited since."""
    if record.replacing and len(record.attempts) > 1:
        before, after = text_of_version(files, record.replacing), text_of_version(files, record.attempts[-1].written)
        if _is_nearer(files.text(record.path), before, after):
            record.attempts.pop()
        files.mark_written(record.path, record.attempts[-1].written)
    record.replacing = ""
    record.save(files.db)


def current_attempt(record: Record, files: Files, mine: str) -> Attempt:
    """The attempt that the file comes from. It is not the last after a rewind, or a save from an old window."""
    attempts = [one for one in record.attempts if files.versions.has(one.rendered)] or record.attempts
    written = files.last_written(record.path)
    current = next((n for n in reversed(range(len(attempts))) if attempts[n].written == written), len(attempts) - 1)
    earlier, later = attempts[max(0, current - 1)], attempts[current]
    old, new = text_of_version(files, earlier.written), text_of_version(files, later.written)
    brought_back = set(MARKER.findall(mine)) & set(MARKER.findall(old)) - set(MARKER.findall(new))
    return earlier if brought_back and _is_nearer(mine, old, new) else later


def revisions_of(record: Record, files: Files) -> list[Revision]:
    """Those of the file as it now is, so that a rewind takes one back."""
    if not record.attempts or not files.exists(record.path):
        return []
    return current_attempt(record, files, files.text(record.path)).revisions or []


def has_edits(record: Record, files: Files) -> bool:
    return files.exists(record.path) and files.version(record.path) not in [one.rendered for one in record.attempts]


def _with_repeats_of(new: Sequence[str], old: Sequence[str]) -> list[str]:
    """An owner starts with the name of its repeat, which changes when the column or section is renamed."""
    before, after = ({owner.partition("\n")[0] for owner in owners if "\n" in owner} for owners in (old, new))
    if len(before - after) != 1 or len(after - before) != 1:
        return list(old)
    (gone,), (come,) = before - after, after - before
    return [come + owner.removeprefix(gone) if owner.startswith(f"{gone}\n") else owner for owner in old]


def with_edits(
    record: Record, files: Files, rendered: str, owners: Sequence[str], revisions: Sequence[Revision]
) -> tuple[str, list[str]]:
    """The text to write, and what the user must be told."""
    mine = files.text(record.path)
    attempt = current_attempt(record, files, mine)
    if attempt.rendered == digest(mine):
        return rendered, []
    old = text_of_version(files, attempt.rendered)
    if old == rendered:
        return mine, []
    old_owners = attempt.owners
    if old_owners is None:  # both are read alike, so that their owners match
        names = [*record.subjects, *(owner.rpartition("\n")[2] for owner in owners if owner)]
        old_owners, owners = owners_by_name(_body(old), names), owners_by_name(_body(rendered), names)
    old_owners = _with_repeats_of(owners, old_owners)
    removed = {one["target"] for one in revisions if one["do"] == "remove_column"}
    base, yours, lost = with_columns_of(_body(rendered), _body(old), _body(mine), removed)
    body, notes = merge(Lines.of(base, old_owners), yours, Lines.of(_body(rendered), owners))
    notes += [
        f'Your "{one}" went with its column, and is kept at {files.versions.whole(files.versions.keep(mine.encode()))}'
        for one in lost
    ]
    before, now, new = ({note.label: note.text for note in footnotes(text)} for text in (old, mine, rendered))
    # A footnote stays as the user has it, unless it is ours, untouched, and has a newer form.
    current = new | {label: text for label, text in now.items() if text != before.get(label) or label not in new}
    definitions = definitions_for(filter(OURS.fullmatch, MARKER.findall(body)), current)
    return f"{body}\n{definitions}" if definitions else body, notes
