"""From what a study found to the bytes of its output files."""

import json
import platform
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from .. import __version__
from ..core import netcdf
from ..core.tables import write_csv
from ..report.page import Page, write_page
from .outputs import FIGURES, REPORT, RESULTS, SCORES, Outputs

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "torch", "timm", "pillow", "matplotlib")


def versions(*more: str) -> dict[str, str]:
    own = {"brainlike": __version__, "Python": platform.python_version()}
    return own | {name: version(name) for name in (*_LIBRARIES, *more)}


def render(
    kind: str,
    answer: str,
    page: Page,
    scores: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame | None],
    groups: Mapping[str, xr.Dataset | xr.DataTree],
    record: Mapping[str, Any],
) -> Outputs:
    """`scores` has a column `score` and its labels. `tables` are by file name, and None where not made.

    `results.nc` holds the scores' rows, the `groups`, and each entry of `record` as a JSON attribute.
    """
    labels = {name: ("row", scores[name].to_numpy()) for name in scores if name != "score"}
    attrs = {name: json.dumps(value) for name, value in record.items()}
    attrs |= {"announcements": json.dumps(page.announcements), "columns": " ".join(scores.columns)}
    tree = xr.DataTree(xr.Dataset({"score": ("row", scores["score"].to_numpy())}, labels, attrs))
    for name, group in groups.items():
        tree[name] = group
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, table in {SCORES: scores, **tables}.items():
            if table is not None:
                write_csv(table, folder / name)
        netcdf.save(tree, folder / RESULTS, kind)
        write_page(page, folder / REPORT, folder / FIGURES)
        written = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in written}
    return Outputs(answer, files, [name for name, table in tables.items() if table is None])
