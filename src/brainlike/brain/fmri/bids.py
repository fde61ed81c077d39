"""Where BIDS and fMRIPrep keep runs, and the files that go with each."""

from pathlib import Path

from ...core.errors import InputError, listing
from ..bids import inherited, patterns_in, stem


def descriptions(bold: Path) -> list[Path]:
    """Its JSON files, the one that counts most first."""
    own = bold.absolute().with_name(f"{stem(bold)}.json")
    return [path for path in dict.fromkeys([own, *inherited(bold, "bold", "bold.json")]) if path.is_file()]


def events_of(bold: Path) -> Path | None:
    """Beside the run, or in the data set among whose `derivatives` the run lies."""
    parts = bold.absolute().parts
    places = [bold]
    if "derivatives" in parts:
        at = len(parts) - 1 - parts[::-1].index("derivatives")
        places.append(Path(*parts[:at], *(part for part in parts[at:] if _is_level(part))))
    return next((path for place in places for path in inherited(place, "bold", "events.tsv")), None)


def _is_level(name: str) -> bool:
    return name == "func" or name.startswith(("sub-", "ses-"))


def confounds_of(bold: Path) -> Path | None:
    endings = ("desc-confounds_timeseries.tsv", "desc-confounds_regressors.tsv")
    return next((path for ending in endings for path in inherited(bold, "bold", ending)), None)


def is_fmriprep(bold: Path) -> bool:
    return stem(bold).endswith("_desc-preproc_bold")


def sidecars(bold: Path) -> list[Path]:
    if not bold.name.lower().endswith((".nii", ".nii.gz")):
        return []
    return [*descriptions(bold), *filter(None, [events_of(bold), confounds_of(bold)])]


def runs_in(folder: Path, task: str | None, space: str | None) -> str:
    """The pattern of the runs' names in a BIDS data set or an fMRIPrep folder."""
    patterns = list(patterns_in(folder, ("_bold.nii", "_bold.nii.gz")))
    patterns = [pattern for pattern in patterns if is_fmriprep(Path(pattern))] or patterns
    if not patterns:
        raise InputError(f"{folder}: holds no BIDS run (sub-*_bold.nii or .nii.gz).")
    wanted = {f"{key}-{label}" for key, label in (("task", task), ("space", space)) if label}
    chosen = [pattern for pattern in patterns if wanted <= set(Path(pattern).name.split("_"))]
    if len(chosen) != 1:
        fault = "several kinds of run" if chosen else f"no run with {listing(sorted(wanted))}"
        raise InputError(
            f"{folder}: holds {fault}; choose by task and space, or name one: {listing(chosen or patterns)}."
        )
    return chosen[0]
