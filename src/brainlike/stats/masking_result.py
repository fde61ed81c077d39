"""The result of `masking_effects`, as tables and as sentences."""

import numpy as np
import pandas as pd
import xarray as xr

from .latency import NUMBERS
from .masking_models import TRAINED

NO_EFFECT, BEYOND, RELIABILITY, REVERSED, UNDECIDED = (
    "no effect",
    "beyond reliability",
    "reliability",
    "reversed",
    "undecided",
)
_READINGS = {
    BEYOND: "It remains after correcting for reliability.",
    RELIABILITY: "The states differ in reliability, which accounts for it: more noise, or a weaker signal "
    "of the same geometry, would do the same.",
    REVERSED: "It is due to reliability, and reverses after correcting for that: the geometry changes too.",
    UNDECIDED: "These data cannot tell it from a difference in reliability.",
}


class MaskingEffects:
    """`data` holds everything, as an xarray Dataset from which the result can be rebuilt."""

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data

    @property
    def covers(self) -> str:
        """What the tests generalise over."""
        return str(self.data.attrs["covers"])

    @property
    def notes(self) -> list[str]:
        return str(self.data.attrs["notes"]).splitlines()

    @property
    def summary(self) -> list[str]:
        """A few sentences on each effect, for the trained networks."""
        return self.table().set_index("models").loc[[TRAINED], "sentence"].tolist()

    def table(self) -> pd.DataFrame:
        """A row per set of models and effect. The p values are the smallest, corrected over time."""
        smallest = self.data["p"].fillna(np.inf).min("time").where(self.data["p"].notnull().any("time"))
        p = {f"p_{scale}": smallest.sel(scale=scale, drop=True) for scale in ("raw", "corrected")}
        columns = ["verdict", *p, "share_reliability", *NUMBERS, "note"]
        table = self.data.assign(p)[columns].to_dataframe(["models", "effect"]).reset_index()
        return table.assign(sentence=[self._sentence(row) for _, row in table.iterrows()], covers=self.covers)

    def periods(self) -> pd.DataFrame:
        """A row per run of significant samples. Its `start` is not an onset: use the half-peak."""
        rows, times = [], self.data["time"].values
        estimate, p = (
            self.data[key].transpose("models", "effect", "scale", "time") for key in ("estimate", "p")
        )
        signs = np.where(p.values <= self.data.attrs["alpha"], np.sign(estimate.values), 0)
        for place in np.ndindex(signs.shape[:-1]):
            labels = [p[dim].values[index] for dim, index in zip(p.dims, place, strict=False)]
            for run in np.split(np.arange(len(times)), np.flatnonzero(np.diff(signs[place])) + 1):
                if sign := int(signs[place][run[0]]):
                    rows.append((*labels, times[run[0]], times[run[-1]], sign, p.values[place][run].min()))
        return pd.DataFrame(rows, columns=["models", "effect", "scale", "start", "stop", "sign", "p"])

    def controls(self) -> pd.DataFrame:
        """The deepest family's largest and least advantage over each control, in the first state."""
        rows, data = [], self.data
        family = data["model"].values[data["model_set"].values == TRAINED][-1]
        for control in data["control"].values:
            curve = data.sel(control=control)
            for extreme, pick in (("largest", np.nanargmax), ("least", np.nanargmin)):
                at = curve.isel(time=pick(curve["advantage"].where(curve["advantage_p"].notnull()).values))
                numbers = [float(at[f"advantage{end}"]) for end in ("", "_low", "_high", "_p")]
                rows.append((control, family, data["state"].values[0], extreme, float(at["time"]), *numbers))
        return pd.DataFrame(
            rows, columns=["control", "family", "state", "extreme", "time", "advantage", "low", "high", "p"]
        )

    def _sentence(self, row: pd.Series) -> str:
        kind, _, other = row["effect"].partition(": ")
        states = self.data["state"].values
        first, other = states[0], other or states[-1]
        if np.isnan(row["p_raw"]):
            return str(row["note"])
        if row["verdict"] == NO_EFFECT:
            subject = {
                "depth": "effect of depth",
                "masking": f"difference between {first} and {other} trials",
                "interaction": f"interaction of depth with {first} against {other} trials",
            }[kind]
            hidden = row["p_corrected"] <= self.data.attrs["alpha"]
            return f"No {subject} was found ({_p(row['p_raw'])})" + (
                f", except after correcting for reliability ({_p(row['p_corrected'])})." if hidden else "."
            )
        better, more = ("better", "more") if row["height"] > 0 else ("worse", "less")
        claim = {
            "depth": f"Deeper networks fit {better}",
            "masking": f"The networks fit {first} trials {better} than {other} ones",
            "interaction": f"Depth helps {more} in {first} trials than in {other} ones",
        }[kind]
        peak = f"{abs(row['height']):.3f} in r at {1000 * row['peak']:.0f} ms"
        size = f"{claim}, by up to {peak} ({_p(row['p_raw'])})."
        reading = "" if kind == "depth" else _READINGS[row["verdict"]]
        return " ".join(filter(None, [size, _half_peak(row), reading]))

    def __repr__(self) -> str:
        return "\n".join([f"Masking effects (generalise to {self.covers})", *self.summary, *self.notes])


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _half_peak(row: pd.Series) -> str:
    half, low, high = (1000 * row[f"half_peak{end}"] for end in ("", "_low", "_high"))
    if np.isnan(half):
        return ""
    interval = f"95% interval {low:.0f} to {high:.0f}" if np.isfinite(high - low) else "open interval"
    return f"Half of that is reached at {half:.0f} ms ({interval})."
