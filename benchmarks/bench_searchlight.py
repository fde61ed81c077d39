"""A searchlight of correlation distances and Spearman scores, on simulated betas in a ball-shaped mask."""

import mne
import mne_rsa
import nibabel
import numpy as np
from timing import Row, best_of

import brainlike as bl

mne.set_log_level("ERROR")


def simulated(n_conditions, width, voxel_mm, n_models):
    rng = np.random.default_rng(0)
    affine = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
    inside = np.linalg.norm(np.indices([width] * 3) - (width - 1) / 2, axis=0) <= width / 2
    image = nibabel.Nifti1Image(rng.normal(size=(*inside.shape, n_conditions)), affine)
    models = rng.random((n_models, n_conditions * (n_conditions - 1) // 2))
    return image, nibabel.Nifti1Image(inside.astype(np.uint8), affine), models


def against_mne_rsa(n_conditions, width, n_models=1, target=30):
    # No voxel lies exactly 9 mm away, where the two would have to agree on rounding.
    image, mask, values = simulated(n_conditions, width, 2.9, n_models)
    models, inside = bl.RDMs(values, range(n_conditions), ["layer"]), mask.get_fdata() > 0

    def baseline(mask):
        theirs = list(values) if n_models > 1 else values[0]
        return mne_rsa.rsa_nifti(image, theirs, spatial_radius=0.009, brain_mask=mask, n_jobs=2)

    corner = inside & (np.indices(inside.shape)[0] == 1)
    baseline(nibabel.Nifti1Image(corner.astype(np.uint8), mask.affine))  # Starts its workers.
    theirs, maps = best_of(lambda: baseline(mask), 1, warm_up=False)
    ours, found = best_of(
        lambda: bl.searchlight(image, range(n_conditions), models, mask=mask, radius_mm=9), 10
    )
    expected = np.stack([one.get_fdata() for one in (maps if isinstance(maps, list) else [maps])], -1)
    np.testing.assert_allclose(found.get_fdata()[inside], expected[inside], atol=1e-9)
    work = f"Searchlight, {inside.sum():,} spheres of 9 mm, {n_conditions} conditions, {n_models} model"
    return Row(work + "s" * (n_models > 1), "mne-rsa", ours, theirs, target)


def rows():
    yield against_mne_rsa(92, 26)
    yield against_mne_rsa(24, 32)
    yield against_mne_rsa(48, 20, 8)
