"""The part of `bench_shapes.py` that makes, selects from and joins RDMs."""

from functools import partial

import numpy as np
import pandas as pd
import rsatoolbox as rsa
from racing import race, rdms, rng
from scipy.spatial.distance import pdist

import brainlike as bl


def constructing(form, count, n):
    made = rdms(count, n, "subject")
    values = made.square() if form == "square" else made.values.copy()
    return race(
        f"{count} {form} RDMs of {n}",
        lambda: bl.RDMs(values, range(n), ["subject"]).values,
        {"rsatoolbox": lambda: rsa.rdm.RDMs(values).dissimilarities},
    )


def handling(action, count, n):
    ours = rdms(count, n, "subject")
    theirs = ours.to_rsatoolbox()
    subjects, conditions = list(range(0, count, 2)), list(ours.conditions[::2])
    our_call, their_call = {
        "subjects": (
            lambda: ours.sel(subject=subjects).values,
            lambda: theirs.subset("subject", subjects).dissimilarities,
        ),
        "conditions": (
            lambda: ours.sel(condition=conditions).values,
            lambda: theirs.subset_pattern("conds", conditions).dissimilarities,
        ),
        "mean": (lambda: ours.mean("subject").values, lambda: theirs.mean().dissimilarities[0]),
        "square": (ours.square, theirs.get_matrices),
    }[action]
    which = f"half the {action} of " if action in ("subjects", "conditions") else ""
    return race(f"{which}{count} RDMs of {n}", our_call, {"rsatoolbox": their_call})


def stacking(count, n):
    parts = {str(i): rdms(1, n, "subject").sel(subject=0) for i in range(count)}
    theirs = [part.to_rsatoolbox() for part in parts.values()]
    return race(
        f"{count} RDMs of {n}",
        lambda: bl.RDMs.stack(parts).values,
        {"rsatoolbox": lambda: rsa.rdm.concat(theirs).dissimilarities},
    )


def describing(kind, n):
    values = rng.integers(4, size=n) if kind == "categories" else rng.random(n).round(2)
    table = pd.DataFrame({"condition": range(n), "value": values})
    metric, categories = ("hamming", "value") if kind == "categories" else ("cityblock", ())
    peers = {"SciPy": lambda: pdist(table[["value"]], metric)}
    if categories:
        peers["rsatoolbox"] = lambda: rsa.rdm.get_categorical_rdm(np.asarray(table["value"])).dissimilarities[
            0
        ]
    return race(
        f"{kind} of {n} conditions", lambda: bl.attribute_rdms(table, categories=categories).values[0], peers
    )


SETS = [(2, 5), (2000, 12), (20, 92), (2, 1000)]
OPERATIONS = {
    "`RDMs`": (constructing, [(form, *shape) for form in ("condensed", "square") for shape in SETS]),
    "`RDMs.sel`": (handling, [(action, *shape) for action in ("subjects", "conditions") for shape in SETS]),
    **{f"`RDMs.{action}`": (partial(handling, action), SETS) for action in ("mean", "square")},
    "`RDMs.stack`": (stacking, [(2, 5), (200, 12), (2, 1000)]),
    "`attribute_rdms`": (describing, [(kind, n) for kind in ("categories", "numbers") for n in (5, 1000)]),
}
