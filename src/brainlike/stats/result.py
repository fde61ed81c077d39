"""What `evaluate` returns."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..core import netcdf
from ..core.atomic import PathLike
from ..core.errors import InputError, listing
from ..rdm.scoring import METHODS
from .bootstrap import COVERS, Population
from .corrections import holm

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = (
    "best",
    "mean",
    "sem",
    "low",
    "high",
    "p",
    "p_corrected",
    "p_below_ceiling",
    "share",
    "lower",
    "upper",
)
_CONTRAST_COLUMNS = {"difference": "difference", "difference_sem": "sem", "difference_p": "p"}


class Estimates(NamedTuple):
    """Some models at one position along the brain's axes."""

    scores: np.ndarray  # (model, subject)
    sem: np.ndarray
    p: np.ndarray
    difference_sem: np.ndarray  # (model, model)
    p_above: np.ndarray  # (model, model): one-sided, that the row is above the column
    p_below_ceiling: np.ndarray
    ceiling: np.ndarray  # lower, upper
    ceiling_sem: np.ndarray


class Evaluation:
    """Scores with their errors and tests. `data` holds everything, as an xarray Dataset."""

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data
        self.layers: dict[str, Evaluation] = {}
        """For each named model with layers, the evaluation of all of them."""

    @classmethod
    def of(
        cls,
        places: Sequence[Estimates],
        own: Mapping[str, np.ndarray],
        labels: Sequence[str],
        brain_coords: Mapping[str, np.ndarray],
        population: Population,
        settings: Mapping[str, Any],
    ) -> Evaluation:
        """Join the estimates of all positions, and correct each kind of test as one family."""
        all_ = Estimates(*(np.stack(field, -1) for field in zip(*places, strict=True)))
        first, second = np.triu_indices(len(labels), 1)
        coords = {**own, **brain_coords}
        if taken := sorted(set(coords) & {*_COLUMNS, "scores", "contrast", "first", "second"}):
            raise InputError(f"The axis name {listing(taken)} is needed for the results; rename that axis.")
        other = [dim for dim in brain_coords if dim != "subject"]
        sizes = {dim: len(ticks) for dim, ticks in coords.items()} | {"contrast": len(first)}

        def over(dims: Sequence[str], **arrays: np.ndarray) -> dict[str, Any]:
            return {
                name: (dims, array.reshape([sizes[dim] for dim in dims])) for name, array in arrays.items()
            }

        mean, margin = all_.scores.mean(1), population.margin(all_.sem)
        subject = ["subject"] if "subject" in brain_coords else []
        variables = over([*own, *subject, *other], scores=all_.scores)
        variables |= over([*own, *other], mean=mean, sem=all_.sem, low=mean - margin, high=mean + margin)
        variables |= over([*own, *other], p=all_.p, p_corrected=holm(all_.p))
        p_either = np.minimum(2 * np.minimum(all_.p_above[first, second], all_.p_above[second, first]), 1)
        variables |= over(
            ["contrast", *other],
            difference=mean[first] - mean[second],
            difference_sem=all_.difference_sem[first, second],
            difference_p=p_either,
            difference_p_corrected=holm(p_either),
        )
        lower, upper = all_.ceiling
        if not np.isnan(lower).any():
            reliable = lower > population.margin(all_.ceiling_sem) + 1e-12
            share = mean / np.where(reliable, lower, np.nan)
            variables |= over(other, lower=lower, upper=upper, lower_sem=all_.ceiling_sem)
            variables |= over([*own, *other], p_below_ceiling=holm(all_.p_below_ceiling), share=share)

        names = np.array(labels)
        contrasts = {"first": ("contrast", names[first]), "second": ("contrast", names[second])}
        attrs = {**settings, "notes": json.dumps(settings["notes"]), "dof": population.dof}
        attrs |= {"generalize": population.factors, "n_model_axes": len(own)}
        data = xr.Dataset(variables, {**coords, **contrasts}, attrs)
        data["scores"].attrs["method"] = settings["method"]
        return cls(data)

    @property
    def mean(self) -> xr.DataArray:
        """The mean score over participants."""
        return self.data["mean"]

    @property
    def sem(self) -> xr.DataArray:
        return self.data["sem"]

    @property
    def p(self) -> xr.DataArray:
        """One-sided, that the score is above zero; not corrected for the other models."""
        return self.data["p"]

    @property
    def scores(self) -> xr.DataArray:
        """Each participant's score."""
        return self.data["scores"]

    @property
    def ceiling(self) -> xr.Dataset:
        """The noise ceiling's `lower` and `upper` bound."""
        if "lower" not in self.data:
            raise InputError(
                "There is no noise ceiling: it needs at least 2 participants with cells in common."
            )
        return self.data[["lower", "upper"]]

    @property
    def pairwise(self) -> pd.DataFrame:
        """Two-sided tests between all models; `p_corrected` is Holm's, over the whole table."""
        columns = _CONTRAST_COLUMNS | {"difference_p_corrected": "p_corrected"}
        dims = self.data["difference"].dims
        table = self.data[list(columns)].to_dataframe(dims).reset_index().rename(columns=columns)
        return table[["first", "second", *dims[1:], *columns.values()]]

    @property
    def notes(self) -> list[str]:
        """What to know about the inputs: constant RDMs, missing cells, how rows were labelled."""
        return json.loads(self.data.attrs["notes"])

    @property
    def covers(self) -> str:
        """What the errors and tests generalise over."""
        return COVERS[self.data.attrs["generalize"]]

    def table(self) -> pd.DataFrame:
        """One row per score: its 95% interval, tests and share of the lower ceiling.

        `p_corrected` (above zero) and `p_below_ceiling` are Holm's, each over the whole table. The
        share is missing where the ceiling is not reliably above zero.
        """
        data = self.data[[name for name in _COLUMNS if name in self.data]]
        if not self.mean.dims:
            return pd.DataFrame({name: [value.item()] for name, value in data.items()})
        return data.to_dataframe(self.mean.dims).reset_index()

    def plot(self) -> Figure:
        """Scores with 95% intervals under the ceiling band; curves where there is a time axis."""
        from ..plot.scores import score_figure

        model_dims = [str(dim) for dim in self.mean.dims[: self.data.attrs["n_model_axes"]]]
        return score_figure(self.data, model_dims, METHODS[self.data.attrs["method"]].title)

    def tree(self) -> xr.DataTree:
        """`data`, with the layers of the i-th model in the group `layers_i`."""
        names = self.data["model"].values.tolist() if self.layers else []
        groups = {
            f"layers_{names.index(name)}": one.data.assign_attrs(model=name)
            for name, one in self.layers.items()
        }
        # A group shares its parent's axes, so each needs its own names for those that differ.
        renamed = {
            group: data.rename({dim: f"{group}_{dim}" for dim in ("contrast", "model") if dim in data.dims})
            for group, data in groups.items()
        }
        return xr.DataTree.from_dict({"/": self.data, **renamed})

    def save(self, path: PathLike) -> None:
        """Write a netCDF file that plain xarray opens."""
        netcdf.save(self.tree(), path, "evaluation")

    def __repr__(self) -> str:
        return f"Evaluation ({self.data.attrs['method']}; generalises to {self.covers})\n{self.table()}"
