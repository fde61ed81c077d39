"""Times as a masking report gives them."""

from math import isnan

from ..wording import ABSENT


def ms(seconds: float) -> str:
    return ABSENT if isnan(seconds) else "open" if abs(seconds) == float("inf") else f"{1000 * seconds:z.0f}"


def ms_span(first: float, last: float) -> str:
    return ms(first) if ms(first) == ms(last) else f"{ms(first)} to {ms(last)}"
