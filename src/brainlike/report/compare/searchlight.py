"""A searchlight's part of a report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ...plot.slices import Volume, peak_slices
from ...stats.bootstrap import COVERS
from ..page import Block, Picture, Section, bullets
from ..tables import Columns, table_of
from ..wording import ALPHA, counted, number, p_value

_PER_FIGURE = 4


@dataclass(frozen=True)
class SearchlightResult:
    name: str
    radius_mm: float
    metric: str
    score: str
    """The method's title."""
    n_subjects: int
    peaks: pd.DataFrame
    """By map and volume: `title`, `peak`, `x`, `y`, `z`; if tested, `significant` and `p`."""
    shown: Mapping[str, Volume]
    n_voxels: int | None
    """Of the group's maps, if there are any."""
    n_permutations: int | None
    notes: list[str]


def searchlight_section(result: SearchlightResult, title: str) -> Section:
    return Section(title, list(_blocks(result, title)))


def _blocks(result: SearchlightResult, title: str) -> Iterator[Block]:
    yield (
        f"Around each voxel of the mask, the mask's voxels within {result.radius_mm:g} mm gave an RDM of "
        f"{result.metric} distances, which was compared with each layer's ({result.score}). The maps are in "
        "the folder searchlight, and searchlight.csv names their volumes. A peak is the largest of many "
        "scores, so it overstates the fit there."
    )
    if result.n_voxels:
        yield (
            f"The group map is the mean of {counted(result.n_subjects, 'participant')} in the "
            f"{result.n_voxels:,} voxels where all have a score. Their images share a grid; that they are "
            "aligned to one anatomy was not checked."
        )
    if tested := result.n_permutations is not None:
        yield (
            f"Scores were tested against zero, one-sided, by {result.n_permutations:,} flips of the "
            "participants' signs. The largest t of each flip corrects over all voxels and volumes. The test "
            f"generalises to {COVERS['subject']}, and does not compare layers or networks."
        )
    yield from bullets(result.notes)
    items = list(result.shown.items())
    for start in range(0, len(items), _PER_FIGURE):
        which = "each network's" if result.n_voxels or result.n_subjects == 1 else "each participant's"
        outline = f" Outlined: corrected p at most {ALPHA}." if tested else " Nothing here is tested."
        yield Picture(
            title,
            f"Cuts through {which} highest peak. Grey: no score.{outline}",
            partial(peak_slices, dict(items[start : start + _PER_FIGURE]), result.score),
        )
    columns: Columns = {
        "Map": "title",
        "Peak": (number, "peak"),
        "x, y, z (mm)": ("{:z.0f}, {:z.0f}, {:z.0f}".format, "x", "y", "z"),
    }
    test: Columns = {
        "Significant voxels": ("{:.0f}".format, "significant"),
        "Least corrected p": (p_value, "p"),
    }
    yield from table_of("Peaks of the searchlight", result.peaks, {**columns, **test} if tested else columns)
