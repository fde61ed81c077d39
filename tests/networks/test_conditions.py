import numpy as np
import pandas as pd
import pytest
from networks import plain
from scipy.io import savemat
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

import brainlike as bl

KINDS = dict(zip(range(1, 12), "cabcabcabdd", strict=True))


@pytest.mark.parametrize("components", [None, 5])
def test_patterns_are_averaged_within_conditions_before_the_distance(paths, components):
    module = bl.networks.resnet(4, width=2)
    options = {"layers": "conv1", "preprocess": plain.to_tensor}
    units = plain.units(module, paths, "conv1")
    centred = PCA(components).fit_transform(units) if components else units - units.mean(0)
    expected = pdist(pd.DataFrame(centred).groupby(list(KINDS.values())).mean(), "cosine")
    shared = {"metric": "cosine", "components": components, "conditions": KINDS}
    direct = bl.network_rdms(module, paths, **options, **shared)
    from_features = bl.feature_rdms(bl.network_features(module, paths, center=False, **options), **shared)
    for rdms in (direct, from_features):
        assert rdms.conditions == tuple("abcd")
        np.testing.assert_allclose(rdms.values[0], expected, atol=1e-5)


def test_feature_files_are_read_by_their_names(tmp_path, rng):
    values, names = rng.normal(size=(3, 4)), ["x/10.jpg", "x/007.jpg", "x/2.jpg"]
    np.savez(tmp_path / "a.npz", layer=values.reshape(3, 2, 2), file_names=names)
    savemat(tmp_path / "b.mat", {"layer": values, "anything": np.array(names, object)})
    pd.DataFrame(values, names).rename_axis("image").add_prefix("f").to_csv(tmp_path / "c.csv")
    (tmp_path / "own").mkdir()
    np.save(tmp_path / "own" / "features.npy", values)
    (tmp_path / "own" / "file_names.txt").write_text("\n".join(names))
    for file in ("a.npz", "b.mat", "c.csv", "own/features.npy"):
        (found,) = bl.read_features(tmp_path / file).values()
        assert found["image"].values.tolist() == ["2", "007", "10"]
        np.testing.assert_allclose(found, values[::-1])


def test_features_without_names_need_one_certain_order(tmp_path, paths):
    np.save(tmp_path / "f.npy", np.eye(11))
    with pytest.raises(bl.InputError, match="order of the images is uncertain"):
        bl.read_features(tmp_path / "f.npy", images=paths)
    with pytest.raises(bl.InputError, match="needs 3 rows"):
        bl.read_features(tmp_path / "f.npy", images=paths[:3])
