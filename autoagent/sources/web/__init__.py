"""Searching and fetching, under the network rules."""
