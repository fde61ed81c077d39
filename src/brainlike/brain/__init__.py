"""From recordings to patterns."""
