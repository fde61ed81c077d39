"""The masking experiment with a planted truth: as epochs in memory, or as a lab's files."""
