"""A linear layer from a quantised checkpoint's tensors, as they are stored."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from infiniop import _core
from infiniop._arrays import A, Array, adapter_for
from infiniop._dtypes import FLOATS, require_dtype
from infiniop._elementwise import clone
from infiniop._error import Error, require, require_shape
from infiniop._plan import Plan, planned
from infiniop._views import View

Layout = tuple[int, ...]  # infiniopPackedLayout_t

_PARTS = ("weight", "scales", "zeros", "g_idx", "global_scale")
_GPTQ = ("qweight", "scales", "qzeros", "g_idx")
# What checkpoints call each of those parts. A bar separates alternatives.
_NAMES = {
    "gptq": _GPTQ,
    "gptq_v2": _GPTQ,
    "awq": _GPTQ[:3],
    "fp8": ("weight", "weight_scale|weight_scale_inv"),
    "mxfp4": ("weight|weight_packed|blocks", "weight_scale|scales"),
    "nvfp4": ("weight", "weight_scale", "", "", "weight_scale_2"),
    "compressed-tensors": (
        "weight_packed|weight",
        "weight_scale",
        "weight_zero_point",
        "weight_g_idx",
        "weight_global_scale",
    ),
    **dict.fromkeys(("Q4_0", "Q8_0", "Q4_K", "Q5_K", "Q6_K"), ("weight",)),
}
# The values of "format" in the configuration of compressed-tensors.
_COMPRESSED = ("pack", "int", "float", "naive", "nvfp4-pack", "mxfp4-pack")
_FORMATS = {name.lower(): name for name in _NAMES} | {f"{s}-quantized": "compressed-tensors" for s in _COMPRESSED}
_OF_ACTIVATIONS = ("input_scale", "input_zero_point", "input_global_scale")
_BYTES = ("float4_e2m1fn_x2", "float8_e8m0fnu")


class Packed(NamedTuple):
    format: str
    array: Any
    layout: Layout
    matrices: int


def _format_of(name: str, tensors: Mapping[str, Any]) -> str:
    known = _FORMATS.get(str(name).lower())
    if known is None:
        raise Error(f"the format is {name!r}; need one of {', '.join(_NAMES)}")
    return (
        "compressed-tensors"
        if known == "nvfp4" and tensors.keys() & {"weight_packed", "weight_global_scale"}
        else known
    )


def _names_of(format: str, tensors: Mapping[str, Any], others: str) -> dict[str, str]:
    """The name of each part that the format has: the one that is given, or else the usual one."""
    names, known = {}, []
    for part, choices in zip(_PARTS, _NAMES[format], strict=False):
        if choices:
            known += choices.split("|")
            given = [name for name in choices.split("|") if name in tensors]
            require(len(given) < 2, f"{' and '.join(given)} are names of one tensor; pass only one")
            names[part] = given[0] if given else choices.partition("|")[0]
    for name, tensor in tensors.items():
        require(name in known, f"{format} has no {name}; its tensors are {', '.join(known)}{others}")
        if adapter_for(type(tensor)) is None:
            raise TypeError(f"{name} must be an array with DLPack, not {tensor!r}")
    require(names["weight"] in tensors, f"{format} needs {names['weight']}")
    return names


def _as_bytes(parts: tuple[View | None, ...]) -> list[View | None]:
    return [replace(part, dtype="uint8") if part and part.dtype in _BYTES else part for part in parts]


def _matrix(stack: View, index: int) -> View:
    return replace(stack.narrow(0, index, 1), shape=stack.shape[1:], strides=stack.strides[1:])


def _pack(format: str, in_features: int, parts: list[Array | None], bias: Array | None, stacked: bool) -> Packed:
    found: list[tuple[Layout, tuple[int, ...], str]] = []

    def matrices(views: Sequence[View | None], index: int) -> list[View | None]:
        return _as_bytes(tuple(_matrix(view, index) if view and stacked else view for view in views))

    @planned(outputs=0)
    def describe(plan: Plan, weight: View, bias: View | None, *others: View | None) -> None:
        count = weight.shape[:1] if stacked else ()
        if stacked:
            require_shape(count > (0,), f"{weight}; need a first dimension that counts 1 matrix or more")
            for name, other in zip(_PARTS[1:], others, strict=True):
                if other:
                    require_shape(other.shape[:1] == count, f"{name} is {list(other.shape)}, but {weight}")
        layout = tuple(_core.packed_layout(plan.device, matrices((weight, *others), 0), format, in_features))
        if bias:
            require_dtype(FLOATS, bias)
            require_shape(bias.shape == layout[:1], f"{bias}, but the layer has {layout[0]} outputs")
        found.append((layout, count, plan.device))

    @planned(outputs=0)
    def pack(plan: Plan, *arrays: Any) -> None:
        for index in range(arrays[0].shape[0] if stacked else 1):
            *sources, target = matrices(arrays, index)
            plan.call("PackWeights", target, *sources, create=[format, in_features])

    describe(parts[0], bias, *parts[1:])
    layout, count, device = found[0]
    packed = _core.empty((*count, layout[2]), "uint8", device)  # On the CPU, ours is aligned and has huge pages.
    pack(*parts, packed)
    if device != "cpu":  # For a fault in g_idx, and so that any stream may use the layer.
        _core.synchronize(device)
    return Packed(format, packed, layout, math.prod(count))


def _pack_checkpoint(name: str, given: Mapping[str, Any], bias: Array | None, stacked: bool) -> Packed:
    tensors = {key: x for key, x in given.items() if x is not None and key not in _OF_ACTIVATIONS}
    format = _format_of(name, tensors)
    shape = [int(n) for n in tensors.pop("weight_shape", ())]
    require_shape(not shape or (len(shape) == 2 and min(shape) > 0), f"weight_shape holds {shape}; need N and K")
    names = _names_of(format, tensors, "" if stacked else " and bias")
    parts = [tensors.get(names.get(part, "")) for part in _PARTS]
    try:
        packed = _pack(format, shape[1] if shape else 0, parts, bias, stacked)
    except Error as error:
        names["in_features"] = "weight_shape[1]"
        message = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), str(error))
        raise Error(message.removeprefix("pack_weights: "), error.status) from None
    outputs = packed.layout[0]
    require_shape(shape[:1] in ([], [outputs]), f"weight_shape holds {shape}, but there are {outputs} outputs")
    return packed


def _plan_linear(layout: Layout, plan: Plan, input: View, packed: View, bias: View | None) -> None:
    require_shape(input.shape[-1:] == layout[1:2], f"{input}, but the layer has {layout[1]} inputs")
    require_dtype(FLOATS[:3], input)
    added = bias and plan.converted(bias, input.dtype)
    with plan.merged_output((*input.shape[:-1], layout[0]), input.dtype, 1) as out:
        plan.call("PackedLinear", out, plan.merged(input, 1), packed, added, create=[layout])


@lru_cache(maxsize=256)
def _linear_for(layout: Layout) -> Callable[..., Any]:
    """Layers of one layout share their plans."""
    return planned()(partial(_plan_linear, layout))


def multiply_packed(input: A, packed: Array, bias: Array | None, layout: Sequence[int], *, out: A | None = None) -> A:
    result: A = _linear_for(tuple(layout))(out, input, packed, bias)
    return result


class PackedLinear:
    """A linear layer with quantised weights, such as PackedLinear("awq", qweight=..., qzeros=..., scales=...).

    The keywords are the layer's tensors under their names in the checkpoint, `bias` included. They are packed once, on
    their device, and are not needed afterwards. docs/quantisation.md lists the formats.
    """

    def __init__(self, format: str, /, **tensors: Any) -> None:
        bias = tensors.pop("bias", None)
        self.format, self._packed, layout, _ = _pack_checkpoint(format, tensors, bias, stacked=False)
        self.out_features, self.in_features, self.nbytes = layout[:3]
        self._bias = None if bias is None else clone(bias)
        self._layout, self._linear = layout, _linear_for(layout)

    def __call__(self, input: A, *, out: A | None = None) -> A:
        """input [..., in_features] @ weights.T + bias, in F16, BF16 or F32."""
        result: A = self._linear(out, input, self._packed, self._bias)
        return result

    def __repr__(self) -> str:
        return f"<infiniop.PackedLinear {self.format}, from {self.in_features} to {self.out_features}>"


class PackedStack:
    """Quantised matrices for experts() and grouped_gemm(), such as PackedStack("mxfp4", blocks=..., scales=...).

    The keywords are PackedLinear's, without the bias. Each tensor but weight_shape has a further, first dimension,
    which counts the matrices.
    """

    def __init__(self, format: str, /, **tensors: Any) -> None:
        self.format, self._packed, self._layout, matrices = _pack_checkpoint(format, tensors, None, stacked=True)
        self.shape = (matrices, *self._layout[:2])
        self.nbytes = matrices * self._layout[2]

    def __repr__(self) -> str:
        return f"<infiniop.PackedStack {self.format} {list(self.shape)}>"


def parts_of(weights: Array | PackedLinear | PackedStack) -> tuple[Any, Layout | None]:
    """The array that an operator takes, and its layout if it is packed."""
    return (weights._packed, weights._layout) if isinstance(weights, PackedLinear | PackedStack) else (weights, None)
