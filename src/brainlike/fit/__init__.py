"""Reweighting model RDMs, and scoring the result on held-out data."""
