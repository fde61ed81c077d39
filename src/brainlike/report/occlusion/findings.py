"""What an occlusion study found: all that its report and files are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...rdm.rdms import RDMs
from ..page import Block


@dataclass(frozen=True)
class Findings:
    region_parts: Mapping[str, tuple[str, str]]
    """Each region's area and part of the field."""
    rdms: RDMs
    """(subject, region), over all runs."""
    splits: int
    voxels: pd.DataFrame
    """Of everyone's regions, with `subject`."""
    coverage: Sequence[Block]
    fmri_methods: Sequence[str]
    example: np.ndarray
    networks: Sequence[Mapping[str, Any]]
    """`network`, `images`, `fitted_on`, `batch_statistics`, `input_width` and `taps`."""
    controls: Mapping[str, str]
    """Each one's kind."""
    completions: Mapping[str, Sequence[Any]]
    """By network: inputs, outputs, targets and the scenes' names."""
    patches: Mapping[str, Mapping[str, np.ndarray]]
    published: Mapping[str, pd.DataFrame]
    """The tables of `published_tests`, with `scores` and `ceilings`."""
    headline: Mapping[str, pd.DataFrame]
    """The tables of `network_differences`."""
    settings: Mapping[str, Any]
    versions: Mapping[str, str]
    hashes: Mapping[str, str]
    announcements: Sequence[str]
    notes: Sequence[str]

    @cached_property
    def taps(self) -> pd.DataFrame:
        """A row for each layer of the networks that the study file names."""
        rows, degrees = [], self.settings["field"]["size"][0]
        for one in self.networks:
            for tap in one["taps"]:
                pixels = tap["field_pixels"] or np.nan
                field = {
                    "field_pixels": pixels,
                    "field_degrees": pixels * degrees / (one["input_width"] or 1),
                }
                rows.append(
                    {"network": one["network"], **tap, "blind_in": ", ".join(tap["blind_in"]), **field}
                )
        return pd.DataFrame(rows)

    @property
    def tested(self) -> list[str]:
        """The networks that are no controls."""
        return [one["network"] for one in self.networks if one["network"] not in self.controls]


def by(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """Its parts, in their order."""
    return {str(name): own for name, own in table.groupby(column, sort=False)}
