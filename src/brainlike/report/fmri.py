"""The report's section on how BOLD runs became betas."""

from collections.abc import Mapping

from ..brain.fmri.fits import FitRecord
from .page import Section, Table
from .wording import attributed


def fmri_section(records: Mapping[str, FitRecord]) -> Section:
    steps = attributed({subject: one.steps for subject, one in records.items()})
    return Section("From BOLD to betas", [" ".join(steps), fmri_table(records)])


def fmri_table(records: Mapping[str, FitRecord]) -> Table:
    measures = list(next(iter(records.values())).quality)
    headings = ["Participant", "Runs", "Voxels", "Residual degrees of freedom", *measures]
    rows = [
        [
            who,
            str(one.n_runs),
            f"{one.n_voxels:,}",
            f"{one.dof:,}",
            *map("{:.2f}".format, one.quality.values()),
        ]
        for who, one in records.items()
    ]
    caption = "What was modelled."
    if any("template" in name for name in measures):
        caption += (
            " The match is the share of a registered volume's variance that the template's intensities "
            "explain. Look at the registration of anyone who is well below the others."
        )
    return Table(caption, headings, rows, not measures)
