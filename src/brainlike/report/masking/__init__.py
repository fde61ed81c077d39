"""The report of a masking study."""
