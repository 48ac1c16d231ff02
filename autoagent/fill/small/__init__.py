"""Drafting for a small model: one slot, and one plain question, at a time."""
