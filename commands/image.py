"""Images from an OpenAI-compatible endpoint."""

import base64
import hashlib
import re

from autoagent import Refused, Session, command

MODEL = "gpt-image-2.6-flare"
MOST_TOKENS = 8000
MOST_DOLLARS = 0.30  # held for each image, and charged where the endpoint's usage has no known price
SUFFIXES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpg", b"RIFF": "webp"}


@command
def generate_image(session: Session, prompt: str) -> str:
    """Make a picture, and save it in the workspace."""
    stem = "-".join(re.findall(r"[^\W_]+", prompt.lower())[:5])[:50] or "image"
    session.files.check(f"images/{stem}.png")  # before anything is paid for
    body = {"model": session.settings.secret("AUTOAGENT_IMAGE_MODEL") or MODEL, "prompt": prompt, "size": "1024x1024"}
    image = (session.model.buy("/images/generations", body, MOST_TOKENS, MOST_DOLLARS).get("data") or [{}])[0]
    if image.get("b64_json"):
        data = base64.b64decode(image["b64_json"])
    else:
        data = session.sources.web.network.get(image["url"]).body if image.get("url") else b""
    suffix = next((name for start, name in SUFFIXES.items() if data.startswith(start)), "")
    if not suffix:
        raise Refused("The endpoint returned no image.")
    session.files.write(path := f"images/{stem}-{hashlib.sha256(data).hexdigest()[:6]}.{suffix}", data)
    return f"Wrote {path}."
