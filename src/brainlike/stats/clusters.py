"""Sign-flip tests over time: cluster mass (Maris and Oostenveld 2007) and TFCE (Smith and Nichols 2009)."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from ..core.errors import InputError, check_choice, check_count, warn
from ..core.kernel import kernel, kernel_inner_strict
from ..core.limits import MOST_DRAWS
from ..core.threads import spread
from .time_courses import TimeResult, effects

LEAST_SUBJECTS = 5
"""Fewer have under 20 flips, and can never reach p < .05."""
TFCE_STEP = 0.2
_TAILS = {"greater": 1, "less": -1, "two-sided": 0}
_COLUMNS = ("first_detectable", "last_detectable", "peak_time", "peak_t", "statistic", "p", "covers")
# The least share of a sum of squares that counts as variance: t stays finite where all scores are equal.
LEAST_VARIANCE = 1e-12
# Flips that tie with the data count against them, however their sums were rounded.
TIE = 1e-9


class ClusterTest(TimeResult):
    """`data` holds `mean`, `t`, `statistic` and `p` for every sample, and `null`, each flip's maximum."""

    @property
    def t(self) -> xr.DataArray:
        return self.data["t"]

    @property
    def p(self) -> xr.DataArray:
        """Corrected over all axes: the p of the sample's cluster (1 outside any), or its own under TFCE."""
        return self.data["p"]

    def table(self, alpha: float = 0.05) -> pd.DataFrame:
        """One row per cluster with p at most `alpha`; under TFCE, per run of such samples, with its best p.

        `first_detectable` is no onset: it comes earlier with more participants or less noise.
        """
        if not 0 < alpha <= 1:
            raise InputError(f"alpha must be above 0 and at most 1; got {alpha!r}.")
        dims, times = self.t.dims[:-1], self.data["time"].values
        after_gap, rows = _after_gap(times), []
        for place in np.ndindex(self.t.shape[:-1]):
            t, statistic, p = (self.data[name].values[place] for name in ("t", "statistic", "p"))
            labels = [self.data[dim].values[i] for dim, i in zip(dims, place, strict=True)]
            sides = np.sign(statistic) * (p <= alpha)
            edges = np.union1d(np.flatnonzero(np.diff(sides)) + 1, after_gap)
            for run in np.split(np.arange(len(times)), edges):
                if sides[run[0]]:
                    peak = run[np.abs(t[run]).argmax()]
                    found = *times[[run[0], run[-1], peak]], t[peak], statistic[peak], p[peak]
                    rows.append([*labels, *found, self.covers])
        return pd.DataFrame(rows, columns=[*dims, *_COLUMNS])

    def __repr__(self) -> str:
        table = self.table().drop(columns="covers")
        title = f"{self.data.attrs['test']}, {self.data.attrs['tail']}; generalises to {self.covers}"
        return f"ClusterTest ({title})\n{table if len(table) else 'Nothing is significant at 0.05.'}"


def cluster_test(
    scores: xr.DataArray,
    other: xr.DataArray | None = None,
    *,
    tfce: bool = False,
    tail: str | None = None,
    threshold: float | None = None,
    chance: float = 0.0,
    n_permutations: int = 10_000,
    seed: int = 0,
) -> ClusterTest:
    """Test scores (subject, time, ...) against `chance`, or against `other` in the same participants.

    `tail` is `greater` (the default against chance), `less` or `two-sided` (the default against
    `other`). Clusters are runs of t beyond `threshold`, by default the t of p = 0.05; TFCE needs none.
    Further axes share the flips and are corrected with time as one family. Where there are at most
    `n_permutations` flips, all are used and p is exact.
    """
    if tail is None:
        tail = "greater" if other is None else "two-sided"
    check_choice("tail", tail, _TAILS)
    if threshold is not None and (tfce or not 0 < threshold < np.inf):
        raise InputError(
            f"threshold is a positive t value for any tail, and TFCE has none; got {threshold!r}."
        )
    curves = effects(scores, other, chance, (*_COLUMNS, "mean", "t", "null", "flip"))
    n, side = len(curves), _TAILS[tail]
    signs, exact = sign_flips(n, side, n_permutations, seed)
    threshold = float(threshold or stdtrit(n - 1, 0.95 if side else 0.975))
    row, samples = _in_one_row(curves)
    t, statistic, null = _flip(row, signs, side, threshold, bool(tfce))
    p = (len(null) - np.searchsorted(np.sort(null), np.abs(statistic) * (1 - TIE))) / len(null)

    mean = curves.mean("subject")
    found = {"t": t, "statistic": statistic, "p": p}
    data = xr.Dataset({name: (mean.dims, values[samples]) for name, values in found.items()}, mean.coords)
    data.attrs = {"test": "TFCE" if tfce else "cluster mass", "tail": tail, "n_subjects": n, "seed": seed}
    data.attrs |= {"n_permutations": len(null), "exact": int(exact)} | (
        {} if tfce else {"threshold": threshold}
    )
    return ClusterTest(data.assign(mean=mean, null=("flip", null)))


def sign_flips(n: int, side: int, n_permutations: int, seed: int) -> tuple[np.ndarray, bool]:
    """Signs (flip, subject), the first being the data as they are, and whether these are all there are."""
    check_count("n_permutations", n_permutations, 21, MOST_DRAWS)
    check_count("seed", seed, 0)
    if n < (least := LEAST_SUBJECTS if side else LEAST_SUBJECTS + 1):
        raise InputError(
            f"A {'one' if side else 'two'}-sided sign-flip test needs at least {least} participants "
            f"to ever reach p < .05; got {n}."
        )
    n_distinct = 2 ** (n if side else n - 1)  # Two-sided, a flip and its opposite are the same.
    exact = n_distinct <= n_permutations
    if exact:
        flipped = np.arange(n_distinct)[:, None] >> np.arange(n) & 1
    else:
        flipped = np.random.default_rng(seed).integers(2, size=(n_permutations, n))
        flipped[0] = 0
    return 1.0 - 2 * flipped, exact


def _after_gap(times: np.ndarray) -> np.ndarray:
    """The samples that follow a gap in the times."""
    steps = np.diff(times)
    return np.flatnonzero(steps > 1.5 * np.median(steps)) + 1 if len(steps) else np.empty(0, int)


def _in_one_row(curves: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """All curves end to end (subject, column), and each sample's column (..., time).

    A column of zeros, which no cluster crosses, follows every curve and stands in every gap.
    """
    values, times = curves.values, curves["time"].values
    if len(after_gap := _after_gap(times)):
        warn(f"Clusters end at gaps in the times; the first is before {times[after_gap[0]]}.")
    if n_equal := np.count_nonzero(values.var(0) < LEAST_VARIANCE * values.mean(0) ** 2):
        warn(f"All participants have the same nonzero score at {n_equal} samples; t is capped there.")
    padded = np.insert(values, [*after_gap, len(times)], 0, axis=-1)
    columns = np.arange(padded[0].size).reshape(padded.shape[1:])
    samples = np.arange(len(times))
    places = samples + np.searchsorted(after_gap, samples, "right")
    return padded.reshape(len(values), -1), columns[..., places]


def _flip(
    row: np.ndarray, signs: np.ndarray, side: int, threshold: float, tfce: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data's t and signed statistic in every column, and each flip's largest statistic."""
    lengths = np.sqrt(len(row) * np.square(row).sum(0))
    scaled = row / np.where(lengths > 0, lengths, 1)

    def run(flips: slice) -> tuple[np.ndarray, np.ndarray]:
        t = signs[flips] @ scaled
        statistic = np.zeros_like(t)
        links, weights = np.empty((3, t.shape[1]), np.int64), np.empty((2, t.shape[1]))
        _fill_statistics(t, len(row) - 1, side, threshold, tfce, links, weights, statistic)
        return t, statistic

    def work(flips: slice) -> None:
        statistic = run(flips)[1]
        null[flips] = np.maximum(statistic.max(1), -statistic.min(1))

    null = np.empty(len(signs))
    spread(work, len(signs), 48 * row.shape[1])
    t, statistic = run(slice(0, 1))
    null[0] = np.abs(statistic).max()
    return t[0], statistic[0], null


@kernel
def _fill_statistics(
    t: np.ndarray,
    dof: int,
    side: int,
    threshold: float,
    tfce: bool,
    links: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Turn `t` (flip, column) from cosines between signs and scores into t values, and fill `out`."""
    for flip in range(len(t)):
        row = t[flip]
        for i in range(len(row)):
            row[i] *= np.sqrt(dof / max(1 - row[i] * row[i], LEAST_VARIANCE))
        for sign in (1, -1):
            if sign == -side:
                continue
            if tfce:
                _enhance(row, sign, links, weights, out[flip])
            else:
                _masses(row, sign, threshold, out[flip])


@kernel_inner_strict
def _masses(t: np.ndarray, sign: int, threshold: float, out: np.ndarray) -> None:
    """Give each sample beyond the threshold the sum of its run. The last of `t` is zero."""
    start, mass = 0, 0.0
    for i in range(len(t)):
        if sign * t[i] > threshold:
            mass += t[i]
        else:
            for member in range(start, i):
                out[member] = mass
            start, mass = i + 1, 0.0


@kernel_inner_strict
def _enhance(t: np.ndarray, sign: int, links: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Give each sample the sum of height² x √extent x step over lower heights. The last of `t` is zero.

    No loop over heights is needed: a sample's run keeps its extent down to the higher of the two
    samples that bound it, and from there on the sample gains what that one does.
    """
    stack, closed, parent = links[0], links[1], links[2]
    below, extent = weights[0], weights[1]
    depth = n_closed = floor = 0
    for i in range(len(t)):
        steps = max(np.ceil(sign * t[i] / TFCE_STEP) - 1, 0.0)
        below[i] = steps * (steps + 1) * (2 * steps + 1) * (TFCE_STEP**3 / 6)
        while depth and below[stack[depth - 1]] >= below[i]:
            depth -= 1
            top = stack[depth]
            left = stack[depth - 1] if depth else floor - 1
            parent[top] = left if depth and below[left] > below[i] else i
            extent[top] = i - left - 1
            closed[n_closed] = top
            n_closed += 1
        if steps:
            stack[depth] = i
            depth += 1
        else:
            floor = i + 1
    for back in range(n_closed):
        top = closed[n_closed - 1 - back]
        base = below[parent[top]]
        out[top] = sign * np.sqrt(extent[top]) * (below[top] - base) + (out[parent[top]] if base else 0.0)
