"""Posts to X, or saves a draft."""

import hashlib
import re

import requests

from autoagent import Mistake, Refused, Session, command

API = "https://api.x.com/2/tweets"


@command
def send_tweet(session: Session, text: str) -> str:
    """Post up to 280 characters to X. Unless the user approves it, it is saved as a draft."""
    # X counts a link as 23 characters, and most characters outside the Latin scripts as two.
    length = sum(
        1 + (ord(c) > 0x10FF and not 0x2000 <= ord(c) <= 0x2037) for c in re.sub(r"https?://\S+", "x" * 23, text)
    )
    if not text.strip() or length > 280:
        raise Mistake(f"A post has 1 to 280 characters, and this counts as {length}.")
    name = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
    settings, archive = session.settings, session.sources.archive
    token = settings.secret("X_ACCESS_TOKEN")
    allowed = session.attended or settings.secret("X_POSTING", trusted=True).lower() == "on"
    earlier = archive.kept.of_a_pack(f"tweet:{name}").get()
    if earlier:
        raise Refused(f"This was {earlier}. It is never sent twice.")
    if not (allowed and token) or settings.offline:
        session.files.write(path := f"drafts/tweet-{name}.md", text + "\n")
        return f"Not posted. Saved as the draft {path} for the user."
    archive.kept.of_a_pack(f"tweet:{name}").set("sent before, with an unknown outcome")
    url, headers = settings.secret("X_API_URL", trusted=True) or API, {"Authorization": f"Bearer {token}"}
    try:
        response = requests.post(url, json={"text": text}, headers=headers, timeout=30, allow_redirects=False)
    except requests.RequestException:
        raise Refused("X did not answer, so whether it was posted is unknown.") from None
    if 400 <= response.status_code < 500:
        archive.kept.of_a_pack(f"tweet:{name}").set(None)  # plainly not posted
    if response.status_code not in (200, 201) or not (post := response.json().get("data")):
        raise Refused(f"X answered HTTP {response.status_code}: {response.text[:200]}")
    archive.kept.of_a_pack(f"tweet:{name}").set(f"posted as {post['id']}")
    return f"Posted, with the id {post['id']}."
