"""The built-in commands, a file per family."""
