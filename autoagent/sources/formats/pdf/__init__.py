"""The PDF reader, a file for each step from placed words to a document."""
