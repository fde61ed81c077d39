"""A searchlight's files, its rows of `searchlight.csv`, and its section of the report."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import nibabel
import numpy as np
import pandas as pd

from ...brain.maps import Maps
from ...core.paths import file_name
from ...plot.slices import Volume
from ...rdm.scoring import METHODS
from ...report.compare.searchlight import SearchlightResult
from ...report.wording import ALPHA, attributed
from ..outputs import MAPS, map_file
from .searchlight_steps import Group, Searched

_GROUP_FILES = {"mean": "group_mean", "t": "group_t", "p": "group_p_corrected"}


@dataclass(frozen=True)
class Written:
    result: SearchlightResult
    table: pd.DataFrame
    files: dict[str, bytes]


def written(
    name: str,
    prefix: str,
    each: Mapping[str, Searched],
    group: Group,
    by: str | None,
    radius_mm: float,
    metric: str,
    method: str,
) -> Written:
    key = next(iter(each.values())).key
    level = f", {by} " + key["level"] if by else ""
    key = key.assign(title=key["network"] + ", layer " + key["layer"] + level)
    stems = {f"sub-{subject}": one.maps for subject, one in each.items()}
    stems |= {_GROUP_FILES[kind]: maps for kind, maps in group.maps.items()}
    paths = {stem: f"{MAPS}/{prefix}{file_name(stem)}.nii.gz" for stem in stems}
    titles = key["title"].tolist()
    files = {paths[stem]: map_file(maps.image(titles), paths[stem]) for stem, maps in stems.items()}

    rows = [_peaks(one.maps, key).assign(subject=who, file=paths[f"sub-{who}"]) for who, one in each.items()]
    mean, p = group.maps.get("mean"), group.maps.get("p")
    if mean:
        peaks = _peaks(mean, key).assign(subject="", file=paths["group_mean"])
        if p:
            peaks = peaks.assign(
                significant=(p.values <= np.float32(ALPHA)).sum(0), p=np.fmin.reduce(p.values)
            )
        rows.insert(0, peaks)
    else:
        peaks = pd.concat(rows, ignore_index=True)
    if not mean and len(each) > 1:
        peaks["title"] = "participant " + peaks["subject"] + ", " + peaks["title"]
    rivals = ["network", "level"] if mean or len(each) == 1 else ["subject"]
    best = peaks.loc[peaks.dropna(subset="peak").groupby(rivals, sort=False)["peak"].idxmax()]
    shown = {
        row["title"]: _volume(mean or each[row["subject"]].maps, p, row["volume"])
        for row in best.to_dict("records")
    }

    notes = attributed({subject: one.notes for subject, one in each.items()})
    result = SearchlightResult(
        *(name, radius_mm, metric, METHODS[method].title, len(each), peaks, shown),
        n_voxels=mean.mask.count if mean else None,
        n_permutations=group.n_permutations,
        notes=[*group.notes, *notes],
    )
    table = pd.concat(rows, ignore_index=True).assign(source=name).rename(columns={"p": "p_corrected"})
    if p:
        table["significant"] = table["significant"].astype("Int64")
    first = ["source", "file", "volume", "subject"]
    rest = [column for column in table if column not in (*first, "title", *["level"] * (not by))]
    return Written(result, table[first + rest], files)


def _peaks(maps: Maps, key: pd.DataFrame) -> pd.DataFrame:
    """Each volume's highest score, and where it is."""
    peak, places = maps.peaks()
    return key.assign(volume=range(len(key)), peak=peak, **dict(zip("xyz", places.T, strict=True)))


def _volume(scores: Maps, p: Maps | None, index: int) -> Volume:
    def upright(maps: Maps) -> nibabel.Nifti1Image:
        image = replace(maps, values=maps.values[:, [index]]).image([""])
        return nibabel.as_closest_canonical(image)

    image = upright(scores)
    marked = np.asarray(upright(p).dataobj)[..., 0] <= np.float32(ALPHA) if p else None
    return Volume(np.asarray(image.dataobj)[..., 0], image.affine * scores.space.millimetres, marked)
