"""Three-way merge of a filled document: hand edits stay, and the user wins a conflict."""

import re
from difflib import SequenceMatcher

from autoagent.core.markdown import bare
from autoagent.core.text import one_line


def _changes(base: list[str], other: list[str]) -> tuple[list[list[str]], list[list[str]]]:
    """What stands in place of each of the base's pieces, and what is inserted before each and at the end."""
    instead: list[list[str]] = [[piece] for piece in base]
    before: list[list[str]] = [[] for _ in range(len(base) + 1)]
    for tag, a, b, c, d in SequenceMatcher(lambda piece: not piece, base, other, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        new = other[c:d]
        for n in range(a, b):
            # Pair each changed piece with its likest successor, so that an added line is not taken for an edit.
            spare = max(0, len(new) - (b - n))
            likeness = [SequenceMatcher(None, base[n].split(), piece.split()).ratio() for piece in new[: spare + 1]]
            skip = likeness.index(max(likeness)) if likeness else 0
            dropped = len(new) < b - n and (not new or likeness[0] < 0.5)
            before[n] += new[:skip]
            instead[n], new = ([], new) if dropped else (new[skip : skip + 1], new[skip + 1 :])
        before[b] += new
    return instead, before


def _merge(base: list[str], mine: list[str], theirs: list[str], conflicts: list[str], rows: bool) -> list[str]:
    (my_pieces, my_additions), (new_pieces, new_additions) = _changes(base, mine), _changes(base, theirs)
    merged: list[str] = []
    for n in range(len(base) + 1):
        merged += my_additions[n] + (new_additions[n] if new_additions[n] != my_additions[n] else [])
        if n == len(base):
            break
        if my_pieces[n] == [base[n]] or new_pieces[n] in ([base[n]], my_pieces[n]):
            merged += new_pieces[n] if my_pieces[n] == [base[n]] else my_pieces[n]
            continue
        split = [re.split(r"(?<!\\)\|", "".join(one)) for one in ([base[n]], my_pieces[n], new_pieces[n])]
        if rows and len(split[0]) > 1 and len(set(map(len, split))) == 1:
            cells = (_merge([old], [my], [new], conflicts, rows=False) for old, my, new in zip(*split, strict=True))
            merged.append("|".join("".join(cell) for cell in cells))
        else:
            mine_now, new_now = (one_line(bare(" ".join(one[n])), 120) or "nothing" for one in (my_pieces, new_pieces))
            conflicts.append(f'Kept your "{mine_now}", where the sources now give "{new_now}"')
            merged += my_pieces[n]
    return merged


def merge(base: str, mine: str, theirs: str) -> tuple[str, list[str]]:
    """`base` is what was last rendered, `mine` the file now, `theirs` the new rendering. Also gives the conflicts."""
    conflicts: list[str] = []
    old, my, new = (text.rstrip().split("\n") for text in (base, mine, theirs))
    lines = _merge(old, my, new, conflicts, rows=True)
    return "\n".join(lines) + "\n", conflicts
