"""What each row of a trial table shows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.labels import encode
from ..core.tables import Table, match_images


def shown_names(table: Table, column: str, ignore: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """What each row shows, and whether it is kept. To ignore `n/a` is to ignore empty cells."""
    ignored = ["" if name.casefold() == "n/a" else name for name in ignore]
    names = np.array(table.text(column, optional="" in ignored))
    return names, ~np.isin(names, ignored)


def trial_labels(
    table: Table,
    labels: Mapping[str, str],
    *,
    stimulus: str,
    run: str | None,
    ignore: Sequence[str],
    conditions: Mapping[str, str],
    by: str | None,
) -> pd.DataFrame:
    """Each trial's `image`, `condition` ('' if it is ignored), `run` and `level`. `labels` are the file's."""
    names, kept = shown_names(table, stimulus, ignore)
    trials = pd.DataFrame({"image": "", "condition": "", "run": "", "level": ""}, range(len(table)))
    if not kept.any():
        return trials
    used = table.rows(np.flatnonzero(kept))
    images = list(conditions)
    named = set(names[kept].tolist())
    are_conditions = named <= set(conditions.values())
    if are_conditions and (both := [name for name in images if name in named and conditions[name] != name]):
        raise InputError(
            f"{table.source}: {both[0]!r} could be a condition, or the image of that name, whose condition "
            f"is {conditions[both[0]]!r}; give the conditions other names."
        )
    if are_conditions and not named <= set(images):
        trials.loc[kept, "condition"] = names[kept]
    else:
        try:
            shown = [images[index] for index in match_images(used, stimulus, images)]
        except InputError as error:
            raise InputError(f"{error} List trials that show no stimulus under ignore.") from error
        trials.loc[kept, "image"] = shown
        trials.loc[kept, "condition"] = [conditions[image] for image in shown]
    runs = encode(used.text(run))[1] if run else np.zeros(len(used), int)
    trials.loc[kept, "run"] = [repr([*labels.values(), int(one)]) for one in runs]
    if by:
        trials.loc[kept, "level"] = [labels[by]] * len(used) if by in labels else used.text(by)
    return trials
