"""The report of an occlusion study."""
