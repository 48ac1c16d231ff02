"""Has a small model plan a look-up in one spreadsheet, which code turns into a query."""

from autoagent.core.command import choice, list_of, object_of
from autoagent.core.language import coverage
from autoagent.core.prompts import conversation
from autoagent.evidence.results import Queries
from autoagent.evidence.sql import shown
from autoagent.fill.small.lookups import Lookups
from autoagent.fill.subjects import names
from autoagent.fill.tasks import Absent, Query
from autoagent.model.client import Model
from autoagent.templates.slots import Slot

SAMPLE_ROWS = 2
MOST_FILTERS = 3


def _described(lookups: Lookups) -> str:
    lines = [f"Columns: {', '.join(lookups.columns)}"]
    for row in range(min(SAMPLE_ROWS, lookups.table.size)):
        lines.append(" | ".join(shown(one.values[row])[:24] for one in lookups.columns.values()))
    if lookups.named:
        lines.append(f"Possible filters: {'; '.join(lookups.named[:5])}")
    return "\n".join(lines)


def ask_for_query(model: Model, queries: Queries, location: str, slot: Slot) -> Query | Absent:
    question = slot.full_question

    def fit(one: Lookups) -> float:
        return len(one.named) / 4 + coverage(question, f"{one.table.place} {' '.join(one.columns)}".replace("_", " "))

    lookups = max((Lookups(table, question) for table in queries.sheets(location).relations), key=fit)
    own_rows = [one for one in lookups.named if names(slot.subject, one.partition(" has ")[2])][:1]
    if slot.subject and not slot.document and not own_rows and not names(location, slot.subject):
        return Absent(f"{location} has no row for it")
    schema = object_of(
        {
            "column": choice(*lookups.answers(slot.kind)),
            "filters": list_of(choice(*lookups.filters), 0, MOST_FILTERS) if lookups.filters else {"const": []},
            "take": choice(*lookups.takes(wants_number=slot.kind in ("number", "period"))),
        }
    )
    said = model.ask_json(conversation("query", tables=_described(lookups), question=question), "query", schema, 150)
    if said["take"] == "average" and lookups.columns[said["column"]].type == "TEXT":
        return Absent(f"the column {said['column']} has no numbers to average")
    return Query(location, lookups.sql([*said["filters"], *own_rows], said["take"], said["column"]), "")
