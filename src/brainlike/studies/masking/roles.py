"""What the networks must be able to do in a study, and what is said where they cannot."""

from collections.abc import Sequence

from ...core.errors import listing
from ...core.labels import natural_sorted
from ..engine.engine import Engine
from ..network_plan import ambiguous_rows, fitted_images
from .networks import Planned
from .settings import Settings


def check_rows(networks: Sequence[Planned], images: list[str], problems: list[str], notes: list[str]) -> None:
    """Ready features without names are taken only where there is one order that they could have."""
    for one in (one for one in networks if one.facts.unnamed_rows):
        if images != natural_sorted(images):
            problems.append(ambiguous_rows(one.key, one.settings))
        notes.append(f"{one.member.name} does not name its rows; they were taken to follow the image names.")


def check_components(
    study: Settings, networks: Sequence[Planned], images: list[str], engine: Engine, notes: list[str]
) -> None:
    reduced = [one for one in networks if one.reduces]
    for reference in dict.fromkeys(one.settings.reference for one in reduced):
        users = [one for one in reduced if one.settings.reference == reference]
        most = max(one.settings.components or 0 for one in users)
        fitted_images(reference, study.images, images, most, engine)
        if not reference:
            families = listing(dict.fromkeys(one.member.family for one in users))
            notes.append(
                f"With no reference images, the components of {families} were fitted on the stimuli, the "
                "held-out ones included. That fit sees no EEG."
            )


def untrained_controls(
    study: Settings, networks: Sequence[Planned], problems: list[str], notes: list[str]
) -> list[Planned]:
    """For every family, the networks marked as untrained, or else a fresh copy of each trained one."""
    stated = [one for one in networks if one.member.untrained]
    trained = [one for one in networks if not one.member.untrained]
    depths = {one.member.family: one.member.depth for one in trained}
    wanted = study.headline.untrained or (True if stated else None)
    for one in stated:
        if study.headline.untrained is False:
            problems.append(f"{one.key}: is untrained, but headline.untrained turns that control off.")
        elif depths.get(one.member.family) != one.member.depth:
            problems.append(f"{one.key}: is untrained, so it needs trained networks of its family and depth.")
    if study.headline.untrained is False or not (wanted or study.headline.controls):
        return []
    copied = [one for one in trained if one.member.family not in {one.member.family for one in stated}]
    for one in copied:
        if why := one.traits.no_copy:
            text = f"{one.member.name} has no untrained counterpart ({why}); list one with untrained = true."
            if wanted:
                problems.append(f"headline.untrained: {text}")
            notes.append(f"There is no control with untrained networks: {text}")
            return []
    return [*stated, *(one.untrained_copy() for one in copied)]


def answering(
    study: Settings, trained: Sequence[Planned], problems: list[str], notes: list[str]
) -> list[Planned]:
    """Those that do the task."""
    if study.behaviour.networks is False:
        return []
    unable = {one.member.family: one for one in reversed(trained) if one.traits.no_answers}
    for family, one in reversed(unable.items()):
        if study.behaviour.networks:
            problems.append(
                f"behaviour.networks: {one.member.name} cannot do the task: {one.traits.no_answers}."
            )
        notes.append(f"{family} is left out of the behaviour: {one.traits.no_answers}.")
    return [one for one in trained if one.member.family not in unable]
