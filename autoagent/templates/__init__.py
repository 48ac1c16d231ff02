"""Parsing templates, their slots, conformance and the folder."""
