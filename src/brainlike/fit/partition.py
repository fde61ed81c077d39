"""Which of two or three sets of models accounts for what."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError
from ..core.labels import as_labels
from ..rdm.rdms import RDMs, check_rdms
from .crossvalidation import cross_validate


def partition_variance(models: Mapping[str, RDMs], brain: RDMs, **options: Any) -> xr.Dataset:
    """Split the held-out R² of two or three sets of models into unique and shared parts.

    Each set is one RDM, or several along one axis. Every union of sets is cross-validated on the
    same splits; `options` go to `cross_validate`. `r2` holds each union's gain over `baseline`, the
    R² of the intercept alone, and the ceiling is a gain too. `variance` runs along `part` ("a" is
    unique to a, "a & b" is shared by those two alone) and adds up to the gain of all sets together.
    A held-out part can be negative.
    """
    if not isinstance(models, Mapping) or len(models) not in (2, 3):
        raise InputError("Variance is partitioned between 2 or 3 sets of models, given as a mapping by name.")
    if fixed := sorted({"method", "over", "cumulative"} & set(options)):
        raise InputError(f"Variance partitioning sets {fixed[0]!r} itself; leave it out.")
    names = as_labels(models, "models")
    sets = list(models.values())
    for name, rdms in zip(names, sets, strict=True):
        check_rdms(f"model set {name!r}", rdms)
        if len(rdms.dims) > 1 or (isinstance(brain, RDMs) and set(rdms.dims) & set(brain.dims)):
            raise InputError(f"Model set {name!r} may have one axis, which the brain lacks; got {rdms.dims}.")
    template = RDMs.trusted(sets[0].grouped(sets[0].dims)[0], sets[0].conditions, {})
    blocks = [
        rdms.aligned_to(template, (f"model set {name!r}", f"model set {names[0]!r}")).grouped(rdms.dims)
        for name, rdms in zip(names, sets, strict=True)
    ]
    # Unions are comparable only on the same cells.
    gaps = np.where(np.isnan(np.concatenate(blocks)).any(0), np.nan, 0)
    unions = [set(union) for size in range(4) for union in combinations(range(len(sets)), size)]
    results: list[xr.Dataset] = []
    for union in unions:
        values = (
            np.concatenate([blocks[index] for index in sorted(union)] or [np.zeros((1, len(gaps)))]) + gaps
        )
        predictors = RDMs.trusted(values, template.conditions, {"predictor": np.arange(len(values))})
        ceiling: dict[str, Any] = {"ceiling": False} if results else {}
        results.append(cross_validate(predictors, brain, method="r2", **options | ceiling))
    # The intercept alone scores below zero on new data. Left in, that would pass for shared variance.
    empty, *results = results
    unions = unions[1:]

    # A union explains every part that involves one of its sets.
    explains = np.array([[bool(union & part) for part in unions] for union in unions], float)
    members = [[names[index] for index in sorted(union)] for union in unions]
    labels = {"part": list(map(" & ".join, members)), "union": list(map(" + ".join, members))}
    solve = xr.DataArray(np.linalg.inv(explains).round(), labels)
    r2, by_subject = (
        xr.concat([result[name] - empty[name] for result in results], solve["union"])
        for name in ("score", "by_subject")
    )
    parts = xr.Dataset(
        {"variance": solve.dot(r2), "by_subject": solve.dot(by_subject), "r2": r2}, attrs=empty.attrs
    )
    parts["by_subject"].attrs = empty["by_subject"].attrs
    bounds = {name: empty[name] - empty["score"] for name in ("lower", "upper") if name in empty}
    return parts.assign({"baseline": empty["score"], **bounds})
