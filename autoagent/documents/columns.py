"""Gives a document's tables the columns of its new rendering, so that rows can still be merged cell by cell."""

from collections.abc import Collection

from autoagent.core.markdown import bare, cells, is_rule, raw_cells

Header = tuple[str, ...]


def _headers(text: str) -> dict[Header, tuple[str, str]]:
    """Each table's heads, with its first two lines."""
    lines = text.split("\n")
    return {tuple(cells(lines[n - 1])): (lines[n - 1], line) for n, line in enumerate(lines) if n and is_rule(line)}


def _reshaped(
    text: str, old: Header, new: Header, top: tuple[str, str], removed: Collection[str]
) -> tuple[str, list[str]]:
    """Also the cells that no longer have a column."""
    renamed = dict(zip(new, old, strict=True)) if len(old) == len(new) and len(set(new) - set(old)) == 1 else {}
    is_renamed = sum(head != before for head, before in renamed.items()) == 1
    is_renamed = is_renamed and not any(bare(head) in removed for head in old if head not in new)
    origins = [renamed[head] if is_renamed else head for head in new]
    lines, dropped, is_inside = text.split("\n"), list[str](), False
    for number, line in enumerate(lines):
        if is_rule(line) and number and tuple(cells(lines[number - 1])) == old:
            lines[number - 1 : number + 1], is_inside = top, True
        elif is_inside := is_inside and "|" in line:
            row = dict(zip(old, raw_cells(line), strict=False))
            lines[number] = f"|{'|'.join(row.get(head, '  ') for head in origins)}|"
            dropped += [bare(cell) for head, cell in row.items() if head not in origins]
    return "\n".join(lines), dropped


def with_columns_of(new: str, base: str, mine: str, removed: Collection[str]) -> tuple[str, str, list[str]]:
    """`base` and `mine` with the new columns, and the hand edits that stood in a column which is gone.

    A new head in an old one's place is taken for its new name, unless the user had that column `removed`.
    """
    before, after, lost = _headers(base), _headers(new), list[str]()
    for old in (one for one in before if one not in after and len(set(one)) == len(one) and one in _headers(mine)):
        alike = [one for one in after if one not in before and set(one) & set(old)]
        header = max(alike, key=lambda one: len(set(one) & set(old)), default=None)
        if header:
            base, ours = _reshaped(base, old, header, after[header], removed)
            mine, theirs = _reshaped(mine, old, header, after[header], removed)
            lost += [cell for cell in theirs if cell and cell not in ours]
    return base, mine, lost
