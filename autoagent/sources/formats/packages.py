"""The zip files that Office, OpenDocument and EPUB documents are."""

import io
import posixpath
import zipfile
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from autoagent.core.errors import Refused

MAX_UNPACKED_BYTES = 200_000_000
ROOT_LINKS = "_rels/.rels"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Package:
    def __init__(self, data: bytes) -> None:
        if data.startswith(OLD_OFFICE):
            raise Refused("it has a password, or is in the old binary Office format (save it again without)")
        self.zip = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in self.zip.infolist()) > MAX_UNPACKED_BYTES:
            raise Refused(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
        self.names = self.zip.namelist()

    def xml(self, name: str) -> Any:
        """The root of a part, or an empty element where there is none."""
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        return etree.fromstring(self.zip.read(name) if name in self.names else b"<none/>", parser)

    def beside(self, name: str, target: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(target))).lstrip("/")

    def related(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one refers to, by id."""
        links = self.xml(posixpath.join(posixpath.dirname(name), "_rels", f"{posixpath.basename(name)}.rels"))
        return {
            one.get("Id"): (one.get("Type", "").rpartition("/")[2], self.beside(name, one.get("Target", "")))
            for one in links
        }

    def main_part(self, usual: str) -> str:
        return next((name for kind, name in self.related("").values() if kind == "officeDocument"), usual)

    def with_root_link(self, main: str) -> bytes:
        """Some programs leave out the link to the main part, which calamine needs."""
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
        link = f'<Relationships><Relationship Id="main" Type="{kind}" Target="{main}"/></Relationships>'
        return packed({name: self.zip.read(name) for name in self.names} | {ROOT_LINKS: link})

    def changed(self, parts: Mapping[str, Any]) -> bytes:
        """The package with these roots in place of its own."""
        from lxml import etree

        kept = {name: self.zip.read(name) for name in self.names if name not in parts}
        return packed(
            kept | {name: etree.tostring(root, encoding="UTF-8", xml_declaration=True) for name, root in parts.items()}
        )


def attribute(node: Any, name: str) -> str:
    """By its name in any namespace."""
    return next((str(text) for key, text in node.items() if key.endswith(f"}}{name}")), "")


def packed(parts: Mapping[str, bytes | str]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()
