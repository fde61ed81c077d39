"""The page of a comparison."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ..page import Block, Page, Section, bullets, provenance, sections_of
from ..wording import counted
from . import factors, geometry, scores
from .answer import findings, notes, scope
from .findings import Comparison
from .methods import methods


def _answer(comparison: Comparison) -> Iterator[Block]:
    yield from findings(comparison)
    yield scope(comparison)
    yield (
        "The best layer is the one with the highest mean score. For the held-out score, the layer is chosen "
        "on other participants (with one participant, on other images). The tests allow for every layer that "
        "could have been chosen, so they can disagree with the intervals. A difference that is not reliable "
        "may still exist."
    )


_SECTIONS: dict[str, Callable[[Comparison], Iterable[Block]]] = {
    "Answer": _answer,
    "Notes": lambda comparison: bullets(notes(comparison)),
    "Networks": scores.network_blocks,
    "Scores by layer": scores.layer_blocks,
    "Reweighted layers": scores.reweighted_blocks,
    "Control models": factors.control_blocks,
    "Contrasts": factors.contrast_blocks,
    "Time courses": scores.time_blocks,
    "RDMs": geometry.rdm_blocks,
    "MDS": geometry.mds_blocks,
}


def comparison_page(comparison: Comparison, further: Sequence[Section] = ()) -> Page:
    """`further` sections, such as a searchlight's, follow the results."""
    title = (
        f"{counted(len(comparison.networks), 'network')} against "
        f"{counted(len(comparison.regions), 'brain region')}, on {comparison.n_images} images"
    )
    closing = [
        Section("Methods", methods(comparison)),
        Section("Provenance", provenance(comparison.settings, comparison.hashes, comparison.versions)),
    ]
    return Page(title, comparison.announcements, [*sections_of(comparison, _SECTIONS), *further, *closing])
