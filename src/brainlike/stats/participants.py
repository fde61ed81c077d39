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
    table = (
        values.mean(axis=1, skipna=False)
        .to_frame("score")
        .assign(low=np.nan, high=np.nan, p_corrected=np.nan)
    )
    if values.shape[1] > 1 and (known := table["score"].notna()).any():
        population = Population(values.shape[1], None)
        mean, sem = table["score"][known].to_numpy(), values[known].sem(axis=1).to_numpy()
        margin, p = population.margin(sem), holm(population.p_above_zero(mean, sem))
        table.loc[known, ["low", "high", "p_corrected"]] = np.column_stack([mean - margin, mean + margin, p])
    return table.reset_index()
