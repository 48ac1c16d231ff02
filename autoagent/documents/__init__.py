"""Templates, filling, citations, verification and export."""
