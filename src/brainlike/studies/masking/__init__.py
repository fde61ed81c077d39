"""Masking and depth: how well networks of several depths explain EEG over time (Loke et al., 2022)."""
