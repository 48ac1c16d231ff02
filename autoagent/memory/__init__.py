"""What outlives a run: notes, recall and standing instructions."""
