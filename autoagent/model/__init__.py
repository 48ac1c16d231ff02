"""One client for every endpoint, the budget and the embedded engine."""
