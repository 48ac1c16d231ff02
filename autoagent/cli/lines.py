"""Events in words. Each line is a style and plain text, so nothing from a model or a page is read as markup."""

import shlex
from collections.abc import Iterator

from autoagent.cli.answers import readable
from autoagent.core import events as e
from autoagent.core.text import one_line
from autoagent.workspace.state import Usage, describe

Line = tuple[str, str]
SLOT_MARKS = {
    "filled": ("green", "+"),
    "unsure": ("yellow", "?"),
    "not found": ("yellow", "-"),
    "not checked": ("red", "!"),
}
NEXT_STEP = {
    "limit": " with a higher limit",
    "stuck": ", after `autoagent tell` has given it a hint",
    "failed": " once that is mended",
}


def _brief(brief: e.Briefed) -> str:
    wanted = []
    for one in brief.work:
        what = {
            "template": f"the template {one['template']}",
            "table": f"a table of {', '.join(one['columns'])} with a row for each {one['row']}",
            "answer": f"an answer to “{' '.join(one['questions'])}”",
            "report": f"a report on {one['topic']}",
            "other": "free work",
        }[one["form"]]
        wanted.append(f"{what}, in {one['file']}" if one["file"] else what)
    web = {"unsaid": "", "asked": " With the web.", "forbidden": " Without the web."}[brief.web]
    return f"{'; '.join(wanted)}.{web}"


def _ending(end: e.RunEnded, workspace: str) -> Iterator[Line]:
    where = "" if workspace == "workspace" else f" -w {shlex.quote(workspace)}"
    yield "", ""
    yield (
        "bold green" if end.status == "complete" else "bold red" if end.status == "failed" else "bold yellow",
        end.status.capitalize(),
    )
    yield "", readable(end.reason)
    yield from (("yellow", line) for line in (end.caveat, end.advice) if line)
    yield from (("cyan", f"  File: {workspace.rstrip('/')}/{path}") for path in end.files[:30])
    if len(end.files) > 30:
        yield "cyan", f"  And {len(end.files) - 30} more files."
    yield from (("yellow", f"  Gap: {gap}") for gap in end.gaps[:15])
    sources = ", ".join(f"{number} {what}" for what, number in end.sources.items())
    yield "dim", f"  {Usage(**end.usage)}." + f" Sources: {sources}." * any(end.sources.values())
    if end.account:
        yield "dim", f"  Account: {workspace.rstrip('/')}/{end.account}"
    documents = [shlex.quote(path) for path in end.files if path.endswith(".md")]
    if end.status != "complete" and end.files == ["results.csv"] and not end.account:
        yield "bold", "Next: the same command again does only the unfinished rows."
    elif end.status == "incomplete" and end.advice:
        yield "bold", f"Next: one of those, then `autoagent resume{where}`"
    elif end.status != "complete":
        yield "bold", f"Next: `autoagent resume{where}`{NEXT_STEP.get(end.status, '')}"
    elif documents:
        yield "bold", f"Next: `autoagent verify {documents[-1]}{where}` or `autoagent export {documents[-1]}{where}`"


def lines(event: e.Event, workspace: str) -> Iterator[Line]:
    who = f"{event.agent}: " if event.agent else ""
    match event:
        case e.RunStarted():
            yield "bold", f"Goal: {one_line(event.goal, 400)}"
        case e.RunResumed():
            yield "bold", "Resuming."
        case e.ModelChosen():
            yield "dim", f"Model: {event.model} ({event.why})"
        case e.Briefed() if event.work:
            yield "dim", f"Brief: {one_line(_brief(event), 400)}"
        case e.Replied() if event.fault:
            yield "yellow", f"Step {event.step}  {who}Asking again: {one_line(event.fault, 200)}"
        case e.Replied():
            yield "bold cyan", f"Step {event.step}  {who}{one_line(event.essence or event.braindump, 200)}"
            yield from (("", f"  > {describe(call)}") for call in event.commands)
        case e.CommandDone():
            brief = event.text.partition("\n")[0] if event.ok and event.text.startswith("Wrote ") else event.text
            yield "dim" if event.ok else "yellow", f"    {who}{one_line(brief, 110 if event.ok else 300)}"
        case e.SlotDone():
            style, mark = SLOT_MARKS[event.status]
            label = one_line(event.label, 60)
            if not label.endswith("?"):
                label += ":"
            yield style, f"    {mark} {event.done}/{event.total} {label} {one_line(event.value, 110)}"
        case e.ContextChanged():
            yield "magenta", f"    Context: {event.name or 'none'}"
        case e.TemplateSeen() if event.required:
            yield "magenta", f"Template required: {event.name}"
        case e.Noted() if event.key.startswith("told"):
            yield "magenta", f"{who}You said: {one_line(event.text, 200)}"
        case e.Noted() if event.key.startswith("lesson") or event.text.startswith("Self-critique"):
            yield "magenta", f"{who}{one_line(event.text, 600)}"
        case e.SourceFailed():
            yield "yellow", f"    Cannot read {one_line(event.location, 100)}: {one_line(event.cause, 200)}"
        case e.Assumed():
            yield "magenta", f"Assuming: {event.text}"
        case e.Notice():
            yield "yellow", event.text
        case e.Waiting():
            yield "yellow", f"Waiting {event.seconds:g} s: {event.cause}"
        case e.RowDone():
            yield "green" if event.status == "complete" else "yellow", f"  {event.status:<11} {event.goal}"
        case e.RunEnded():
            yield from _ending(event, workspace)
