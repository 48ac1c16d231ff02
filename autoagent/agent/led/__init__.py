"""What the runtime does for a small model, which it leads."""
