"""The loop and all that it needs to ask, check and finish."""
