"""Results as JSON and plain arrays, so that a cache needs no pickle."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def encode(value: Any, arrays: Arrays) -> Any:
    """A JSON value that stands for `value`, whose arrays are added to `arrays`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, bytes | np.generic | np.ndarray):
        array = np.frombuffer(value, np.uint8) if type(value) is bytes else np.asarray(value)
        if array.dtype == object:
            return ["objects", array.shape, encode(array.ravel().tolist(), arrays)]
        arrays[name := str(len(arrays))] = array
        kind = "bytes" if type(value) is bytes else "array" if isinstance(value, np.ndarray) else "scalar"
        return [kind, name, array.flags.writeable]
    if type(value) in (list, tuple):
        return [type(value).__name__, *(encode(item, arrays) for item in value)]
    if type(value) is dict:
        return ["dict", *([encode(key, arrays), encode(item, arrays)] for key, item in value.items())]
    kind, parts = _take_apart(value)
    return [kind, encode(parts, arrays)]


def _take_apart(value: Any) -> tuple[str, Any]:
    # Whoever made such a value has imported its library; a cached study should not have to.
    xr, pd = sys.modules.get("xarray"), sys.modules.get("pandas")
    if xr and isinstance(value, xr.Variable):
        return "variable", (value.dims, value.values, dict(value.attrs))
    if xr and isinstance(value, xr.DataArray):
        return "data array", (value.variable, dict(value.coords.variables), value.name)
    if xr and isinstance(value, xr.Dataset):
        return "dataset", (dict(value.data_vars.variables), dict(value.coords.variables), dict(value.attrs))
    if pd and isinstance(value, pd.DataFrame) and value.index.nlevels == value.columns.nlevels == 1:
        columns = {name: (_column(column), str(column.dtype)) for name, column in value.items()}
        return "data frame", (columns, value.index.to_numpy(), value.index.name, dict(value.attrs))
    kind = type(value)
    if kind.__module__.startswith("brainlike."):
        state = list(value) if isinstance(value, tuple) else dict(vars(value))
        return "own", (kind.__module__, kind.__name__, state)
    raise TypeError(f"A step's result cannot hold a {kind.__name__}.")


def _column(column: Any) -> np.ndarray:
    plain = isinstance(column.dtype, np.dtype)
    return column.to_numpy() if plain else column.to_numpy(object, na_value=None)


def decode(encoded: Any, arrays: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    match encoded:
        case ["bytes", name, _]:
            return arrays[name].tobytes()
        case ["scalar", name, _]:
            return arrays[name][()]
        case ["array", name, writeable]:
            array = arrays[name]
            array.flags.writeable = writeable
            return array
        case ["objects", shape, items]:
            return np.fromiter(decode(items, arrays), object).reshape(shape)
        case ["list", *items]:
            return [decode(item, arrays) for item in items]
        case ["tuple", *items]:
            return tuple(decode(item, arrays) for item in items)
        case ["dict", *items]:
            return {decode(key, arrays): decode(item, arrays) for key, item in items}
    return _put_together(encoded[0], decode(encoded[1], arrays))


def _put_together(kind: str, parts: Any) -> Any:
    if kind == "own":
        return _own_object(*parts)
    import pandas as pd
    import xarray as xr

    if kind == "data frame":
        columns, labels, name, attrs = parts
        index = pd.Index(labels, name=name)
        frame = pd.DataFrame(
            {key: pd.Series(one, index, dtype) for key, (one, dtype) in columns.items()}, index
        )
        frame.attrs = attrs
        return frame
    if kind == "data array":
        return xr.DataArray(parts[0], parts[1], name=parts[2])
    return {"variable": xr.Variable, "dataset": xr.Dataset}[kind](*parts)


def _own_object(module: str, name: str, state: Any) -> Any:
    """Only brainlike's own classes, and with none of their code run."""
    if not module.startswith("brainlike.") or "__" in module:
        raise ValueError(f"{module} is not one of brainlike's modules.")
    kind = getattr(import_module(module), name)
    if not isinstance(kind, type) or kind.__module__ != module:
        raise ValueError(f"{name} is not one of brainlike's classes.")
    if issubclass(kind, tuple):
        return tuple.__new__(kind, state)
    made = object.__new__(kind)
    vars(made).update(state)
    return made
