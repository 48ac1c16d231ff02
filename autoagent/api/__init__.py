"""The Python API, which the command line is a client of."""
