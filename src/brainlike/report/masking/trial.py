"""Figure 1B: what a trial showed, and for how long, as the study file states it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...plot.pictures import picture_grid
from ..page import Picture
from ..wording import counted, ms, ms_span
from .findings import Findings

MASK_ROW = "mask frames"
_GREY, _CHECKS = 128, 8


def trial_picture(found: Findings) -> Iterator[Picture]:
    if not (timing := found.settings["design"]["timing"]):
        return
    stimulus = [*next(iter(found.examples.values())).values()][-1]
    masks = list(found.examples.get(MASK_ROW, {}).values())
    rows = [dict(_frames(timing, state, stimulus, masks)) for state in found.states]
    yield Picture(
        "a trial",
        "A trial in each state, with the times that the study file states. The fixation mark"
        f"{' is' if masks else ' and the masks are'} schematic. Counterpart of the paper's Figure 1B.",
        partial(picture_grid, [list(row.values()) for row in rows], found.states, list(map(list, rows))),
    )


def _frames(
    timing: Mapping[str, Any], state: str, stimulus: np.ndarray, masks: list[np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    blank = np.full_like(stimulus, _GREY)
    down, across = np.indices(blank.shape)[:2] / len(blank)
    if timing["fixation"]:
        near, far = np.sort(abs(np.array([down, across]) - 0.5), axis=0)
        yield f"fixation {ms_span(*timing['fixation'])} ms", blank * ((near > 0.01) | (far > 0.06))
    yield f"stimulus {ms(timing['stimulus'])} ms", stimulus
    if state not in timing["gaps"]:
        yield f"blank {ms(timing['blank'])} ms" if timing["blank"] else "no mask", blank
        return
    if gap := timing["gaps"][state]:
        yield f"gap {ms(gap)} ms", blank
    if len(masks) >= timing["frames"]:
        for number, mask in enumerate(masks[: timing["frames"]], 1):
            yield f"mask {number}, {ms(timing['mask'])} ms", mask
    else:
        checks = np.uint8(255) * ((down * _CHECKS // 1 + across * _CHECKS // 1) % 2 > 0)
        yield f"mask {timing['frames']} x {ms(timing['mask'])} ms", masks[0] if masks else checks


def trial_sentences(found: Findings) -> Iterator[str]:
    if not (timing := found.settings["design"]["timing"]):
        return
    fixation = f", after {ms_span(*timing['fixation'])} ms of fixation" if timing["fixation"] else ""
    yield f"Each stimulus lasted {ms(timing['stimulus'])} ms{fixation}."
    for state, gap in timing["gaps"].items():
        yield (
            f"In {state} trials, {counted(timing['frames'], 'mask frame')} of {ms(timing['mask'])} ms "
            f"followed {f'{ms(gap)} ms after its end' if gap else 'at once'}."
        )
