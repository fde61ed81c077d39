"""The keys of study files that describe a stimulus table."""

from typing import Literal

from .fields import File, Labels, Section


class StimulusTable(Section):
    """The table with the options of `read_table`, and its column of images."""

    table: File
    columns: Labels | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    image: str = "image"
