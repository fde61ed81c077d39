"""Seeded trial lists for a backward-masking experiment."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import floor, inf
from types import MappingProxyType

import numpy as np
import pandas as pd

from ..core.columns import check_column
from ..core.errors import InputError, check_count, listing, warn
from ..core.labels import check_unique
from ..core.limits import MOST_REPEATS
from .draws import draws_for

STATES: Mapping[str, float | None] = MappingProxyType({"unmasked": None, "masked": 0})
BLANK = "blank"
"""The uniform frame that stands in for each mask on a trial without any."""
_MOST_TRIGGERS = 255


@dataclass(frozen=True)
class Timing:
    """A trial: fixation, the stimulus, `masks_per_trial` masks or blanks, the response, an interval."""

    refresh_hz: float = 60
    fixation_ms: tuple[float, float] = (500, 1000)
    """The shortest and the longest; each trial draws its own."""
    stimulus_ms: float = 33.3
    mask_ms: float = 100
    masks_per_trial: int = 5
    interval_ms: float = 500

    def __post_init__(self) -> None:
        if not 0 < self.refresh_hz < inf:
            raise InputError(f"refresh_hz must be above 0; got {self.refresh_hz!r}.")
        if len(self.fixation_ms) != 2 or self.fixation_ms[0] > self.fixation_ms[1]:
            raise InputError(f"fixation_ms is the shortest time, then the longest; got {self.fixation_ms!r}.")
        check_count("masks_per_trial", self.masks_per_trial, 1, MOST_REPEATS)
        for name in ("stimulus_ms", "mask_ms"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0; got {getattr(self, name)!r}.")

    def frames(self, name: str, ms: float) -> int:
        """The nearest whole number of frames."""
        if not 0 <= ms < inf:
            raise InputError(f"{name} must be 0 or more; got {ms!r}.")
        frame_ms = 1000 / self.refresh_hz
        count = floor(ms / frame_ms + 0.5)
        if ms and not count:
            raise InputError(
                f"{name} is {ms:g}, but a frame at {self.refresh_hz:g} Hz lasts {frame_ms:.1f} ms."
            )
        if abs(count * frame_ms - ms) > 0.1 * ms:
            warn(f"{name} is {ms:g}; whole frames at {self.refresh_hz:g} Hz make it {count * frame_ms:.1f}.")
        return count


def mask_states(gaps_ms: Sequence[float]) -> dict[str, float | None]:
    """`unmasked` and `masked`, or with several gaps a state for each, such as `masked_50ms`."""
    check_unique(gaps_ms, "Gaps")
    return {"unmasked": None} | {
        f"masked_{gap:g}ms" if len(gaps_ms) > 1 else "masked": gap for gap in gaps_ms
    }


def trial_list(
    table: pd.DataFrame,
    *,
    participant: int | str = 1,
    seed: int = 0,
    states: Mapping[str, float | None] = STATES,
    repeats: int = 1,
    blocks: int = 8,
    masks: Collection[str] = (),
    timing: Timing = Timing(),
    trigger_by: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Every stimulus of `table` in every state, `repeats` times, in one random order cut into blocks.

    `states` gives each state's gap between stimulus and first mask in ms, or None for no mask. `masks` names
    the patterns to draw from. A trigger stands for the state and the columns `trigger_by`: by default
    `background` and `category`, where the table has them.
    """
    check_count("repeats", repeats, 1, MOST_REPEATS)
    check_count("blocks", blocks, 1)
    if trigger_by is None:
        trigger_by = [column for column in ("background", "category") if column in table]
    for column in ("image", *trigger_by):
        check_column(table, column, "The stimuli have")
    check_unique(table["image"], "Images")
    count = len(table) * len(states) * repeats
    if count < blocks:
        raise InputError(f"{count} trials cannot fill {blocks} blocks.")
    rng = draws_for(seed, "trials", participant)
    state, row = np.divmod(rng.permutation(count) // repeats, len(table))
    gaps = list(states.values())
    before = {"trial": np.arange(count) + 1, "block": np.arange(count) * blocks // count + 1}
    after = {
        "mask": np.array(list(states))[state],
        "trigger": _triggers(table, trigger_by, states)[state, row],
    }
    if "category" in table:
        after["answer"] = pd.factorize(table["category"])[0][row] + 1
    shortest, longest = (timing.frames("fixation_ms", ms) for ms in timing.fixation_ms)
    for name, frames in {
        "fixation": rng.integers(shortest, longest + 1, count),
        "stimulus": np.full(count, timing.frames("stimulus_ms", timing.stimulus_ms)),
        "gap": np.array([timing.frames("gap_ms", gap or 0) for gap in gaps])[state],
        "mask": np.full(count, timing.frames("mask_ms", timing.mask_ms)),
        "interval": np.full(count, timing.frames("interval_ms", timing.interval_ms)),
    }.items():
        after |= {f"{name}_frames": frames, f"{name}_s": np.round(frames / timing.refresh_hz, 6)}
    if len(masks):
        masked = np.array([gap is not None for gap in gaps])[state]
        after |= _mask_columns(list(masks), masked, timing.masks_per_trial, rng)
    if taken := [column for column in table if column in before or column in after]:
        raise InputError(
            f"The stimuli's columns {listing(taken)} are also those of a trial list; rename them."
        )
    shown = table.iloc[row].reset_index(drop=True)
    return pd.concat([pd.DataFrame(before), shown, pd.DataFrame(after)], axis=1)


def _triggers(table: pd.DataFrame, columns: Sequence[str], states: Collection[str]) -> np.ndarray:
    """(state, stimulus): cells are numbered from 1, with each column's levels in the table's order."""
    cells = np.zeros(len(table), int)
    for column in columns:
        codes, levels = pd.factorize(table[column], use_na_sentinel=False)
        cells = np.unique(cells * len(levels) + codes, return_inverse=True)[1]
    count = cells.max() + 1
    if count * len(states) > _MOST_TRIGGERS:
        raise InputError(
            f"{len(states)} states x {count} cells of {listing(columns)} need more than a port's "
            f"{_MOST_TRIGGERS} triggers; name fewer columns in trigger_by."
        )
    return np.arange(len(states))[:, None] * count + cells + 1


def _mask_columns(
    masks: list[str], masked: np.ndarray, per_trial: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    check_unique(masks, "Masks")
    if len(masks) < per_trial:
        raise InputError(f"A trial shows {per_trial} different masks, but there are only {len(masks)}.")
    files = np.array([f"masks/{name}.png" for name in (*masks, BLANK)])
    drawn = rng.random((len(masked), len(masks))).argsort(1)[:, :per_trial]
    drawn[~masked] = len(masks)
    return {f"mask_{frame + 1}": files[drawn[:, frame]] for frame in range(per_trial)}
