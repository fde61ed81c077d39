"""What the steps of `retinotopy_plan` run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..brain.fmri.fits import Fits
from ..brain.fmri.prf_maps import VoxelMaps, apertures_by_run, localiser_maps, retinotopic_maps
from ..brain.fmri.region_rules import RegionRules
from ..brain.fmri.regions import VisualRegions, ready_regions, visual_regions
from ..brain.fmri.runs import Scans
from ..brain.volumes import Mask
from ..stimuli.apertures import read_apertures
from ..stimuli.boxes import Box
from ..stimuli.field import Screen
from .fmri_steps import read_masks


def read_areas(file: Path, labels: Mapping[str, Sequence[int | str]], grid: Path) -> dict[str, Mask]:
    return {
        area: Mask.union(read_masks({str(label): (file, label) for label in own}, grid).values())
        for area, own in labels.items()
    }


def maps(
    scans: Scans,
    groups: Sequence[tuple[Path, int, bool]],
    size: Sequence[float],
    conditions: int,
    delay: float | None,
    refine_above: float,
) -> VoxelMaps:
    """A group is some apertures, how many of the runs in turn they serve, and whether they are a wedge."""
    apertures: list[np.ndarray] = []
    wedges: list[int] = []
    for source, count, wedge in groups:
        first = len(apertures)
        apertures += apertures_by_run(read_apertures(source), scans.runs[first : first + count])
        wedges += range(first, first + count) if wedge else []
    screen = Screen(*size)
    found = retinotopic_maps(
        scans, apertures, screen, wedges=wedges, conditions=conditions, delay=delay, refine_above=refine_above
    )
    smoothing = [step.replace("Volumes", "The mapping runs") for step in scans.steps if "smoothed" in step]
    return replace(found, steps=[*smoothing, *found.steps])


def contrasts(fits: Fits, target: str, surround: str, visible: str, needs_visible: bool) -> VoxelMaps:
    return localiser_maps(
        fits, target, surround, visible if needs_visible or visible in fits.conditions else None
    )


def regions(
    areas: Mapping[str, Mask],
    maps: Sequence[VoxelMaps],
    size: Sequence[float],
    parts: Mapping[str, Box],
    occluder: Box,
    rules: RegionRules,
) -> VisualRegions:
    return visual_regions(areas, maps, screen=Screen(*size), parts=parts, occluder=occluder, rules=rules)


def from_masks(
    masks: Mapping[str, Mask], names: Sequence[tuple[str, str]], hidden: Sequence[str]
) -> VisualRegions:
    return ready_regions({(area, part): masks[f"{area} {part}"] for area, part in names}, hidden)


def masks_of(regions: VisualRegions) -> dict[str, Mask]:
    return regions.masks
