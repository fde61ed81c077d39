"""RDM files: a reader per format yields variables, and shared steps turn those into RDMs."""
