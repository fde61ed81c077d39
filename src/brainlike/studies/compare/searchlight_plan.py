"""The steps of a comparison's searchlights."""

from collections.abc import Mapping
from typing import Any

from ..engine.steps import Step
from ..fmri_settings import MaskFile
from ..participants import Roster
from .bold_plan import bold_fits
from .settings import Brain, Searchlight, Settings

_STEPS = "brainlike.studies.compare.searchlight_steps"
MASK = "searchlight"


def searchlight_steps(
    study: Settings, conditions: Mapping[str, str], layers: Mapping[str, Step], problems: list[str]
) -> list[Step]:
    """For each entry that has a searchlight, the step that gives its files and its part of the report."""
    entries = [
        (number, brain, sphere)
        for number, brain in enumerate(study.brain, 1)
        if (sphere := brain.searchlight)
    ]
    steps = []
    for number, brain, sphere in entries:
        name = brain.name or (f"{brain.source} {number}" if len(entries) > 1 else brain.source)
        metric = brain.metric_for(brain.data.fields)
        how: dict[str, Any] = {
            "by": study.by,
            "radius_mm": sphere.radius_mm,
            "metric": metric,
            "method": study.method,
        }
        key, roster = f"brain[{number}]", Roster(study, problems)
        inputs: Mapping[str, tuple[Any, ...]]
        if brain.bold:
            region = {MASK: MaskFile.model_construct(file=sphere.mask, label=sphere.label)}
            fitted = bold_fits(key, brain, region, conditions, study.by, roster, problems)
            inputs = {subject: (one.fits, one.grid) for subject, one in fitted.items()}
        else:
            inputs = _of_betas(key, brain, sphere, roster)
        each = {
            subject: Step(
                f"Searchlight of {name}, participant {subject}",
                f"{_STEPS}:of_{brain.source}",
                *(*arguments, conditions),
                layers=layers,
                threaded=True,
                **how,
            )
            for subject, arguments in inputs.items()
        }
        group = Step(
            f"Searchlight of {name}, group",
            f"{_STEPS}:group",
            each,
            metric,
            study.method,
            study.seed,
            threaded=True,
        )
        prefix = f"brain-{number}_" if len(entries) > 1 else ""
        function = "brainlike.studies.compare.searchlight_outputs:written"
        steps.append(Step(f"Searchlight of {name}, maps", function, name, prefix, each, group, **how))
    return steps


def _of_betas(key: str, brain: Brain, sphere: Searchlight, roster: Roster) -> dict[str, tuple[Any, ...]]:
    patterns = {name: one for name, one in brain.patterns().items() if not name.startswith("masks.")}
    recordings = roster.recordings(key, patterns | {f"masks.{MASK}": sphere.mask})
    return {subject: (own, brain.options(), sphere.label) for subject, own in recordings.items()}
