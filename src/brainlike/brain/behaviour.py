"""Participants' accuracy, from the logs of their trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.columns import as_names
from ..core.errors import InputError, listing
from ..core.labels import as_label, as_labels, check_unique
from ..core.tables import Table, TableLike, match_images, read_table

Levels = Sequence[Any] | Mapping[str, Any]
"""Names in order, or a mapping from each name to the code that the logs have for it."""

_MARKS = dict.fromkeys(("1", "true", "yes", "correct"), 1) | dict.fromkeys(
    ("0", "false", "no", "incorrect", "wrong"), 0
)
_NO_ANSWER = ("", "none", "na", "nan")
_COUNTS = ("trials", "hits", "unanswered")


def human_accuracy(
    logs: Mapping[str, TableLike],
    stimuli: TableLike,
    *,
    by: str | Sequence[str] = ("background",),
    state: str = "mask",
    states: Levels = ("unmasked", "masked"),
    columns: Sequence[str] | None = None,
    image: str = "image",
    stimulus_image: str = "image",
    correct: str | None = "correct",
    response: str = "response",
    category: str = "category",
    responses: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Each `subject`'s `trials`, `hits`, `unanswered` and `accuracy`, by the levels of `by` and `state`.

    `by`, `stimulus_image` and `category` are columns of `stimuli`; the other names are columns of the logs.
    `columns` names them all where a log's header is unusable. With `correct=None`, the `response` is marked
    against the `category`, or against its code in `responses`. A trial with no answer counts as a miss.
    Rows with no image, such as instructions, are no trials.
    """
    if not logs:
        raise InputError("There are no logs to read accuracy from.")
    table = read_table(stimuli)
    by = as_names(by)
    check_unique(["subject", *by, state, *_COUNTS, "accuracy"], "The factors and the columns of the result")
    images, codes = table.text(stimulus_image), _codes(states, "states")
    check_unique(images, f"{table.source}: the images")
    factors = {name: pd.Categorical(table.text(name), dict.fromkeys(table.text(name))) for name in by}
    found = []
    for subject, source in logs.items():
        log = read_table(source, columns=columns)
        log = log.rows(row for row, name in enumerate(log.text(image, optional=True)) if name)
        if not len(log):
            raise InputError(f"{log.source}: no row names an image in column {image!r}.")
        shown = match_images(log, image, images)
        marks = (
            _marked(log, correct)
            if correct
            else _matched(log, response, np.array(table.text(category))[shown], responses)
        )
        trials = pd.DataFrame({name: levels[shown] for name, levels in factors.items()})
        trials[state] = pd.Categorical(_decoded(log, state, codes), codes.values())
        trials = trials.assign(
            trials=1, hits=(marks == 1).astype(int), unanswered=np.isnan(marks).astype(int)
        )
        counts = trials.groupby([*by, state], observed=True).sum().reset_index()
        counts.insert(0, "subject", as_label(subject))
        found.append(counts.astype(dict.fromkeys([*by, state], str)))
    accuracy = pd.concat(found, ignore_index=True)
    return accuracy.assign(accuracy=accuracy["hits"] / accuracy["trials"])


def code_key(code: Any) -> str:
    """Programs write the code 1 as 1.0 once its column has an empty cell."""
    return as_label(code).casefold().removesuffix(".0")


def _codes(levels: Levels, what: str) -> dict[str, str]:
    """From each code to its level's name."""
    names = as_labels(levels, what)
    codes = [code_key(code) for code in (levels.values() if isinstance(levels, Mapping) else names)]
    check_unique(codes, f"The {what}")
    return dict(zip(codes, names, strict=True))


def _decoded(log: Table, column: str, codes: Mapping[str, Any], optional: bool = False) -> list[Any]:
    texts = log.text(column, optional=optional)
    meanings = {text: codes.get(code_key(text)) for text in texts}
    for text, meaning in meanings.items():
        if meaning is None:
            known = listing((code for code in codes if code not in _NO_ANSWER), 12)
            raise InputError(f"{log.where(texts.index(text), column)}: {text!r} is none of {known}.")
    return [meanings[text] for text in texts]


def _marked(log: Table, column: str) -> np.ndarray:
    """1 for a hit, 0 for a miss and NaN for no answer."""
    marks = np.array(_decoded(log, column, _MARKS | dict.fromkeys(_NO_ANSWER, np.nan), optional=True), float)
    if np.isnan(marks).all():
        raise InputError(f"{log.source}: column {log.name(column)!r} is empty.")
    return marks


def _matched(log: Table, column: str, right: np.ndarray, responses: Mapping[str, Any] | None) -> np.ndarray:
    """As `_marked`. A response that stands for no category, such as a stray key, is no answer."""
    categories = list(dict.fromkeys(right.tolist()))
    codes = _codes(categories if responses is None else responses, "responses")
    if absent := [name for name in categories if name not in codes.values()]:
        raise InputError(f"responses has no code for the category {listing(absent)}.")
    texts = log.text(column, optional=True)
    chosen = np.array([codes.get(code_key(text), "") for text in texts])
    strays = [text for text in texts if code_key(text) not in codes and code_key(text) not in _NO_ANSWER]
    # A whole category under another spelling would pass for poor accuracy.
    if len(strays) > len(texts) / (2 * len(codes)) or not any(chosen):
        raise InputError(
            f"{log.source}: the responses {listing(dict.fromkeys(strays or texts))} stand for none of "
            f"{listing(codes)}; give each category's code in responses."
        )
    return np.where(chosen == "", np.nan, chosen == right)
