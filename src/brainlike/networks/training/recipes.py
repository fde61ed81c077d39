"""The papers' training settings."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from ...core.errors import InputError, check_choice, check_count


@dataclass(frozen=True)
class Recipe:
    """Settings that are None do not apply to the job."""

    epochs: int
    batch_size: int
    """Images in one step, over all processes."""
    rate: float
    rate_step: float | None
    """Epochs after which the rate falls to a tenth; None keeps it constant."""
    momentum: float
    """SGD's momentum, or Adam's first beta."""
    weight_decay: float
    keep: str
    """The epoch whose weights are the result: the `last`, or the `best` on the validation images."""
    min_crop: float | None = None
    """The least share of an image's area in a random crop."""

    def rate_at(self, epoch: float) -> float:
        """The rate after this many epochs, whole or not."""
        if self.rate_step is None:
            return self.rate
        return self.rate * 0.1 ** math.floor(round(epoch / self.rate_step, 9))


RECIPES = {
    "classify": Recipe(150, 256, 0.1, 30, 0.9, 1e-4, "last", 0.08),
    "finetune": Recipe(40, 64, 0.001, 7, 0.9, 0, "best", 0.08),
    "inpaint": Recipe(5, 5, 2e-4, None, 0.5, 0, "last"),
}


def recipe_for(job: str, **changes: Any) -> Recipe:
    """The paper's recipe with the changes that are not None. The rate's steps scale with the epochs."""
    paper = RECIPES[job]
    given = {name: value for name, value in changes.items() if value is not None}
    recipe = replace(paper, **given)
    check_count("epochs", recipe.epochs, 1)
    check_count("batch_size", recipe.batch_size, 2)
    check_choice("keep", recipe.keep, ("last", "best"))
    numbers = {
        name: _number(name, given[name])
        for name in ("rate", "rate_step", "weight_decay", "min_crop")
        if name in given
    }
    if paper.rate_step and "rate_step" not in given:
        numbers["rate_step"] = paper.rate_step * int(recipe.epochs) / paper.epochs
    return replace(recipe, epochs=int(recipe.epochs), batch_size=int(recipe.batch_size), **numbers)  # type: ignore[arg-type]


def _number(name: str, value: Any) -> float:
    number = float(value) if isinstance(value, Real) else math.nan
    allowed, fits = {
        "weight_decay": ("of at least 0", number >= 0),
        "min_crop": ("above 0 and at most 1", 0 < number <= 1),
    }.get(name, ("above 0", number > 0))
    if not (fits and math.isfinite(number)):
        raise InputError(f"{name} must be a number {allowed}; got {value!r}.")
    return number
