"""One file for each participant, or for each of their sessions and runs."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from ...core.errors import InputError, listing
from ...core.file_patterns import FilePattern
from ...core.labels import as_label, natural_sorted
from ..rdms import RDMs
from ..stacking import stack


def files_by_participant(pattern: FilePattern) -> dict[str, list[tuple[dict[str, str], Path]]]:
    """Each participant's files, with the labels in their names."""
    found: dict[str, list[tuple[dict[str, str], Path]]] = {}
    for labels in pattern.matches():
        found.setdefault(as_label(labels.get("subject", "1")), []).append((labels, pattern.filled(labels)))
    if not found:
        raise InputError(f"{pattern}: No file matches.")
    return {subject: found[subject] for subject in natural_sorted(found)}


def check_strays(pattern: FilePattern, subjects: Iterable[str]) -> None:
    known = list(subjects)
    for subject in known:
        if fault := pattern.stray(subject, known):
            raise InputError(f"{fault}; change the pattern, or move the file.")


def of_participant(files: Iterable[tuple[Mapping[str, str], Path, RDMs]]) -> RDMs:
    """One participant's RDMs from their files: runs are averaged, and sessions become an axis."""
    found: dict[str, dict[str, RDMs]] = {}
    for labels, path, rdms in files:
        if rdms.sizes.get("subject", 1) > 1:
            raise InputError(
                f"{path}: holds {rdms.sizes['subject']} RDMs of one participant; name that axis in dims."
            )
        # Without the file's name, what holds for everyone is said once.
        notes = [note.replace(path.name, "A participant's file", 1) for note in rdms.notes]
        rdms = RDMs.trusted(rdms.values, rdms.conditions, rdms.coords, rdms.metric, notes)
        session, run = (labels.get(name, "") for name in ("session", "run"))
        found.setdefault(session, {})[run] = rdms.mean("subject") if "subject" in rdms.dims else rdms
    sessions = {
        name: runs[""] if "" in runs else stack(runs, "run").mean("run") for name, runs in found.items()
    }
    return sessions[""] if "" in sessions else stack(sessions, "session")


def over_all_conditions(each: Mapping[str, RDMs]) -> RDMs:
    """Participants who each saw the conditions in their own order, and maybe not all of them."""
    conditions = tuple(dict.fromkeys(label for rdms in each.values() for label in rdms.conditions))
    group = stack({subject: rdms.padded_to(conditions) for subject, rdms in each.items()}, "subject")
    if fewer := [subject for subject, rdms in each.items() if len(rdms.conditions) < len(conditions)]:
        return group.noted(f"Participants {listing(fewer)} lack some conditions; those cells are missing.")
    return group


def join_participants(each: Mapping[str, Mapping[str, RDMs]]) -> dict[str, RDMs]:
    """From each participant's regions to each region's participants."""
    regions = next(iter(each.values()))
    owners: dict[bytes, str] = {}
    for subject, own in each.items():
        digest = sha256(b"".join(rdms.values.tobytes() for rdms in own.values())).digest()
        if (first := owners.setdefault(digest, subject)) != subject:
            raise InputError(
                f"{first} and {subject} have identical RDMs; is one's file a copy of the other's?"
            )
    return {name: stack({subject: own[name] for subject, own in each.items()}, "subject") for name in regions}
