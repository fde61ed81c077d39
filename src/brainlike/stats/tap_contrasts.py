"""Means over taps and their differences, as weights that never rest on a blind tap."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from .taps import DECODER, ENCODER

Weighted = tuple[dict[str, Any], np.ndarray]
"""A table's row, and its weights (tap,). All zero means undefined."""


class TapContrasts:
    """For one region. `taps` is a `tap_table` with a column `blind`, in the order of the scores."""

    def __init__(self, taps: pd.DataFrame) -> None:
        self.taps, self.blind = taps, taps["blind"].to_numpy()
        self.by_network = dict(iter(taps.groupby("network", sort=False)))
        self.controls = [name for name, own in self.by_network.items() if own["control"].any()]
        self.networks = [name for name in self.by_network if name not in self.controls]

    def layers(self) -> Iterator[Weighted]:
        for index, tap in enumerate(self.taps.drop(columns="mirror").to_dict("records")):
            yield tap, self._mean(np.array([index]))

    def groups(self) -> Iterator[Weighted]:
        for network, own in self.by_network.items():
            for section in dict.fromkeys(["", *own["section"]]):
                members = own.index[own["section"] == section] if section else own.index
                row = {"network": network, "section": section, "control": network in self.controls}
                row |= {"n_layers": len(members), "n_blind": int(self.blind[members].sum())}
                yield row, self._mean(members.to_numpy())

    def differences(self) -> Iterator[Weighted]:
        for pair in combinations(self.networks, 2):
            yield self._between("networks", *pair)
        for network in self.networks:
            yield from self._within(network)
        for pair in product(self.networks, self.controls):
            yield self._between("controls", *pair)

    def _between(self, question: str, first: str, second: str) -> Weighted:
        a, b = (self._positions(name) for name in (first, second))
        paired = set(a.index) == set(b.index)
        return self._difference(question, (first, second), a, b[a.index] if paired else b, paired)

    def _within(self, network: str) -> Iterator[Weighted]:
        own, position = self.by_network[network], self._positions(network)
        decoder, encoder = (own[own["section"] == section] for section in (DECODER, ENCODER))
        if len(decoder) and len(encoder):
            paired = sorted(decoder["mirror"]) == sorted(encoder["layer"])
            sides = position[decoder["layer"]], position[decoder["mirror"] if paired else encoder["layer"]]
            yield self._difference(
                "sections", (f"{network} {DECODER}", f"{network} {ENCODER}"), *sides, paired
            )
        for layer, mirror in zip(own["layer"], own["mirror"], strict=True):
            if mirror:
                names = f"{network} {layer}", f"{network} {mirror}"
                yield self._difference("mirrors", names, position[[layer]], position[[mirror]], paired=True)

    def _positions(self, network: str) -> pd.Series:
        own = self.by_network[network]
        return pd.Series(own.index, own["layer"])

    def _difference(
        self, question: str, names: tuple[str, str], first: pd.Series, second: pd.Series, paired: bool
    ) -> Weighted:
        """Where taps are `paired`, a blind one takes its counterpart out too, so that like meets like."""
        sides = first.to_numpy(), second.to_numpy()
        n_blind = sum(int(self.blind[side].sum()) for side in sides)
        unseeing = [name for name, side in zip(names, sides, strict=True) if self.blind[side].all()]
        seeing = [~self.blind[side] for side in sides]
        if paired:
            seeing = [seeing[0] & seeing[1]] * 2
        a, b = (side[kept] for side, kept in zip(sides, seeing, strict=True))
        defined, note = bool(len(a) and len(b)), ""
        if not defined:
            why = " and ".join(unseeing) or "one tap of every pair"
            note = f"Undefined: {why} cannot see any difference between the stimuli here."
        elif n_blind:
            note = (
                f"Only about the taps that see{' on both sides' if paired else ''}: "
                f"{len(a)} of {len(first)} in {names[0]}, and {len(b)} of {len(second)} in {names[1]}."
            )
        row: dict[str, Any] = {"question": question, "first": names[0], "second": names[1]}
        row |= {"n_blind": n_blind, "defined": defined, "note": note}
        return row, (self._mean(a) - self._mean(b)) * defined

    def _mean(self, members: np.ndarray) -> np.ndarray:
        weights = np.zeros(len(self.blind))
        weights[members] = ~self.blind[members]
        return weights / max(weights.sum(), 1)
