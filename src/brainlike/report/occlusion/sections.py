"""The page of an occlusion study."""

from collections.abc import Callable, Iterable

from ..page import Block, Page, bullets, provenance, sections_of
from . import headline, networks, published
from .findings import Findings
from .methods import methods

_SECTIONS: dict[str, Callable[[Findings], Iterable[Block]]] = {
    "Answer": headline.answer_blocks,
    "Notes": lambda found: bullets(found.notes),
    "Differences that generalise": headline.headline_blocks,
    "The networks": networks.network_blocks,
    "Components, as published": published.sweep_blocks,
    "Networks, as published": published.network_blocks,
    "Layers, as published": published.layer_blocks,
    "Receptive fields": networks.field_blocks,
    "Controls": headline.control_blocks,
    "The regions": networks.brain_blocks,
    "Methods": methods,
    "Provenance": lambda found: provenance(found.settings, found.hashes, found.versions, folded=True),
}


def occlusion_page(found: Findings) -> Page:
    sections = sections_of(found, _SECTIONS)
    return Page(
        "Which network fills in an occluded scene as visual cortex does?", found.announcements, sections
    )
