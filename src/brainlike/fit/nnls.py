"""Exact non-negative least squares from a Gram matrix: an active set with Cholesky updates.

It minimises w'Gw/2 - b'w over w >= 0, after Lawson and Hanson (1974). Every tolerance is relative
to the predictors' lengths and the size of the fit, so units never matter.

Indices are unsigned where loops must vectorise: a signed one might count from the end.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from ..core.kernel import kernel, kernel_inner
from ..core.threads import spread

# A slope below this share of the fit's size is rounding.
FLAT = 2e-14
# The squared share of a predictor that lies outside the active ones is known no better than this.
_LEAST_PIVOT = 1e-15
_SOUND_PIVOT = 1e-9
_STEPS_PER_PREDICTOR = 100
_ONE, _TWO, _THREE, _FOUR = uint64(1), uint64(2), uint64(3), uint64(4)

Index = int | uint64


class State(NamedTuple):
    """A fit in progress. It can be carried on after predictors are appended to the problem."""

    weights: np.ndarray
    active: np.ndarray  # the predictors in the factor
    n_active: np.ndarray  # one number
    factor: np.ndarray  # upper triangular R, with R'R the active predictors' Gram matrix
    projected: np.ndarray  # R'^-1 b
    inverse_lengths: np.ndarray  # zero for a predictor that is all zero
    slopes: np.ndarray
    work: np.ndarray


def new_state(capacity: int) -> State:
    rows = np.zeros((5, capacity))
    factor = np.empty((capacity, capacity + 8))  # The margin keeps columns off one cache set.
    return State(
        rows[0], np.empty(capacity, uint64), np.zeros(1, uint64), factor, rows[1], rows[2], rows[3], rows[4]
    )


@kernel_inner
def _clear(state: State) -> None:
    state.n_active[0] = 0
    for j in range(len(state.weights)):
        state.weights[j] = 0


@kernel_inner
def _append(state: State, gram: np.ndarray, cross: np.ndarray, new: Index, least_pivot: float) -> bool:
    """Add a predictor to the factor, unless less than `least_pivot` of it is new."""
    factor, column, k = state.factor, state.work, state.n_active[0]
    for i in range(k):
        column[i] = gram[new, state.active[i]]
    # Four rows at a time, since these loops are too short to pay for starting them.
    in_fours = k - k % _FOUR
    for a in range(uint64(0), in_fours, _FOUR):
        b, c, d = a + _ONE, a + _TWO, a + _THREE
        va = column[a] / factor[a, a]
        vb = (column[b] - va * factor[a, b]) * (1 / factor[b, b])
        vc = (column[c] - va * factor[a, c] - vb * factor[b, c]) * (1 / factor[c, c])
        vd = (column[d] - va * factor[a, d] - vb * factor[b, d] - vc * factor[c, d]) * (1 / factor[d, d])
        column[a], column[b], column[c], column[d] = va, vb, vc, vd
        for j in range(a + _FOUR, k):
            column[j] -= va * factor[a, j] + vb * factor[b, j] + vc * factor[c, j] + vd * factor[d, j]
    for i in range(in_fours, k):
        column[i] /= factor[i, i]
        for j in range(i + _ONE, k):
            column[j] -= column[i] * factor[i, j]
    square = gram[new, new]
    pivot, rest = square, cross[new]
    for i in range(k):
        factor[i, k] = value = column[i]
        pivot -= value * value
        rest -= value * state.projected[i]
    if pivot <= least_pivot * square:
        return False
    # For a dependent predictor the floor makes a long step that swaps it for one of the others.
    factor[k, k] = length = np.sqrt(max(pivot, _LEAST_PIVOT * square))
    state.projected[k] = rest / length
    state.active[k] = new
    state.n_active[0] = k + _ONE
    return True


@kernel_inner
def _remove(state: State, position: Index) -> None:
    """Drop one active predictor, and rotate the factor back to a triangle."""
    factor, projected, last = state.factor, state.projected, state.n_active[0] - _ONE
    start = uint64(position)
    state.weights[state.active[start]] = 0.0
    for i in range(start + _ONE):
        row = factor[i]
        for j in range(start, last):
            row[j] = row[j + _ONE]
    for i in range(start, last):
        below = i + _ONE
        upper, lower = factor[i], factor[below]
        length = np.sqrt(upper[i] * upper[i] + lower[below] * lower[below])
        cos, sin = upper[i] / length, lower[below] / length
        upper[i] = length
        for j in range(below, last):
            a, b = upper[j], lower[j + _ONE]
            upper[j], lower[j] = cos * a + sin * b, cos * b - sin * a
        a, b = projected[i], projected[below]
        projected[i], projected[below] = cos * a + sin * b, cos * b - sin * a
        state.active[i] = state.active[below]
    state.n_active[0] = last


@kernel_inner
def _unconstrained(state: State) -> None:
    """The least-squares weights of the active predictors, into `work`."""
    factor, solution, k = state.factor, state.work, state.n_active[0]
    in_fours = k - k % _FOUR
    for back in range(k - in_fours):
        i = k - _ONE - back
        rest = state.projected[i]
        for j in range(i + _ONE, k):
            rest -= factor[i, j] * solution[j]
        solution[i] = rest / factor[i, i]
    for back in range(_FOUR, in_fours + _ONE, _FOUR):
        a = in_fours - back
        b, c, d = a + _ONE, a + _TWO, a + _THREE
        ra, rb, rc, rd = state.projected[a], state.projected[b], state.projected[c], state.projected[d]
        for j in range(a + _FOUR, k):
            ra -= factor[a, j] * solution[j]
            rb -= factor[b, j] * solution[j]
            rc -= factor[c, j] * solution[j]
            rd -= factor[d, j] * solution[j]
        sd = rd * (1 / factor[d, d])
        sc = (rc - factor[c, d] * sd) * (1 / factor[c, c])
        sb = (rb - factor[b, d] * sd - factor[b, c] * sc) * (1 / factor[b, b])
        sa = (ra - factor[a, d] * sd - factor[a, c] * sc - factor[a, b] * sb) * (1 / factor[a, a])
        solution[a], solution[b], solution[c], solution[d] = sa, sb, sc, sd


@kernel_inner
def _descend(state: State) -> None:
    """Walk towards the active predictors' best weights, dropping each one that reaches zero."""
    weights, active, target = state.weights, state.active, state.work
    while True:
        _unconstrained(state)
        k = state.n_active[0]
        step, blocker = 2.0, k
        for i in range(k):
            if target[i] <= 0:
                weight = weights[active[i]]
                reach = weight / (weight - target[i]) if weight > 0 else 0.0
                if reach < step:
                    step, blocker = reach, i
        if blocker == k:
            for i in range(k):
                weights[active[i]] = target[i]
            return
        for i in range(k):
            weights[active[i]] += step * (target[i] - weights[active[i]])
        _remove(state, blocker)


@kernel_inner
def restart(state: State, gram: np.ndarray, cross: np.ndarray, n_guessed: int) -> None:
    """Begin a new problem with those of the first `n_guessed` predictors that keep a positive weight."""
    _clear(state)
    for j in range(uint64(n_guessed)):
        _append(state, gram, cross, j, _SOUND_PIVOT)
    while True:
        _unconstrained(state)
        k = state.n_active[0]
        for back in range(k):
            if state.work[k - _ONE - back] <= 0:
                _remove(state, k - _ONE - back)
        if state.n_active[0] == k:
            break
    for i in range(k):
        state.weights[state.active[i]] = state.work[i]


@kernel_inner
def fit_size(state: State) -> float:
    """The summed lengths of the weighted predictors, which rounding in the slopes grows with."""
    size = 0.0
    for i in range(state.n_active[0]):
        size += state.weights[state.active[i]] / state.inverse_lengths[state.active[i]]
    return size


@kernel_inner
def _steepest(state: State, gram: np.ndarray, cross: np.ndarray, n: Index) -> None:
    """Fill `slopes` with how fast each idle predictor, at unit length, would lower the error."""
    slopes, weights, active, k = state.slopes, state.weights, state.active, state.n_active[0]
    for j in range(n):
        slopes[j] = cross[j]
    in_fours = k - k % _FOUR
    for i in range(uint64(0), in_fours, _FOUR):
        a, b, c, d = active[i], active[i + _ONE], active[i + _TWO], active[i + _THREE]
        wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
        for j in range(n):
            slopes[j] -= wa * gram[a, j] + wb * gram[b, j] + wc * gram[c, j] + wd * gram[d, j]
    for i in range(in_fours, k):
        a = active[i]
        wa = weights[a]
        for j in range(n):
            slopes[j] -= wa * gram[a, j]
    for j in range(n):
        slopes[j] = 0.0 if weights[j] > 0 else slopes[j] * state.inverse_lengths[j]


@kernel_inner
def carry_on(state: State, gram: np.ndarray, cross: np.ndarray, n: int, classic: bool) -> bool:
    """Reach the optimum over the first `n` predictors. False if the step limit came first.

    Taking the steepest predictor at unit length needs fewer steps. The `classic` choice, at its own
    length, ends where SciPy and MATLAB do when several sets of weights fit equally well.
    """
    count = uint64(n)
    for j in range(count):
        state.inverse_lengths[j] = 1 / np.sqrt(gram[j, j]) if gram[j, j] > 0 else 0.0
    for _ in range(_STEPS_PER_PREDICTOR * (n + 1)):
        _steepest(state, gram, cross, count)
        flat = FLAT * fit_size(state)
        while True:
            best, steepest = count, 0.0
            for j in range(count):
                if state.slopes[j] > flat:
                    slope = state.slopes[j] / state.inverse_lengths[j] if classic else state.slopes[j]
                    if slope > steepest:
                        best, steepest = uint64(j), slope
            if best == count:
                return True
            _append(state, gram, cross, best, -np.inf)
            if state.projected[state.n_active[0] - _ONE] > 0:
                break
            # The slope was rounding after all: the predictor would enter with a negative weight.
            state.n_active[0] -= _ONE
            state.slopes[best] = 0.0
        _descend(state)
    return False


@kernel
def _solve_all(
    state: State, gram: np.ndarray, cross: np.ndarray, start: int, stop: int, out: np.ndarray
) -> bool:
    _, n_targets, n_sets, n = out.shape
    converged = True
    for index in range(start, stop):
        group, target = index // n_targets, index % n_targets
        _clear(state)
        for step in range(n_sets):
            converged &= carry_on(state, gram[group], cross[group, target], n - n_sets + step + 1, True)
            for j in range(n):
                out[group, target, step, j] = state.weights[j]
    return converged


def nnls(gram: np.ndarray, cross: np.ndarray, *, cumulative: bool = False) -> np.ndarray:
    """Weights (group, target, set, predictor) from gram (group, p, p) and cross (group, target, p).

    There is one set of all the predictors, or if `cumulative` the first 1, 2, ..., p of them, each
    warm-started from the last. Targets never start from each other: where the optimum is not
    unique, one would leak into the next.
    """
    n_groups, n_targets, n = cross.shape
    out = np.empty((n_groups, n_targets, n if cumulative else 1, n))
    gram, cross = np.ascontiguousarray(gram), np.ascontiguousarray(cross)
    spread(
        lambda part: check_converged(_solve_all(new_state(n), gram, cross, part.start, part.stop, out)),
        n_groups * n_targets,
        24 * n * (n + 32),
    )
    return out


def check_converged(converged: bool) -> None:
    if not converged:
        raise ArithmeticError("A non-negative fit reached its step limit, so its weights cannot be trusted.")
