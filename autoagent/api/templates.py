"""Shows how a template is understood, before any run."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from autoagent.api.workspaces import open_model, settings_of_last_run
from autoagent.core.errors import Halt, UsageError
from autoagent.core.events import Emit, Notice
from autoagent.fill.job import Job
from autoagent.fill.pipeline import Filler
from autoagent.model.download import is_downloaded
from autoagent.sources.collection import Sources
from autoagent.templates.slots import Slot
from autoagent.templates.template import Template
from autoagent.workspace.files import Files


def understood(template: Template, files: Files, options: Mapping[str, Any], emit: Emit) -> list[Slot]:
    """Each slot as the model reads it. Where no model is at hand, as it is written: none is downloaded for this."""
    settings = settings_of_last_run(files, options)
    if not (settings.model or settings.base_url or settings.secret("OPENAI_API_KEY") or is_downloaded()):
        emit(Notice("No model is here yet, so what each slot means is not shown."))
        return template.slots
    job = Job(f"Fill in {template.title or template.name}", "", "", web=False, newer_than=0.0)
    try:
        with open_model(settings, files, emit) as model, closing(Sources(settings, files, emit, model)) as sources:
            model.connect()
            filler = Filler(model, sources, job, lambda *_: None)
            meanings = filler.understand(template)
            if filler.halt:
                raise filler.halt
    except (Halt, UsageError) as error:
        emit(Notice(f"What each slot means is not shown. {error}"))
        return template.slots
    return [meanings[slot] for slot in template.slots]
