"""The thresholds that select a region's voxels, as the library and study files both state them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

Share = Annotated[float, Field(ge=0, lt=1)]


class RegionRules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    min_r: Share = 0.2
    """Of the polar-angle map."""
    min_r2: Share = 0.1
    """Of the pRF."""
    sigmas: NonNegativeFloat = 2.0
    """How far out a pRF must lie inside its part of the field."""
    min_t: float = 1.65
    """Of each localiser contrast. The default is a one-sided p of 0.05."""
