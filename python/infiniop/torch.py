"""Norms, activations, products, experts, RoPE and attention as torch.library operators, which torch.compile keeps.

Importing this registers torch.ops.infiniop.NAME for each. They take the arguments of the functions in infiniop, but
no `out`, and like them they refuse a tensor that requires gradients or has a tangent.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from typing import Any

import torch
from torch import Tensor

import infiniop
from infiniop._arrays import refuse_derivatives
from infiniop._dtypes import name_of
from infiniop._packed_linear import multiply_packed

_LIBRARY = torch.library.Library("infiniop", "DEF")
_DEVICE_KEYS = (torch._C.DispatchKey.CPU, torch._C.DispatchKey.CUDA)


def _like_first(first: Tensor, *_: Any, **__: Any) -> Tensor:
    return first.new_empty(first.shape)


def _like_query(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> Tensor:
    return query.new_empty((*query.shape[:-1], value.shape[-1]))


def _broadcast_attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> Tensor:
    batch = torch.broadcast_shapes(query.shape[:-3], key.shape[:-3], value.shape[:-3])
    return query.new_empty((*batch, *query.shape[-3:-1], value.shape[-1]))


def _below_autograd(function: Callable[..., Any], operator: Any, keys: Any, *arguments: Any) -> Any:
    """PyTorch's own fallback would only warn, and torch.compile and torch.func would then take derivatives as 0."""
    keys &= torch._C._after_autograd_keyset
    if keys.highestPriorityTypeId() in _DEVICE_KEYS:  # Nothing else intercepts the call, and the function checks.
        return function(*arguments)
    if not torch.compiler.is_exporting():  # An exported program comes here again when it runs.
        for argument in torch.utils._pytree.tree_leaves(arguments):
            if isinstance(argument, Tensor):
                refuse_derivatives(argument)
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keys, *arguments)


def _register(
    schema: str, describe: Callable[..., Any] = _like_first, function: Callable[..., Any] | None = None, **settings: Any
) -> Any:
    """`describe` gives results of the right layout without computing them, which is all that tracing needs."""
    name = schema.partition("(")[0]
    base, _, overload = name.partition(".")
    _LIBRARY.define(schema)
    function = partial(function or getattr(infiniop, base), **settings)
    operator = getattr(getattr(torch.ops.infiniop, base), overload or "default")
    for key in _DEVICE_KEYS:
        _LIBRARY.impl(name, function, key.name)
    _LIBRARY.impl(name, partial(_below_autograd, function, operator), "Autograd", with_keyset=True)
    torch.library.register_fake(f"infiniop::{name}", describe, lib=_LIBRARY)
    return operator


def _like_query_with_lse(query: Tensor, *others: Any, **_: Any) -> tuple[Tensor, Tensor]:
    return _like_query(query, *others), query.new_empty(query.shape[:-1], dtype=torch.float32)


def _register_attention(name: str, parameters: str, last: str = "") -> Callable[..., Any]:
    """A schema has a fixed number of results, so return_lse chooses the overload NAME.lse."""
    parameters += (
        ", float? scale=None, int? window=None, float? softcap=None, Tensor? sinks=None, Tensor? k_scale=None, "
        f"Tensor? v_scale=None{last}"
    )
    alone = _register(f"{name}({parameters}) -> Tensor", _like_query)
    with_lse = _register(f"{name}.lse({parameters}) -> (Tensor, Tensor)", _like_query_with_lse, return_lse=True)

    def attend(*arguments: Any, return_lse: bool = False, **options: Any) -> Any:
        return (with_lse if return_lse else alone)(*arguments, **options)

    return attend


layer_norm = _register(
    "layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, "
    "float eps=1e-5) -> Tensor"
)
rms_norm = _register(
    "rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor"
)
add_rms_norm = _register(
    "add_rms_norm(Tensor input, Tensor residual, Tensor weight, float? eps=None) -> (Tensor, Tensor)",
    lambda input, *_, **__: (_like_first(input), _like_first(input)),
)
softmax = _register("softmax(Tensor input, int dim) -> Tensor")
log_softmax = _register("log_softmax(Tensor input, int dim) -> Tensor")

gelu = _register('gelu(Tensor input, str approximate="none") -> Tensor')
silu = _register("silu(Tensor input) -> Tensor")
tanh = _register("tanh(Tensor input) -> Tensor")
swiglu = _register(
    "swiglu(Tensor up, Tensor gate) -> Tensor",
    lambda up, gate: up.new_empty(torch.broadcast_shapes(up.shape, gate.shape)),
)
silu_and_mul = _register(
    "silu_and_mul(Tensor input) -> Tensor", lambda input: input.new_empty((*input.shape[:-1], input.shape[-1] // 2))
)

linear = _register(
    "linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor",
    lambda input, weight, bias=None: input.new_empty(input.shape[:-1] + weight.shape[:-1]),
)
_packed_linear = _register(
    "packed_linear(Tensor input, Tensor packed, Tensor? bias, int[] layout) -> Tensor",
    lambda input, packed, bias, layout: input.new_empty((*input.shape[:-1], layout[0])),
    multiply_packed,
)


def _experts(*arguments: Any, out: Any = None) -> Any:
    """A schema can have no tensors among its keyword-only parameters."""
    keywords = "w1_scales", "w2_scales", "expert_map", "interleaved", "alpha", "limit"
    return infiniop.experts(*arguments[:8], **dict(zip(keywords, arguments[8:], strict=False)), out=out)


experts = _register(
    "experts(Tensor input, Tensor topk_ids, Tensor topk_weights, Tensor w1, Tensor w2, Tensor? b1=None, "
    'Tensor? b2=None, str activation="swiglu", Tensor? w1_scales=None, Tensor? w2_scales=None, '
    "Tensor? expert_map=None, bool interleaved=False, float? alpha=None, float? limit=None) -> Tensor",
    function=_experts,
)

rope = _register("rope(Tensor input, Tensor positions, Tensor sin, Tensor cos, bool interleaved=False) -> Tensor")
scaled_dot_product_attention = _register(
    "scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
    "float dropout_p=0., bool is_causal=False, float? scale=None, bool enable_gqa=False) -> Tensor",
    _broadcast_attention,
)
flash_attention = _register_attention(
    "flash_attention",
    "Tensor query, Tensor key, Tensor value, Tensor? lengths=None, bool is_causal=False",
    ", Tensor? attn_mask=None",
)
_PAGED = "Tensor query, Tensor k_cache, Tensor v_cache, Tensor block_tables, Tensor seq_lens"
paged_attention = _register_attention("paged_attention", f"{_PAGED}, Tensor? alibi_slopes=None")
paged_attention_prefill = _register_attention(
    "paged_attention_prefill", f"{_PAGED}, Tensor cum_seq_lens_q, Tensor? alibi_slopes=None"
)


class PackedLinear(torch.nn.Module):  # type: ignore[misc]
    """infiniop.PackedLinear as a module. Its weights stay on their device, and are in no state_dict."""

    def __init__(self, format: str, /, **tensors: Any) -> None:
        super().__init__()
        layer = infiniop.PackedLinear(format, **tensors)
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self._packed, self._bias, self._layout = torch.from_dlpack(layer._packed), layer._bias, layer._layout

    def forward(self, input: Tensor) -> Any:
        return _packed_linear(input, self._packed, self._bias, self._layout)


@lru_cache(maxsize=256)
def _expression(text: str, outputs: str, dtypes: str) -> Any:
    """The two lists are words, since a schema has no lists of them. A dtype of "-" is the usual one."""
    named = {name: dtype for name, dtype in zip(outputs.split(), dtypes.split(), strict=True) if dtype != "-"}
    return infiniop.fuse(text, outputs=outputs.split(), dtypes=named)


def _evaluate(
    text: str, outputs: str, dtypes: str, tensors: Sequence[Tensor | None], numbers: Sequence[float], **options: Any
) -> list[Tensor]:
    """The numbers take the places of the tensors that are None."""
    rest = iter(numbers)
    results = _expression(text, outputs, dtypes)(*(next(rest) if x is None else x for x in tensors), **options)
    return list(results) if isinstance(results, tuple) else [results]


def _describe_results(_text: str, _outputs: str, dtypes: str, tensors: Sequence[Tensor | None], _: Any) -> list[Tensor]:
    given = [x for x in tensors if x is not None]
    floats = [x for x in given if x.is_floating_point()]
    usual = reduce(torch.promote_types, [x.dtype for x in [x for x in floats if x.ndim] or floats] or [torch.float32])
    shape = torch.broadcast_shapes(*(x.shape for x in given))
    return [given[0].new_empty(shape, dtype=getattr(torch, name, usual)) for name in dtypes.split()]


_fused = _register(
    "fuse(str text, str outputs, str dtypes, Tensor?[] tensors, Scalar[] numbers) -> Tensor[]",
    _describe_results,
    _evaluate,
)


def fuse(
    text: str, *, outputs: Sequence[str] | None = None, dtypes: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """infiniop.fuse, whose result can be called in compiled code. Call this itself beforehand."""
    expression = infiniop.fuse(text, outputs=outputs, dtypes=dtypes)
    names = " ".join(expression.outputs)
    types = " ".join(name_of(dtypes[name]) if dtypes and name in dtypes else "-" for name in expression.outputs)

    def evaluate(*operands: Any, **named: Any) -> Any:
        operands = expression.ordered(operands, named)
        numbers = [x for x in operands if not isinstance(x, Tensor)]
        results = _fused(text, names, types, [x if isinstance(x, Tensor) else None for x in operands], numbers)
        return tuple(results) if len(results) > 1 else results[0]

    return evaluate


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Runs a module or a function once with torch.compile(backend="infiniop"), and tells what stayed in PyTorch.

    Print the result, or read its `left`, which counts pairs of an operator and a reason. It resets Dynamo's caches.
    """
    from infiniop._compile import backend

    return backend.explain(function, arguments, keywords)
