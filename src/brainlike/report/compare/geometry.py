"""The RDMs of a comparison, and their maps."""

from collections.abc import Iterator
from functools import partial

from ...plot.matrices import rdm_grid
from ...plot.mds import mds_figure
from ..page import Block, Picture
from .findings import Comparison

_PER_FIGURE = 24


def _brain_squares(comparison: Comparison) -> tuple[list, list[str]]:
    regions = [result.region for result in comparison.regions]
    means = [region.rdms.mean("subject").sel(condition=list(comparison.thumbnails)) for region in regions]
    return [mean.square() for mean in means], [region.name for region in regions]


def rdm_blocks(comparison: Comparison) -> Iterator[Block]:
    squares, titles = _brain_squares(comparison)
    conditions = list(comparison.thumbnails)
    summary = comparison.summary()
    for name, network in comparison.networks.items():
        best = set(summary["best_layer"][summary["network"] == name])
        for layer in filter(best.__contains__, network.rdms.coords["layer"]):
            squares.append(network.rdms.sel(layer=layer, condition=conditions).square())
            titles.append(f"{name}: {layer}")
    caption = (
        "Each region's RDM, averaged over participants, then each layer that is a network's best in some "
        "region. Colours span each RDM's own range, given in brackets. Grey: the diagonal and missing cells."
    )
    for start in range(0, len(squares), _PER_FIGURE):
        part = slice(start, start + _PER_FIGURE)
        yield Picture("RDMs", caption, partial(rdm_grid, squares[part], titles[part], conditions))


def mds_blocks(comparison: Comparison) -> Iterator[Block]:
    caption = (
        "Classical multidimensional scaling of each region's mean RDM: images that evoke alike patterns lie "
        "close together. Percentages are each dimension's share of the positive eigenvalues; the smaller "
        "they are, the more the map leaves out."
    )
    draw = partial(mds_figure, *_brain_squares(comparison), list(comparison.thumbnails.values()))
    yield Picture("MDS", caption, draw)
