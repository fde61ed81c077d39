"""Inference on scores."""
