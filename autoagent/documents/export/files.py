"""Makes a document's exports, and the pictures of its charts."""

from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode

from autoagent.core.events import Emit
from autoagent.documents.check import Checker
from autoagent.documents.edits import current_attempt, text_of_version
from autoagent.documents.export.charts import Chart, as_svg, charts_in
from autoagent.documents.export.report import Report
from autoagent.documents.record import Record
from autoagent.fill.chart import SUFFIX
from autoagent.workspace.files import Files


def _report(files: Files, file: Path, text: str) -> Report:
    root = files.workspace.root
    record = Record.find(files, file.relative_to(root).as_posix()) if file.is_relative_to(root) else None
    if not record or not record.attempts:
        return Report(text)
    attempt = current_attempt(record, files, text)
    dictated = [one["text"] for one in attempt.revisions or [] if one["do"] == "set_value"]
    return Report(text, text_of_version(files, attempt.rendered), dictated)


def _charts(files: Files, file: Path, report: Report) -> dict[SyntaxTreeNode, Chart]:
    if SUFFIX not in report.text:
        return {}
    cited = Checker(files).check(file, report.text)
    faulty = {fault.text.partition("]")[0][2:] for fault in cited.faults if fault.text.startswith("[^")}
    return charts_in(report, {(claim.line, claim.text) for claim, _ in cited.cited if faulty.isdisjoint(claim.labels)})


def exported(files: Files, file: Path, text: str, to: str, emit: Emit) -> list[bytes]:
    """One file's content, or for CSV, one for each table."""
    report = _report(files, file, text)
    if to == "csv":
        from autoagent.documents.export.delimited import to_csv

        return to_csv(report)
    charts = _charts(files, file, report)
    if to == "html":
        from autoagent.documents.export.evidence import gather_evidence
        from autoagent.documents.export.html import to_html

        return [to_html(report, charts, gather_evidence(report, files, file.parent, emit))]
    from autoagent.documents.export.pdf import to_pdf
    from autoagent.documents.export.word import to_docx
    from autoagent.documents.export.workbook import to_xlsx

    return [{"pdf": to_pdf, "docx": to_docx, "xlsx": to_xlsx}[to](report, charts)]


def charts_of(files: Files, path: str, text: str) -> list[Chart]:
    return list(_charts(files, files.workspace.root / path, Report(text)).values())


def draw_charts(files: Files, path: str, charts: list[Chart]) -> list[str]:
    """Writes each one's picture beside the document. Gives what the user must be told."""
    notices = []
    for chart in charts:
        target = str(PurePosixPath(path).with_name(PurePosixPath(unquote(chart.file)).name))
        if files.exists(target) and files.last_written(target) != files.version(target):
            notices.append(f"{target} has changes of yours, so the chart is not drawn again; delete that file")
            continue
        files.check(target, deleting=True, seen=False)  # --markdown-only does not bind the user's own template
        files.mark_written(target, files.put(target, as_svg(chart).encode(), authored=False).after)
    return notices
