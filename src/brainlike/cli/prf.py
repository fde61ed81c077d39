"""`brainlike prf`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from .. import __version__
from ..core.errors import InputError
from .printing import show

_WELL_FITTED = 0.1


def prf(
    context: Context,
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One participant's mapping runs.")],
    apertures: Annotated[
        list[Path],
        Option(metavar="DIR|NPY", help="A frame for each volume. Give it once, or once for each run."),
    ],
    field: Annotated[
        tuple[float, float], Option(metavar="W H", help="An aperture's whole extent in degrees.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the maps go.")],
    mask: Annotated[Path | None, Option(metavar="FILE", help="[default: every voxel with a signal]")] = None,
    label: Annotated[str | None, Option(help="One region of an atlas or VOI file given as the mask.")] = None,
    wedge: Annotated[
        list[int] | None, Option(metavar="N", help="Map polar angle from the Nth run. Repeat for more.")
    ] = None,
    conditions: Annotated[int, Option(help="Polar angles to tell apart.")] = 8,
    tr: Annotated[float | None, Option(help="Seconds.  [default: the sidecar's or the header's]")] = None,
    drop: Annotated[int, Option(help="First volumes to leave out. They still need apertures.")] = 0,
    highpass: Annotated[float, Option(help="Hz; 0 removes only the mean.")] = 1 / 128,
    smooth: Annotated[float, Option(metavar="MM", help="Full width at half maximum of a Gaussian.")] = 0,
    hrf: Annotated[str, Option(metavar="spm|glover", help="The haemodynamic response.")] = "spm",
    delay: Annotated[float | None, Option(help="Seconds to shift the HRF by.  [default: fitted]")] = None,
    scale: Annotated[bool, Option(help="To percent of each voxel's mean in the run.")] = True,
) -> None:
    """Fit Gaussian population receptive fields, and write NIfTI maps."""
    from ..brain.fmri.pipeline import read_scans
    from ..brain.fmri.prf_maps import apertures_by_run, retinotopic_maps
    from ..core.atomic import replacing_in
    from ..stimuli.apertures import read_apertures
    from ..stimuli.field import Screen
    from ..stimuli.sets import check_free

    names = "x", "y", "sigma", "eccentricity", "angle", "gain", "r2", "polar_angle", "polar_r"
    check_free(out, [*(f"{name}.nii.gz" for name in names), "prf.json"])
    screen, wedges = Screen(*field), sorted(set(wedge or ()))
    if len(apertures) not in (1, len(runs)):
        raise InputError(f"Give --apertures once, or once for each of the {len(runs)} runs.")
    if wedges and not 1 <= wedges[0] <= wedges[-1] <= len(runs):
        raise InputError(f"--wedge is a run's place in the list, from 1 to {len(runs)}.")
    if label and not mask:
        raise InputError("--label goes with --mask.")
    frames = [read_apertures(path) for path in apertures]
    region = int(label) if label and label.isdecimal() else label
    steps = {"tr": tr, "drop": drop, "highpass": highpass or False, "hrf": hrf, "scale": scale}
    steps["smooth"] = smooth or False
    scans = read_scans(runs, mask=mask, label=region, stimulus=None, **steps)  # type: ignore[arg-type]
    own = frames if len(frames) > 1 else apertures_by_run(frames[0], scans.runs)
    maps = retinotopic_maps(
        scans, own, screen, wedges=[place - 1 for place in wedges], conditions=conditions, delay=delay
    )
    record = {
        "brainlike": __version__,
        **context.params,
        "steps": scans.steps + maps.steps,
        "notes": maps.notes,
        "delay": maps.delay,
    }
    with replacing_in(out) as draft:
        for name, image in maps.images().items():
            image.to_filename(draft / f"{name}.nii.gz")
        (draft / "prf.json").write_text(json.dumps(record, indent=2, default=str) + "\n")
    good = (maps.table["r2"] >= _WELL_FITTED).sum()
    show(
        f"{good:,} of {maps.mask.count:,} voxels reach an R² of {_WELL_FITTED}, with the HRF delayed by "
        f"{maps.delay:g} s. The maps are in {out}"
    )
