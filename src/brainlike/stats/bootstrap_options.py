"""The options that every public bootstrap takes, checked."""

from collections.abc import Sequence

from ..core.columns import as_names
from ..core.errors import InputError, check_choice, check_count
from ..core.limits import MOST_DRAWS
from ..rdm.rdms import RDMs
from ..rdm.scoring import METHODS
from .bootstrap import LEAST_CONDITIONS, LEAST_DRAWS, Population


def check_bootstrap(method: str, n_boot: int, seed: int) -> None:
    check_choice("method", method, METHODS)
    check_count("n_boot", n_boot, LEAST_DRAWS, MOST_DRAWS)
    check_count("seed", seed, 0)


def population_of(brain: RDMs, generalize: str | Sequence[str]) -> Population:
    factors = as_names(generalize or "")  # Naming nothing is refused below.
    for factor in factors:
        check_choice("generalize", factor, ("subject", "condition"))
    n_subjects, n_conditions = brain.sizes.get("subject", 1), len(brain.conditions)
    if "subject" in factors and n_subjects < 2:
        raise InputError(
            "Generalising over participants needs a 'subject' axis with at least 2 of them; got 1. "
            "For one participant, use generalize='condition'."
        )
    if "condition" in factors and n_conditions < LEAST_CONDITIONS:
        raise InputError(
            f"Generalising over conditions needs at least {LEAST_CONDITIONS} of them; got {n_conditions}. "
            "For a test about these conditions only, use generalize='subject'."
        )
    return Population(
        n_subjects if "subject" in factors else None, n_conditions if "condition" in factors else None
    )
