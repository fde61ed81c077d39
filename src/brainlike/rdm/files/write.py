"""Write RDMs in the format that a file's extension names."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

from ...core.atomic import replacing_file
from ...core.errors import InputError, listing
from ...core.tables import write_csv
from ..pairs import pair_indices
from ..rdms import RDMs
from .hdf5 import write_hdf5
from .pair_tables import PAIR_COLUMNS

_MOST_MAT_BYTES = 2**31 - 2**10


def write_rdms(rdms: RDMs, path: Path) -> None:
    with replacing_file(path) as draft:
        WRITERS[path.suffix.lower()](rdms, draft)


def _check_labels(rdms: RDMs, form: str, blank: tuple[str, ...]) -> None:
    labels = [*rdms.conditions, *rdms.dims, *(str(one) for own in rdms.coords.values() for one in own)]
    if lost := [label for label in labels if label != label.strip() or label.casefold() in blank]:
        raise InputError(f"The labels {listing(lost)} would not come back from {form}; use .nc or .h5.")


def _write_mat(rdms: RDMs, path: Path) -> None:
    _check_labels(rdms, "a MATLAB file", ("",))
    if 8 * len(rdms.conditions) ** 2 * np.prod(rdms.values.shape[:-1]) > _MOST_MAT_BYTES:
        raise InputError("These RDMs are over the 2 GB that a MATLAB v5 variable holds; use .nc or .h5.")

    def cells(texts: tuple[str, ...] | np.ndarray) -> np.ndarray:
        return np.array(list(map(str, texts)), dtype=object)

    variables = {
        "RDMs": np.moveaxis(rdms.square(), (-2, -1), (0, 1)),
        "conditions": cells(rdms.conditions),
        "dims": cells(rdms.dims),
        "metric": rdms.metric or "",
        "notes": cells(rdms.notes),
        "brainlike_format": "RDMs",
    }
    for number, labels in enumerate(rdms.coords.values(), 1):
        variables[f"labels{number}"] = cells(labels) if labels.dtype.kind == "U" else labels
    savemat(path, variables, appendmat=False, oned_as="column")


def _write_table(rdms: RDMs, path: Path) -> None:
    """One RDM as a matrix; several as a row for each pair."""
    _check_labels(rdms, "a table", ("", "n/a", "#n/a"))
    conditions = np.array(rdms.conditions, dtype=object)
    if not rdms.dims:
        frame = pd.DataFrame(rdms.square(), columns=conditions)
        frame.insert(0, "condition", conditions, allow_duplicates=True)
    else:
        *places, pair = np.indices(rdms.values.shape).reshape(rdms.values.ndim, -1)
        first, second = (conditions[side[pair]] for side in pair_indices(len(conditions)))
        columns = {dim: rdms.coords[dim][place] for dim, place in zip(rdms.dims, places, strict=True)}
        if taken := [dim for dim in rdms.dims if dim in PAIR_COLUMNS]:
            raise InputError(f"A table of pairs needs the column {listing(taken)}; rename that axis.")
        frame = pd.DataFrame(
            columns | dict(zip(PAIR_COLUMNS, (first, second, rdms.values.ravel()), strict=True))
        )
    write_csv(frame, path)


WRITERS: dict[str, Callable[[RDMs, Path], None]] = {
    ".h5": write_hdf5,
    ".hdf5": write_hdf5,
    ".mat": _write_mat,
    ".csv": _write_table,
}
