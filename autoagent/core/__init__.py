"""Events, errors, settings and the command decorator."""
