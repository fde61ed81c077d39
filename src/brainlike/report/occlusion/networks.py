"""The paper's Figures 2, 4, 5 and 9: the networks themselves, and their fields beside the voxels'."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import partial

import numpy as np
import pandas as pd
from PIL import Image

from ...plot.inpainting import plot_inpainting
from ...plot.layout import plot_fields, plot_input, plot_sizes
from ...plot.matrices import rdm_grid
from ...plot.pictures import picture_grid
from ...stimuli.boxes import Box, Occluder
from ..page import Block, Picture
from ..tables import Columns, table_of
from .findings import Findings, by

_BINS, _LEAST_VOXELS = 8, 3


def network_blocks(found: Findings) -> Iterator[Block]:
    field = found.settings["field"]
    scene = np.asarray(Occluder(Box(*field["occluder"]), field["grey"]).apply(Image.fromarray(found.example)))
    parts = {name: (box, astuple(Box(*box).inset(field["margin"]))) for name, box in field["parts"].items()}
    yield Picture(
        "Input and parts",
        "As the paper's Figure 2a: a scene as the networks see it, with the parts of the field that are "
        "analysed. Network units keep a margin from a part's inner edges.",
        partial(plot_input, scene, field["size"], parts),
    )
    yield Picture(
        "Layer sizes",
        "As the paper's Figure 2b: the size of each tap, before it is cut into parts.",
        partial(plot_sizes, by(found.taps, "network")),
    )
    columns: Columns = {
        "Network": "network",
        "Layer": "layer",
        "Section": "section",
        "Shape": "shape",
        "Read": (lambda split: "by part" if split else "whole", "split"),
        "Blind in": "blind_in",
    }
    yield from table_of("The taps, and where each is blind", found.taps, columns, folded=True)
    for name, arrays in found.completions.items():
        yield Picture(
            f"Completions of {name}",
            f"As the paper's Figure 4: what {name} is given, what it paints, and what was there.",
            partial(plot_inpainting, *arrays),
        )
    for name, rows in found.patches.items():
        yield Picture(
            f"Patches of {name}",
            f"As the paper's Figure 5: for channels of {name} drawn at random, the receptive fields in which "
            "each responded most, one to an occluded image. They are drawn at one size.",
            partial(
                picture_grid, [*map(list, rows.values())], list(rows), [[]] * len(rows), side=0.7, blocks=2
            ),
        )


def brain_blocks(found: Findings) -> Iterator[Block]:
    yield from found.coverage
    mean = found.rdms.mean("subject")
    yield Picture(
        "Brain RDMs",
        "The linear discriminant contrast between scenes in each region, over all runs and participants.",
        partial(rdm_grid, list(mean.square()), list(mean.coords["region"]), list(mean.conditions)),
    )


def field_blocks(found: Findings) -> Iterator[Block]:
    taps = found.taps.dropna(subset="field_pixels").rename(columns=lambda name: name.removeprefix("field_"))
    # Past its bottleneck, an inpainter's every unit sees the whole scene.
    networks = by(taps[~taps["layer"].str.match(r"decoder_\d+$")], "network")
    width, areas = found.settings["field"]["size"][0], _by_eccentricity(found)
    if networks or areas:
        voxels = (
            "Voxels are all the well-fitted ones of each area: the mean and standard error of the "
            "participants' medians in bins of eccentricity, out to the scene's nearer edge."
            if areas
            else "There are no pRFs to set beside them."
        )
        yield Picture(
            "Receptive fields",
            "As the paper's Figure 9. A network's field is the box of all pixels that can reach a unit, "
            f"which may use much less of it. {voxels}",
            partial(plot_fields, networks, areas, width),
        )


def _by_eccentricity(found: Findings) -> dict[str, pd.DataFrame]:
    if "sigma" not in found.voxels:
        return {}
    # Further out, the screen cuts fields off, and their fitted sizes are unreliable.
    step = min(found.settings["field"]["size"]) / 2 / _BINS
    fitted = found.voxels[found.voxels["fitted"] & (found.voxels["eccentricity"] < step * _BINS)]
    binned = fitted.assign(
        eccentricity=(fitted["eccentricity"] // step + 0.5) * step, width=4 * fitted["sigma"]
    )
    each = binned.groupby(["area", "eccentricity", "subject"])["width"].agg(["median", "size"])
    means = each[each["size"] >= _LEAST_VOXELS].groupby(["area", "eccentricity"])["median"]
    return by(means.agg(degrees="mean", sem="sem").reset_index(), "area")
