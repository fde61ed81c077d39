"""Experiments with a known truth, written as real files."""
