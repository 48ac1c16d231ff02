"""Paths, safe writes, contexts and the journal."""
