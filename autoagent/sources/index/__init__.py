"""All that was read, cut into passages, and the ways to find them."""
