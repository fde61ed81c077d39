"""Regions of interest: the voxels of a visual area that see one part of the field and nothing else."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...stimuli.boxes import Box, quadrant
from ...stimuli.field import SCREEN, Rectangle, Screen
from ..volumes import Mask
from .prf_maps import VoxelMaps
from .region_rules import RegionRules

PARTS = {"occluded": quadrant("lower-right"), "visible": quadrant("lower-left")}
RULES = RegionRules()

_COUNTED = ["region", "area", "part", "rule", "voxels"]
_COVERAGE_SAMPLES = 40


@dataclass(frozen=True)
class VisualRegions:
    masks: dict[str, Mask]
    """By region, named as in `V1 occluded`."""
    voxels: pd.DataFrame
    """A row for each voxel of each `area`: its `i`, `j` and `k`, its maps, and its `region` if any."""
    counts: pd.DataFrame
    """For each region in turn, the `voxels` that are left after each `rule`."""
    screen: Screen = SCREEN
    parts: dict[str, Rectangle] = field(default_factory=dict)
    """Empty for ready masks, which have no maps either."""
    delay: float | None = None
    """Seconds by which the HRF of the pRFs was shifted."""
    steps: list[str] = field(default_factory=list)
    """What was done, in sentences."""
    notes: list[str] = field(default_factory=list)

    @property
    def sizes(self) -> pd.DataFrame:
        """By region: its `area`, `part` and `voxels`."""
        return self.counts.groupby("region", sort=False).last().drop(columns="rule")

    def rows(self, region: str) -> pd.DataFrame:
        """Those of `voxels` that are in a region."""
        own = self.voxels[self.voxels["area"] == self.sizes.loc[region, "area"]]
        return own[self.masks[region].inside[own["i"], own["j"], own["k"]]]

    def coverage(self, region: str) -> float:
        """The share of its part of the field that lies within 2 sigma of at least one of its pRFs."""
        if not self.parts:
            return np.nan
        part, rows = self.parts[str(self.sizes.loc[region, "part"])], self.rows(region)
        along = (np.arange(_COVERAGE_SAMPLES) + 0.5) / _COVERAGE_SAMPLES
        x, y = part.left + along * (part.right - part.left), part.bottom + along * (part.top - part.bottom)
        distances = np.hypot(x[:, None, None] - rows["x"].to_numpy(), y[:, None] - rows["y"].to_numpy())
        return float((distances <= 2 * rows["sigma"].to_numpy()).any(-1).mean())

    def images(self) -> dict[str, Any]:
        """NIfTI images by name: each map over all labelled voxels, then each region's mask."""
        voxels = self.voxels.drop_duplicates(["i", "j", "k"]).sort_values(["i", "j", "k"])
        first = next(iter(self.masks.values()))
        labelled = Mask(np.zeros(first.shape, bool), first.affine)
        labelled.inside[voxels["i"], voxels["j"], voxels["k"]] = True
        maps = VoxelMaps(labelled, voxels.select_dtypes(float)).images()
        return maps | {name: mask.image() for name, mask in self.masks.items()}


def visual_regions(
    areas: Mapping[str, Mask],
    maps: Sequence[VoxelMaps],
    *,
    screen: Screen = SCREEN,
    parts: Mapping[str, Box] = PARTS,
    occluder: Box = PARTS["occluded"],
    rules: RegionRules = RULES,
) -> VisualRegions:
    """A region for each area and part. `maps` hold the pRFs, and any polar angles and localiser contrasts.

    A region with no voxel is an error that names the rule which took its last ones.
    """
    if not areas or not parts or not any("sigma" in one.table for one in maps):
        raise InputError("Regions need at least one area, one part of the field, and maps with pRFs.")
    rectangles = {name: screen.rectangle(box) for name, box in parts.items()}
    masks, tables, counts = {}, [], []
    for area, labelled in areas.items():
        voxels = pd.concat([_located(area, labelled), *(one.at(labelled) for one in maps)], axis=1)
        voxels = voxels.assign(fitted=voxels["r2"].ge(rules.min_r2) & voxels["x"].notna(), region="")
        for part, rectangle in rectangles.items():
            name, kept, left = f"{area} {part}", np.ones(len(voxels), bool), {}
            for rule, passed in _tests(voxels, rectangle, screen.rectangle(occluder), rules):
                kept = kept & passed
                left[rule] = int(kept.sum())
            _check_filled(name, left)
            masks[name] = labelled.where(kept)
            voxels.loc[kept & (voxels["region"] == ""), "region"] = name
            counts += [(name, area, part, *entry) for entry in left.items()]
        tables.append(voxels)
    step = (
        f"A region held the labelled voxels of an area whose pRF, out to {rules.sigmas:g} sigma, lay "
        "inside its part of the field, and that passed each rule in the table of voxel counts."
    )
    return VisualRegions(
        *(masks, pd.concat(tables, ignore_index=True), pd.DataFrame(counts, columns=_COUNTED)),
        *(screen, rectangles, next((one.delay for one in maps if one.delay is not None), None)),
        steps=[*(sentence for one in maps for sentence in one.steps), step],
        notes=[*dict.fromkeys(note for one in maps for note in one.notes), *_overlaps(masks)],
    )


def ready_regions(
    masks: Mapping[tuple[str, str], Mask], hidden: Collection[str] = ("occluded",)
) -> VisualRegions:
    """From masks by area and part. Those of `hidden` parts lose the voxels that also see the scene."""
    named, tables, counts, notes = {}, [], [], []
    seeing = [mask for (_, part), mask in masks.items() if part not in hidden]
    for (area, part), mask in masks.items():
        name, left = f"{area} {part}", {"ready mask": mask.count}
        if part in hidden and seeing and (shared := Mask.union(seeing).among(mask)).any():
            mask = mask.where(~shared)
            left["in no mask of a visible part"] = mask.count
            notes.append(f"{name} lost {shared.sum()} of its voxels, which are in a visible part's mask too.")
        _check_filled(name, left)
        named[name] = mask
        tables.append(_located(area, mask).assign(region=name))
        counts += [(name, area, part, *entry) for entry in left.items()]
    voxels, counted = pd.concat(tables, ignore_index=True), pd.DataFrame(counts, columns=_COUNTED)
    notes += _overlaps(named)
    return VisualRegions(named, voxels, counted, steps=["The regions were given as masks."], notes=notes)


def _overlaps(masks: Mapping[str, Mask]) -> list[str]:
    return [
        f"The masks of {first} and {second} share {shared} voxel{'s' * int(shared > 1)}."
        for first, second in combinations(masks, 2)
        if (shared := masks[first].among(masks[second]).sum())
    ]


def _located(area: str, mask: Mask) -> pd.DataFrame:
    return pd.DataFrame({"area": area, **dict(zip("ijk", np.nonzero(mask.inside), strict=True))})


def _tests(
    voxels: pd.DataFrame, part: Rectangle, occluder: Rectangle, rules: RegionRules
) -> Iterator[tuple[str, np.ndarray]]:
    """Each rule that applies, and the voxels that pass it."""
    maps = {str(name): values.to_numpy() for name, values in voxels.items()}
    x, y = maps["x"], maps["y"]
    yield "labelled", np.ones(len(voxels), bool)
    yield "has a signal", ~np.isnan(maps["r2"])
    if "polar_r" in maps:
        yield f"polar angle r ≥ {rules.min_r:g}", maps["polar_r"] >= rules.min_r
    yield f"pRF R² ≥ {rules.min_r2:g}", maps["fitted"]
    yield "pRF centre inside", part.holds(x, y)
    yield f"pRF inside to {rules.sigmas:g} sigma", part.holds(x, y, rules.sigmas * maps["sigma"])
    if occluder.contains(part):
        contrasts = {"t_contrast": "target > surround", "t_target": "target > 0"}
    else:
        contrasts = {} if occluder.overlaps(part) else {"t_visible": "visible > 0"}
    for column, name in contrasts.items():
        if column in maps:
            yield f"{name} (t ≥ {rules.min_t:g})", maps[column] >= rules.min_t


def _check_filled(region: str, left: Mapping[str, int]) -> None:
    if emptied := [rule for rule, count in left.items() if not count]:
        before = ", ".join(f"{rule}: {count}" for rule, count in left.items() if count) or "none"
        raise InputError(
            f"Region {region} is empty: the rule '{emptied[0]}' removed its last voxels. "
            f"Left after the rules before it were {before}."
        )
