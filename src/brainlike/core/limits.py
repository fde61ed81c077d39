"""The most that a file or a setting may ask for. Each is far above any real study's."""

MOST_PIXELS = 150_000_000
"""In one image file."""
MOST_SIDE = 16_384
"""Pixels along one side of a stimulus or of a network's input."""
MOST_DRAWS = 1_000_000
"""Bootstrap samples and permutations."""
MOST_REPEATS = 100_000
"""Resamples, splits, masks, cycles, and other things that are made one by one."""
MOST_WIDTH = 2_048
"""Channels in a network's first stage."""
MOST_STEPS = 1_000
"""Steps of a recurrent network."""
MOST_CHANNELS = 100_000
"""In an EEG file's header."""
