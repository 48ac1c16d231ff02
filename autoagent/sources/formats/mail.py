"""E-mail files, with their attachments."""

import email
import email.policy
from collections.abc import Callable
from typing import Any

from autoagent.core.errors import Refused
from autoagent.sources.document import Block, Document, Markdown, Paragraph, Part
from autoagent.sources.formats.html import read_html_text
from autoagent.sources.formats.marks import tidy

HEADERS = ("From", "To", "Cc", "Date", "Subject")
MOST_ATTACHMENTS = 50


def read_mail(data: bytes, read: Callable[[bytes, str], Document]) -> Document:
    """`read` takes an attachment and its name."""
    data = b"\n".join(
        line.rstrip(b" ") for line in data.removeprefix(b"\xef\xbb\xbf").splitlines()
    )  # transport may pad
    message: Any = email.message_from_bytes(data, policy=email.policy.default)
    headers = "; ".join(f"{name}: {tidy(str(message[name]))}" for name in HEADERS if message[name])
    blocks: list[Block] = [Paragraph(f"{headers}.")] if headers else []
    document = Document([Part("", blocks)], tidy(str(message["Subject"] or "")))
    body = message.get_body(("html", "plain"))
    if body:  # only the HTML keeps a table's columns
        text = body.get_content() if body.get_content_charset() else read(body.get_payload(decode=True), "").text
        if body.get_content_subtype() == "html":
            blocks += [block for part in read_html_text(text).parts for block in part.blocks]
        else:
            blocks.append(Markdown(text.replace("\r\n", "\n").strip()))
    attached = [
        one
        for one in message.iter_attachments()
        if one.get_content_disposition() != "inline" or one.get_content_maintype() != "image"
    ]
    for one in attached[:MOST_ATTACHMENTS]:
        is_mail = one.get_content_type() == "message/rfc822"
        name = tidy(one.get_filename() or ("message.eml" if is_mail else "without a name"))
        try:
            inner = read(one.get_content().as_bytes() if is_mail else one.get_payload(decode=True) or b"", name)
        except Refused as error:
            document.gaps.append(f"the attachment {name} cannot be read: {error}")
            continue
        document.parts += [
            Part(", ".join(filter(None, [f"attachment {name}", part.place])), part.blocks) for part in inner.parts
        ]
        document.gaps += [f"in the attachment {name}, {gap}" for gap in inner.gaps]
    if len(attached) > MOST_ATTACHMENTS:
        document.gaps.append(f"only the first {MOST_ATTACHMENTS} of its {len(attached)} attachments are read")
    return document
