"""Time courses as MNE objects."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ...core.errors import InputError

if TYPE_CHECKING:
    import mne


def to_evoked(scores: xr.DataArray) -> "mne.Evoked":
    """Scores over `time`, in seconds, as an `mne.Evoked` with a `misc` channel for each time course.

    Participants are averaged, and counted in `nave`; select one first for theirs alone. A channel's
    name joins its labels on the other axes.
    """
    import mne

    if not isinstance(scores, xr.DataArray) or "time" not in scores.dims:
        raise InputError("to_evoked needs a DataArray with a 'time' axis, such as compare gives over time.")
    times = scores["time"].values
    if times.dtype.kind != "f" or len(times) < 2:
        raise InputError(
            "to_evoked needs two or more times in seconds, not sample numbers; set them with "
            "scores.assign_coords(time=...)."
        )
    step = float(times[-1] - times[0]) / (len(times) - 1)
    if step <= 0 or not np.allclose(np.diff(times), step, rtol=1e-3, atol=0):
        raise InputError("An mne.Evoked needs times that rise in even steps.")
    mean = (scores.mean("subject") if "subject" in scores.dims else scores).transpose(..., "time")
    labels = product(*(mean[dim].values.tolist() for dim in mean.dims[:-1]))
    names = [" ".join(map(str, one)) or str(scores.name or "score") for one in labels]
    info = mne.create_info(names, round(1 / step, 6), "misc")
    values = np.array(mean.values, dtype=np.float64).reshape(len(names), -1)
    evoked = mne.EvokedArray(values, info, nave=scores.sizes.get("subject", 1), verbose=False)
    # The constructor would round the first time to a whole sample.
    return evoked.shift_time(float(times[0]), relative=False)
