import io
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform

import brainlike as bl
from brainlike.plot.layout import plot_fields
from brainlike.plot.mds import classical_mds
from brainlike.plot.scores import score_figure
from brainlike.plot.style import plain

matplotlib.use("agg")


def scores(rng, **sizes):
    coords = {
        dim: np.linspace(-0.1, 0.5, size) if dim == "time" else [f"blocks.{i}.{dim}" for i in range(size)]
        for dim, size in sizes.items()
    }
    mean = xr.DataArray(rng.uniform(size=tuple(sizes.values())), coords, tuple(sizes))
    return xr.Dataset({"mean": mean, "low": mean - 0.1, "high": mean + 0.1})


@pytest.mark.parametrize(
    ("sizes", "model_dims", "n_panels"),
    [
        ({}, [], 1),
        ({"region": 3}, [], 1),
        ({"time": 5}, [], 1),
        ({"seed": 2, "layer": 3}, ["seed", "layer"], 1),
        ({"layer": 3, "region": 2}, ["layer"], 2),
        ({"layer": 3, "seed": 2, "region": 2, "time": 4}, ["layer", "seed"], 4),
    ],
)
def test_every_score_is_drawn_once_on_labelled_axes(rng, sizes, model_dims, n_panels):
    data = scores(rng, **sizes)
    figure = score_figure(data, model_dims, "rho", Figure())
    drawn = np.concatenate([line.get_ydata() for panel in figure.axes for line in panel.lines[:-1]])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(data["mean"].values, None))
    assert len(figure.axes) == n_panels
    assert figure.axes[0].get_ylabel() == "rho" and all(panel.get_xlabel() for panel in figure.axes)


@pytest.mark.parametrize("sizes", [{"layer": 35, "region": 2}, {"layer": 35, "time": 9}, {"model": 10}])
def test_many_labels_fit_without_overlap(rng, sizes):
    figure = score_figure(scores(rng, **sizes).assign(lower=1.1, upper=1.2), list(sizes)[:1], "rho", Figure())
    figure.draw_without_rendering()
    texts = figure.legends[0].get_texts() if "time" in sizes else figure.axes[0].get_xticklabels()
    boxes = [text.get_window_extent() for text in texts]
    assert len(boxes) >= max(sizes.values())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_users_figures_belong_to_pyplot_and_keep_dollars_as_text(rng):
    values = rng.uniform(size=(3, 15))
    values[0, 0], values[1] = np.nan, 1
    layers = bl.RDMs(values, [rf"$\bad{{{i}$" for i in range(6)], {"layer": [r"$\a{$", "_b", "<c>"]})
    brain = bl.RDMs(rng.uniform(size=(3, 15)), layers.conditions, ["subject"])
    for figure in (layers.plot(), bl.evaluate(layers, brain, n_boot=20).plot()):
        assert pyplot.fignum_exists(figure.number)
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(svg := io.StringIO(), format="svg")
        assert r"$\a{$" in svg.getvalue()
        pyplot.close(figure)


def test_mds_recovers_a_plane_whatever_the_order(rng):
    square = squareform(pdist(rng.normal(size=(15, 2))))
    points, shares = classical_mds(square)
    np.testing.assert_allclose(squareform(pdist(points)), square, atol=1e-9)
    assert shares.sum() == pytest.approx(1)
    np.testing.assert_allclose(classical_mds(square[::-1, ::-1])[0], points[::-1], atol=1e-9)


def test_mds_tolerates_missing_and_negative_cells(rng):
    distances = pdist(rng.normal(size=(30, 2)))
    flawed = distances - distances.mean()
    flawed[:3] = np.nan
    assert np.corrcoef(pdist(classical_mds(squareform(flawed))[0]), distances)[0, 1] > 0.98


def apart(texts):
    boxes = [text.get_window_extent() for text in texts]
    return not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_many_models_are_ranked_and_each_keeps_its_name_and_score(rng):
    data = scores(rng, model=70, region=2)
    figure = score_figure(data, ["model"], "rho", Figure())
    figure.draw_without_rendering()
    names = [text.get_text() for text in figure.axes[0].get_yticklabels()]
    assert names == data["mean"].mean("region").to_series().sort_values(ascending=False).index.tolist()
    assert apart(figure.axes[0].get_yticklabels())
    for region, panel in enumerate(figure.axes):
        np.testing.assert_array_equal(panel.lines[0].get_xdata(), data["mean"].sel(model=names)[:, region])


@pytest.mark.parametrize("count", [43, 150])
def test_the_layers_of_receptive_fields_do_not_overlap(count):
    layers = pd.DataFrame({"layer": [f"layer{n}.conv" for n in range(count)], "degrees": 1.0, "pixels": 3})
    figure = plot_fields({"deep": layers}, {}, 19.5, Figure())
    figure.draw_without_rendering()
    assert len(figure.axes[0].get_xticklabels()) >= 43 and apart(figure.axes[0].get_xticklabels())


def test_names_break_between_their_parts():
    assert plain("resnet34.a1_in1k", 13) == "resnet34.a1_\nin1k"
    assert plain("p = 0.326", 7) == "p =\n0.326"
