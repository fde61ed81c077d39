"""Every numeric function beside its fastest peer, on odd shapes. Each row is an operation's worst shape.

Run as a script, it prints every shape of the operations whose names hold one of its arguments.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import mne
import mne_rsa
import nibabel
import numpy as np
import pandas as pd
import rsatoolbox as rsa
import shapes_of_rdms
import xarray as xr
from bench_inference import PEER_NAMES, peer_bootstrap
from racing import TOOLKITS, race, rdms, rng, same
from scipy import stats
from scipy.optimize import nnls
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

import brainlike as bl

mne.set_log_level("ERROR")


def computing(metric, n, n_channels, n_times, kind):
    whitened = metric in ("mahalanobis", "crossnobis")
    n_channels, n_runs = (
        max(n_channels, 2 * (metric in ("correlation", "cosine"))),
        1 + (metric == "crossnobis"),
    )
    trials = rng.normal(size=(n * n_runs, n_channels, n_times))
    trials = np.round(30 * trials) + np.arange(n_channels)[:, None] / 8 + 0.5 if kind == "tied" else trials
    trials = trials.astype(np.float64 if kind == "tied" else kind)
    labels, runs = np.tile(range(n), n_runs), np.repeat(range(n_runs), n)
    residuals = rng.normal(size=(400, n_channels)) if whitened else None
    samples = [np.ascontiguousarray(trials[..., t]) for t in range(n_times)]
    name, descriptors = {"sqeuclidean": "euclidean"}.get(metric, metric), {"label": labels, "run": runs}
    sets = [rsa.data.Dataset(sample, obs_descriptors=descriptors) for sample in samples]
    scale = n_channels if metric == "sqeuclidean" else 1

    def toolbox():
        noise = None
        if whitened:  # Its estimate of the noise fails for one channel.
            noise = (
                rsa.data.prec_from_residuals(residuals)
                if n_channels > 1
                else 1 / np.cov(residuals.T)[None, None]
            )
        options = {"noise": noise, "cv_descriptor": "run" if n_runs > 1 else None}
        return [rsa.rdm.calc_rdm(one, name, "label", **options).dissimilarities[0] for one in sets]

    peers = {} if metric == "cosine" else {"rsatoolbox": toolbox}
    if not whitened:
        peers["mne-rsa"] = lambda: [mne_rsa.compute_rdm(sample, metric) / scale for sample in samples]
        peers["SciPy"] = lambda: [pdist(sample, metric) / scale for sample in samples]
    options = {"metric": metric, "runs": runs if n_runs > 1 else None, "residuals": residuals}
    return race(
        f"{n} conditions x {n_channels} channels x {n_times} samples, {kind}",
        lambda: bl.compute_rdms(trials, labels, **options).values,
        peers,
        partial(same, rtol=1e-4, atol=1e-4) if kind == "float32" else same,
    )


def comparing(method, n_models, n_brains, n, kind):
    n = min(n, 300) if method.startswith("whitened") else n  # rsatoolbox takes 16 s for 1,000.
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)
    left, right = models.values, brain.values
    theirs = rsa.rdm.RDMs(left), rsa.rdm.RDMs(right)
    peers = {"rsatoolbox": lambda: rsa.rdm.compare(*theirs, PEER_NAMES.get(method, method))}
    if metric := {"pearson": "correlation", "cosine": "cosine", "spearman": "correlation"}.get(method):
        ranked = partial(stats.rankdata, axis=1) if method == "spearman" else np.asarray
        peers["SciPy"] = lambda: 1 - cdist(ranked(left), ranked(right), metric)
    shape = f"{n_models} x {n_brains} RDMs of {n}, {kind}"
    return race(shape, lambda: bl.compare(models, brain, method=method).values, peers)


def partialling(method, n_models, n_brains, n, kind):
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)
    nuisance, metric = rdms(1, n, "nuisance"), {"pearson": "partial"}.get(method, "partial-spearman")

    def theirs():
        pairs = ([model, nuisance.values[0]] for model in models.values)
        return [mne_rsa.rsa(list(brain.values), pair, metric)[:, 0] for pair in pairs]

    shape = f"`{method}`, {n_models} x {n_brains} RDMs of {n}, {kind}"
    return race(
        shape, lambda: bl.partial_compare(models, brain, nuisance, method=method), {"mne-rsa": theirs}
    )


def ceilings(method, n_brains, n, kind):
    brain = rdms(n_brains, n, "subject", kind)
    theirs = partial(
        rsa.inference.boot_noise_ceiling, rsa.rdm.RDMs(brain.values), PEER_NAMES.get(method, method)
    )
    return race(
        f"`{method}`, {n_brains} RDMs of {n}, {kind}",
        lambda: bl.noise_ceiling(brain, method=method),
        {"rsatoolbox": theirs},
        lambda found, expected: same([found["lower"], found["upper"]], expected),
    )


def evaluating(method, n_models, n_brains, n, kind):
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)
    expected = rsa.rdm.compare(models.values, brain.values, PEER_NAMES.get(method, method)).mean(1)
    return race(
        f"`{method}`, 20 draws, {n_models} x {n_brains} RDMs of {n}, {kind}",
        lambda: bl.evaluate(models, brain, method=method, n_boot=20),
        {"rsatoolbox": lambda: peer_bootstrap(models.values, brain.values, method, 20)},
        lambda found, _: same(found.mean, expected),
    )


def permuting(method, n_models, n_brains, n, kind):
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)
    left, right = rsa.rdm.RDMs(models.values), rsa.rdm.RDMs(brain.values)

    def theirs():
        sides = [left, *(rsa.rdm.rdms.permute_rdms(left, rng.permutation(n)) for _ in range(20))]
        return [rsa.rdm.compare(side, right, PEER_NAMES.get(method, method)).mean(1) for side in sides]

    return race(
        f"`{method}`, 20 shuffles, {n_models} x {n_brains} RDMs of {n}, {kind}",
        lambda: bl.permutation_test(models, brain, method=method, n_permutations=20),
        {"rsatoolbox": theirs},
        lambda found, expected: same(found["score"], expected[0]),
    )


def fitting(n_models, n_brains, n, kind):
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)

    def theirs():
        x, y = (side.values - side.values.mean(1, keepdims=True) for side in (models, brain))
        design = np.ascontiguousarray(x.T)
        return [nnls(design, row)[0] for row in y]

    return race(
        f"{n_models} predictors, {n_brains} RDMs of {n}, {kind}",
        lambda: bl.fit_weights(models, brain),
        {"SciPy": theirs},
        lambda found, expected: same(found["weights"], expected),
    )


def cross_validating(n_models, n_brains, n, kind):
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)
    model, data = rsa.model.ModelWeighted("model", rsa.rdm.RDMs(models.values)), rsa.rdm.RDMs(brain.values)
    folds = [bl.HoldOut("subject", folds=2), bl.HoldOut("condition", folds=2)]

    def theirs():
        sets = rsa.inference.sets_k_fold(data, k_pattern=2, k_rdm=2)
        return rsa.inference.crossval(model, data, *sets, method="corr", fitter=rsa.model.fitter.fit_regress)

    return race(
        f"2 x 2 folds, {n_models} predictors, {n_brains} RDMs of {n}, {kind}",
        lambda: bl.cross_validate(models, brain, hold_out=folds, method="pearson", repeats=1),
        {"rsatoolbox": theirs},
        # Each draws its own folds, so only their number can agree.
        lambda found, expected: same(found.sizes["split"], expected.evaluations.shape[-1]),
    )


def leaving_out(n_models, n_brains, n, kind):
    models, brain = rdms(n_models, n, "layer", kind), rdms(n_brains, n, "subject", kind)
    x, (first, second) = np.ascontiguousarray(models.values.T), np.triu_indices(n, 1)

    def predict(y, pair):
        a, b = first[pair], second[pair]
        kept = (first != a) & (first != b) & (second != a) & (second != b)
        return x[pair] @ nnls(x[kept], y[kept])[0]

    return race(
        f"{n_models} predictors, {n_brains} RDMs of {n}, {kind}",
        lambda: bl.predict_left_out(models, brain).values,
        {"SciPy": lambda: [[predict(y, pair) for pair in range(len(x))] for y in brain.values]},
    )


def flipping(test, n_subjects, n_times, kind):
    scores = xr.DataArray(rng.normal(1, size=(n_subjects, n_times)).astype(kind), dims=("subject", "time"))
    options = {"n_permutations": 100, "tail": 1, "verbose": "error"}
    if test == "max-t":
        ours = partial(bl.max_t_test, scores.values, n_permutations=100)
        theirs = partial(mne.stats.permutation_t_test, scores.values, **options)
    else:
        ours = partial(bl.cluster_test, scores, tfce=test == "TFCE", n_permutations=100)
        threshold = {"start": 0, "step": 0.2} if test == "TFCE" else None
        theirs = partial(mne.stats.permutation_cluster_1samp_test, scores.values, threshold, **options)
    return race(
        f"{test}, 100 flips, {n_subjects} participants x {n_times} samples, {kind}",
        ours,
        {"MNE": theirs},
        lambda found, expected: same(
            found.data["statistic"] if test == "TFCE" else found.t, expected[0], rtol=1e-4, atol=1e-4
        ),
    )


def peaking(n_subjects, n_times, kind):
    bump = 9 * np.hanning(n_times)
    scores = xr.DataArray(rng.normal(bump, size=(n_subjects, n_times)).astype(kind), dims=("subject", "time"))

    def peak(curves, axis):
        return curves.mean(axis).argmax(0).astype(float)

    def theirs():  # The peak alone, without the half-peak.
        options = {"n_resamples": 100, "method": "percentile", "axis": -1}
        return peak(scores.values.T, -1), stats.bootstrap((scores.values.T,), peak, **options)

    return race(
        f"100 draws, {n_subjects} participants x {n_times} samples, {kind}",
        lambda: bl.latencies(scores, n_boot=100),
        {"SciPy": theirs},
        lambda found, expected: same(found.peak, expected[0]),
    )


def reducing(n_images, n_units, n_components, kind):
    features = (rng.normal(size=(n_images, n_units)) * 0.7 ** np.arange(n_units).clip(0, 12)).astype(kind)
    return race(
        f"{n_images} x {n_units} to {n_components}, {kind}",
        lambda: bl.networks.pca_scores(features, n_components),
        {"scikit-learn": lambda: PCA(n_components, random_state=0).fit_transform(features)},
        # The peer approximates on larger inputs, so only the first component can agree.
        lambda found, expected: same(found[:, 0].std(), expected[:, 0].std(), rtol=1e-2),
    )


def searching(n, width, kind):
    image = nibabel.Nifti1Image(
        rng.normal(size=(width, width, width, n)).astype(kind), np.diag([2, 2, 2, 1.0])
    )
    mask, model = nibabel.Nifti1Image(np.ones(image.shape[:3], np.uint8), image.affine), rdms(1, n, "layer")
    return race(
        f"{width**3} spheres, {n} conditions, {kind}",
        lambda: bl.searchlight(image, range(n), model, mask=mask, radius_mm=5),
        {"mne-rsa": lambda: mne_rsa.rsa_nifti(image, model.values[0], spatial_radius=0.005, brain_mask=mask)},
        lambda found, expected: same(found.get_fdata().ravel(), expected.get_fdata().ravel(), atol=1e-6),
    )


def storing(action, suffix, count, n):
    ours = rdms(count, n, "subject")
    theirs = ours.to_rsatoolbox()
    with tempfile.TemporaryDirectory() as folder:
        our_path, their_path = Path(folder, f"ours{suffix}"), str(Path(folder, "theirs.h5"))
        saves = partial(ours.save, our_path), partial(theirs.save, their_path, overwrite=True)
        reads = lambda: bl.read_rdms(our_path).values, lambda: rsa.rdm.load_rdm(their_path).dissimilarities
        for save in saves:
            save()
        our_call, their_call = saves if action == "save" else reads
        shape = f"{count} RDMs of {n}"
        return race(shape, our_call, {"rsatoolbox": their_call}, lambda *_: same(reads[0](), reads[1]()))


def adjusting(count):
    p = rng.random(count)
    peers = {"SciPy": lambda: stats.false_discovery_control(p), "MNE": lambda: mne.stats.fdr_correction(p)[1]}
    return race(f"{count} p values", lambda: bl.fdr(p), peers)


def testing(test, n_subjects, n_levels):
    scores = xr.DataArray(rng.normal(size=(n_subjects, n_levels)), dims=("subject", "level"))
    table = scores.to_dataframe("score").reset_index()
    ours, column, peers = {
        "anova": (
            lambda: bl.anova(table, "level"),
            "p",
            {"statsmodels": lambda: anova_lm(ols("score ~ C(level)", table).fit(), typ=2).iloc[:1, -1]},
        ),
        "repeated_anova": (
            lambda: bl.repeated_anova(table, "level"),
            "p",
            {
                "statsmodels": lambda: (
                    AnovaRM(table, "score", "subject", ["level"]).fit().anova_table["Pr > F"]
                )
            },
        ),
        "pairwise_tests": (
            lambda: bl.pairwise_tests(table, "level", test="paired-t"),
            "p",
            {"SciPy": lambda: paired_t(table.pivot(index="subject", columns="level", values="score"))},
        ),
    }[test]
    shape = f"{n_subjects} participants x {n_levels} levels"
    return race(shape, ours, peers, lambda found, expected: same(found[column].dropna(), expected))


def paired_t(wide: pd.DataFrame):
    return stats.ttest_rel(*(wide.to_numpy()[:, side] for side in np.triu_indices(wide.shape[1], 1))).pvalue


PATTERNS = [
    (5, 1, 1, "float64"),
    (5, 300, 1, "float32"),
    (5, 300, 100, "float64"),
    (60, 30, 1, "tied"),
    (1000, 1, 1, "float32"),
    (1000, 3, 1, "tied"),
    (1000, 300, 1, "float64"),
]
PAIRS = [(1, 1, 5, "float64"), (1, 2000, 5, "float32"), (5, 20, 60, "tied"), (1, 1, 1000, "float64")]
FITS = [(2, 1, 5, "float64"), (3, 2000, 6, "float32"), (30, 1, 60, "tied"), (3, 1, 1000, "float64")]
GROUPS = [(2, 5, "float64"), (60, 5, "float32"), (8, 60, "tied"), (2, 1000, "float64")]
CURVES = [(6, 2, "float64"), (12, 100, "float32"), (200, 1000, "float64")]
STORED = [(1, 5), (2000, 12), (1, 1000)]
OPERATIONS = {
    **shapes_of_rdms.OPERATIONS,
    **{
        f"`compute_rdms`, `{metric}`": (partial(computing, metric), PATTERNS)
        for metric in ("correlation", "cosine", "sqeuclidean", "mahalanobis", "crossnobis")
    },
    **{
        f"`compare`, `{method}`": (partial(comparing, method), PAIRS)
        for method in (
            "pearson",
            "spearman",
            "rho-a",
            "tau-a",
            "cosine",
            "whitened-cosine",
            "whitened-pearson",
        )
    },
    "`partial_compare`": (
        partialling,
        [(method, *shape) for method in ("pearson", "spearman") for shape in PAIRS],
    ),
    "`noise_ceiling`": (
        ceilings,
        [(method, *shape) for method in ("pearson", "spearman") for shape in GROUPS],
    ),
    "`evaluate`": (
        evaluating,
        [("pearson", 1, 3, 12, "float32"), ("spearman", 2, 3, 12, "tied"), ("pearson", 1, 3, 200, "float64")],
    ),
    "`permutation_test`": (
        permuting,
        [("pearson", 1, 1, 5, "float64"), ("spearman", 3, 20, 24, "tied"), ("pearson", 1, 2, 400, "float32")],
    ),
    "`fit_weights`": (fitting, FITS),
    "`cross_validate`": (
        cross_validating,
        [(2, 4, 12, "float64"), (30, 40, 60, "tied"), (3, 4, 400, "float32")],
    ),
    "`predict_left_out`": (leaving_out, [(2, 1, 5, "float64"), (2, 100, 6, "float32"), (30, 1, 40, "tied")]),
    "`cluster_test`": (flipping, [(test, *shape) for test in ("mass", "TFCE") for shape in CURVES]),
    "`max_t_test`": (partial(flipping, "max-t"), CURVES),
    "`latencies`": (peaking, [(6, 5, "float64"), *CURVES[1:]]),
    "`pca_scores`": (
        reducing,
        [
            (5, 3, 2, "float64"),
            (24, 3000, 10, "float32"),
            (1000, 30, 5, "float64"),
            (1000, 300, 5, "float32"),
        ],
    ),
    "`searchlight`": (searching, [(5, 3, "float32"), (5, 10, "float64"), (300, 3, "float64")]),
    **{
        f"`{name}`, `{suffix}`": (partial(storing, name, suffix), STORED)
        for name in ("save", "read_rdms")
        for suffix in (".h5", ".nc")
    },
    "`fdr`": (adjusting, [(5,), (100_000,)]),
    **{
        f"`{test}`": (partial(testing, test), [(5, 2), (100, 12)])
        for test in ("anova", "repeated_anova", "pairwise_tests")
    },
}


def shapes_of(operation):
    measure, shapes = OPERATIONS[operation]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [measure(*shape) for shape in shapes]


def against_toolkits(found):
    """Where bare SciPy is the fastest peer, how we do against rsatoolbox and mne-rsa."""
    ratios = [row.toolkit_ratio for row in found if row.toolkit_ratio]
    if not ratios or all(row.baseline in TOOLKITS for row in found):
        return ""
    return f" ({min(ratios):.2f}x against the RSA toolkits{' at worst' * (len(found) > 1)})"


def rows():
    for operation in OPERATIONS:
        found = shapes_of(operation)
        worst = min(found, key=lambda row: row.ratio)
        won = f"faster on {sum(row.ratio >= 1 for row in found)} of {len(found)} shapes"
        worst.work = f"{operation}, {won}{against_toolkits(found)}; worst: {worst.work}"
        yield worst


if __name__ == "__main__":
    for operation in OPERATIONS:
        if any(word in operation for word in sys.argv[1:] or [""]):
            print(operation)
            for row in shapes_of(operation):
                row.work += against_toolkits([row])
                print(row, flush=True)
