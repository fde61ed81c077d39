import json
import tracemalloc

import nibabel
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

import brainlike as bl
from brainlike.brain.fmri.pipeline import fit_scans, read_scans
from brainlike.rdm.compute import METRICS
from brainlike.rdm.noise import Residuals
from brainlike.rdm.scoring import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::brainlike.core.errors.BrainlikeWarning")

NAMES = [f"c{index}" for index in range(7)]
LABELS, RUNS = np.tile(NAMES, 6), np.repeat([1, 2, 3], 14)
OBLIQUE = np.eye(4)
OBLIQUE[:3, :3] = Rotation.from_rotvec([0.4, -0.7, 0.2]).as_matrix() @ [[2, 0.5, 0], [0, -3, 0], [0, 0, 1.5]]


def nifti(values, affine=OBLIQUE):
    return nibabel.Nifti1Image(values.astype(np.uint8) if values.dtype == bool else values, affine)


@pytest.fixture
def case(rng):
    """Betas, a mask with holes, and two models: the second has ties, and both another order."""
    models = bl.RDMs([rng.random(21), rng.integers(3, size=21)], NAMES[::-1], {"layer": ["a", "b"]})
    return rng.normal(size=(4, 3, 5, 42)), rng.random((4, 3, 5)) < 0.7, models


def assert_equals_each_sphere(betas, inside, models, residuals=None, method="spearman", **options):
    noise = None if residuals is None else nifti(residuals)
    found = bl.searchlight(
        nifti(betas),
        LABELS,
        models,
        mask=nifti(inside),
        radius_mm=3.7,
        residuals=noise,
        method=method,
        **options,
    )
    places = nibabel.affines.apply_affine(OBLIQUE, np.argwhere(inside))
    expected = np.full((len(places), 2), np.nan)
    for index, centre in enumerate(places):
        near = np.linalg.norm(places - centre, axis=1) <= 3.7
        noise = None if residuals is None else residuals[inside][near].T
        try:
            rdm = bl.compute_rdms(betas[inside][near].T, LABELS, residuals=noise, **options)
        except bl.InputError:
            continue
        expected[index] = bl.compare(models, rdm, method=method)
    assert np.isfinite(expected).mean() > 0.5 and np.isnan(found.get_fdata()[~inside]).all()
    np.testing.assert_allclose(found.get_fdata()[inside], expected, atol=1e-9)
    return found


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_equals_that_of_each_sphere(case, metric):
    assert_equals_each_sphere(*case, metric=metric, runs=RUNS, method="pearson")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_equals_that_of_each_sphere(case, method):
    assert_equals_each_sphere(*case, method=method)


@pytest.mark.parametrize("n_samples", [6, 40])
def test_noise_is_estimated_within_each_sphere(case, rng, n_samples):
    residuals = gaussian_filter(rng.normal(size=(4, 3, 5, n_samples)), (1, 1, 1, 0))
    residuals[0], residuals[2, 1, 1, 3] = 0, np.nan
    assert_equals_each_sphere(*case, residuals, metric="crossnobis", runs=RUNS)


@pytest.mark.parametrize("metric", ["correlation", "sqeuclidean"])
def test_ties_survive(case, rng, metric):
    betas = np.tile(rng.integers(3, size=(4, 3, 5, 7)), 6) * 0.1 + 0.7
    betas[:2] = np.tile(rng.normal(size=(2, 3, 5, 7))[..., [0, 0, 1, 2, 3, 4, 5]], 6)
    assert_equals_each_sphere(betas, *case[1:], metric=metric)


@pytest.mark.parametrize("metric", ["correlation", "crossnobis"])
def test_missing_voxels_trials_and_cells(case, metric):
    betas, inside, models = case
    betas[3, 1], betas[2, 0, 2, 5], betas[..., 9] = np.nan, np.nan, np.nan
    betas[:2, ..., LABELS == "c3"] = np.nan  # A slab that one condition lacks.
    betas[~inside] = np.inf
    found = assert_equals_each_sphere(betas, inside, models, metric=metric, runs=RUNS)
    assert "1 of 42 trials" in " ".join(found.extra["notes"])
    gappy = bl.RDMs(np.where(np.arange(21) % 5, models.values, np.nan), NAMES, ["layer"])
    assert_equals_each_sphere(betas, inside, gappy, metric=metric, runs=RUNS)


@pytest.mark.parametrize(("n", "spread"), [(60, 1), (60, 1e6), (190, 1)])
def test_many_conditions_equal_scipy_even_beside_huge_voxels(rng, n, spread):
    betas, model = rng.normal(size=(1, 2, 12, n)), rng.random(n * (n - 1) // 2)
    betas[0, 0, 1] *= spread**0.5
    betas[0, 1, 0] *= spread
    inside = nifti(np.ones((1, 2, 12), bool), np.eye(4))
    found = bl.searchlight(
        nifti(betas, np.eye(4)), range(n), bl.RDMs(model, range(n)), mask=inside, radius_mm=3
    )
    for z in range(6, 12):
        sphere = np.concatenate([betas[0, 0, z - 3 : z + 4], betas[0, 1, z - 2 : z + 3]])
        expected = spearmanr(pdist(sphere.T, "correlation"), model).statistic
        assert found.get_fdata()[0, 0, z, 0] == pytest.approx(expected, abs=1e-12)


def test_crossnobis_of_spatially_correlated_noise_centres_on_zero(rng):
    def noise(count):
        return nifti(gaussian_filter(rng.normal(size=(3, 3, 240, count)), (1, 1, 1, 0)), np.eye(4))

    # The cosine with a nearly constant RDM has the sign of the mean distance.
    model, mask = bl.RDMs(1 + 1e-6 * rng.random(21), NAMES), nifti(np.ones((3, 3, 240), bool), np.eye(4))
    options = {"mask": mask, "radius_mm": 1.5, "runs": RUNS, "method": "cosine"}
    betas = noise(42)
    for residuals in (noise(60), None):
        scores = bl.searchlight(betas, LABELS, model, metric="crossnobis", residuals=residuals, **options)
        assert 0.4 < np.mean(scores.get_fdata() > 0) < 0.56 and abs(scores.get_fdata().mean()) < 0.06
    assert bl.searchlight(betas, LABELS, model, metric="mahalanobis", **options).get_fdata().mean() > 0.8


def test_residuals_may_state_their_degrees_of_freedom(case, rng):
    betas, inside, models = case
    noise = rng.normal(size=(4, 3, 5, 30)) + rng.normal(size=30)
    options = {"metric": "crossnobis", "runs": RUNS}
    whole = {"mask": nifti(inside), "radius_mm": 99, "method": "pearson"}
    found = bl.searchlight(
        nifti(betas), LABELS, models, residuals=Residuals(nifti(noise), 20), **whole, **options
    )
    rdm = bl.compute_rdms(betas[inside].T, LABELS, residuals=Residuals(noise[inside].T, 20), **options)
    np.testing.assert_allclose(found.get_fdata()[inside][0], bl.compare(models, rdm, method="pearson"))


def test_files_lists_and_the_key_to_the_volumes(case, tmp_path):
    betas, inside, models = case
    betas.flags.writeable = False
    expected = bl.searchlight(nifti(betas), LABELS, models, mask=nifti(inside), radius_mm=3.7).get_fdata()
    nifti(betas).to_filename(tmp_path / "betas.nii")
    nifti(inside).to_filename(tmp_path / "mask.nii.gz")
    for source in (tmp_path / "betas.nii", nibabel.four_to_three(nifti(betas))):
        named = {"net": models, "size": models.sel(layer="a")}
        found = bl.searchlight(source, LABELS, named, mask=str(tmp_path / "mask.nii.gz"), radius_mm=3.7)
        np.testing.assert_allclose(found.get_fdata(), expected[..., [0, 1, 0]], atol=1e-12)
    found.to_filename(tmp_path / "out.nii.gz")
    saved = nibabel.load(tmp_path / "out.nii.gz")
    np.testing.assert_allclose(saved.affine, OBLIQUE, atol=1e-6)
    key = json.loads(saved.header.extensions[0].get_content())
    assert key["volumes"] == found.extra["volumes"] == ["net, layer a", "net, layer b", "size"]


def test_a_small_budget_is_kept_and_changes_nothing(case, rng):
    betas, noise = (nifti(rng.normal(size=(12, 12, 8, n)).astype(np.float32)) for n in (42, 200))
    options = {"mask": nifti(np.ones((12, 12, 8), bool)), "radius_mm": 3.1, "runs": RUNS, "residuals": noise}
    expected = bl.searchlight(betas, LABELS, case[2], metric="crossnobis", **options)
    tracemalloc.start()
    with bl.memory_budget("2MB"):
        found = bl.searchlight(betas, LABELS, case[2], metric="crossnobis", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    np.testing.assert_allclose(found.get_fdata(), expected.get_fdata(), atol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius_mm": 0.009}, "a sphere holds one voxel"),
        ({"radius_mm": -1}, "positive number"),
        ({"mask": nifti(np.ones((4, 3, 5), bool), np.eye(4))}, "different grids"),
        ({"mask": np.ones((4, 3, 5))}, "mask must be a NIfTI image"),
        ({"labels": LABELS[1:]}, "42 trials but 41 labels"),
        ({"labels": ["other", *LABELS[1:]]}, "other"),
        ({"metric": "crossnobis"}, "needs `runs`"),
        ({"method": "kendall"}, "method must be"),
        ({"models": np.ones(21)}, "models must be RDMs"),
        ({"image": nifti(np.full((4, 3, 5, 42), np.nan))}, "No sphere has a score"),
        ({"image": nifti(np.full((4, 3, 5, 42), np.inf))}, "infinity"),
    ],
)
def test_bad_input_is_named(case, change, message):
    betas, inside, models = case
    good = {"image": nifti(betas), "labels": LABELS, "models": models, "mask": nifti(inside), "radius_mm": 4}
    with pytest.raises(bl.InputError, match=message):
        bl.searchlight(**good | change)


def test_haxby_runs_from_bold_to_a_map_of_animacy(data):
    folder = data / "haxby2001"
    bold, events = (sorted(folder.glob(f"run-*_{kind}")) for kind in ("bold.nii.gz", "events.tsv"))
    fits = fit_scans(read_scans(bold, events, mask=folder / "mask.nii.gz", tr=2.5))
    names, betas = fits.conditions, np.concatenate(fits.betas())
    labels, runs = np.tile(names, 12), np.repeat(range(12), 8)
    animacy = bl.RDMs(pdist(np.isin(names, ["face", "cat"])[:, None], "hamming"), names)
    options = {"metric": "crossnobis", "residuals": fits.residuals()}
    image = bl.searchlight(betas, labels, animacy, mask=fits.mask, radius_mm=8, runs=runs, **options)
    found = image.get_fdata()[fits.mask.inside][:, 0]
    assert np.isfinite(found).all()
    places = nibabel.affines.apply_affine(fits.mask.affine, np.argwhere(fits.mask.inside))
    near = fits.mask.where(np.linalg.norm(places - places[found.argmax()], axis=1) <= 8)
    assert found.max() == pytest.approx(float(bl.compare(animacy, fits.within(near).rdms())), abs=1e-9)
