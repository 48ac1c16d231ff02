"""Word documents. What anydoc would miss or misread is first rewritten as plain text in the file's XML."""

from typing import Any

from autoagent.sources.document import Document
from autoagent.sources.formats.marks import TICKED, UNTICKED, raised, tidy
from autoagent.sources.formats.office import margin_blocks, read_text_document
from autoagent.sources.formats.packages import Package

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# The boxes and ticks of Wingdings, which Word stores as codes of that font.
SYMBOLS = {
    "Wingdings": {
        "FE": TICKED,
        "FD": TICKED,
        "78": TICKED,
        "FC": "✓",
        "FB": "✗",
        "A8": UNTICKED,
        "6F": UNTICKED,
        "71": UNTICKED,
    },
    "Wingdings 2": {"52": TICKED, "53": TICKED, "54": TICKED, "50": "✓", "4F": "✗", "A3": UNTICKED, "2A": UNTICKED},
}


def is_on(parent: Any, path: str) -> bool:
    found = parent.find(path)
    return found is not None and found.get(f"{W}val", "1") not in ("0", "false", "off")


def _run(parent: Any, text: str) -> Any:
    run = parent.makeelement(f"{W}r")
    run.append(words := parent.makeelement(f"{W}t", {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}))
    words.text = text
    return run


def words_in(node: Any) -> str:
    paragraphs = ("".join(one.text or " " for one in line.iter(f"{W}t", f"{W}tab")) for line in node.iter(f"{W}p"))
    return tidy(" ".join(paragraphs))


def _is_raised(holder: Any) -> bool:
    position, lift = holder.find(f"{W}rPr/{W}vertAlign"), holder.find(f"{W}rPr/{W}position")
    if position is not None:
        return bool(position.get(f"{W}val") == "superscript")
    return lift is not None and lift.get(f"{W}val", "").isdigit() and int(lift.get(f"{W}val")) > 3


def _mend_runs(root: Any, styles: dict[str, Any]) -> None:
    for run in list(root.iter(f"{W}r")):
        named = run.find(f"{W}rPr/{W}rStyle")
        holders = [run, *([styles[name]] if named is not None and (name := named.get(f"{W}val")) in styles else [])]
        if any(is_on(one, f"{W}rPr/{W}vanish") for one in holders):
            for text in run.findall(f"{W}t"):
                run.remove(text)
        elif any(map(_is_raised, holders)):
            for text in run.iter(f"{W}t"):
                text.text = raised(text.text or "")
        for symbol in run.findall(f"{W}sym"):
            sign = SYMBOLS.get(symbol.get(f"{W}font"), {}).get(symbol.get(f"{W}char", "")[-2:].upper())
            if sign:
                run.replace(symbol, _run(run, sign)[0])
        _mend_field(run)


def _mend_field(run: Any) -> None:
    """The old kind of form field keeps its tick or its choice in its settings alone."""
    for box in run.findall(f".//{W}checkBox"):
        is_ticked = is_on(box, f"{W}checked" if box.find(f"{W}checked") is not None else f"{W}default")
        run.addprevious(_run(run, TICKED if is_ticked else UNTICKED))
        box.getparent().remove(box)
    for menu in run.findall(f".//{W}ddList"):
        chosen, entries = menu.find(f"{W}result"), [one.get(f"{W}val", "") for one in menu.iter(f"{W}listEntry")]
        number = int(chosen.get(f"{W}val", 0)) if chosen is not None else 0
        run.addprevious(_run(run, "".join(entries[number : number + 1])))
        menu.getparent().remove(menu)


def _mark_header_rows(root: Any) -> None:
    """As bold, which is how a header is told from a first row of data."""
    for row in (one for one in root.iter(f"{W}tr") if is_on(one, f"{W}trPr/{W}tblHeader")):
        for run in row.iter(f"{W}r"):
            if run.find(f"{W}rPr") is None:
                run.insert(0, run.makeelement(f"{W}rPr"))
            run.find(f"{W}rPr").append(run.makeelement(f"{W}b"))


def _add_comments(body: Any, comments: dict[str, Any]) -> None:
    for mark in reversed(list(body.iter(f"{W}commentReference"))):
        comment = comments.get(mark.get(f"{W}id"))
        if comment is not None:
            author, line = comment.get(f"{W}author", ""), body.makeelement(f"{W}p")
            line.append(_run(line, f"Comment{f' by {author}' if author else ''}: {words_in(comment)}"))
            next(mark.iterancestors(f"{W}p")).addnext(line)


def read_docx(data: bytes) -> Document:
    package = Package(data)
    main = package.main_part("word/document.xml")
    related = list(package.related(main).values())

    def parts(*kinds: str) -> dict[str, Any]:
        return {name: package.xml(name) for kind, name in related if kind in kinds}

    styles = {one.get(f"{W}styleId"): one for root in parts("styles").values() for one in root.iter(f"{W}style")}
    texts, margins = {main: package.xml(main)} | parts("footnotes", "endnotes"), parts("header", "footer")
    for root in (*texts.values(), *margins.values()):
        _mend_runs(root, styles)
    _mark_header_rows(texts[main])
    _add_comments(texts[main], {one.get(f"{W}id"): one for root in parts("comments").values() for one in root})
    document = read_text_document(package.changed(texts), "docx")
    document.parts[0].blocks.extend(margin_blocks(map(words_in, margins.values())))
    return document
