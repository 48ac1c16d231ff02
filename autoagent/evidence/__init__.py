"""Checks in code that what a document claims is backed by what it quotes."""
