"""A model whose weights are fitted."""

from dataclasses import dataclass

from ..core.errors import InputError
from ..fit.solve import Ridge
from ..rdm.rdms import RDMs, check_rdms


@dataclass(frozen=True)
class Reweighted:
    """A model that is a fitted, non-negative sum of RDMs along the axis `over` (by default their last).

    It is scored on conditions that its fit did not see, with weights from the other participants,
    or with `own_weights` from each participant alone. `ridge` adds a penalty.
    """

    rdms: RDMs
    over: str | None = None
    ridge: Ridge | None = None
    own_weights: bool = False

    def __post_init__(self) -> None:
        check_rdms("Reweighted's rdms", self.rdms)
        if self.ridge is not None and not isinstance(self.ridge, Ridge):
            raise InputError(f"ridge must be None or Ridge(...); got {self.ridge!r}.")
