"""Both analyses on a little noise, so that whatever they refuse in this design is known at once."""

import warnings

import numpy as np
import xarray as xr

from ...brain.fmri.fits import FitRecord
from ...rdm.halves import run_rdm, split_rdms
from . import settings
from .analysis import Brain, headline, left_out, published


def rehearse(
    participants: int,
    scenes: list[str],
    runs: int,
    of_paper: settings.Published,
    of_headline: settings.Headline,
) -> bool:
    rng, brains = np.random.default_rng(0), {}
    layer = xr.DataArray(rng.standard_normal((len(scenes), 2)), {"image": scenes}, ("image", "component"))
    scores, sections = {"part": {"layer": layer}}, {"network": {"layer": ""}}
    with warnings.catch_warnings(action="ignore"):
        for subject in map(str, range(participants)):
            betas = rng.standard_normal((runs, len(scenes), 4))
            halves = split_rdms(betas, None, None, conditions=scenes, cuts=of_paper.cuts, max_splits=1)
            whole = run_rdm(betas, None, None, conditions=scenes)
            brains[subject] = Brain({"region": halves}, {"region": whole}, FitRecord([], runs, 4, 0, {}), [])
        fits = [
            (one, "region", "network", left_out(scores, "part", own, "region", [2]))
            for one, own in brains.items()
        ]
        published(fits, brains, sections, [])
        brief = of_headline.model_copy(update={"n_boot": 100})
        headline({"network": scores}, {}, brains, {"region": ("area", "part")}, sections, [], brief, 0)
    return True
