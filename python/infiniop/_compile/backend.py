"""The entry point of torch.compile(backend="infiniop"), and infiniop.torch.explain."""

import gc
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule, Node

from infiniop._attention import WIDEST_HEAD
from infiniop._compile.assembly import assemble
from infiniop._compile.decompositions import decompositions
from infiniop._compile.graph import LoweredGraph
from infiniop._error import Error, refuse, require

MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")


@dataclass
class Explanation:
    graphs: int = 0  # More than one means that Dynamo ran some of the Python code as it is, in between.
    calls: int = 0  # Of InfiniOP, after fusion.
    left: Counter[tuple[str, str]] = field(default_factory=Counter)  # By PyTorch's operator and the reason.

    def __str__(self) -> str:
        lines = [f"{self.graphs} graphs, with {self.calls} calls of InfiniOP and {self.left.total()} of PyTorch"]
        return "\n".join(lines + [f"{count:5} {name}: {reason}" for (name, reason), count in self.left.most_common()])


def _attention(
    dtype: torch.dtype,
    order: Sequence[int],
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """With the dtype that autocast chose, and the order in memory that the traced views rely on."""
    if attn_mask is not None and attn_mask.dtype not in (torch.bool, torch.float32):
        attn_mask = attn_mask.to(dtype)
    tensors = query.to(dtype), key.to(dtype), value.to(dtype), attn_mask
    out = torch.ops.infiniop.scaled_dot_product_attention(*tensors, dropout_p, is_causal, scale, enable_gqa)
    return out.permute(order).contiguous().permute([order.index(d) for d in range(len(order))])


def _claim_attention(module: GraphModule) -> None:
    """Before ATen, where it becomes one of five operators or a dozen products, by the device and the shapes."""
    for node in module.graph.find_nodes(op="call_function", target=torch.nn.functional.scaled_dot_product_attention):
        out, query = node.meta["example_value"], (*node.args, node.kwargs.get("query"))[0].meta["example_value"]
        widths = out.shape[-1], query.shape[-1]
        dropout = node.args[4] if len(node.args) > 4 else node.kwargs.get("dropout_p", 0)
        if (
            out.requires_grad
            or isinstance(dropout, Node)
            or dropout != 0
            or out.is_nested
            or type(out) is not type(query)
        ):
            continue
        is_ours = out.device.type in ("cpu", "cuda") and out.dtype in (torch.float16, torch.bfloat16, torch.float32)
        if is_ours and all(width <= WIDEST_HEAD for width in widths):
            strides = [stride.node.hint if isinstance(stride, torch.SymInt) else stride for stride in out.stride()]
            order = sorted(range(out.ndim), key=lambda d: -(strides[d] or 0))
            node.target, node.args = _attention, (out.dtype, order, *node.args)
    module.recompile()


def _compile(explanation: Explanation, replays: bool, module: GraphModule, _inputs: Sequence[Any]) -> Any:
    try:
        compiled, calls = assemble(module, lowered := LoweredGraph(module.graph, is_wary=False), replays)
    except (Error, TypeError):
        compiled, calls = assemble(module, lowered := LoweredGraph(module.graph, is_wary=True), replays)
    explanation.graphs += 1
    explanation.calls += len(calls)
    left = lowered.reasons.items()
    explanation.left.update((str(node.target), reason) for node, reason in left if node.target is not operator.getitem)
    return make_boxed_func(compiled.forward)


@contextmanager
def _garbage_left() -> Iterator[None]:
    """Tracing makes many objects that last, and collecting among them would take a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _trace(explanation: Explanation, module: GraphModule, inputs: Sequence[Any], replays: bool = False) -> Any:
    _claim_attention(module)
    trace = aot_autograd(
        fw_compiler=partial(_compile, explanation, replays),
        bw_compiler=lambda backward, _: make_boxed_func(backward.forward),
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )
    with _garbage_left():
        return trace(module, inputs)


def backend(
    module: GraphModule, inputs: Sequence[Any], *, mode: str | None = None, options: Mapping[str, Any] | None = None
) -> Any:
    require(mode in MODES, f"mode is {mode!r}; need one of {MODES}")
    refuse(options, f"options={options}")
    return _trace(Explanation(), module, inputs, replays=mode in ("reduce-overhead", "max-autotune"))


def explain(function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Explanation:
    explanation = Explanation()
    torch.compiler.reset()  # Or else Dynamo's limit on recompilations would end the tracing after a few calls.
    torch.compile(function, backend=lambda module, inputs: _trace(explanation, module, inputs))(*arguments, **keywords)
    return explanation
