"""Search, fetching, text extraction and the passage index."""
