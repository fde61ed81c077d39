"""The files of a finished comparison."""

import json
from pathlib import Path

import pandas as pd
import xarray as xr

from ..core import netcdf
from ..core.atomic import replacing_in
from ..core.errors import InputError
from ..plot.export import is_exported
from ..report.comparison import Comparison
from ..report.page import write_page
from ..report.sections import comparison_page

REPORT, RESULTS, SCORES, SUMMARY = "report.html", "results.nc", "scores.csv", "summary.csv"
FIGURES = "figures"
CLUSTERS, LATENCIES = "clusters.csv", "latencies.csv"


def check_folder(out: Path, images: Path) -> None:
    """Fail now if `write_outputs` would."""
    if (out / FIGURES).resolve().is_relative_to(images.expanduser().resolve()):
        raise InputError(
            f"{out}: its figures would land among the images in {images}; choose another folder."
        )
    blocked = [
        out / name
        for name in (REPORT, RESULTS, SCORES, SUMMARY, CLUSTERS, LATENCIES)
        if (out / name).is_dir()
    ]
    if blocked:
        raise InputError(f"{blocked[0]}: is a folder, where a file must be written.")
    for folder in (out, *filter(Path.exists, [out / FIGURES])):
        with replacing_in(folder):
            pass


def write_outputs(comparison: Comparison, out: Path) -> None:
    """Nothing in `out` changes until every file is complete."""
    earlier = [path for path in (out / FIGURES).glob("*") if is_exported(path)]
    over_time = {CLUSTERS: comparison.time_table("clusters"), LATENCIES: comparison.time_table("latencies")}
    if (out / RESULTS).exists():  # An earlier run's tables must not pass for this one's.
        earlier += [out / name for name in over_time]
    with replacing_in(out) as draft:
        for name, table in over_time.items():
            if table is not None:
                _write_csv(table, draft / name)
        scores = comparison.scores()
        _write_csv(scores, draft / SCORES)
        _write_csv(comparison.summary(), draft / SUMMARY)
        netcdf.save(_tree(comparison, scores), draft / RESULTS, "comparison")
        write_page(comparison_page(comparison), draft / REPORT, draft / FIGURES)
        stale = [path for path in earlier if not (draft / path.relative_to(out)).exists()]
    for path in stale:
        path.unlink(missing_ok=True)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    texts = [column for column in table if pd.api.types.infer_dtype(table[column]) == "string"]
    safe = {name: table[name].str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True) for name in texts}
    table.assign(**safe).to_csv(path, index=False)


def _tree(comparison: Comparison, scores: pd.DataFrame) -> xr.DataTree:
    """Groups are numbered, since a label could hold anything; each names its region in an attribute."""
    labels = {name: ("row", scores[name].to_numpy()) for name in scores if name != "score"}
    record = {"settings": comparison.settings, "versions": comparison.versions, "sha256": comparison.hashes}
    attrs = {name: json.dumps(value) for name, value in record.items()}
    attrs["announcements"] = json.dumps(comparison.announcements)
    tree = xr.DataTree(xr.Dataset({"score": ("row", scores["score"].to_numpy())}, labels, attrs))
    for index, result in enumerate(comparison.regions):
        parts = {"": result.headline, "_reweighted": result.reweighted, "_over_time": result.over_time}
        for suffix, evaluation in parts.items():
            if evaluation:
                group = evaluation.tree()
                group.attrs = {**group.attrs, "region": result.region.name}
                tree[f"region_{index}{suffix}"] = group
    return tree
