"""One RDM from blocks of units."""

from collections.abc import Iterable

import numpy as np

from ..rdm.distances import gram_distances
from ..rdm.pairs import pair_count
from .grouping import Grouping
from .products import Products


def block_distances(
    blocks: Iterable[np.ndarray], count: int, origin: slice | None, metric: str, grouping: Grouping | None
) -> np.ndarray:
    """Between the first `count` rows of blocks (image, unit), or between their conditions' means."""
    rows = len(grouping.conditions) if grouping else count
    products = Products(rows, None if grouping else origin)
    for block in blocks:
        products.add(grouping.means(block, origin) if grouping else block)
    if not products.varies:
        return np.zeros(pair_count(rows))
    gram = products.covariances() if metric == "correlation" else products.gram
    return gram_distances(gram[None], angular=metric != "sqeuclidean", scale=1 / products.units)[0]
