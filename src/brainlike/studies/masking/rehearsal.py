"""Both analyses on a little noise, so that whatever they refuse in this design is known at once."""

import warnings
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import xarray as xr

from ...core.errors import InputError
from . import settings
from .analysis import headline, published
from .networks import Member
from .plan import Design


def rehearse(
    design: Design,
    participants: int,
    of_paper: settings.Published,
    of_headline: settings.Headline,
) -> bool:
    rng, images, times = np.random.default_rng(0), design.images, [0.0, 0.1, 0.2]
    labels = pd.DataFrame(product(images, design.states.values()), columns=["image", "level"])
    noise = rng.standard_normal((participants, len(labels), 4, len(times)), np.float32)
    data = xr.DataArray(noise, {"time": times}, ("subject", "trial", "channel", "time"))
    eeg = {str(number): SimpleNamespace(data=own, labels=labels) for number, own in enumerate(data)}
    of_paper = of_paper.model_copy(update={"resamples": 1, "window": times[:2]})
    of_headline = of_headline.model_copy(update={"splits": 1, "window": None, "controls": False})
    layers = {
        "layer": xr.DataArray(
            rng.standard_normal((len(images), 4)), {"image": images}, ("image", "component")
        )
    }
    networks = [(Member("network", "family", 1, "0", False), layers)]
    attempts = {
        "published": lambda: published(design, eeg, networks, of_paper, 0),
        "headline": lambda: headline(design, eeg, networks, [], of_headline, 0),
    }
    problems: dict[str, str] = {}
    for key, attempt in attempts.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                attempt()
        except InputError as error:
            problems.setdefault(str(error), f"{error} That is needed for [{key}].")
    if problems:
        raise InputError(" ".join(problems.values()))
    return True
