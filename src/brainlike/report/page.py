"""One self-contained HTML page, made of sections that any study can supply."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import style
from matplotlib.figure import Figure

from ..core.progress import progress
from ..plot.export import export

Found = TypeVar("Found")


@dataclass(frozen=True)
class Finding:
    """A conclusion about one thing, and the sentences that support it."""

    about: str
    conclusion: str
    support: Sequence[str]


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    draw: Callable[[Figure], object]


Block = str | Finding | Bullets | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    announcements: Sequence[str]
    sections: Sequence[Section]


def sections_of(found: Found, makers: Mapping[str, Callable[[Found], Iterable[Block]]]) -> list[Section]:
    """`makers` gives, by title, the function that makes a section's blocks."""
    return [Section(title, list(blocks(found))) for title, blocks in makers.items()]


def bullets(lines: Sequence[str]) -> list[Block]:
    """Nothing, if there are no lines."""
    return [Bullets(lines)] if lines else []


def as_text(page: Page) -> str:
    """The announcements and the sentences of the first section."""
    lines = [
        f"{block.about}: {block.conclusion}. {' '.join(block.support)}"
        if isinstance(block, Finding)
        else block
        for block in page.sections[0].blocks
        if isinstance(block, str | Finding)
    ]
    return "\n\n".join([*page.announcements, *lines])


def provenance(
    settings: Mapping[str, Any], hashes: Mapping[str, str], versions: Mapping[str, str], folded: bool = False
) -> list[Block]:
    rows = [(key, json.dumps(value, ensure_ascii=False)) for key, value in settings.items()]
    return [
        Table("Settings", ["Setting", "Value"], rows),
        Table("Inputs", ["Input", "SHA-256"], list(hashes.items()), folded),
        f"Versions: {', '.join(f'{name} {version}' for name, version in versions.items())}.",
    ]


def write_page(page: Page, path: Path, figures: Path) -> None:
    """Write the page, and each of its pictures into the folder `figures` too."""
    sections = [section for section in page.sections if section.blocks]
    pictures = [block for section in sections for block in section.blocks if isinstance(block, Picture)]
    figures.mkdir(exist_ok=True)
    drawn = {}
    with progress("Drawing figures", len(pictures)) as advance, style.context("default"):
        for number, picture in enumerate(pictures, 1):
            figure = Figure()
            picture.draw(figure)
            slug = "-".join(re.findall("[a-z0-9]+", picture.name.lower()))[:60]
            svg = export(figure, figures, f"{number:02d}-{slug}")
            drawn[picture] = {"number": number, "svg": base64.b64encode(svg.read_bytes()).decode()}
            advance(1)
    templates = Environment(
        loader=PackageLoader("brainlike.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    html = templates.get_template("page.html").render(page=page, sections=sections, drawn=drawn)
    path.write_text(html, encoding="utf-8")
