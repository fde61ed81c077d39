"""The page of a masking study."""

from collections.abc import Callable, Iterable

from ..page import Block, Page, bullets, provenance, sections_of
from . import behaviour, headline, published
from .findings import Findings
from .methods import methods

_SECTIONS: dict[str, Callable[[Findings], Iterable[Block]]] = {
    "Answer": headline.answer_blocks,
    "Notes": lambda found: bullets(found.notes),
    "The effects over time": headline.effect_blocks,
    "Stimuli": behaviour.stimulus_blocks,
    "Behaviour": behaviour.behaviour_blocks,
    "Depth, as published": published.depth_blocks,
    "Masking, as published": published.state_blocks,
    "Layers, as published": published.layer_blocks,
    "Controls": headline.control_blocks,
    "EEG quality": lambda found: found.eeg_quality,
    "Methods": methods,
    "Provenance": lambda found: provenance(found.settings, found.hashes, found.versions, folded=True),
}


def masking_page(found: Findings) -> Page:
    sections = sections_of(found, _SECTIONS)
    return Page("Do deeper networks explain what masking takes away?", found.announcements, sections)
