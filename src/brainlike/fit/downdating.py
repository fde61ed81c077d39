"""Non-negative fits without one or two conditions, from the sums of the fit with all of them.

Each fit works on a small set of likely predictors, then checks its optimality on all of them.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from ..core.kernel import kernel, kernel_inner
from ..core.small_products import BLOCK_ROWS, DOUBLE_PANEL, six_rows
from .nnls import FLAT, State, carry_on, fit_size, new_state, restart

# Subtracting the held-out cells from a sum of squares is accurate while this share remains.
_LEAST_REMAINDER = 1e-4
# An idle predictor with a slope this close to zero may offer another optimum.
_NEAR_FLAT = 1e-9
# A predictor with less than this share of its squares outside the others may have been let in by rounding.
_LEAST_OWN = 1e-9


class Sums(NamedTuple):
    """One target and its predictors. Cells not in use are zero; with an intercept, the rest are centred."""

    predictors: np.ndarray  # (pair, predictor)
    gram: np.ndarray
    squares: np.ndarray  # the Gram matrix's diagonal
    target: np.ndarray
    cross: np.ndarray
    used: np.ndarray  # (pair,)
    pairs: np.ndarray  # (condition, condition): each pair's cell, and -1 on the diagonal
    intercept: bool


class _Fold(NamedTuple):
    """Room for one fit. The sums of the training cells are the whole sums less those of `held`."""

    held: np.ndarray  # (row, predictor)
    held_target: np.ndarray
    cross: np.ndarray
    inverse_lengths: np.ndarray
    residuals: np.ndarray
    outside: np.ndarray  # which predictors are not members
    members: np.ndarray  # the working set
    member_held: np.ndarray  # (member, row)
    member_panels: np.ndarray  # the same, as (panel, row, member of the panel)
    member_gram: np.ndarray
    member_cross: np.ndarray
    product: np.ndarray


def fit_folds(
    sums: Sums,
    left_out: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    capacity: int,
) -> np.ndarray:
    """Fit without each row of `left_out` (fold, 2), where -1 is no condition. Returns which fits are sound.

    `weights` and `slopes` (fold, predictor) go out as answers. `slopes` comes in as a guess at how likely
    each predictor is to get a weight, above zero if it is expected to. A fit is sound if its optimum is
    unique, and so owes nothing to the guess, and if subtraction lost no digits.
    """
    n_rows, n = 2 * len(sums.pairs) - 2, len(sums.cross)
    n_panels = -(-capacity // DOUBLE_PANEL)
    fold = _Fold(
        held=np.empty((n_rows, n)),
        held_target=np.empty(n_rows),
        cross=np.empty(n),
        inverse_lengths=np.empty(n),
        residuals=np.empty(n_rows),
        outside=np.empty(n, bool),
        members=np.empty(capacity, np.uint64),
        member_held=np.zeros((capacity + BLOCK_ROWS, n_rows)),
        member_panels=np.zeros((n_panels, n_rows, DOUBLE_PANEL)),
        member_gram=np.empty((capacity, capacity + 8)),
        member_cross=np.empty(capacity),
        product=np.empty((BLOCK_ROWS, n_panels * DOUBLE_PANEL)),
    )
    sound = np.zeros(len(left_out), bool)
    _fit_each(sums, fold, new_state(capacity), left_out, weights, slopes, offsets, sound)
    return sound


@kernel
def _fit_each(
    sums: Sums,
    fold: _Fold,
    state: State,
    left_out: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    sound: np.ndarray,
) -> None:
    for index in range(len(left_out)):
        length, n_training = _hold_out(sums, fold, left_out[index, 0], left_out[index, 1])
        if length >= 0:
            decided = _fit(sums, fold, state, weights[index], slopes[index], _NEAR_FLAT * length)
            sound[index] = decided and _independent(sums, fold, state, n_training)
            offsets[index] = -fold.residuals[-1] / np.sqrt(n_training)


@kernel_inner
def _hold_out(sums: Sums, fold: _Fold, first: int, second: int) -> tuple[float, int]:
    """Set up a fold. Returns the training target's length, or -1 if digits are lost, and its cells."""
    held, n = fold.held, uint64(len(sums.cross))
    last = len(held) - 1
    row = 0
    for condition in (first, second):
        for other in range(len(sums.pairs) if condition >= 0 else 0):
            pair = sums.pairs[condition, other]
            if pair >= 0 and sums.used[pair] and other != first:
                fold.held_target[row] = sums.target[pair]
                for j in range(n):
                    held[row, j] = sums.predictors[pair, j]
                row += 1
    n_training, whole = -row, 0.0
    for pair in range(len(sums.used)):
        n_training += sums.used[pair]
        whole += sums.target[pair] * sums.target[pair]
    for rest in range(row, last + 1):
        fold.held_target[rest] = 0
        for j in range(n):
            held[rest, j] = 0
    if n_training < 1:
        return -1.0, 0
    if sums.intercept:
        # Centring on the training cells subtracts one more product: that of their sums.
        share = 1 / np.sqrt(n_training)
        for i in range(row):
            fold.held_target[last] += share * fold.held_target[i]
            for j in range(n):
                held[last, j] += share * held[i, j]

    squares, remainder = fold.inverse_lengths, whole
    for j in range(n):
        fold.cross[j], squares[j] = sums.cross[j], sums.squares[j]
    for i in range(last + 1):
        value = fold.held_target[i]
        remainder -= value * value
        for j in range(n):
            fold.cross[j] -= value * held[i, j]
            squares[j] -= held[i, j] * held[i, j]
    lost = int(remainder < _LEAST_REMAINDER * whole)
    for j in range(n):
        lost += squares[j] < _LEAST_REMAINDER * sums.squares[j]
        fold.inverse_lengths[j] = 1 / np.sqrt(squares[j]) if squares[j] > 0 else 0.0
    return -1.0 if lost else np.sqrt(remainder), n_training


@kernel_inner
def _fit(
    sums: Sums, fold: _Fold, state: State, weights: np.ndarray, slopes: np.ndarray, near_flat: float
) -> bool:
    n, capacity, outside = len(weights), len(fold.members), fold.outside
    for j in range(n):
        outside[j] = True
    # The surest come first, since a predictor costs least to drop from the end of the factor.
    known, first_round = 0, True
    size = n_guessed = _enlist(slopes, 0.0, outside, fold.members, known, capacity)
    while True:
        # Past the promising predictors, the nearly promising ones: they save rounds.
        wanted = min(8 + n_guessed // 4 if first_round else 8 + size // 8, capacity - size)
        size = _enlist(slopes, -np.inf, outside, fold.members, size, wanted)
        _extend(sums, fold, known, size)
        if first_round:
            restart(state, fold.member_gram, fold.member_cross, n_guessed)
        if not carry_on(state, fold.member_gram, fold.member_cross, size, False):
            return False
        known, first_round = size, False
        _all_slopes(sums, fold, state, weights, slopes)
        flat = FLAT * fit_size(state)
        promising = undecided = 0
        for j in range(n):
            promising += outside[j] & (slopes[j] > flat)
            undecided += (weights[j] == 0) & (fold.inverse_lengths[j] > 0) & (slopes[j] > -near_flat)
        if not promising or size == capacity:
            return undecided == 0


@kernel_inner
def _independent(sums: Sums, fold: _Fold, state: State, n_training: int) -> bool:
    """Whether the training cells tell the weighted predictors apart. If not, their weights are arbitrary."""
    for i in range(state.n_active[0]):
        own = state.factor[i, i]
        if own * own < _LEAST_OWN * sums.squares[fold.members[state.active[i]]]:
            return False
    return state.n_active[0] <= n_training - sums.intercept


@kernel_inner
def _enlist(
    slopes: np.ndarray, floor: float, outside: np.ndarray, members: np.ndarray, size: int, wanted: int
) -> int:
    """Append the steepest outside predictors above `floor` to the working set, by sorted insertion."""
    end = size
    for j in range(len(slopes) if wanted else 0):
        if slopes[j] > floor and outside[j]:
            end = min(end + 1, size + wanted)
            place = end - 1
            while place > size and slopes[members[place - 1]] < slopes[j]:
                members[place] = members[place - 1]
                place -= 1
            members[place] = j
            if end == size + wanted:
                floor = slopes[members[end - 1]]
    for place in range(size, end):
        outside[members[place]] = False
    return end


@kernel_inner
def _extend(sums: Sums, fold: _Fold, known: int, size: int) -> None:
    """The training sums of the members from `known` on."""
    members, gram, panels = fold.members, fold.member_gram, fold.member_panels
    for a in range(uint64(known), uint64(size)):
        member, panel, lane = members[a], a // uint64(DOUBLE_PANEL), a % uint64(DOUBLE_PANEL)
        fold.member_cross[a] = fold.cross[member]
        for row in range(uint64(len(fold.held))):
            fold.member_held[a, row] = panels[panel, row, lane] = fold.held[row, member]
    # In strips, which leaves most of the upper triangle out.
    for top in range(known, size, BLOCK_ROWS):
        end = min(top + BLOCK_ROWS, size)
        for column in range(0, end, DOUBLE_PANEL):
            six_rows(fold.member_held[top:], panels[column // DOUBLE_PANEL], fold.product, column)
        for a in range(uint64(top), uint64(end)):
            member, line = members[a], a - uint64(top)
            for b in range(a + uint64(1)):
                gram[a, b] = gram[b, a] = sums.gram[member, members[b]] - fold.product[line, b]


@kernel_inner
def _all_slopes(sums: Sums, fold: _Fold, state: State, weights: np.ndarray, slopes: np.ndarray) -> None:
    n, n_rows = uint64(len(weights)), uint64(len(fold.held))
    for j in range(n):
        weights[j], slopes[j] = 0.0, sums.cross[j]
    for row in range(n_rows):
        fold.residuals[row] = fold.held_target[row]
    for i in range(state.n_active[0]):
        member = state.active[i]
        weight, predictor = state.weights[member], fold.members[member]
        weights[predictor] = weight
        for j in range(n):
            slopes[j] -= weight * sums.gram[predictor, j]
        for row in range(n_rows):
            fold.residuals[row] -= weight * fold.member_held[member, row]
    for row in range(n_rows):
        residual = fold.residuals[row]
        for j in range(n):
            slopes[j] -= residual * fold.held[row, j]
    for j in range(n):
        slopes[j] *= fold.inverse_lengths[j]
