"""`brainlike compare`: a study file's settings, as options."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..core.errors import InputError, listing
from .options import comma_list
from .printing import show


def compare(
    images: Annotated[Path, Option(metavar="DIR", help="The stimuli; each file's stem names a condition.")],
    brain: Annotated[
        list[str],
        Option(
            metavar="FILE[:KEY]",
            help="Brain RDMs; 'sub-*.mat', in quotes, is a file for each participant. With no key, each set "
            "is a region. Repeat for more.",
        ),
    ],
    network: Annotated[
        list[str], Option(metavar="NAME", help="A timm name, a checkpoint or features. Repeat for more.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the report, tables and figures go.")],
    layers: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]A,B", help="Layer names or patterns, for all networks or for one."),
    ] = None,
    method: Annotated[
        str | None,
        Option(help="spearman (default), pearson, rho-a, tau-a, cosine, whitened-cosine, whitened-pearson."),
    ] = None,
    metric: Annotated[
        str | None, Option(help="The layers' dissimilarity: correlation (default), cosine or sqeuclidean.")
    ] = None,
    conditions: Annotated[
        Path | None, Option(metavar="FILE", help="The order of unlabelled rows, one image name per line.")
    ] = None,
    dims: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Axis names, such as subject,time. Once, or once for each --brain."),
    ] = None,
    n_boot: Annotated[int | None, Option(help="Bootstrap draws (1000).")] = None,
    seed: Annotated[int | None, Option(help="The seed of the draws (0).")] = None,
) -> None:
    """Score networks against brain RDMs, and write a report."""
    table = _given(
        study="compare",
        images=images,
        brain=_brain_files(brain, dims or [""]),
        networks=_networks(network, layers or []),
        order=conditions,
        method=method,
        metric=metric,
        n_boot=n_boot,
        seed=seed,
    )
    from ..studies.runner import run_settings, settings_from

    show(run_settings(settings_from(table, Path()), out))


def _given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def split_key(text: str) -> tuple[Path, str | None]:
    """A key follows the file's extension, which tells its colon from a drive's."""
    match = re.fullmatch(r"(.+?\.\w+):([^/\\]+)", text)
    return (Path(match[1]), match[2]) if match and not Path(text).is_file() else (Path(text), None)


def _brain_files(files: list[str], dims: list[str]) -> list[dict[str, Any]]:
    if len(dims) not in (1, len(files)):
        raise InputError(f"Give --dims once, or once for each --brain; got {len(dims)} for {len(files)}.")
    from ..core.file_patterns import FilePattern

    return [
        _given(
            rdms=FilePattern(Path(), str(path)).per_participant().text,
            key=key,
            dims=comma_list(dims[index % len(dims)]) or None,
        )
        for index, (path, key) in enumerate(map(split_key, files))
    ]


def _networks(networks: list[str], layers: list[str]) -> list[dict[str, Any]]:
    wanted: dict[str, list[str]] = {name: [] for name in networks}
    for text in layers:
        owner, _, names = text.rpartition("=")
        if owner and owner not in wanted:
            raise InputError(f"--layers {text}: {owner!r} is not among the networks, {listing(networks)}.")
        if not comma_list(names):
            raise InputError(f"--layers {text!r} names no layer.")
        for name in [owner] if owner else wanted:
            wanted[name] += comma_list(names)
    return [_given(name=name, layers=wanted[name] or None) for name in networks]
