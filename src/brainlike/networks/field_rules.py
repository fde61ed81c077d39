"""Following receptive fields through the operations of a forward pass, whatever modules hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from .extents import Extent
from .running import tensors_in


@dataclass(frozen=True)
class Local:
    """A map of four axes, of which `axes` are its rows and columns."""

    extents: tuple[Extent, ...]
    axes: tuple[int, ...] = (2, 3)


@dataclass(frozen=True)
class Whole:
    """Every unit depends on the whole image."""


@dataclass(frozen=True)
class Lost:
    """`operation` left no map to follow. `flat` is a whole map laid out as one vector."""

    operation: str
    flat: bool = False


Field = Local | Whole | Lost

_UNITWISE = set(
    """abs add alpha_dropout celu clamp clamp_max clamp_min clip clone contiguous detach div double dropout
    dropout2d elu erf exp float ge gelu gt hardsigmoid hardswish hardtanh iadd imul isub itruediv le
    leaky_relu lerp local_response_norm log log1p lt maximum minimum mish mul neg pow prelu radd rdiv relu
    relu6 rmul rsqrt rsub selu sigmoid sign silu softplus sqrt square sub tanh threshold to truediv type
    type_as where""".split()  # noqa: SIM905
)
_SHAPE_ONLY = ("zeros_like", "ones_like", "full_like", "empty_like", "new_zeros", "new_ones", "new_full")
_REDUCING = ("mean", "sum", "amax", "amin", "softmax", "log_softmax", "normalize")
_PARAMETERS = {
    "conv2d": "weight bias stride padding dilation",
    "conv_transpose2d": "weight bias stride padding output_padding groups dilation",
    "max_pool2d": "kernel_size stride padding dilation",
    "max_pool2d_with_indices": "kernel_size stride padding dilation",
    "avg_pool2d": "kernel_size stride padding",
    "pad": "pad mode",
    "batch_norm": "running_mean running_var weight bias training",
    "layer_norm": "normalized_shape",
    "interpolate": "size scale_factor mode align_corners",
    "chunk": "chunks dim",
    "split": "split_size dim",
    **dict.fromkeys(("cat", "concat", *_REDUCING), "dim"),
    "normalize": "p dim",
}


class FieldTracker(TorchFunctionMode):
    """Keeps the field of every tensor that descends from one in `fields`."""

    def __init__(self) -> None:
        super().__init__()
        self.fields = WeakIdKeyDictionary()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        name = getattr(func, "__name__", "").strip("_")
        sources = [tensor for tensor in tensors_in([args, kwargs]) if tensor in self.fields]
        outputs = list(tensors_in(args[0] if name == "setitem" else result))
        if sources and outputs and name not in _SHAPE_ONLY:
            field = _after(name, sources, [self.fields[s] for s in sources], outputs[0], args, kwargs)
            for output in outputs:
                overwritten = args and output is args[0] and self.fields.get(output) is not field
                if overwritten and output._base is not None:
                    self.fields[output._base] = Lost(f"{name} on a part of a tensor")
                self.fields[output] = field
        return result


def _after(
    name: str, sources: list[torch.Tensor], fields: list[Field], output: torch.Tensor, args: Any, kwargs: Any
) -> Field:
    if Whole() in fields:
        return Whole()
    for field in fields:
        if isinstance(field, Lost):
            if field.flat and name == "linear":
                return Whole()
            return field if name in _UNITWISE else replace(field, flat=False)
    maps = [field for field in fields if isinstance(field, Local)]
    given = dict(zip(_PARAMETERS.get(name, "").split(), args[1:], strict=False)) | kwargs
    if name in _UNITWISE or (name in ("cat", "concat") and given.get("dim", 0) % 4 not in maps[0].axes):
        return _joined(sources, maps, output) or Lost(name)
    if len(sources) > 1 or not args or sources[0] is not args[0]:
        return Lost(name)
    if name in ("flatten", "view", "reshape"):
        if output.shape == args[0].shape:
            return maps[0]
        if all(args[0].shape[axis] == 1 for axis in maps[0].axes):
            return Whole()
        return Lost(name, flat=output.shape[-1] == output.numel())
    return (
        _along_axes(name, maps[0], args, given)
        or _resampled(name, maps[0], args, given, output)
        or Lost(name)
    )


def _joined(sources: list[torch.Tensor], maps: list[Local], output: torch.Tensor) -> Local | None:
    """Paths that meet, as in a residual block or at a skip connection."""
    layouts = {(field.axes, *(extent.stride for extent in field.extents)) for field in maps}
    sizes = {(t.ndim, *(t.shape[axis - 4] for axis in maps[0].axes)) for t in (*sources, output)}
    if len(layouts) > 1 or len(sizes) > 1:
        return None
    if len(maps) == 1:
        return maps[0]
    by_axis = zip(*(field.extents for field in maps), strict=True)
    return Local(tuple(reduce(Extent.joined, extents) for extents in by_axis), maps[0].axes)


def _along_axes(name: str, field: Local, args: Any, given: dict[str, Any]) -> Field | None:
    """Operations that mix, cut or move whole axes."""
    if name == "permute":
        order = [axis % 4 for axis in given.get("dims") or (args[1:] if len(args) > 2 else args[1])]
        return replace(field, axes=tuple(map(order.index, field.axes)))
    if name in ("chunk", "split"):
        return None if given.get("dim", 0) % 4 in field.axes else field
    if name == "getitem":
        cuts = args[1] if isinstance(args[1], tuple) else (args[1],)
        if not all(isinstance(cut, slice) for cut in cuts):
            return None
        spans = [(*cuts, *[slice(None)] * 4)[axis].indices(args[0].shape[axis]) for axis in field.axes]
        extents = (
            e.window(1, step, -start) for e, (start, _, step) in zip(field.extents, spans, strict=True)
        )
        return replace(field, extents=tuple(extents))
    mixed: Sequence[int]
    if name == "batch_norm":
        mixed = (0, 2, 3) if given.get("training") else ()
    elif name in ("group_norm", "instance_norm"):
        mixed = (2, 3) if name == "group_norm" or given.get("use_input_stats", True) else ()
    elif name in ("layer_norm", "linear"):
        mixed = range(4 - len(given.get("normalized_shape", [1])), 4)
    elif name in _REDUCING:
        dim = given.get("dim")
        mixed = range(4) if dim is None else [axis % 4 for axis in ([dim] if isinstance(dim, int) else dim)]
        if name in _REDUCING[:4] and not given.get("keepdim") and not set(field.axes) <= set(mixed):
            return None
    else:
        return None
    return (field, None, Whole())[len(set(mixed) & set(field.axes))]


def _resampled(
    name: str, field: Local, args: Any, given: dict[str, Any], output: torch.Tensor
) -> Field | None:
    """Operations that slide over rows and columns."""
    if field.axes != (2, 3) or output.ndim != 4:
        return None
    if name.startswith("adaptive_") and output.shape[2:] == (1, 1):
        return Whole()
    extents = []
    for axis, extent in enumerate(field.extents):
        before, after = args[0].shape[2 + axis], output.shape[2 + axis]
        if name in ("conv2d", "conv_transpose2d", "max_pool2d", "max_pool2d_with_indices", "avg_pool2d"):
            kernel = given["weight"].shape[2 + axis] if "weight" in given else _on(given["kernel_size"], axis)
            stride = _on(given.get("stride") or (1 if "weight" in given else kernel), axis)
            dilation, padding = _on(given.get("dilation", 1), axis), given.get("padding", 0)
            if isinstance(padding, str):
                padding = dilation * (kernel - 1) // 2 if padding == "same" else 0
            step = extent.transposed if name == "conv_transpose2d" else extent.window
            extents.append(step(kernel, stride, _on(padding, axis), dilation))
        elif name == "pad" and given.get("mode") != "circular":
            extents.append(extent.window(1, 1, (*given["pad"], 0, 0)[2 - 2 * axis]))
        elif name.startswith("adaptive_") and before % after == 0:
            extents.append(extent.window(before // after, before // after, 0))
        elif name == "interpolate" and after % before == 0 and not given.get("align_corners"):
            factor, mode = after // before, given.get("mode", "nearest")
            if mode not in ("nearest", "nearest-exact", "bilinear"):
                return None
            reach = factor // 2 if mode == "bilinear" else 0
            extents.append(extent.transposed(factor + 2 * reach, factor, reach))
        else:
            return None
    return Local(tuple(extents))


def _on(setting: Any, axis: int) -> int:
    """A setting that is one number, or one for rows and one for columns."""
    return setting if isinstance(setting, int) else setting[axis % len(setting)]
