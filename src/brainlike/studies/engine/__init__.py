"""Steps that are cached by content, and run here or on a cluster."""
