"""Typed stores over index.db. No other code has SQL for it."""
