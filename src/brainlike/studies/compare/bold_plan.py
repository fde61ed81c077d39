"""The steps from a comparison's BOLD runs to betas."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..engine.steps import Step
from ..fmri_plan import fmri_participants
from ..fmri_settings import MaskFile
from ..participants import Roster
from .settings import Brain


class Fitted(NamedTuple):
    fits: Step
    masks: Step
    grid: Path


def bold_fits(
    key: str,
    brain: Brain,
    regions: Mapping[str, MaskFile],
    conditions: Mapping[str, str],
    by: str | None,
    roster: Roster,
    problems: list[str],
) -> dict[str, Fitted]:
    """By participant."""
    files, found = {f"masks.{name}": mask.file for name, mask in regions.items()}, {}
    for subject, one in fmri_participants(key, brain.scanned(), roster, problems, files).items():
        own = one.recordings[0].files
        masks = one.masks({name: (own[f"masks.{name}"], mask.label) for name, mask in regions.items()})
        found[subject] = Fitted(one.fits(masks, conditions, by), masks, one.grid)
    return found
