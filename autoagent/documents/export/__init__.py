"""Exports of a document. Nothing in one can become a script, a remote load or a formula."""

FORMATS = ("html", "pdf", "docx", "xlsx", "csv")
