"""Real footnotes in a Word document."""

from copy import deepcopy
from typing import Any

from autoagent.sources.formats.word import W

_KIND = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes"
_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"
_XMLNS = f'xmlns:w="{W[1:-1]}"'
_RAISED = '<w:rPr><w:rStyle w:val="FootnoteReference"/><w:vertAlign w:val="superscript"/></w:rPr>'
_STYLES = {
    "FootnoteText": '<w:style w:type="paragraph" w:styleId="FootnoteText"><w:name w:val="footnote text"/>'
    '<w:basedOn w:val="Normal"/><w:pPr><w:spacing w:after="20" w:line="240" w:lineRule="auto"/></w:pPr>'
    '<w:rPr><w:sz w:val="16"/></w:rPr></w:style>',
    "FootnoteReference": '<w:style w:type="character" w:styleId="FootnoteReference">'
    '<w:name w:val="footnote reference"/><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>',
}
_SEPARATORS = "".join(
    f'<w:footnote w:type="{kind}" w:id="{number}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
    for number, kind in ((-1, "separator"), (0, "continuationSeparator"))
)


def parsed(xml: str) -> Any:
    from docx.oxml import parse_xml

    return parse_xml(xml.replace(">", f" {_XMLNS}>", 1))


class Footnotes:
    """The document's own footnotes stay. Call `save` before the document is."""

    def __init__(self, document: Any) -> None:
        from docx.opc.packuri import PackURI
        from docx.opc.part import Part
        from docx.oxml import parse_xml

        main = document.part
        self._part = next((one.target_part for one in main.rels.values() if one.reltype == _KIND), None)
        if self._part is None:
            empty = f"<w:footnotes {_XMLNS}>{_SEPARATORS}</w:footnotes>".encode()
            self._part = Part(PackURI("/word/footnotes.xml"), _TYPE, empty, main.package)
            main.relate_to(self._part, _KIND)
        self._root = parse_xml(self._part.blob)
        self._last = max([0, *(int(one.get(f"{W}id")) for one in self._root)])
        self._shared: dict[str, int] = {}
        present = {one.style_id for one in document.styles}
        document.styles.element.extend(parsed(xml) for name, xml in _STYLES.items() if name not in present)
        look = '<w:pPr><w:pStyle w:val="FootnoteText"/></w:pPr>'
        runs = f'<w:r>{_RAISED}<w:footnoteRef/></w:r><w:r><w:t xml:space="preserve"/></w:r>'
        self._note = parsed(f"<w:footnote><w:p>{look}{runs}</w:p></w:footnote>")

    def reference(self, text: str) -> Any:
        """The run that stands in the text for a new note."""
        self._last += 1
        self._root.append(note := deepcopy(self._note))
        note.set(f"{W}id", str(self._last))
        note.find(f".//{W}t").text = f" {text}"
        return parsed(f'<w:r>{_RAISED}<w:footnoteReference w:id="{self._last}"/></w:r>')

    def shared_reference(self, key: str, text: str) -> list[Any]:
        """A new note the first time, and after that a cross-reference to it. For a document with no other notes."""
        number = self._shared.get(key)
        if number:
            field = f'<w:fldSimple w:instr=" NOTEREF _Ref{number:09} \\f \\h "><w:r>{_RAISED}<w:t>{number}</w:t></w:r>'
            return [parsed(f"{field}</w:fldSimple>")]
        run = self.reference(text)
        number = self._shared[key] = self._last
        start = run.makeelement(f"{W}bookmarkStart", {f"{W}id": str(number), f"{W}name": f"_Ref{number:09}"})
        return [start, run, run.makeelement(f"{W}bookmarkEnd", {f"{W}id": str(number)})]

    def comma(self) -> Any:
        """Between two references, so that 1 and 2 do not read as 12."""
        return parsed(f"<w:r>{_RAISED}<w:t>,</w:t></w:r>")

    def save(self) -> None:
        from docx.opc.oxml import serialize_part_xml

        assert self._part
        self._part._blob = serialize_part_xml(self._root)
