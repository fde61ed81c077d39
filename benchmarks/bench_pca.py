"""Exact PCA of a feature matrix, beside scikit-learn's incremental and randomized PCA."""

import argparse

import numpy as np
from sklearn.decomposition import PCA, IncrementalPCA
from timing import Row, best_of

from brainlike.networks.feature_pca import pca_scores

IMAGES, UNITS, COMPONENTS = 2000, 50_000, 100
BATCH = 200  # IncrementalPCA's default, 5 x units, would make it one full SVD.


def draw_features(images=IMAGES, units=UNITS):
    """Rectified float32 units whose variance falls off as 1 / component, plus noise."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((images, 300), np.float32) / np.sqrt(np.arange(1, 301, dtype=np.float32))
    features = causes @ rng.standard_normal((300, units), np.float32)
    features += rng.standard_normal((images, units), np.float32)
    return np.maximum(features, 0, out=features)


def error_against_full_svd():
    """The largest difference from a float64 SVD, as a share of each component's largest score."""
    features = draw_features()
    found = pca_scores(features, COMPONENTS)
    expected = PCA(COMPONENTS, svd_solver="full", copy=False).fit_transform(features.astype(np.float64))
    expected *= np.sign((expected * found).sum(0))
    return (np.abs(found - expected).max(0) / np.abs(expected).max(0)).max()


def rows():
    features = draw_features()
    ours_s, ours = best_of(lambda: pca_scores(features, COMPONENTS), 3, warm_up=False)
    randomized = PCA(COMPONENTS, svd_solver="randomized", random_state=0)
    for name, peer, repeats, target in [
        ("randomized `PCA`", randomized, 2, 2.5),
        (f"`IncrementalPCA`, batches of {BATCH}", IncrementalPCA(COMPONENTS, batch_size=BATCH), 1, 25),
    ]:
        theirs_s, theirs = best_of(lambda peer=peer: peer.fit_transform(features), repeats, warm_up=False)
        # Both peers approximate, so only their leading components can agree.
        np.testing.assert_allclose(ours[:, :10].std(0), theirs[:, :10].std(0), rtol=1e-2)
        yield Row(f"Exact PCA, {IMAGES:,} x {UNITS:,} to {COMPONENTS}", name, ours_s, theirs_s, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", action="store_true", help="compare with a full SVD instead of timing")
    if parser.parse_args().accuracy:
        print(f"Largest difference from the full SVD: {error_against_full_svd():.1e}")
    else:
        print(Row.HEADER)
        for result in rows():
            print(result, flush=True)
