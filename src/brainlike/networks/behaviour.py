"""A classifier as a participant: its answers and its accuracy on a table of stimuli."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np
import pandas as pd
import torch

from ..core.columns import as_names
from ..core.errors import InputError, check_choice, listing, suggestion
from ..core.image_files import Images, image_paths
from ..core.labels import as_label, as_labels, check_unique, encode
from ..core.table_header import name_key
from ..core.tables import Table, TableLike, match_images, read_table
from .class_names import ClassNames
from .each_image import each_output
from .loading import NetworkLike, load_network
from .preprocessing import Preprocess
from .reader import Reader
from .running import WHOLE

Categories = Mapping[str, str | Iterable[str]]


@dataclass(frozen=True, eq=False)
class Behaviour:
    network: str
    choices: tuple[str, ...] = field(repr=False)
    """What the network could answer."""
    _table: Table = field(repr=False)
    _answers: pd.DataFrame = field(repr=False)

    @property
    def predictions(self) -> pd.DataFrame:
        """The table, with each row's `prediction`, its `confidence` and whether it is `correct`."""
        return _beside(self._table.frame, self._answers)

    def accuracy(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """The `trials`, `hits` and `accuracy` over all rows, or for each level of the columns in `by`."""
        names = list(dict.fromkeys(map(self._table.name, as_names(by))))
        encoded = [encode(self._table.text(name, optional=True)) for name in names]
        keys = np.column_stack([np.zeros(len(self._table), int), *(codes for _, codes in encoded)])
        groups, group, trials = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        hits = np.bincount(group.ravel(), self._answers["correct"]).astype(int)
        levels = {
            name: [labels[code] for code in codes]
            for name, (labels, _), codes in zip(names, encoded, groups.T[1:], strict=True)
        }
        counts = pd.DataFrame({"trials": trials, "hits": hits, "accuracy": hits / trials})
        return _beside(pd.DataFrame(levels, counts.index), counts)


def _beside(own: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """A trial log often has a `correct` or `accuracy` of its own, not to be taken for the network's."""
    return pd.concat([own.rename(columns={name: f"{name} (table)" for name in added}), added], axis=1)


def classify(
    network: NetworkLike,
    images: Images,
    table: TableLike,
    *,
    image: str = "image",
    label: str = "category",
    categories: Categories | None = None,
    pool: str = "mean",
    classes: Sequence[str] | None = None,
    preprocess: Preprocess | None = None,
) -> Behaviour:
    """Show a classifier each row's image (column `image`), and mark its answer against column `label`.

    `categories` maps each of your categories to the network's classes that count as it. The network then
    chooses among those only, by the `mean` or `sum` (`pool`) of their classes' probabilities.
    `classes` names the outputs of a network that does not record them. Outputs are taken as logits.
    """
    check_choice("pool", pool, ("mean", "sum"))
    rows = read_table(table)
    labels = rows.text(label)
    paths = image_paths(images)
    shown, repeats = np.unique(match_images(rows, image, paths), return_inverse=True)
    reader = Reader(load_network(network, preprocess), WHOLE, "all", [paths[index] for index in shown])
    shape = reader.taps[0].call.shape
    if prod(shape) < 2 or max(shape) != prod(shape):
        raise InputError(
            f"{reader.network.name} gives shape {shape}, not one score for each of several classes."
        )
    names = ClassNames(reader.network, prod(shape), classes)
    members = None if categories is None else _members(categories, names)
    choices = names.names if members is None else tuple(members)
    truths: dict[str, int] = {}
    for row, text in enumerate(labels):
        if text not in truths:
            where = rows.where(row, label)
            truths[text] = names.index(text, where) if members is None else _category(text, choices, where)
    chosen, confidence = np.empty(len(shown), int), np.empty(len(shown))

    def answer(index: int, output: torch.Tensor) -> None:
        scores = output.flatten().double()
        if members is not None:  # In logarithms, since every listed class may be most unlikely.
            scores = torch.stack([scores[indices].logsumexp(0) for indices in members.values()])
            if pool == "mean":
                scores -= torch.tensor([len(indices) for indices in members.values()]).double().log()
        chosen[index], confidence[index] = int(scores.argmax()), float(scores.softmax(0).max())

    each_output(reader, answer)
    answers = {
        "prediction": [choices[index] for index in chosen[repeats]],
        "confidence": confidence[repeats],
        "correct": chosen[repeats] == [truths[text] for text in labels],
    }
    return Behaviour(reader.network.name, choices, rows, pd.DataFrame(answers))


def _members(categories: Categories, names: ClassNames) -> dict[str, list[int]]:
    if not isinstance(categories, Mapping) or len(categories) < 2:
        raise InputError("categories must map at least two of your categories to the network's classes.")
    members = {}
    for category, listed in categories.items():
        where = f"categories[{category!r}]"
        many = isinstance(listed, Iterable) and not isinstance(listed, str)
        wanted = as_labels(list(listed) if many else [listed], where)
        if not wanted:
            raise InputError(f"{where}: lists no class.")
        members[as_label(category)] = sorted({names.index(name, where) for name in wanted})
    check_unique([names.names[i] for indices in members.values() for i in indices], "The categories' classes")
    return members


def _category(text: str, choices: Sequence[str], where: str) -> int:
    found = [text] if text in choices else [name for name in choices if name_key(name) == name_key(text)]
    if not found:
        raise InputError(f"{where}: categories has no {text!r}. {suggestion(text, choices)}")
    if len(found) > 1:
        raise InputError(f"{where}: {text!r} could be any of {listing(found)}.")
    return choices.index(found[0])
