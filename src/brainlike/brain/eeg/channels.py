"""Which channel is what, and the steps that only mix channels, as matrices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...core.errors import InputError, check_choice, listing
from ...core.labels import check_unique
from ...core.tables import read_table
from ..recordings import spelled
from .bids import sidecar
from .settings import Preprocessing

# BDF and EDF files give every channel the type EEG.
_NOT_SCALP = re.compile(
    r"(?i).*(EOG|ECG|EKG|EMG).*|(EXG|GSR|Erg|Resp|Plet|Temp|Trig|Status|Photo).*|M[12]|[LR]M"
)
_MASTOIDS = (("m1", "m2"), ("lm", "rm"), ("tp9", "tp10"))
_ABOVE_THE_EYES = ("fp1", "fp2", "fpz")
_STANDARD = "colin27_1005"


@dataclass(frozen=True)
class Layout:
    """Matrices here take the channels `read`, in that order."""

    read: list[str]
    picks: list[int]
    """The position of each in the file."""
    scalp: list[str]
    bad: list[str]
    reference: list[str] | None
    """Empty for the average of the good channels."""
    eog: list[list[str]]
    eog_is_whole: bool
    """There are such leads, and none was lost to a bad channel."""
    online_reference: str | None
    info: Any
    """Of the scalp channels, with the file's positions unless renaming has made them doubtful."""

    @property
    def good(self) -> list[str]:
        return [name for name in self.scalp if name not in self.bad]

    def with_flat(self, flat: np.ndarray) -> "Layout":
        """A channel that never changes is bad, unless it is the reference, against which it was recorded."""
        names = {name for name, is_flat in zip(self.read, flat, strict=True) if is_flat}
        names -= {self.online_reference}
        if len(self.reference or ()) > 1 and (dead := names.intersection(self.reference or ())):
            raise InputError(
                f"the reference {listing(sorted(dead))} is flat; choose another, or give online_reference."
            )
        names -= set(self.reference or ())
        made = replace(
            self,
            bad=[name for name in self.scalp if name in self.bad or name in names],
            eog=[lead for lead in self.eog if names.isdisjoint(lead)],
            eog_is_whole=self.eog_is_whole and all(map(names.isdisjoint, self.eog)),
        )
        if len(made.good) < 2:
            raise InputError("has fewer than 2 good EEG channels.")
        return made

    def rows(self, names: Sequence[str], *, referenced: bool = True) -> np.ndarray:
        """(name, read). A channel that is not read is the online reference, and so zero."""
        plain = np.array([[float(name == one) for one in self.read] for name in names])
        if self.reference is None or not referenced:
            return plain
        return plain - self.rows(self.reference or self.good, referenced=False).mean(0)

    def eyes(self, referenced: bool) -> tuple[list[str], np.ndarray]:
        """The leads that show the eyes, and their matrix. The channels above the eyes stand in for EOG."""
        above = [[name] for name in self.good if name.casefold() in _ABOVE_THE_EYES]
        leads = self.eog if self.eog_is_whole else self.eog + above
        if not leads:
            raise InputError(
                "has no good EOG, Fp1, Fp2 or Fpz channel for ICA; name some as eog, or turn ica off."
            )
        rows = [self.rows(lead, referenced=referenced or lead in above) for lead in leads]
        return ["-".join(lead) for lead in leads], np.array([one[0] - one[1:].sum(0) for one in rows])


def layout_of(info: Any, path: Path | None, settings: Preprocessing, bad: Sequence[str]) -> Layout:
    """Settings name channels as they are called after `rename`, in any letter case."""
    kinds = dict(zip(info.ch_names, info.get_channel_types(), strict=True))
    marked = set(info["bads"])
    if path and (listed := sidecar(path, "channels")):
        table = read_table(listed)
        in_file = spelled(table.text("name"), info.ch_names, listed.name)
        for name, kind in zip(in_file, table.text("type"), strict=True):
            kinds[name] = "eog" if "EOG" in kind.upper() else kind.lower()
        if "status" in table:
            status = zip(in_file, table.text("status", optional=True), strict=True)
            marked |= {name for name, one in status if one.casefold() == "bad"}
    rename = _new_names(info.ch_names, settings)
    names = [rename.get(name, name) for name in info.ch_names]
    check_unique(names, "after rename, the channels' names")
    kind_of = dict(zip(names, kinds.values(), strict=True))
    online = settings.online_reference
    if online:
        online = next((name for name in names if name.casefold() == online.casefold()), online)
        kind_of.setdefault(online, "eeg")
    known = list(kind_of)
    faulty = {rename.get(name, name) for name in marked} | set(spelled(bad, known, "bad"))
    unused = {
        *spelled(settings.drop or (), known, "drop"),
        rename.get(settings.trigger_channel or "", settings.trigger_channel),
    }

    eog = [spelled(lead, known, "eog") for lead in settings.eog or ()]
    if settings.eog is None:
        eog = [
            [name]
            for name in known
            if (kind_of[name] == "eog" or "EOG" in name.upper()) and name not in unused
        ]
    unused |= {name for lead in eog for name in lead}
    scalp = [
        name
        for name in known
        if kind_of[name] in ("eeg", "csd") and name not in unused and not _NOT_SCALP.fullmatch(name)
    ]
    if "csd" in kind_of.values() and (settings.csd or settings.reference or settings.reject):
        raise InputError("is current source density already, so csd, reference and reject do not apply.")
    reference = _reference(settings.reference, known)
    if spoiled := faulty.intersection(reference or ()):
        raise InputError(f"the reference {listing(sorted(spoiled))} is a bad channel; choose another.")
    whole = bool(eog) and all(map(faulty.isdisjoint, eog))
    eog = [lead for lead in eog if faulty.isdisjoint(lead)] if settings.ica else []
    needed = {*scalp, *(reference or ()), *(name for lead in eog for name in lead)} - faulty
    picks = [index for index, name in enumerate(names) if name in needed]
    if len(set(scalp) - faulty) < 2:
        raise InputError("has fewer than 2 good EEG channels.")
    bad = [name for name in scalp if name in faulty]
    own = mne.create_info(scalp, 1.0, "eeg")
    places = {
        name: one["loc"][:3]
        for name, one in zip(info.ch_names, info["chs"], strict=True)
        if name not in rename
    }
    if all(name in places and np.isfinite(places[name]).all() and places[name].any() for name in scalp):
        own.set_montage(
            mne.channels.make_dig_montage({name: places[name] for name in scalp}, coord_frame="head")
        )
    return Layout([names[index] for index in picks], picks, scalp, bad, reference, eog, whole, online, own)


def _new_names(names: list[str], settings: Preprocessing) -> dict[str, str]:
    """Of the file's channels that get one: from the cap, and then from `rename`."""
    on_cap = {}
    if settings.cap and "A3" in names:  # A1 and A2 alone are the earlobes.
        places = mne.channels.make_standard_montage(settings.cap).ch_names
        *leads, beyond = (f"{'ABC'[index // 32]}{index % 32 + 1}" for index in range(len(places) + 1))
        if beyond in names or not set(leads) <= set(names):
            raise InputError(f"cap = {settings.cap!r} needs the leads A1 to {leads[-1]}, and no more.")
        on_cap = dict(zip(leads, places, strict=True))
    in_file = {on_cap.get(name, name): name for name in names}
    moved = spelled(list(settings.rename), list(in_file), "rename")
    return on_cap | {in_file[old]: new for old, new in zip(moved, settings.rename.values(), strict=True)}


def _reference(wanted: str | list[str] | None, known: list[str]) -> list[str] | None:
    if wanted == "mastoids":
        for pair in _MASTOIDS:
            if set(pair) <= {name.casefold() for name in known}:
                return spelled(pair, known, "reference")
        raise InputError(
            "has no mastoid channels (M1 and M2, LM and RM, or TP9 and TP10); name the reference's channels, "
            f"or 'average'. Its last channels are {listing(known[-10:], 10)}."
        )
    return None if wanted is None else [] if wanted == "average" else spelled(wanted, known, "reference")


def positioned(layout: Layout, settings: Preprocessing) -> Any:
    """The scalp channels' info with positions; None if they are unknown, and no setting demands them.

    They are those of `montage`; else the file's, if it has them all; else those of the 10-05 system.
    """
    montage = settings.montage
    if montage is None and layout.info.get_montage():
        return layout.info
    check_choice("montage", montage or _STANDARD, mne.channels.get_builtin_montages())
    places = mne.channels.make_standard_montage(montage or _STANDARD)
    known = {name.casefold() for name in places.ch_names}
    if unknown := [name for name in layout.scalp if name.casefold() not in known]:
        if settings.csd or montage:
            raise InputError(
                f"the positions of {listing(unknown)} are unknown; name a montage or a cap, rename or drop "
                "them, or turn csd off."
            )
        return None
    return layout.info.copy().set_montage(places, match_case=False)


def interpolation(info: Any, bad: list[str]) -> np.ndarray:
    """(scalp, good): spherical splines, as MNE computes them."""
    unit = mne.EvokedArray(np.eye(len(info.ch_names)), info)
    unit.info["bads"] = bad
    return unit.interpolate_bads().data[:, [name not in bad for name in info.ch_names]]


def current_source_density(info: Any) -> np.ndarray:
    """(scalp, scalp), with MNE's defaults."""
    unit = mne.EvokedArray(np.eye(len(info.ch_names)), info)
    return mne.preprocessing.compute_current_source_density(unit).data
