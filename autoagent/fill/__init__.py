"""Filling a template: interpret, expand, gather, draft, check, review and render."""
