"""The steps that a recording went through, as sentences for a paper's Methods."""

from collections.abc import Iterator

from .cleaning import Cleaned
from .signals import band
from .sources import Source

_WHITENING = {
    "pooled": "the covariance of the residuals, pooled over conditions and time",
    "epoch": "the mean of Ledoit-Wolf covariances of each condition and time (Guggenmos et al. 2018)",
}


def steps_taken(source: Source, made: Cleaned) -> Iterator[str]:
    settings, layout, times = source.settings, made.layout, made.times * 1000
    if not source.is_raw:
        yield "The data came as ready epochs."
    if settings.cap:
        yield f"Channels were named after their places on the {settings.cap} cap."
    if settings.rename:
        changes = ", ".join(f"{old} to {new}" for old, new in settings.rename.items())
        yield f"Channels were renamed: {changes}."
    if layout.reference is not None:
        yield f"The reference was {' and '.join(layout.reference) or 'the average of the good channels'}."
    edges = zip(("high-pass", "low-pass"), band(source.data.info["sfreq"], settings), strict=True)
    if filters := [f"{kind} at {edge:g} Hz" for kind, edge in edges if edge]:
        yield f"A zero-phase FIR filter was applied: {', '.join(filters)}."
    if settings.notch:
        yield f"A zero-phase FIR notch removed {settings.notch:g} Hz and its harmonics."
    if made.eyes:
        yield (
            f"FastICA found up to {settings.ica_components} components in a copy high-passed at 1 Hz; "
            f"those that correlate with {', '.join(layout.eyes(False)[0])} were removed."
        )
    delay = f", with zero {settings.delay * 1000:g} ms after the trigger" if settings.delay else ""
    rate = 1000 / (times[1] - times[0])
    yield f"Epochs run from {times[0]:.0f} to {times[-1]:.0f} ms at {rate:.5g} Hz{delay}."
    if settings.baseline:
        start, end = (made.times[0], 0) if isinstance(settings.baseline, bool) else settings.baseline
        yield f"The mean from {start * 1000:.0f} to {end * 1000:.0f} ms was subtracted."
    if settings.reject:
        yield f"Trials with over {settings.reject:g} µV from peak to peak in any channel were rejected."
    if settings.csd:
        yield "Voltages became current source density (spherical splines, stiffness 4, λ = 0.00001)."
    if settings.whiten:
        yield f"Noise was normalised over all channels with {_WHITENING[settings.whiten]}."
    if settings.channels:
        yield f"These channels were kept: {', '.join(settings.channels)}."
