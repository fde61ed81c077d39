"""What a comparison's plan knows of its stimuli."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Design:
    conditions: dict[str, str]
    """Of each image that takes part."""
    order: list[str]
    """The conditions as figures show them."""
    stated: list[str] | None
    """The order of an unlabelled file's rows, if it is not that of the image names."""
    sha256: str
    notes: list[str]
