"""Has a small model write a query over one spreadsheet."""

from autoagent.core.command import object_of
from autoagent.core.language import stems
from autoagent.core.prompts import conversation
from autoagent.core.text import one_line
from autoagent.evidence.results import Queries
from autoagent.evidence.sql import Sheets
from autoagent.fill.tasks import Query, Task
from autoagent.model.client import Model

SAMPLE_ROWS = 3
MOST_VALUES = 5
MOST_DISTINCT = 20_000  # values of a column that are compared with the question
SELECT = {"type": "string", "pattern": r'^SELECT [^"\\\n]{1,400}$'}


def _named_values(sheets: Sheets, question: str) -> list[str]:
    """The cells that share the most words with the question, so that the query spells them as the sheet does."""
    wanted, found = stems(question), []
    for column in (column for relation in sheets.relations for column in relation.columns if column.type == "TEXT"):
        for value in list(dict.fromkeys(column.values))[:MOST_DISTINCT]:
            words = stems(str(value)) if value and len(str(value)) < 80 else set()
            if shared := len(words & wanted):
                found.append((shared * shared / len(words), column.name, str(value)))
    found.sort(key=lambda one: -one[0])
    best = [one for one in found[:MOST_VALUES] if one[0] >= max(0.3, found[0][0] / 3)]
    return [f"{name} = '{one_line(value).replace(chr(39), chr(39) * 2)}'" for _, name, value in best]


def ask_for_query(model: Model, queries: Queries, location: str, task: Task) -> Query:
    sheets, question = queries.sheets(location), task.slot.full_question
    values = _named_values(sheets, question)
    messages = conversation(
        "query",
        tables=sheets.describe(SAMPLE_ROWS),
        values=f"Cells that the question may mean: {'; '.join(values)}\n" if values else "",
        question=question,
    )
    if task.problem and task.sql:
        again = f"{task.problem} Write another query."
        messages += [{"role": "assistant", "content": f'{{"sql": "{task.sql}"}}'}, {"role": "user", "content": again}]
    task.sql = model.ask_json(messages, "query", object_of({"sql": SELECT}), 160)["sql"]
    return Query(location, task.sql)
