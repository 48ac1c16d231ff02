"""Readers that turn the bytes of a file into text."""
