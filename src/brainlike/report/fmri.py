"""The report's section on how BOLD runs became betas."""

from collections.abc import Mapping

from ..brain.fmri.fits import FitRecord
from .page import Section, Table
from .wording import attributed


def fmri_section(records: Mapping[str, FitRecord]) -> Section:
    steps = attributed({subject: one.steps for subject, one in records.items()})
    headings = ["Participant", "Runs", "Voxels", "Residual degrees of freedom"]
    rows = [[who, str(one.n_runs), f"{one.n_voxels:,}", f"{one.dof:,}"] for who, one in records.items()]
    return Section("From BOLD to betas", [" ".join(steps), Table("What was modelled.", headings, rows, True)])
