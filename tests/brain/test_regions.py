import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from brainlike.brain.fmri.prf_maps import VoxelMaps
from brainlike.brain.fmri.region_rules import RegionRules
from brainlike.brain.fmri.regions import ready_regions, visual_regions
from brainlike.brain.volumes import Mask
from brainlike.core.errors import InputError
from brainlike.report.page import Picture, Table
from brainlike.report.retinotopy import counts_table, regions_section
from brainlike.stimuli.field import Screen

SCREEN = Screen(20, 12)
GOOD = {
    "x": 5,
    "y": -3,
    "sigma": 1,
    "r2": 0.5,
    "polar_r": 0.5,
    "t_contrast": 4,
    "t_target": 4,
    "t_visible": 4,
}
# Each differs from a good voxel of the occluded quadrant in one way.
CASES = [
    *({}, {"x": 2, "y": -4}, {"x": -5, "t_contrast": -4}),
    *({"polar_r": 0.1}, {"r2": 0.09}, {"y": 3}, {"x": 1.9}, {"x": 8.1}, {"y": -1.9}, {"y": -4.1}),
    *({"t_contrast": 1.6}, {"t_target": -1}, {"x": -5, "t_visible": 0}, {}),
]


def mask(*indices):
    return Mask(np.isin(np.arange(16), indices).reshape(2, 4, 2), np.eye(4))


def regions(**rules):
    """Voxel 0 has no signal, and voxel 14 no label."""
    maps = VoxelMaps(mask(*range(1, 15)), pd.DataFrame([GOOD | case for case in CASES], dtype=float))
    return visual_regions({"V1": mask(*range(14))}, [maps], screen=SCREEN, rules=RegionRules(**rules))


def test_each_rule_takes_its_own_voxels():
    found = regions()
    assert {name: np.flatnonzero(one.inside).tolist() for name, one in found.masks.items()} == {
        "V1 occluded": [1, 2],
        "V1 visible": [3],
    }
    left = found.counts.groupby("region")["voxels"].agg(list)
    assert left["V1 occluded"] == [14, 13, 12, 11, 8, 4, 3, 2] and left["V1 visible"] == [
        14,
        13,
        12,
        11,
        2,
        2,
        1,
    ]
    assert found.voxels["region"][:5].tolist() == ["", "V1 occluded", "V1 occluded", "V1 visible", ""]
    assert regions(sigmas=1).masks["V1 occluded"].count == 6
    assert found.coverage("V1 visible") == pytest.approx(4 * np.pi / 60, abs=0.005)
    np.testing.assert_array_equal(found.images()["x"].get_fdata().ravel()[:4], [np.nan, 5, 2, -5])


@pytest.mark.parametrize(
    ("rules", "named"),
    [({"min_r2": 0.6}, "pRF R²"), ({"sigmas": 3.5}, "pRF inside"), ({"min_t": 5}, "target > surround")],
)
def test_an_empty_region_names_the_rule_that_emptied_it(rules, named):
    with pytest.raises(InputError, match=f"V1 occluded is empty: the rule '{named}.*labelled: 14"):
        regions(**rules)


def test_the_report_counts_everyone_and_draws_the_field_upright():
    everyone = {"$a$": regions(), "b": regions(sigmas=1)}
    blocks = regions_section(everyone).blocks
    assert "V1 occluded 4 (2 to 6)" in blocks[0]
    assert next(one for one in blocks if isinstance(one, Table)).rows[0][2] == "1 (21%)"
    assert counts_table(everyone).groupby("subject").size().to_dict() == {"$a$": 15, "b": 15}
    next(one for one in blocks if isinstance(one, Picture)).draw(figure := Figure())
    axes = figure.axes[0]
    fixation = axes.collections[0].get_paths()[0].vertices[:4].mean(0)
    np.testing.assert_allclose(axes.lines[1].get_xydata()[:3] - fixation, [(5, -3), (2, -4), (-5, -3)])
    assert not axes.yaxis_inverted()


def test_ready_masks_are_counted_and_no_voxel_is_both_occluded_and_visible():
    with pytest.raises(InputError, match="V1 occluded is empty.*visible part"):
        ready_regions({("V1", "occluded"): mask(3), ("V2", "visible"): mask(3, 9)})
    both = ready_regions({("V1", "visible"): mask(3), ("V2", "visible"): mask(3, 9)})
    assert "share 1 voxel" in both.notes[0]
    ready = ready_regions({("V1", "occluded"): mask(1, 2, 3), ("V1", "visible"): mask(3, 9)})
    _, table, notes = regions_section({"01": ready}).blocks
    assert table.rows == [["01", "2", "2"]] and "V1 occluded lost 1 of its voxels" in notes.lines[0]
    assert list(ready.images()) == ["V1 occluded", "V1 visible"]
