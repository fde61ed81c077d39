"""The command line. It only parses arguments; each command imports its work when it runs."""

import atexit
import gc
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .. import __version__
from ..core.errors import InputError, listing
from ..studies.settings import BrainFile, CompareStudy, NetworkChoice
from .train import train

if TYPE_CHECKING:
    from ..report.comparison import Comparison

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"brainlike {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Does a neural network see as the brain does?"""


@app.command()
def compare(
    images: Annotated[Path, Option(metavar="DIR", help="The stimuli; each file's stem names a condition.")],
    brain: Annotated[
        list[str],
        Option(metavar="FILE[:KEY]", help="Brain RDMs. With no key, each set is a region. Repeat for more."),
    ],
    network: Annotated[list[str], Option(metavar="NAME", help="A timm name. Repeat for more.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the report, tables and figures go.")],
    layers: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]A,B", help="Layer names or patterns, for all networks or for one."),
    ] = None,
    method: Annotated[
        str, Option(help="spearman, pearson, rho-a, tau-a, cosine, whitened-cosine or whitened-pearson.")
    ] = CompareStudy.method,
    metric: Annotated[
        str, Option(help="The layers' dissimilarity: correlation, cosine or sqeuclidean.")
    ] = CompareStudy.metric,
    conditions: Annotated[
        Path | None, Option(metavar="FILE", help="The order of unlabelled rows, one image name per line.")
    ] = None,
    dims: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Axis names, such as subject,time. Once, or once for each --brain."),
    ] = None,
    n_boot: Annotated[int, Option(help="Bootstrap draws.")] = CompareStudy.n_boot,
    seed: Annotated[int, Option(help="The seed of the draws.")] = CompareStudy.seed,
) -> None:
    """Score networks against brain RDMs, and write a report."""
    files, choices = _brain_files(brain, dims or [""]), _network_choices(network, layers or [])
    from ..studies.compare import run_compare

    study = CompareStudy(images, files, choices, conditions, method, metric, n_boot, seed)
    _show_answer(run_compare(study, out), out)


@app.command()
def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="The data set: objects92.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="Where its images and RDMs go.")],
) -> None:
    """Download a public data set, ready for compare."""
    from ..studies import fetch as data_sets

    print(f"Wrote {name} to {data_sets.fetch(name, folder)}; CREDIT.txt there says whom to cite.")


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where it all goes.")] = Path("brainlike-demo"),
) -> None:
    """Run compare on simulated participants, with no download."""
    from ..studies.demo import run_demo

    _show_answer(run_demo(out), out)


app.command()(train)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def split_key(text: str) -> tuple[Path, str | None]:
    """A key follows the file's extension, which tells its colon from a drive's."""
    match = re.fullmatch(r"(.+?\.\w+):([^/\\]+)", text)
    return (Path(match[1]), match[2]) if match and not Path(text).is_file() else (Path(text), None)


def _brain_files(files: list[str], dims: list[str]) -> list[BrainFile]:
    if len(dims) not in (1, len(files)):
        raise InputError(f"Give --dims once, or once for each --brain; got {len(dims)} for {len(files)}.")
    return [
        BrainFile(*split_key(file), _names(dims[index % len(dims)]) or None)
        for index, file in enumerate(files)
    ]


def _network_choices(networks: list[str], layers: list[str]) -> list[NetworkChoice]:
    wanted: dict[str, list[str]] = {name: [] for name in networks}
    for text in layers:
        owner, _, names = text.rpartition("=")
        if owner and owner not in wanted:
            raise InputError(f"--layers {text}: {owner!r} is not among the networks, {listing(networks)}.")
        if not _names(names):
            raise InputError(f"--layers {text!r} names no layer.")
        for name in [owner] if owner else wanted:
            wanted[name] += _names(names)
    return [NetworkChoice(name, wanted[name] or None) for name in networks]


def _show_answer(comparison: "Comparison", out: Path) -> None:
    from ..report.answer import as_text
    from ..studies.outputs import REPORT

    text = f"{as_text(comparison)}\n\nReport: {out / REPORT}"
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    _say("Warning", message)


def main(arguments: Sequence[str] | None = None) -> None:
    # Importing torch makes a million lasting objects; searching them for garbage would cost seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="brainlike")
        except (InputError, OSError) as error:
            named = isinstance(error, OSError) and error.filename
            _say("Error", f"{error.filename}: {error.strerror}." if named else error)  # type: ignore[union-attr]
            sys.exit(1)
