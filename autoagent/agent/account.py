"""The morning after: one short page on what a run delivered, what it did not, and what it cost."""

import re
import time
from contextlib import suppress

from autoagent.core.errors import AgentError
from autoagent.core.events import RunEnded
from autoagent.core.markdown import inert
from autoagent.core.text import one_line, plain
from autoagent.evidence.citations import OUR_MARKER
from autoagent.sources.index.archive import Archive
from autoagent.workspace.files import Files
from autoagent.workspace.state import RunState
from autoagent.workspace.versions import write_atomically


def count_sources(state: RunState, ended: RunEnded, files: Files, archive: Archive) -> list[str]:
    """Add to the ending what was cited, unused and unreadable. Gives the cited pages that an earlier run fetched."""
    numbers: set[int] = set()
    for path in (path for path in state.files if path.lower().endswith((".md", ".txt"))):
        with suppress(AgentError, OSError):
            numbers.update(map(int, OUR_MARKER.findall(files.text(path))))
    passages = archive.passages(numbers)
    cited = {one.title if one.kind == "query" else one.location for one in passages if one.kind != "calculation"}
    pages = {source.location for source in archive.sources("web") if source.fetched >= state.started}
    at_hand = pages | set(files.workspace.files("sources"))
    unreadable = {location for location in state.failed if location not in cited | pages} - {"web search"}
    reused = {one.location: one.fetched for one in passages if one.kind == "web" and one.fetched < state.started}
    ended.cited = sorted(cited)
    ended.sources = {"cited": len(cited), "unused": len(at_hand - cited - unreadable), "unreadable": len(unreadable)}
    return [f"{url}, read {time.strftime('%Y-%m-%d %H:%M', time.localtime(at))}" for url, at in reused.items()]


def advice(state: RunState, ended: RunEnded, is_offline: bool, used_web: bool) -> str:
    if not any(one.not_found for one in state.filled.values()):
        return ""
    ways = ["mend the sources that failed"] if ended.sources["unreadable"] else []
    ways.append("add a document that has it with -s")
    if not used_web:
        ways.append("run it again without --offline" if is_offline else "allow the web with --web")
    ways.append("`autoagent tell` where it stands, or what the source calls it")
    return f"For what was not found: {'; '.join(ways[:-1])}; or {ways[-1]}."


def _is_still_so(path: str, title: str, state: RunState, files: Files) -> bool:
    """A gap that a later edit has filled is not listed."""
    if not files.exists(path):
        return False
    return files.version(path) == state.filled[path].version or title == "Shortened" or title in files.text(path)


def _replaced(state: RunState, files: Files) -> list[str]:
    """Not those that were only moved."""
    now = {one.after for one in state.changed.values()}
    lost = [one for one in state.changed.values() if one.before and not one.was_ours and one.before not in now]
    kept = {one.path: files.versions.whole(one.before or "") for one in lost if files.versions.has(one.before or "")}
    return [inert(f"{path}, kept at {file.relative_to(files.workspace.root)}") for path, file in kept.items()]


def write_account(state: RunState, ended: RunEnded, reused: list[str], files: Files) -> str:
    remarks: dict[str, list[str]] = {"Unsure": [], "Not found": [], "Shortened": []}
    for path, filled in state.filled.items():
        for name in dict.fromkeys([*filled.remarks, *filled.not_found]):
            title = "Unsure" if name in filled.unsure else "Not found" if name in filled.not_found else "Shortened"
            if _is_still_so(path, title, state, files):
                remarks[title].append(
                    inert(one_line(f"{path}, {name.rstrip('?')}: {filled.remarks.get(name, '')}", 500))
                )
    lists = {
        "Delivered": [f"[{re.sub(r'[][]', '', path)}](<../{path}>)" for path in ended.files] or ["No files."],
        "Not delivered": map(inert, ended.gaps),
        **remarks,
        "Sources that failed": (inert(f"{location}: {cause}") for location, cause in state.failed.items()),
        "Your files that were replaced or deleted": _replaced(state, files),
        "Notices": map(inert, dict.fromkeys(state.notices)),
        "Pages reused from an earlier run": map(inert, reused),
        "Assumed in place of asking": map(inert, state.assumptions),
        "Cost": [
            f"{state.usage}" + (f", on {inert(state.model.model)}." if state.model else "."),
            "Sources: " + ", ".join(f"{number} {what}" for what, number in ended.sources.items()) + ".",
        ],
    }
    goal, reason = inert(f"Goal: {one_line(state.goal, 600)}"), inert(one_line(ended.reason, 1500))
    text = f"# Run {state.run}: {ended.status}\n\n{goal}\n\n{reason}\n"
    text += "".join(f"\n{inert(line)}\n" for line in (ended.caveat, ended.advice) if line)
    for title, found in lists.items():
        items = list(found)
        if items:
            if len(items) > 25:
                items = [*items[:25], f"And {len(items) - 25} more."]
            text += f"\n## {title}\n\n" + "".join(f"- {item}\n" for item in items)
    write_atomically(files.workspace.root / (path := f"runs/{state.run}.md"), plain(text).encode())
    return path
