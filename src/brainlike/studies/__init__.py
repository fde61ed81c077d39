"""Whole analyses, from files to a report."""
