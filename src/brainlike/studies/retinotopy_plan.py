"""The steps that find each participant's regions of the visual cortex, in any study."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..core.errors import listing
from ..core.file_patterns import FilePattern
from .engine.steps import Step
from .fmri_plan import Scanned
from .participants import Recording, Roster
from .retinotopy_settings import Retinotopy

if TYPE_CHECKING:
    from ..stimuli.boxes import Box

_STEPS = "brainlike.studies.retinotopy_steps"


def region_steps(
    key: str,
    settings: Retinotopy,
    people: Mapping[str, Scanned],
    roster: Roster,
    problems: list[str],
    *,
    parts: Mapping[str, "Box"],
    occluder: "Box",
    size: tuple[float, float],
) -> dict[str, Step]:
    """By participant, a step that gives their `VisualRegions`. `size` is the scenes' in degrees."""
    files = _Files(key, people, roster, problems)
    if settings.masks:
        hidden = [name for name, box in parts.items() if box.share_in(occluder) == 1]
        return _from_masks(settings, files, list(parts), hidden)
    assert settings.areas and settings.mapping
    labels = files.of_each("areas", settings.areas)
    mapping = [
        files.runs(f"mapping[{number}]", one.patterns()) for number, one in enumerate(settings.mapping, 1)
    ]
    localiser = files.runs("localiser", settings.localiser.patterns()) if settings.localiser else {}
    if problems:
        return {}
    steps = {}
    for subject, person in people.items():
        areas = Step(
            f"Visual areas of participant {subject}",
            f"{_STEPS}:read_areas",
            *(labels[subject].files["file"], settings.labels, person.grid),
        )
        maps = [_retinotopic_maps(settings, person, [one[subject] for one in mapping], areas, size)]
        if events := settings.localiser:
            title = f"Localiser of participant {subject}"
            fits = person.with_steps(tr=events.tr).other_fits(
                title, localiser[subject], areas, events.columns
            )
            names = events.target, events.surround, events.visible, bool(events.given("visible"))
            maps.append(Step(f"Contrasts of participant {subject}", f"{_STEPS}:contrasts", fits, *names))
        steps[subject] = Step(
            f"Regions of participant {subject}",
            f"{_STEPS}:regions",
            *(areas, maps, size, dict(parts), occluder, settings.rules()),
        )
    return steps


def mask_steps(regions: Mapping[str, Step]) -> dict[str, Step]:
    """Each participant's `Mask` by region."""
    return {
        subject: Step(f"Region masks of participant {subject}", f"{_STEPS}:masks_of", step)
        for subject, step in regions.items()
    }


class _Files:
    """Finds the files of those who have main runs."""

    def __init__(self, key: str, people: Mapping[str, Scanned], roster: Roster, problems: list[str]) -> None:
        self.key, self.people, self.roster, self.problems = key, people, roster, problems

    def runs(self, name: str, patterns: Mapping[str, FilePattern]) -> dict[str, list[Recording]]:
        key = f"{self.key}.{name}"
        if "subject" not in next(iter(patterns.values())).fields and len(self.people) > 1:
            self.problems.append(f"{key}: each participant needs their own; put {{subject}} in its name.")
            return {}
        found = self.roster.recordings(key, patterns)
        if "subject" not in next(iter(patterns.values())).fields:
            return {subject: own for subject in self.people for own in found.values()}
        if absent := [subject for subject in self.people if subject not in found]:
            self.problems.append(f"{key}: has no file of participant {listing(absent)}.")
        if extra := [subject for subject in found if self.people and subject not in self.people]:
            self.problems.append(
                f"{key}: participant {listing(extra)} has no main runs; add them, or use [exclude]."
            )
        return found

    def of_each(self, name: str, pattern: FilePattern) -> dict[str, Recording]:
        """A file without `{subject}`, such as an atlas, serves everyone."""
        if not pattern.fields:
            return dict.fromkeys(self.people, Recording({}, {"file": pattern.filled({})}))
        if pattern.fields != ("subject",):
            self.problems.append(f"{self.key}.{name}: serves all runs, so it can hold only {{subject}}.")
            return {}
        return {subject: own[0] for subject, own in self.runs(name, {"file": pattern}).items() if own}


def _retinotopic_maps(
    settings: Retinotopy,
    person: Scanned,
    entries: list[list[Recording]],
    areas: Step,
    size: tuple[float, float],
) -> Step:
    groups, trs = [], []
    for entry, own in zip(settings.mapping or (), entries, strict=True):
        trs += [entry.tr] * len(own)
        if set(entry.apertures.fields) - {"subject"}:
            groups += [(one.files["apertures"], 1, entry.wedge) for one in own]
        else:
            groups.append(
                (own[0].files.get("apertures") or entry.apertures.filled({}), len(own), entry.wedge)
            )
    recordings = [one for own in entries for one in own]
    title = f"Mapping runs of participant {person.subject}"
    scans = person.with_steps(smooth=settings.smooth).scans(title, recordings, areas, trs)
    # A voxel that the grid leaves just short of the threshold may pass it once it is refined.
    fit = settings.size or size, settings.conditions, settings.delay, min(settings.min_r2, 0.1) / 2
    return Step(f"pRFs of participant {person.subject}", f"{_STEPS}:maps", scans, groups, *fit)


def _from_masks(settings: Retinotopy, files: _Files, parts: list[str], hidden: list[str]) -> dict[str, Step]:
    found = {}
    for area, masks in (settings.masks or {}).items():
        if set(masks) != set(parts):
            files.problems.append(
                f"{files.key}.masks.{area}: needs a mask for each of {listing(parts)}; got {listing(masks)}."
            )
            continue
        for part in parts:
            found[area, part] = files.of_each(f"masks.{area}.{part}", masks[part].file), masks[part].label
    if files.problems:
        return {}
    steps = {}
    for subject, person in files.people.items():
        own = {" ".join(name): (each[subject].files["file"], label) for name, (each, label) in found.items()}
        steps[subject] = Step(
            f"Regions of participant {subject}",
            f"{_STEPS}:from_masks",
            person.masks(own),
            list(found),
            hidden,
        )
    return steps
