"""The outputs of a comparison."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr
from PIL import Image, ImageOps

from ...brain.eeg.quality import Quality
from ...core.errors import listing
from ...core.image_files import find_images
from ...plot.mds import THUMBNAIL_PIXELS
from ...rdm.rdms import RDMs
from ...report.compare.answer import as_text
from ...report.compare.findings import Comparison, Contrasts, NetworkResult, RegionResult, over_regions
from ...report.compare.searchlight import searchlight_section
from ...report.compare.sections import comparison_page
from ...report.eeg_quality import quality_section, quality_table
from ...report.fmri import fmri_section
from ...stimuli.images import open_image
from ..network_plan import NetworkFacts
from ..outputs import Outputs
from ..rendering import render, versions
from .design import Design

if TYPE_CHECKING:
    from ...brain.fmri.fits import FitRecord
    from .searchlight_outputs import Written


def outputs(
    findings: Sequence[tuple[list[RegionResult], list[Contrasts]]],
    layers: Mapping[str, RDMs],
    networks: Sequence[NetworkFacts],
    images: Path,
    design: Design,
    settings: Mapping[str, Any],
    hashes: Mapping[str, str],
    announcements: Sequence[str],
    eeg: Mapping[str, Mapping[str, Quality]],
    fmri: Sequence[Mapping[str, "FitRecord"]],
    searchlights: Sequence["Written"],
) -> Outputs:
    regions = [result for results, _ in findings for result in results]
    files = find_images(images)
    examples = {condition: files[image] for image, condition in reversed(design.conditions.items())}
    comparison = Comparison(
        {
            facts.name: NetworkResult(
                layers[facts.name], facts.preprocessing, own["components"], bool(own["reference"])
            )
            for facts, own in zip(networks, settings["networks"], strict=True)
        },
        regions,
        thumbnails={name: _thumbnail(examples[name]) for name in design.order},
        n_images=len(design.conditions),
        settings={**settings, "layers": {facts.name: facts.layers for facts in networks}},
        versions=versions(*["mne"] * bool(eeg), *["nilearn"] * bool(fmri)),
        hashes=hashes,
        announcements=[*_simulation_notice(regions, settings), *announcements],
        notes=[*design.notes, *(note for facts in networks for note in facts.notes), *_group_notes(regions)],
        contrasts=[one for _, contrasts in findings for one in contrasts],
    )
    tables = {f"{name}.csv": table for name, table in comparison.tables().items()}
    record = {"settings": comparison.settings, "versions": comparison.versions, "sha256": comparison.hashes}
    qualities = {name: quality_table(one) for name, one in eeg.items()}
    tables["eeg_quality.csv"] = over_regions(qualities) if eeg else None
    tables["searchlight.csv"] = pd.concat([one.table for one in searchlights]) if searchlights else None
    further = [quality_section(one, _title("EEG quality", name, eeg)) for name, one in eeg.items()]
    further += [
        searchlight_section(one.result, _title("Searchlight", one.result.name, searchlights))
        for one in searchlights
    ]
    page = comparison_page(comparison, [*further, *map(fmri_section, fmri)])
    made = render(
        "comparison", as_text(comparison), page, comparison.scores(), tables, _groups(regions), record
    )
    return replace(made, files=made.files | {k: v for one in searchlights for k, v in one.files.items()})


def _title(title: str, name: str, among: Sized) -> str:
    return f"{title}: {name}" if len(among) > 1 else title


def _thumbnail(path: Path) -> Image.Image:
    return ImageOps.pad(open_image(path), (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), color="white")


def _simulation_notice(regions: Sequence[RegionResult], settings: Mapping[str, Any]) -> list[str]:
    mark = "simulated participants"  # A note that travels with the files of simulated RDMs.
    names = [one.region.name for one in regions if any(mark in note for note in one.region.rdms.notes)]
    unsaid = names and not settings["simulated"]
    return (
        [f"Simulated data: the results for {listing(names)} say nothing about any brain."] if unsaid else []
    )


def _group_notes(regions: Sequence[RegionResult]) -> list[str]:
    """Who is missing from a region, among the participants whom file names label."""
    named = {one.region.name: one.region.rdms.coords["subject"] for one in regions}
    groups = {name: set(subjects.tolist()) for name, subjects in named.items() if subjects.dtype.kind == "U"}
    return [
        f"{name} lacks the participants {listing(sorted(absent))}, whom other regions have."
        for name, own in groups.items()
        if (absent := set().union(*(group for group in groups.values() if group & own)) - own)
    ]


def _groups(regions: Sequence[RegionResult]) -> dict[str, xr.DataTree]:
    """Groups are numbered, since a label could hold anything; each names its region in an attribute."""
    groups = {}
    for index, result in enumerate(regions):
        parts = {"": result.headline, "_reweighted": result.reweighted, "_over_time": result.over_time}
        for suffix, evaluation in parts.items():
            if evaluation:
                group = groups[f"region_{index}{suffix}"] = evaluation.tree()
                group.attrs = {**group.attrs, "region": result.region.name}
    return groups
