"""Exports a document as HTML, docx or CSV. Nothing in it can become a script, a remote load or a formula."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin

from autoagent.core.errors import UsageError
from autoagent.core.markdown import bare, footnotes, headings
from autoagent.core.text import URL, plain, urls

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class _Markdown(MarkdownIt):
    """Raw HTML stays text, and a link may lead only to the web, an address or another file."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"]).use(footnote_plugin, inline=False)

    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"https?://|mailto:|[^:]*$", url.strip(), re.I))


def _notes(text: str) -> dict[str, tuple[str, str]]:
    """Each footnote's source and quotation."""
    split = {note.label: re.fullmatch(r'(.*?)(?:: "(.+)")?', note.text, re.S) for note in footnotes(text)}
    return {label: (bare(found[1]), bare(found[2] or "")) for label, found in split.items() if found}


def _linked(text: str) -> str:
    def anchor(found: re.Match[str]) -> str:
        url = urls(found[0])[0]
        return f'<a href="{escape(url)}" rel="noreferrer">{escape(url)}</a>{escape(found[0][len(url) :])}'

    pieces = zip(URL.split(text), [*map(anchor, URL.finditer(text)), ""], strict=True)
    return "".join(escape(before) + link for before, link in pieces)


def to_html(text: str) -> list[bytes]:
    markdown, notes = _Markdown(), _notes(text)
    numbers: dict[str, int] = {}

    def note(label: str) -> str:
        source, quotation = notes.get(label, ("", ""))
        return f"<q>{escape(quotation)}</q>" * bool(quotation) + f'<span class="source">{_linked(source)}</span>'

    def citation(_: Any, tokens: Sequence[Token], n: int, *__: Any) -> str:
        label = tokens[n].meta["label"]
        number = numbers.setdefault(label, len(numbers) + 1)
        card = f'<span class="card" role="note">{note(label)}</span>'
        return f'<span class="cite" tabindex="0"><sup>{number}</sup>{card}</span>'

    markdown.add_render_rule("footnote_ref", citation)
    markdown.add_render_rule("image", lambda _, tokens, n, *__: escape(tokens[n].content))
    tokens = markdown.parse(text := plain(text), environment := dict[str, Any]())
    end = next((n for n, token in enumerate(tokens) if token.type == "footnote_block_open"), len(tokens))
    body = markdown.renderer.render(tokens[:end], markdown.options, environment)
    sources = "".join(f"<li>{note(label)}</li>\n" for label in numbers)
    footer = f"<footer><h2>Sources</h2><ol>{sources}</ol></footer>" if sources else ""
    title = next((bare(heading.text) for heading in headings(text)), "Report")
    style = Path(__file__).with_name("export.css").read_text(encoding="utf-8")
    page = (
        f'<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">\n<title>{escape(title)}</title>\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">\n<style>\n{style}</style>\n</head>\n'
        f"<body>\n<main>\n{body}{footer}</main>\n</body>\n</html>\n"
    )
    return [page.encode()]


class _Word:
    def __init__(self) -> None:
        import docx

        self.document = docx.Document()
        self.numbers: dict[str, int] = {}

    def inline(self, paragraph: Any, node: SyntaxTreeNode, styles: frozenset[str] = frozenset()) -> None:
        for child in node.children:
            if child.type == "footnote_ref":
                number = self.numbers.setdefault(child.meta["label"], len(self.numbers) + 1)
                paragraph.add_run(f"[{number}]").font.superscript = True
            elif child.children:
                self.inline(paragraph, child, styles | {child.type})
                if child.type == "link":
                    paragraph.add_run(f" ({child.attrs['href']})" * (child.children[0].content != child.attrs["href"]))
            else:
                run = paragraph.add_run({"softbreak": " ", "hardbreak": "\n"}.get(child.type, child.content))
                run.bold, run.italic = bool({"strong", "th"} & styles) or None, "em" in styles or None
                run.font.strike = "s" in styles or None

    def blocks(self, parent: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        for node in parent.children:
            if node.type == "heading":
                self.inline(self.document.add_heading(level=int(node.tag[1])), node)
            elif node.type == "paragraph":
                self.inline(self.document.add_paragraph(style=style), node)
            elif node.type in ("bullet_list", "ordered_list"):
                name = "List Bullet" if node.type == "bullet_list" else "List Number"
                self.blocks(node, f"{name} {min(depth + 1, 3)}" if depth else name, depth + 1)
            elif node.type == "table":
                rows = [row for part in node.children for row in part.children]
                table = self.document.add_table(0, len(rows[0].children), "Table Grid")
                for row in rows:
                    for cell, source in zip(table.add_row().cells, row.children, strict=False):
                        self.inline(cell.paragraphs[0], source, frozenset([source.type]))
            elif node.type in ("fence", "code_block"):
                self.document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = "Courier New"
            elif node.type != "footnote_block":
                self.blocks(node, "Quote" if node.type == "blockquote" else style, depth)


def _tree(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_Markdown().parse(re.sub("[\ufffe\uffff]", "", plain(text))))


def to_docx(text: str) -> list[bytes]:
    word, notes, file = _Word(), _notes(plain(text)), io.BytesIO()
    word.blocks(_tree(text))
    if word.numbers:
        word.document.add_heading("Sources", 2)
    for label, number in word.numbers.items():
        source, quotation = notes.get(label, ("", ""))
        word.document.add_paragraph(f"[{number}] {source}" + f": “{quotation}”" * bool(quotation))
    word.document.core_properties.author = word.document.core_properties.comments = ""
    word.document.save(file)
    return [file.getvalue()]


def csv_bytes(rows: Sequence[Sequence[str]]) -> bytes:
    """For a spreadsheet: UTF-8 with a BOM, and an apostrophe before whatever it would take for a formula."""

    def text(cell: str) -> str:
        return (
            f"'{cell}"
            if re.match(r"\s*[=+@\-＝＋＠－\t]", cell) and not re.fullmatch(r"[-+]?[\d.,]+%?", cell)
            else cell
        )

    out = io.StringIO()
    csv.writer(out).writerows([text(plain(cell)) for cell in row] for row in rows)
    return out.getvalue().encode("utf-8-sig")


def to_csv(text: str) -> list[bytes]:
    """A file for each table."""

    def words(cell: SyntaxTreeNode) -> str:
        return "".join(node.content for node in cell.walk() if node.type in ("text", "code_inline")).strip()

    tables = [node for node in _tree(text).walk() if node.type == "table"]
    if not tables:
        raise UsageError("That document has no table. Export it with --to html or --to docx.")
    return [
        csv_bytes([list(map(words, row.children)) for part in one.children for row in part.children]) for one in tables
    ]


FORMATS: dict[str, Callable[[str], list[bytes]]] = {"html": to_html, "docx": to_docx, "csv": to_csv}
