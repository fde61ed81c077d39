import sys
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from brain.planted_bold import Head, apart, grid, movement, save, t2_like

import brainlike as bl
from brainlike.brain.fmri.alignment import align, template_match
from brainlike.brain.fmri.registration import estimate_motion
from brainlike.brain.volumes import Mask
from brainlike.core.threads import thread_limit

SHAPE = (44, 52, 24)
AFFINE = grid(SHAPE, (-3.5, 3.5, 4), tilt=12)  # Oblique, mirrored, and a slab of the brain only.


@pytest.fixture(scope="module")
def head():
    return Head()


@pytest.fixture(scope="module")
def moved(head):
    rng = np.random.default_rng(0)
    moves = [np.eye(4), *(movement(rng.uniform(-2, 2, 3), rng.uniform(-2, 2, 3)) for _ in range(4))]
    volumes = np.stack([head.scan(SHAPE, AFFINE, move, t2_like) for move in moves], -1)
    return moves, np.abs(volumes + rng.normal(0, 10, volumes.shape)).astype(np.float32)


def test_planted_motion_is_recovered_everywhere_in_the_brain_whatever_the_threads(moved):
    moves, volumes = moved
    with thread_limit(2):
        found, motion = estimate_motion(volumes, volumes[..., 0], AFFINE)
    brain = nibabel.affines.apply_affine(AFFINE, np.argwhere(volumes[..., 0] > 200))
    assert max(apart(one, move, brain) for one, move in zip(found, moves, strict=True)) < 0.2
    centre = np.array([0, -18, 10])
    np.testing.assert_allclose(
        motion[:, :3], [(move @ [*centre, 1])[:3] - centre for move in moves], atol=0.2
    )
    with thread_limit(1):
        again = estimate_motion(volumes[..., [0, 3]], volumes[..., 0], AFFINE)[0]
    np.testing.assert_array_equal(again[1], found[3])


def test_corrected_runs_hold_still(moved, tmp_path):
    _, volumes = moved
    inside = np.zeros(SHAPE, bool)
    inside[4:-4, 4:-4, 4:-4] = volumes[4:-4, 4:-4, 4:-4].min(-1) > 200
    path, options = (
        save(tmp_path / "a.nii", volumes, affine=AFFINE),
        {"mask": Mask(inside, AFFINE), "scale": False},
    )
    with pytest.warns(bl.BrainlikeWarning, match="the head moved by"):
        (run,) = (scans := bl.read_scans(path, motion=True, **options)).runs
    assert 3 < scans.quality["Mean framewise displacement (mm)"] < 12
    assert run.values.std(0).mean() < 0.35 * volumes[inside].std(1).mean()
    np.testing.assert_allclose(run.values[0], volumes[inside][:, 0], rtol=0.01)
    assert run.motion.shape == (5, 6)
    np.testing.assert_allclose(run.nuisance @ run.nuisance.T @ run.motion, run.motion, atol=1e-9)


def test_a_run_reaches_the_template_through_the_anatomy(head, tmp_path, rng):
    own = movement((6, -9, 5), (7, -3, 4), (0.92, 1.06, 0.95))
    in_run = movement((2, 1.5, -3), (2, -2, 3)) @ own
    shape = (48, 58, 48)
    affine = grid(shape, (4, 4, 4))
    template = save(tmp_path / "template.nii", head.scan(shape, affine, np.eye(4)), affine=affine)
    anatomy = save(
        tmp_path / "T1w.nii", head.scan(shape, affine, own) + rng.normal(0, 10, shape), affine=affine
    )
    volumes = head.scan(SHAPE, AFFINE, in_run, t2_like)[..., None] + rng.normal(0, 10, (*SHAPE, 2))
    alignment = align(save(tmp_path / "run.nii", volumes, affine=AFFINE), 0, template, anatomy)
    brain = Mask(nibabel.load(template).get_fdata() > 300, affine)
    points = nibabel.affines.apply_affine(affine, np.argwhere(brain.inside))
    assert apart(alignment.from_target, in_run, points) < 1
    off = replace(alignment, from_target=alignment.from_target @ movement((0, 6, 0), (0, 0, 0)))
    assert (
        template_match(nibabel.load(template).get_fdata(), off.registered().get_fdata())
        < 0.7 * alignment.match
    )
    # The other contrast has rims that are thinner than a voxel, which no resampling can restore.
    volumes = head.scan(SHAPE, AFFINE, in_run)[..., None]
    values = alignment.sample(volumes, brain, False)[0][0]
    seen, expected = np.isfinite(values), nibabel.load(template).get_fdata()[brain.inside]
    assert 0.5 < seen.mean() < 0.99  # The slab does not reach the rest.
    assert np.corrcoef(values[seen], expected[seen])[0, 1] > 0.9
    with pytest.raises(bl.InputError, match="different grids"):
        alignment.sample(volumes, Mask(np.ones(SHAPE, bool), AFFINE), False)


def test_a_single_slice_cannot_be_registered(tmp_path, rng):
    with pytest.raises(bl.InputError, match="needs 8 voxels a side"):
        bl.read_scans(save(tmp_path / "a.nii", rng.normal(100, 1, (20, 20, 1, 6))), motion=True)


@pytest.mark.parametrize(("library", "extra"), [("SimpleITK", "registration"), ("bvbabel", "brainvoyager")])
def test_a_missing_extra_names_its_install_command(monkeypatch, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"brainlike.brain.fmri.{extra}", raising=False)
    with pytest.raises(bl.InputError, match=f"extra '{extra}': pip install {library}"):
        __import__(f"brainlike.brain.fmri.{extra}")
