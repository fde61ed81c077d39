"""The outputs of an occlusion study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from ...brain.fmri.regions import VisualRegions
from ...core.paths import file_name
from ...rdm.stacking import stack
from ...report.fmri import fmri_table
from ...report.occlusion.findings import Findings
from ...report.occlusion.sections import occlusion_page
from ...report.page import as_text
from ...report.retinotopy import counts_table, regions_section, regions_text
from ...report.wording import attributed
from ..outputs import OWN_MAPS, Outputs, map_file
from ..rendering import render, versions
from .analysis import Brain, Tables
from .scenes import example

if TYPE_CHECKING:
    from ...brain.fmri.alignment import Alignment


def outputs(
    published: Tables,
    headline: Tables,
    regions: Mapping[str, VisualRegions],
    brains: Mapping[str, Brain],
    alignments: Mapping[str, "Alignment"],
    pictures: Mapping[str, Mapping[str, Any]],
    images: Path,
    region_parts: Mapping[str, tuple[str, str]],
    networks: list[dict[str, Any]],
    controls: Mapping[str, str],
    settings: Mapping[str, Any],
    hashes: Mapping[str, str],
    announcements: Sequence[str],
    notes: Sequence[str],
) -> Outputs:
    by_subject = {subject: stack(own.whole, "region") for subject, own in brains.items()}
    rdms = stack(by_subject, "subject")
    voxels = pd.concat(
        [own.voxels.assign(subject=subject) for subject, own in regions.items()], ignore_index=True
    )
    found = Findings(
        region_parts=region_parts,
        rdms=rdms,
        splits=next(iter(next(iter(brains.values())).halves.values())).sizes["split"],
        voxels=voxels,
        coverage=[
            *regions_section(regions).blocks,
            fmri_table({who: own.record for who, own in brains.items()}),
        ],
        fmri_methods=[
            *attributed({subject: own.record.steps for subject, own in brains.items()}),
            regions_text(regions),
        ],
        example=example(images),
        networks=networks,
        controls=controls,
        completions=pictures["completions"],
        patches=pictures["patches"],
        published=published,
        headline=headline,
        settings=settings,
        versions=versions("nibabel", "nilearn"),
        hashes=hashes,
        announcements=announcements,
        notes=[*notes, *attributed({subject: own.notes for subject, own in brains.items()})],
    )
    tables = {
        **{f"published_{name}": table for name, table in published.items() if name != "scores"},
        **{f"headline_{name}": table for name, table in headline.items()},
        "taps": found.taps,
        "voxel_counts": counts_table(regions),
        "voxels": voxels,
    }
    kept = {name: None if table.empty else table for name, table in tables.items()}
    groups = {name: _dataset(table) for name, table in kept.items() if table is not None}
    labels = {"condition": list(rdms.conditions), "other": list(rdms.conditions)}
    groups["rdms"] = xr.Dataset({"ldc": ((*rdms.dims, *labels), rdms.square())}, rdms.coords | labels)
    record = {"settings": settings, "networks": networks, "versions": found.versions, "sha256": hashes}
    page = occlusion_page(found)
    files = {f"{name}.csv": table for name, table in kept.items()}
    made = render("occlusion study", as_text(page), page, published["scores"], files, groups, record)
    return replace(made, files=made.files | _maps(regions, alignments))


def _dataset(table: pd.DataFrame) -> xr.Dataset:
    return xr.Dataset({name: ("entry", column.to_numpy()) for name, column in table.items()})


def _maps(regions: Mapping[str, VisualRegions], alignments: Mapping[str, "Alignment"]) -> dict[str, bytes]:
    files = {}
    for subject, own in regions.items():
        registered = {"registered": alignments[subject].registered()} if subject in alignments else {}
        for name, image in (own.images() | registered).items():
            path = f"{OWN_MAPS}/{file_name(subject)}/{file_name(name.replace(' ', '_'))}.nii.gz"
            files[path] = map_file(image, path)
    return files
