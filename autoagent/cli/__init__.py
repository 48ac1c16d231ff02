"""The command line: a client of the Python API that renders its events."""
