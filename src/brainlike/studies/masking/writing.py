"""The outputs of a masking study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ...brain.eeg.quality import Quality
from ...report.eeg_quality import quality_section, quality_table, steps_text
from ...report.masking.findings import Accuracy, Findings, Published
from ...report.masking.sections import masking_page
from ...report.page import as_text
from ...stats.masking_result import MaskingEffects
from ..outputs import Outputs
from ..rendering import render, versions
from .plan import Design
from .stimuli import examples


def outputs(
    published: Published,
    headline: xr.Dataset,
    accuracy: Accuracy,
    qualities: Mapping[str, Quality],
    design: Design,
    folders: tuple[Path, Path | None],
    networks: list[dict[str, Any]],
    settings: Mapping[str, Any],
    hashes: Mapping[str, str],
    announcements: Sequence[str],
    notes: Sequence[str],
) -> Outputs:
    stimuli = pd.DataFrame(design.columns)
    found = Findings(
        stimuli=stimuli,
        examples=examples(stimuli, *folders),
        networks=pd.DataFrame(networks),
        published=published,
        headline=MaskingEffects(headline),
        accuracy=accuracy,
        eeg_methods=steps_text(qualities),
        eeg_quality=quality_section(qualities).blocks,
        settings=settings,
        versions=versions("mne"),
        hashes=hashes,
        announcements=announcements,
        notes=[*notes, *accuracy.notes, *published.notes],
    )
    tables = found.tables() | {"eeg_quality": quality_table(qualities)}
    record = {"settings": settings, "networks": networks, "versions": found.versions, "sha256": hashes}
    page = masking_page(found)
    return render(
        "masking study",
        as_text(page),
        page,
        found.scores(),
        {f"{name}.csv": table for name, table in tables.items()},
        {"published": published.fit, "headline": headline},
        record,
    )
