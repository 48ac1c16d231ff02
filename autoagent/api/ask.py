"""Questions on a workspace."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from autoagent.api.runs import parse_options
from autoagent.api.workspaces import open_files, open_model, settings_of_last_run
from autoagent.core.errors import UsageError
from autoagent.core.events import Emit, ignore
from autoagent.core.settings import redact
from autoagent.documents.answering import Answerer, Reply
from autoagent.documents.make import DocumentMaker
from autoagent.memory.instructions import standing
from autoagent.sources.collection import Sources
from autoagent.sources.originals import Originals
from autoagent.workspace.paths import Workspace

MAX_QUESTION_CHARACTERS = 1000


@contextmanager
def conversation(
    *, workspace: Path | str = "workspace", on_event: Emit = ignore, **options: Any
) -> Iterator[Callable[[str], Reply]]:
    """Gives a function that answers a question. The model stays loaded, and a question may refer to earlier ones."""
    given = parse_options(options)
    place = Workspace(workspace)
    if not (given.get("source") or given.get("web") or place.exists or place.files("sources")):
        raise UsageError(f"There is nothing to ask about in {place.root}. Name your documents with -s.")
    with open_files(workspace) as files:
        settings, originals = settings_of_last_run(files, given), Originals(files, on_event)
        originals.follow(originals.choose(settings.source))
        with (
            open_model(settings, files, on_event) as model,
            closing(Sources(settings, files, on_event, model)) as sources,
        ):
            maker = DocumentMaker(settings, files, model, sources, on_event, "", time.time(), lambda: standing(files))
            answerer = Answerer(maker)

            def answer(question: str) -> Reply:
                if not any(map(str.isalnum, question)) or len(question) > MAX_QUESTION_CHARACTERS:
                    raise UsageError(f"Give a question of up to {MAX_QUESTION_CHARACTERS:,} characters.")
                return answerer.answer(redact(question, settings.keys()))

            yield answer


def ask(question: str, *, workspace: Path | str = "workspace", on_event: Emit = ignore, **options: Any) -> Reply:
    """A cited answer from the workspace's reports and sources. No file is written."""
    with conversation(workspace=workspace, on_event=on_event, **options) as answer:
        return answer(question)
