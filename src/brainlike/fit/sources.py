"""What cross-validation draws each side's RDMs from: ready RDMs, or trials that it averages anew."""

from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..core.columns import check_column
from ..core.errors import InputError, check_choice, listing
from ..core.labels import as_labels, check_unique, natural_sorted
from ..rdm.compute import METRICS, compute_rdms
from ..rdm.patterns import as_patterns
from ..rdm.rdms import RDMs
from .splits import Selection

REPEATS = ("session", "run")
"""Factors that repeat one measurement, and are averaged over."""


class Trials:
    """Patterns that are averaged into conditions inside each split, so that stimuli or runs can be held out.

    `patterns` maps each label along `dim` (participants, or a network's layers) to its trials, in
    any form that `compute_rdms` takes. `table` has one row per trial, in the same order: one table
    for all, or a mapping of them. `condition` names its column of conditions, and any other column
    can be held out. `crossnobis` takes its runs from the column `run`.
    """

    def __init__(
        self,
        patterns: Mapping[Any, Any],
        table: pd.DataFrame | Mapping[Any, pd.DataFrame],
        *,
        condition: str = "condition",
        dim: str = "subject",
        metric: str = "correlation",
    ) -> None:
        check_choice("metric", metric, METRICS)
        if not isinstance(patterns, Mapping) or not patterns:
            raise InputError(f"patterns must map each {dim} to its trials; got {type(patterns).__name__}.")
        self.dim, self.metric, self.condition = dim, metric, condition
        names = as_labels(patterns, dim)
        check_unique(names, f"The labels of {dim!r}")
        self._patterns = {
            name: as_patterns(trials) for name, trials in zip(names, patterns.values(), strict=True)
        }
        self._tables = {}
        for name, key in zip(names, patterns, strict=True):
            own = table if isinstance(table, pd.DataFrame) else table.get(key)
            if not isinstance(own, pd.DataFrame):
                raise InputError(f"There is no table (a DataFrame) for {dim} {name!r}.")
            if len(own) != (n := self._patterns[name].values.shape[-3]):
                raise InputError(f"{dim} {name!r} has {n} trials, but its table has {len(own)} rows.")
            for column in [condition] + (["run"] if metric == "crossnobis" else []):
                check_column(own, column, "The table has")
            self._tables[name] = own.copy()
        self._columns: dict[tuple[str, str], np.ndarray] = {}
        self._conditions = self.levels("condition") or ()

    def _column(self, name: str, factor: str) -> np.ndarray:
        if (name, factor) not in self._columns:
            column = self._tables[name][self.condition if factor == "condition" else factor]
            self._columns[name, factor] = np.array(as_labels(column, factor))
        return self._columns[name, factor]

    def levels(self, factor: str) -> tuple[str, ...] | None:
        """A factor's labels, or None if these trials do not have it."""
        if factor == self.dim:
            return tuple(natural_sorted(self._patterns))
        lacking = [
            name for name, table in self._tables.items() if factor != "condition" and factor not in table
        ]
        if len(lacking) == len(self._tables):
            return None
        if lacking:
            raise InputError(f"The tables of {self.dim} {listing(lacking)} have no column {factor!r}.")
        return tuple(
            natural_sorted({label for name in self._tables for label in self._column(name, factor).tolist()})
        )

    def rdms(self, selection: Selection | None = None) -> RDMs:
        """The RDMs of the trials whose labels are in `selection`. Conditions with no trial are missing."""
        selection = dict(selection or {})
        names = selection.pop(self.dim, tuple(self._patterns))
        conditions = selection.get("condition", self._conditions)
        each = [self._rdms_of(name, selection, conditions) for name in names]
        for name, rdms in zip(names, each, strict=True):
            if rdms.dims != each[0].dims:
                raise InputError(f"The trials of {self.dim} {names[0]!r} and {name!r} have different axes.")
        values = [
            rdms.aligned_to(each[0], (f"{self.dim} {name!r}", f"{self.dim} {names[0]!r}")).values
            for name, rdms in zip(names, each, strict=True)
        ]
        coords = {self.dim: np.array(names), **each[0].coords}
        return RDMs.trusted(np.stack(values), conditions, coords, self.metric)

    def _rdms_of(self, name: str, selection: Selection, conditions: tuple[str, ...]) -> RDMs:
        kept = np.ones(len(self._tables[name]), bool)
        for factor, labels in selection.items():
            kept &= np.isin(self._column(name, factor), labels)
        runs = self._column(name, "run")[kept] if self.metric == "crossnobis" else None
        try:
            trials = self._patterns[name].of_trials(kept)
            rdms = compute_rdms(trials, self._column(name, "condition")[kept], metric=self.metric, runs=runs)
        except InputError as error:
            raise InputError(f"{self.dim} {name!r}, on one side of a split: {error}") from error
        return rdms.padded_to(conditions)


class Ready:
    """Finished RDMs. Repeats, and any other axis that is held out, are averaged on each side."""

    def __init__(self, rdms: RDMs, repeats: Collection[str]) -> None:
        self._rdms, self._repeats = rdms, repeats

    def levels(self, factor: str) -> tuple[str, ...] | None:
        if factor == "condition":
            return tuple(natural_sorted(self._rdms.conditions))
        labels = self._rdms.coords.get(factor)
        return None if labels is None else tuple(natural_sorted(as_labels(labels, factor)))

    def rdms(self, selection: Selection | None = None) -> RDMs:
        selection = selection or {}
        wanted: dict[str, Any] = {}
        for factor, labels in selection.items():
            own = self._rdms.conditions if factor == "condition" else self._rdms.coords[factor]
            by_text = dict(zip(as_labels(own, factor), own, strict=True))
            wanted[factor] = [by_text[label] for label in labels]
        rdms = self._rdms.sel(wanted)
        averaged = [
            dim for dim in rdms.dims if dim in self._repeats or (dim in selection and dim != "subject")
        ]
        return rdms.mean(averaged) if averaged else rdms


class Source:
    """RDMs or trials, asked only about the factors they have."""

    def __init__(self, data: RDMs | Trials, parameter: str, repeats: Collection[str] = REPEATS) -> None:
        if not isinstance(data, RDMs | Trials):
            raise InputError(f"{parameter} must be RDMs or Trials; got {type(data).__name__}.")
        self._data = Ready(data, repeats) if isinstance(data, RDMs) else data
        self.levels = cache(self._data.levels)
        self._cached = lru_cache(maxsize=4)(lambda items: self._data.rdms(dict(items)))

    def rdms(self, selection: Selection) -> RDMs:
        return self._cached(tuple(item for item in selection.items() if self.levels(item[0]) is not None))
