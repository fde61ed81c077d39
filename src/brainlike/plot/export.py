"""Figures as SVG and PNG files that are the same on every run, and that can be told from anyone else's."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI, _HEADER_BYTES = 150, 2000


def _mark(path: Path) -> str:
    return f"brainlike figure {path.stem}."


def export(figure: "Figure", folder: Path, name: str) -> Path:
    """Write `name.svg`, whose text stays editable, and `name.png`. Returns the first."""
    from matplotlib import rc_context  # A cached study needs `is_exported` alone.

    svg, png = folder / f"{name}.svg", folder / f"{name}.png"
    if engine := figure.get_layout_engine():  # Otherwise each format would lay it out and draw it twice.
        figure.set_dpi(_DPI)  # Text's length depends on it, and long labels would be cut off.
        engine.execute(figure)
        figure.set_layout_engine(None)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(svg, dpi=_DPI, metadata={"Creator": _mark(svg), "Date": None})
        figure.savefig(png, dpi=_DPI, metadata={"Software": _mark(png)}, pil_kwargs={"compress_level": 2})
    return svg


def is_exported(path: Path) -> bool:
    """Whether `export` wrote this file under this name. A renamed copy is the user's own."""
    if path.suffix not in (".svg", ".png") or not path.is_file():
        return False
    with path.open("rb") as file:
        return _mark(path).encode(errors="replace") in file.read(_HEADER_BYTES)
