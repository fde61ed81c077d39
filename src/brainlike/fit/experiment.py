"""An experiment whose stimuli fall into cells, and its RDMs under any weighting of the stimuli."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.columns import as_names
from ..core.errors import InputError, check_choice, listing, warn
from ..core.labels import as_label, as_labels, check_unique, natural_sorted
from ..core.threads import spread
from ..rdm.intake import as_numbers
from ..rdm.metrics import PLAIN_METRICS
from ..rdm.pairs import pair_count
from ..rdm.rdms import RDMs
from ..rdm.weighted import weighted_rdms
from .experiment_parts import LayerScores, Recording, column_levels, read_recording, stack_layers

__all__ = ["Experiment", "LayerScores"]

Networks = Mapping[Any, LayerScores] | Sequence[LayerScores]
_SAME_TIME = 1e-6  # seconds; files keep times in float32


class Experiment:
    """Stimuli, each participant's clean trials, and each network's layer scores, matched by image.

    `stimuli` has a row for each image. Images that agree in the `cell` columns are averaged into
    one condition. Those of one `object` stay together when stimuli are resampled, which happens
    within each `category`; either column may be None.

    `trials` maps each participant to (trial, channel, time): epochs or a DataArray that carry the
    columns `image` and `state`, or an array with its rows in `tables` and its `times` in seconds.
    `states` orders the states, such as unmasked and masked. Trials are not copied.
    """

    def __init__(
        self,
        stimuli: pd.DataFrame,
        trials: Mapping[Any, Any],
        networks: Networks = (),
        *,
        tables: pd.DataFrame | Mapping[Any, pd.DataFrame] | None = None,
        times: Any = None,
        image: str = "image",
        object: str | None = "object",
        category: str | None = "category",
        cell: str | Sequence[str] = ("category", "background"),
        state: str | None = "mask",
        states: Sequence[Any] | None = None,
        metric: str = "correlation",
    ) -> None:
        check_choice("metric", metric, PLAIN_METRICS)
        self.metric, self._least_channels = metric, 2 if metric == "correlation" else 1
        self.notes: list[str] = []
        self._set_stimuli(stimuli, image, object, category, as_names(cell))
        self._set_trials(trials, tables, times, image, state)
        self._set_states(states)
        self._set_networks(networks)

    def _set_stimuli(
        self, stimuli: pd.DataFrame, image: str, object: str | None, category: str | None, cell: list[str]
    ) -> None:
        if not isinstance(stimuli, pd.DataFrame):
            raise InputError(f"stimuli must be a DataFrame; got {type(stimuli).__name__}.")
        self.stimuli = stimuli.reset_index(drop=True)
        self.images, code = column_levels(stimuli, image, "The stimulus table")
        self.images = tuple(self.images[index] for index in code)
        check_unique(self.images, "The stimulus table's images")
        if not cell:
            raise InputError("cell must name at least one column of the stimulus table.")
        self.cell_table, self.cell_of_image = _combinations(stimuli, cell)
        self.cells = _joined(self.cell_table)
        if len(self.cells) < 3:
            raise InputError(f"At least 3 cells are needed; {listing(cell)} give {listing(self.cells)}.")
        check_unique(self.cells, "The cells' names")
        self.categories: tuple[str, ...] = ("all",)
        self.category_of_image: np.ndarray = np.zeros_like(code)
        if category:
            self.categories, self.category_of_image = column_levels(stimuli, category, "The stimulus table")
        # Objects may be numbered anew in each category.
        objects, self.object_of_image = _combinations(stimuli, [*filter(None, [category]), object or image])
        self.objects = _joined(objects.iloc[:, -1:] if objects.iloc[:, -1].is_unique else objects)
        self.category_of_object = np.empty(len(objects), np.intp)
        self.category_of_object[self.object_of_image] = self.category_of_image

    def _set_trials(self, trials: Any, tables: Any, times: Any, image: str, state: str | None) -> None:
        if not isinstance(trials, Mapping) or not trials:
            raise InputError(
                f"trials must map each participant to their trials; got {type(trials).__name__}."
            )
        names = as_labels(trials, "participants")
        check_unique(names, "Participants")
        self.subjects = tuple(natural_sorted(names))
        keys = dict(zip(names, trials, strict=True))
        self._recordings: list[Recording] = []
        for name in self.subjects:
            table = tables.get(keys[name]) if isinstance(tables, Mapping) else tables
            try:
                if tables is not None and not isinstance(table, pd.DataFrame):
                    raise InputError("There is no table (a DataFrame) in `tables`.")
                recording = read_recording(trials[keys[name]], table, times, self.images, image, state)
                if recording.values.shape[1] < self._least_channels:
                    raise InputError("Correlation distance needs at least 2 channels.")
                self._recordings.append(recording)
                self.times, own = self._recordings[0].times, recording.times
                if own.shape != self.times.shape or np.abs(own - self.times).max() > _SAME_TIME:
                    raise InputError(f"The samples' times differ from those of {self.subjects[0]!r}.")
            except InputError as error:
                raise InputError(f"Participant {name!r}: {error}") from error
            self.notes += [warn(f"Participant {name!r}: {note}") for note in recording.notes]

    def _set_states(self, states: Sequence[Any] | None) -> None:
        fullest_first = sorted(self._recordings, key=lambda recording: -len(recording.state_order))
        found = tuple(dict.fromkeys(name for recording in fullest_first for name in recording.state_order))
        self.states = found if states is None else as_labels(states, "states")
        check_unique(self.states, "states")
        if not self.states or not set(self.states) <= set(found):
            raise InputError(f"states must be among the trials' own, {listing(found)}; got {states!r}.")
        if others := [name for name in found if name not in self.states]:
            self.notes.append(warn(f"Trials in the states {listing(others)} are left out."))
        self._in_state = [[each.state == name for name in self.states] for each in self._recordings]
        self.trial_counts = np.array(
            [
                [np.bincount(recording.image[chosen], minlength=len(self.images)) for chosen in masks]
                for recording, masks in zip(self._recordings, self._in_state, strict=True)
            ]
        )
        by_cell = self.trial_counts @ np.eye(len(self.cells))[self.cell_of_image]
        if lacking := [name for name, counts in zip(self.subjects, by_cell, strict=True) if not counts.all()]:
            self.notes.append(
                warn(f"Some cells have no trial for {listing(lacking)}; their other cells are still used.")
            )

    def _set_networks(self, networks: Networks) -> None:
        given = list(networks.values() if isinstance(networks, Mapping) else networks)
        if not all(isinstance(network, LayerScores) for network in given):
            raise InputError("Each network must be a LayerScores(layers, family, depth, seed).")
        twins = [f"{network.family} seed {as_label(network.seed)}" for network in given]
        names = as_labels(networks if isinstance(networks, Mapping) else twins, "networks")
        check_unique(twins, "Networks")
        check_unique(names, "Networks")
        rows = [(as_label(each.family), each.depth, each.seed, len(each.layers)) for each in given]
        self.networks = pd.DataFrame(rows, columns=["family", "depth", "seed", "n_layers"])
        self.networks.insert(0, "network", list(names))
        kinds = self.networks.drop_duplicates(["family", "depth", "n_layers"])
        if len(mixed := kinds["family"][kinds["family"].duplicated()]):
            raise InputError(
                f"The networks of {listing(mixed.unique())} differ in depth or number of layers."
            )
        self.families = tuple(kinds.sort_values("depth", kind="stable")["family"])
        self.layer_names = tuple(as_labels(network.layers, "layers") for network in given)
        self._layers = []
        for name, network in zip(names, given, strict=True):
            try:
                self._layers.append(stack_layers(network, self.images, self._least_channels))
            except InputError as error:
                raise InputError(f"Network {name!r}: {error}") from error

    def with_networks(self, networks: Networks) -> Experiment:
        """The same trials with other networks, such as untrained ones."""
        other = copy(self)
        other._set_networks(networks)
        return other

    def at_times(self, index: Any) -> Experiment:
        """Some of the samples: a slice, a mask or rising positions."""
        other, chosen = copy(self), np.atleast_1d(np.arange(len(self.times))[index])
        if not len(chosen) or (np.diff(chosen) <= 0).any():
            raise InputError("Choose at least one sample, and keep the samples in their order.")
        other.times = self.times[chosen]
        other._recordings = [
            replace(each, values=each.values.take(chosen, 2), times=other.times) for each in self._recordings
        ]
        return other

    def brain_rdms(self, weights: Any, subjects: Any = None) -> np.ndarray:
        """RDMs (draw, subject, state, time, pair) of the cell averages under weights (draw, image).

        A trial weighs what its image does. A cell without weight has NaN pairs. `subjects` holds the
        positions of the participants that are wanted.
        """
        weights = self._checked(weights)
        chosen = np.arange(len(self.subjects))[slice(None) if subjects is None else subjects]
        n_states, n_cells = len(self.states), len(self.cells)
        out = np.empty((len(weights), len(chosen), n_states, len(self.times), pair_count(n_cells)))

        def work(part: slice) -> None:
            for index in range(part.start, part.stop):
                place, state = divmod(index, n_states)
                own, in_state = self._recordings[chosen[place]], self._in_state[chosen[place]][state]
                cells, of_trials = self.cell_of_image[own.image], weights[:, own.image] * in_state
                weighted_rdms(own.values, cells, n_cells, of_trials, self.metric, out[:, place, state])

        spread(work, len(chosen) * n_states, out[:, :1, :1].nbytes)
        return out

    def layer_rdms(self, weights: Any) -> list[np.ndarray]:
        """Each network's RDMs (draw, layer, pair) of the cell averages under weights (draw, image)."""
        weights, n_cells = self._checked(weights), len(self.cells)
        out = [np.empty((len(weights), len(names), pair_count(n_cells))) for names in self.layer_names]

        def work(part: slice) -> None:
            for rdms, stacks in zip(out[part], self._layers[part], strict=True):
                for layers, scores in stacks:
                    found = np.empty((len(weights), len(layers), rdms.shape[2]))
                    weighted_rdms(scores, self.cell_of_image, n_cells, weights, self.metric, found)
                    rdms[:, layers] = found

        spread(work, len(out), 16 * max((rdms.nbytes for rdms in out), default=0))
        return out

    def _checked(self, weights: Any) -> np.ndarray:
        values = as_numbers(weights, "weights")
        if values.shape[1:] != (len(self.images),) or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(
                f"weights must be (draw, {len(self.images)} images), finite and not negative; "
                f"got shape {values.shape}."
            )
        return values

    def rdms(self) -> RDMs:
        """The RDMs (subject, state, time) of all trials."""
        coords = {"subject": np.array(self.subjects), "state": np.array(self.states), "time": self.times}
        return RDMs.trusted(
            self.brain_rdms(np.ones((1, len(self.images))))[0], self.cells, coords, self.metric
        )

    def network_rdms(self, network: str) -> RDMs:
        """One network's RDMs (layer) of all images."""
        names = self.networks["network"].tolist()
        check_choice("network", network, names)
        index = names.index(network)
        values = self.layer_rdms(np.ones((1, len(self.images))))[index][0]
        return RDMs.trusted(values, self.cells, {"layer": np.array(self.layer_names[index])}, self.metric)


def _combinations(stimuli: pd.DataFrame, columns: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The combinations of levels that occur, with the first column slowest, and each row's."""
    found = {name: column_levels(stimuli, name, "The stimulus table") for name in columns}
    codes, of_row = np.unique(
        np.column_stack([code for _, code in found.values()]), axis=0, return_inverse=True
    )
    table = {name: np.array(found[name][0])[code] for name, code in zip(found, codes.T, strict=True)}
    return pd.DataFrame(table), of_row.ravel()


def _joined(table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(" / ".join(row) for row in table.itertuples(index=False))
