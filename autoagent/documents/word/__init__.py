"""Fills the user's own Word file."""
