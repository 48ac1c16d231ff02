"""Run, fetch and review code."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from autoagent import Mistake, Refused, Session, command

from ._sandbox import DISK_BYTES, SECONDS, execute, unpack

MOST_FILES = 2000


@command(effect="write")
def execute_python_file(session: Session, file: str) -> str:
    """Run a .py file in a sandbox with no network. It starts in the workspace's root."""
    files = session.files
    files.require(path := files.resolve(file))
    if not path.endswith(".py"):
        raise Mistake("Only a .py file can be run.")
    names = dict.fromkeys([*files.workspace.listing(), path])
    if sum((files.workspace.root / name).stat().st_size for name in names) > DISK_BYTES // 2:
        raise Refused(f"The workspace is larger than the sandbox's limit of {DISK_BYTES // 2 // 10**6} MB.")
    before = {name: files.require(name) for name in names}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in before.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        output, after = execute(Path(folder), path, int(max(1, min(SECONDS, session.model.budget.seconds_left))))
    output = output[-(session.page - 1000) :]
    changes = {name: after.get(name) for name in before | after if after.get(name) != before.get(name)}
    try:
        if len(changes) > MOST_FILES or any(files.peek(name) != before.get(name) for name in changes):
            raise Mistake(f"It changed more than {MOST_FILES} files, or one that was changed meanwhile.")
        files.change(changes)
    except Mistake as error:
        raise Mistake(f"{output}\nNone of its changes to files was kept. {error}") from None
    return output + (f"\nFiles changed: {', '.join(list(changes)[:20])}" if changes else "")


@command(effect="write")
def clone_repository(session: Session, repository_url: str, clone_path: str) -> str:
    """Copy the files of a git repository, over https, into a new folder."""
    session.check_url(repository_url)
    folder = session.files.workspace.relative(clone_path)
    if not folder or session.files.workspace.files(folder):
        raise Mistake(f"{clone_path} has files already. Name a new folder.")
    git = shutil.which("git")
    if not git:
        raise Refused("git is not installed.")
    pinned = session.sources.web.network.pin(repository_url)
    settings = [f"http.curloptResolve={pinned}", "http.followRedirects=false", "protocol.allow=never"]
    settings += ["protocol.http.allow=always", "protocol.https.allow=always"]
    with tempfile.TemporaryDirectory() as home:

        def run(*arguments: str) -> bytes:
            # No settings, passwords or proxies of the user's; and a bare clone has no hooks or filters to run.
            environment = {"HOME": home, "PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
            limited = ["sh", "-c", f'ulimit -f {DISK_BYTES // 1024}; exec "$@"', "sh", git]
            options = [part for setting in settings for part in ("-c", setting)]
            done = subprocess.run(
                [*limited, *options, *arguments], capture_output=True, env=environment, cwd=home, timeout=300
            )
            if done.returncode:
                raise Refused(f"git failed: {done.stderr.decode(errors='replace').strip()[-300:] or 'too large'}")
            return done.stdout

        run("clone", "--quiet", "--bare", "--depth=1", "--template=", "--", repository_url, "clone")
        run("--git-dir=clone", "archive", "--output=files.tar", "HEAD")
        found = {f"{folder}/{name}": data for name, data in unpack(Path(home, "files.tar").read_bytes()).items()}
    if len(found) > MOST_FILES:
        raise Refused(f"It has more than the limit of {MOST_FILES} files.")
    session.files.change(found, users=found)
    return f"Copied {len(found)} files into {folder}/, without links and dot-files."


@command(effect="fetch")
def analyze_code(session: Session, code: str) -> str:
    """List improvements for some code."""
    return session.model.ask(f"List the bugs in this code, then the most useful improvements.\n\n{code}")


@command(effect="fetch")
def improve_code(session: Session, suggestions: str | list[str], code: str) -> str:
    """Give the code with the suggestions applied."""
    wishes = suggestions if isinstance(suggestions, str) else "\n".join(suggestions)
    return session.model.ask(f"Apply these suggestions, and reply with the code only.\n{wishes}\n\n{code}", 4000)


@command(effect="fetch")
def write_tests(session: Session, code: str, focus: str | list[str] = "") -> str:
    """Give unittest tests for some code."""
    topics = focus if isinstance(focus, str) else ", ".join(focus)
    task = f"Write unittest tests for this code, on {topics or 'its main cases'}. Reply with the code only."
    return session.model.ask(f"{task}\n\n{code}", 4000)
