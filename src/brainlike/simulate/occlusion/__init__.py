"""A simulated occlusion experiment."""
