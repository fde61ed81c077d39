"""Each participant's searchlight, and the group's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...brain.maps import Maps, Space
from ...brain.searchlight import searchlight_maps
from ...brain.volumes import Mask, check_same_grid, open_volumes, read_mask
from ...core.errors import InputError, listing
from ...core.labels import natural_sorted
from ...rdm.noise import Residuals
from ...rdm.rdms import RDMs
from ...rdm.scoring import METHODS
from ...rdm.searchlight import Voxels
from ...stats.clusters import LEAST_SUBJECTS
from ...stats.max_t import max_t_test
from ..participants import Recording
from .searchlight_plan import MASK
from .settings import TrialOptions
from .trials import participant_trials

if TYPE_CHECKING:
    from ...brain.fmri.fits import Fits


@dataclass(frozen=True)
class Searched:
    maps: Maps
    key: pd.DataFrame
    """Each volume's `network`, `layer` and `level`."""
    notes: list[str]


@dataclass(frozen=True)
class Group:
    maps: dict[str, Maps]
    """`mean`, and `t` and `p` if there is a test; none if there is no group."""
    n_permutations: int | None
    notes: list[str]


def of_betas(
    recordings: Sequence[Recording],
    options: TrialOptions,
    label: int | None,
    conditions: Mapping[str, str],
    by: str | None,
    **how: Any,
) -> Searched:
    trials, regions = participant_trials(recordings, options, {MASK: label}, conditions, by)
    patterns, noise = regions[MASK]
    path = recordings[0].files[f"masks.{MASK}"]
    where = read_mask(path, label), Space.of(open_volumes(path))
    return _search(patterns.values[..., 0], trials, noise, *where, by=by, **how)


def of_bold(fits: "Fits", grid: Path, conditions: Mapping[str, str], metric: str, **how: Any) -> Searched:
    from ..fmri_steps import trials_of

    where = fits.mask, Space.of(open_volumes(grid))
    return _search(*trials_of(fits, conditions), fits.noise_for(metric), *where, metric=metric, **how)


def _search(
    betas: np.ndarray,
    trials: pd.DataFrame,
    noise: np.ndarray | Residuals | None,
    mask: Mask,
    space: Space,
    *,
    by: str | None,
    layers: Mapping[str, RDMs],
    **options: Any,
) -> Searched:
    """`trials` has the `condition`, `run` and `level` of each row of betas (trial, voxel)."""
    residuals: Voxels | Residuals | None = None
    if isinstance(noise, Residuals):
        residuals = Residuals(Voxels.of(noise.values), noise.dof)
    elif noise is not None:
        residuals = Voxels.of(noise)
    used = trials[trials["condition"] != ""]
    parts, key, notes = [], [], []
    for level in natural_sorted(set(used["level"])):
        own = used[used["level"] == level]
        models = {name: rdms.sel(condition=sorted(set(own["condition"]))) for name, rdms in layers.items()}
        rows = Voxels.of(betas if len(own) == len(betas) else betas[own.index])
        maps, own_notes = searchlight_maps(
            rows, own["condition"], models, mask, space, runs=own["run"], residuals=residuals, **options
        )
        parts.append(maps.values.astype(np.float32))
        key += [(name, str(layer), level) for name, rdms in layers.items() for layer in rdms.coords["layer"]]
        notes += [f"{by} {level}: {note}" if by else note for note in own_notes]
    if not parts:
        raise InputError("Every trial is ignored.")
    table = pd.DataFrame(key, columns=["network", "layer", "level"])
    return Searched(Maps(np.hstack(parts), mask, space), table, notes)


def group(each: Mapping[str, Searched], metric: str, method: str, seed: int) -> Group:
    (first_name, first), *others = each.items()
    if not others:
        return Group({}, None, ["With one participant, the maps are not tested."])
    for name, other in others:
        if not other.key.equals(first.key):
            levels = [listing(one.key["level"].unique()) for one in (other, first)]
            raise InputError(
                f"Participant {name} has the levels {levels[0]}, but {first_name} has {levels[1]}."
            )
        try:
            check_same_grid(first.maps.mask, other.maps.mask)
        except InputError:
            why = f"participants {first_name} and {name} are on different grids"
            return Group({}, None, [f"There is no group map or test: {why}. Bring all into one space."])
    scored = [one.maps.mask.where(~np.isnan(one.maps.values).all(1)) for one in each.values()]
    shared = replace(scored[0], inside=np.all([mask.inside for mask in scored], axis=0))
    if not shared.count:
        return Group({}, None, ["There is no group map or test: no voxel has a score in every participant."])
    notes = []
    if lost := Mask.union(scored).count - shared.count:
        notes.append(
            f"{lost} voxels have a score in only some participants, and are not in the group's maps."
        )
    scores = np.stack([one.maps.on(shared) for one in each.values()])
    found, n_permutations = {"mean": scores.mean(0)}, None
    if len(each) < LEAST_SUBJECTS:
        notes.append(f"The group map is not tested: that needs at least {LEAST_SUBJECTS} participants.")
    elif not METHODS[method].centred and metric != "crossnobis":
        notes.append(
            f"The group map is not tested: {method} of {metric} distances is above zero for noise too."
        )
    else:
        test = max_t_test(scores, seed=seed)
        found, n_permutations = found | {"t": test.t, "p": test.p}, test.n_permutations
    maps = {name: Maps(values.astype(np.float32), shared, first.maps.space) for name, values in found.items()}
    return Group(maps, n_permutations, notes)
