"""Random draws that belong to a label, so that adding one thing does not redraw the others."""

import hashlib

import numpy as np

from ..core.errors import check_count
from ..core.labels import as_label


def draws_for(seed: int, *labels: object) -> np.random.Generator:
    check_count("seed", seed, 0)
    digest = hashlib.sha256("\0".join(map(as_label, labels)).encode()).digest()
    return np.random.default_rng([int.from_bytes(digest), seed])
