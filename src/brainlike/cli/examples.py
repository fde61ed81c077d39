"""Commands that supply data to try things on."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .printing import show


def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="The data set: objects92.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="Where its images and RDMs go.")],
) -> None:
    """Download a public data set, ready for compare."""
    from ..studies import fetch as data_sets

    show(f"Wrote {name} to {data_sets.fetch(name, folder)}; CREDIT.txt there says whom to cite.")


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where it all goes.")] = Path("brainlike-demo"),
) -> None:
    """Simulate and analyse two experiments, with no download."""
    from ..studies.demo import run_demo

    results = run_demo(out, show)
    for name, found in results.items():
        show(f"\nThe {name} study\n\n{found.answer}")
    show("\nReports:")
    for found in results.values():
        show(f"  {found.report}")
