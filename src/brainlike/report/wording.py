"""Numbers and lists as a reader wants them."""

from collections.abc import Iterable, Mapping
from math import isinf, isnan

import numpy as np

from ..plot.scores import time_unit

ABSENT = "n/a"
ALPHA = 0.05


def number(value: float) -> str:
    return ABSENT if isnan(value) else f"{value:z.3f}"


def statistic(value: float) -> str:
    return ABSENT if isnan(value) else f"{value:z.2f}"


def interval(low: float, high: float) -> str:
    return ABSENT if isnan(low) else f"{number(low)} to {number(high)}"


def percent(share: float) -> str:
    return ABSENT if isnan(share) else f"{share:z.0%}"


def p_value(p: float) -> str:
    """Never rounded up to 0.05, which would read as if the test had failed."""
    if isnan(p):
        return ABSENT
    return "< 0.001" if p < 0.001 else "< 0.05" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def p_clause(p: float, name: str = "corrected p") -> str:
    text = p_value(p)
    return f"{name} {text}" if text.startswith("<") else f"{name} = {text}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def joined(items: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


def attributed(sentences: Mapping[str, list[str]]) -> list[str]:
    """Each sentence once; with its participants, unless it holds for all."""
    whose: dict[str, list[str]] = {}
    for subject, own in sentences.items():
        for sentence in own:
            whose.setdefault(sentence, []).append(subject)
    return [
        sentence if len(some) == len(sentences) else f"{sentence[:-1]} (participant {', '.join(some)})."
        for sentence, some in whose.items()
    ]


def moment(time: float) -> str:
    return ABSENT if isnan(time) else "open" if isinf(time) else f"{round(time, 4):zg}"


def moments(first: float, last: float) -> str:
    return ABSENT if isnan(first) else f"{moment(first)} to {moment(last)}"


def time_span(times: np.ndarray) -> str:
    first, last = np.round([times.min(), times.max()], 9)  # Evenly spaced floats can just miss zero.
    return f"{first:zg} to {last:zg} {time_unit(times)}"


def ms(seconds: float) -> str:
    return ABSENT if isnan(seconds) else "open" if isinf(seconds) else f"{1000 * seconds:z.0f}"


def ms_span(first: float, last: float) -> str:
    return ms(first) if ms(first) == ms(last) else f"{ms(first)} to {ms(last)}"
