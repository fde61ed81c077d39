"""Whether participants' scores are above zero, for these stimuli only."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from .bootstrap import Population
from .corrections import holm


def above_zero(scores: Mapping[str, xr.DataArray]) -> pd.DataFrame:
    """For each network's (layer, subject): the mean, its t interval, and one-sided p values with Holm's."""
    each = {name: one.transpose("layer", "subject").to_pandas() for name, one in scores.items()}
    values = pd.concat(each, names=["network", "layer"])
    mean = values.mean(axis=1, skipna=False)
    margin = p = np.full(len(mean), np.nan)
    if values.shape[1] > 1:
        population, sem = Population(values.shape[1], None), values.sem(axis=1).to_numpy()
        margin, p = population.margin(sem), holm(population.p_above_zero(mean.to_numpy(), sem))
    return mean.to_frame("score").assign(low=mean - margin, high=mean + margin, p_corrected=p).reset_index()
