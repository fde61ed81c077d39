"""Which taps there are: their networks, sections and mirror images."""

import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from ..core.columns import check_columns
from ..core.errors import InputError, check_choice
from ..core.labels import as_labels, check_unique

ENCODER, DECODER = "spatial encoder", "spatial decoder"
_COLUMNS = ["network", "layer", "section", "mirror", "control"]


def tap_table(
    networks: Mapping[str, Sequence[str] | Mapping[str, str]], *, controls: Collection[str] = ()
) -> pd.DataFrame:
    """A row for each tap: its `network`, `layer`, `section`, `mirror` and whether it is of a `control`.

    Each network gives its layers' names, or a mapping from them to sections, such as an inpainter's
    `groups`. The `mirror` of `decoder_{k+1}` is `encoder_k`, whose map has the same size; for other
    names, fill in that column.
    """
    controls = [controls] if isinstance(controls, str) else controls
    for name in controls:
        check_choice("controls", name, networks)
    rows = []
    for network, layers in networks.items():
        names = as_labels(layers, f"The layers of {network!r}")
        sections = layers.values() if isinstance(layers, Mapping) else [""] * len(names)
        for layer, section in zip(names, sections, strict=True):
            decoder = re.fullmatch(r"decoder_(\d+)", layer)
            mirror = f"encoder_{int(decoder[1]) - 1}" if decoder else ""
            rows.append((network, layer, section, mirror if mirror in names else "", network in controls))
    return checked_taps(pd.DataFrame(rows, columns=_COLUMNS))


def checked_taps(taps: pd.DataFrame) -> pd.DataFrame:
    """A copy with text labels, in which an empty cell is no section or no mirror."""
    if not isinstance(taps, pd.DataFrame) or taps.empty:
        raise InputError("taps must be a table from tap_table, with at least one row.")
    check_columns(taps, _COLUMNS)
    table = pd.DataFrame(
        {name: as_labels(taps[name].astype(object).fillna(""), name) for name in _COLUMNS[:-1]}
    )
    known = list(zip(table["network"], table["layer"], strict=True))
    check_unique(known, "The taps")
    for network, mirror in zip(table["network"], table["mirror"], strict=True):
        if mirror and (network, mirror) not in known:
            raise InputError(f"The mirror {mirror!r} is not a layer of {network!r}.")
    return table.assign(control=taps["control"].to_numpy(bool))
