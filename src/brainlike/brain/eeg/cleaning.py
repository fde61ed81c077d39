"""One recording's trials, cleaned."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...core.errors import InputError, listing, reading
from .channels import Layout, current_source_density, interpolation, layout_of, positioned
from .events import is_biosemi
from .ica import EyeRemoval, remove_eyes
from .quality import artefact_notes
from .settings import WIDEST_BAND
from .signals import band, cut, epoch_times, filter_rows, notch_rows, subtract_baseline
from .sources import Source

_READ_AT_ONCE, _COPIED_AT_ONCE = 1 << 15, 8
_ICA_HIGHPASS, _ICA_RATE = 1.0, 100.0


@dataclass
class Cleaned:
    values: np.ndarray
    """(trial, channel, time)"""
    kept: np.ndarray
    """Which of the events asked for."""
    times: np.ndarray
    layout: Layout
    dropped: dict[str, int] = field(default_factory=dict)
    eyes: EyeRemoval | None = None
    channels: list[str] = field(default_factory=list)
    erp: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """(channel, time): the sum of the trials, before any current source density."""
    notes: list[str] = field(default_factory=list)


def clean(source: Source, events: np.ndarray, bad: list[str], seed: int) -> Cleaned:
    """Filtering acts on time and the other steps on channels, so they commute: those meet the epochs only."""
    settings = source.settings
    layout = layout_of(source.data.info, source.path, settings, bad)
    made = _from_raw(source, layout, events, seed) if source.is_raw else _from_epochs(source, layout, events)
    layout = made.layout
    mixing, made.channels = layout.rows(layout.good), layout.good
    if made.eyes:
        mixing = made.eyes.matrix @ mixing
    info = None
    if layout.bad or settings.csd:
        info = positioned(layout, settings)
        if info is None:
            made.notes.append("Bad channels were left out, since interpolation needs a montage.")
        elif layout.bad:
            mixing, made.channels = interpolation(info, layout.bad) @ mixing, layout.scalp
    if settings.baseline:
        subtract_baseline(made.values, made.times, settings.baseline)
    made.values = mixing.astype(np.float32) @ made.values
    ranges = np.ptp(made.values, axis=2)
    if settings.reject:
        calm = ranges.max(1) <= settings.reject * 1e-6
        made.dropped[f"over {settings.reject:g} µV"] = int(np.sum(~calm))
        made.values, made.kept, ranges = made.values[calm], made.kept[calm], ranges[calm]
    made.notes += artefact_notes(ranges[:, np.isin(made.channels, layout.good)], layout.good)
    made.erp = made.values.sum(0, dtype=np.float64)
    if settings.csd:
        made.values = current_source_density(info).astype(np.float32) @ made.values
    return made


def _from_raw(source: Source, layout: Layout, events: np.ndarray, seed: int) -> Cleaned:
    raw, settings, marks = source.data, source.settings, source.events
    rate = raw.info["sfreq"]
    edges = band(rate, settings)
    times = _at_least_two(epoch_times(settings.epoch, settings.rate or rate))
    offsets = times * rate + round(settings.delay * rate)
    onsets = marks.samples[events]
    first, last = onsets + np.floor(offsets[0] + 1e-3), onsets + np.ceil(offsets[-1] - 1e-3)
    reasons = {
        "beyond the recording": (first < 0) | (last >= raw.n_times),
        "across a break": np.searchsorted(marks.breaks, first, "right")
        < np.searchsorted(marks.breaks, last, "right"),
        "marked as bad": ((first[:, None] < marks.bad[:, 1]) & (last[:, None] >= marks.bad[:, 0])).any(1),
    }
    kept, dropped = np.ones(len(onsets), bool), {}
    for reason, hit in reasons.items():
        dropped[reason] = int(np.sum(hit & kept))
        kept &= ~hit

    signal, levels = _load(source, layout)
    layout = layout.with_flat(_flat(signal, layout))
    stretches = [slice(*ends) for ends in pairwise([0, *marks.breaks, raw.n_times])]
    for stretch in stretches:
        if edges[0]:  # The padding of a short stretch ends in zeros, which its own level must not step to.
            signal[:, stretch] -= signal[:, stretch].mean(1, keepdims=True)
        filter_rows(signal[:, stretch], rate, *edges)
        if settings.notch:
            notch_rows(signal[:, stretch], rate, settings.notch)
    values = cut(signal, onsets[kept], offsets)
    if not edges[0] and not settings.baseline:
        values += levels.astype(np.float32)
    eyes = _eyes(source, signal, layout, stretches, seed) if settings.ica else None
    return Cleaned(values, np.flatnonzero(kept), times, layout, dropped, eyes)


def _load(source: Source, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """(channel, sample) less each channel's level, which would use up float32's digits; and those levels."""
    raw = source.data
    signal = np.empty((len(layout.picks), raw.n_times), np.float32)
    with reading(source.path or Path("the recording"), "EEG"):
        for start in range(0, raw.n_times, _READ_AT_ONCE):
            block = raw.get_data(layout.picks, start, start + _READ_AT_ONCE)
            if not start:
                levels = block[:, :1].copy()
            np.subtract(block, levels, out=signal[:, start : start + _READ_AT_ONCE], casting="same_kind")
    return signal, levels


def _flat(signal: np.ndarray, layout: Layout) -> np.ndarray:
    ranges = np.ptp(signal, axis=1)
    if broken := [name for name, one in zip(layout.read, ranges, strict=True) if not np.isfinite(one)]:
        raise InputError(f"{listing(broken)} hold NaN or infinity; list them as bad.")
    return ranges == 0


def _eyes(
    source: Source, signal: np.ndarray, layout: Layout, stretches: list[slice], seed: int
) -> EyeRemoval:
    """Fitted on a high-passed copy at about 100 Hz, without the spans marked as bad."""
    rate = source.data.info["sfreq"]
    step = max(1, int(rate / _ICA_RATE))
    lowpass = band(rate, source.settings)[1]
    usable = np.ones(signal.shape[1], bool)
    for start, end in source.events.bad.clip(0):
        usable[start:end] = False
    parts = []
    for stretch in stretches:
        part = signal[:, stretch][:, ::step].copy()
        if step > 1 and (not lowpass or lowpass > rate / step / 2):
            for start in range(0, len(part), _COPIED_AT_ONCE):
                rows = slice(start, start + _COPIED_AT_ONCE)
                filter_rows(copied := signal[rows, stretch].copy(), rate, None, WIDEST_BAND * rate / step)
                part[rows] = copied[:, ::step]
        filter_rows(part, rate / step, _ICA_HIGHPASS, None)
        parts.append(part[:, usable[stretch][::step]])
    slow = np.concatenate(parts, axis=1)
    # Biosemi records every lead against its common-mode electrode; other systems' EOG is often bipolar.
    leads, to_eog = layout.eyes(referenced=is_biosemi(source.path))
    eeg, eog = (matrix.astype(np.float32) @ slow for matrix in (layout.rows(layout.good), to_eog))
    return remove_eyes(eeg, eog, leads, rate / step, source.settings.ica_components, seed)


def _from_epochs(source: Source, layout: Layout, events: np.ndarray) -> Cleaned:
    """The window is cut to what the epochs hold."""
    epochs, settings = source.data, source.settings
    rate, own = epochs.info["sfreq"], epochs.times
    lowpass = band(rate, settings)[1]
    start, end = settings.epoch
    times = own[(own > start - (1 - 1e-6) / rate) & (own <= end + 1e-9)]
    if settings.rate:
        times = epoch_times(settings.epoch, settings.rate)
        times = times[(times >= own[0] - 1e-9) & (times <= own[-1] + 1e-9)]
    offsets = (_at_least_two(times) - own[0]) * rate
    values = epochs.get_data(layout.picks, item=events)
    whole = ~np.isnan(values).all((1, 2))
    values = values if whole.all() else values[whole]
    if not len(values):
        raise InputError("every trial is NaN.")
    layout = layout.with_flat(_flat(np.c_[values.min((0, 2)), values.max((0, 2))], layout))
    rows = values.reshape(-1, len(own))
    filter_rows(rows, rate, None, lowpass)
    # Each row stands for a trial of one long channel, padded so that interpolation never reaches the next.
    margin = 0 if np.allclose(offsets, np.rint(offsets), 0, 1e-3) else 40
    padded = np.pad(rows, [(0, 0), (margin, margin)], "reflect", reflect_type="odd") if margin else rows
    values = cut(padded.reshape(1, -1), np.arange(len(rows)) * padded.shape[1] + margin, offsets)
    values = values.reshape(-1, len(layout.picks), len(times))
    return Cleaned(values, np.flatnonzero(whole), times, layout, {"NaN": int(np.sum(~whole))})


def _at_least_two(times: np.ndarray) -> np.ndarray:
    if len(times) < 2:
        raise InputError("fewer than 2 samples lie within epoch.")
    return times
