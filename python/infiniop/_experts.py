"""Routers and layers of experts. The C headers of the same names give every detail."""

from typing import Any, Literal

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._packed_linear import PackedStack, parts_of
from infiniop._plan import Plan, like_input, planned
from infiniop._scaled import GATES, Gate, activation_options, scales_in_f32
from infiniop._views import View

Activation = Literal["silu", "swiglu", "situglu"]
_fused_moe, _fused_moe_mxfp4, _moe_fused_dense = map(like_input, ("FusedMoe", "FusedMoeMxfp4", "MoeFusedDense"))


def _number_of(activation: str) -> int:
    names = ("silu", "swiglu", "situglu")
    if activation not in names:
        raise Error(f"activation is {activation!r}; need one of {', '.join(names)}")
    return names.index(activation)


@planned()
def _experts(
    plan: Plan,
    input: View,
    topk_ids: View,
    topk_weights: View,
    w1: View,
    w1_layout: Any,
    w2: View,
    w2_layout: Any,
    w1_scales: View | None,
    w2_scales: View | None,
    b1: View | None,
    b2: View | None,
    expert_map: View | None,
    activation: Any,
    interleaved: bool,
    alpha: float | None,
    limit: float | None,
) -> None:
    layouts = (word for layout in (w1_layout, w2_layout) for word in layout or [0] * 16)
    options = activation_options(GATES, activation, interleaved, alpha, limit, *layouts)
    scales = (scales_in_f32(plan, given) for given in (w1_scales, w2_scales))
    tensors = input, topk_ids, topk_weights, w1, w2, *scales, b1, b2, expert_map
    plan.call("Experts", plan.like(input), *tensors, create=[options])


def experts(
    input: A,
    topk_ids: Array,
    topk_weights: Array,
    w1: Array | PackedStack,
    w2: Array | PackedStack,
    b1: Array | None = None,
    b2: Array | None = None,
    activation: Gate = "swiglu",
    *,
    w1_scales: Array | None = None,
    w2_scales: Array | None = None,
    expert_map: Array | None = None,
    interleaved: bool = False,
    alpha: float | None = None,
    limit: float | None = None,
    out: A | None = None,
) -> A:
    """The weighted sum of each token's gated experts, for an input of [T, H].

    w1 is [E, 2I, H], with the gates first unless they are `interleaved` with the up projections, and w2 is [E, H, I].
    Each is in the input's dtype, in float8_e4m3fn with its scales, or a PackedStack. "clamped_swiglu" is gpt-oss's,
    whose alpha and limit are by default 1.702 and 7. expert_map gives each id's index in the stacks, or -1.
    """
    tensors = topk_ids, topk_weights, *parts_of(w1), *parts_of(w2), w1_scales, w2_scales, b1, b2, expert_map
    return _experts(out, input, *tensors, activation, interleaved, alpha, limit)


def fused_moe(
    input: A,
    topk_ids: Array,
    topk_weights: Array,
    w1: Array,
    w2: Array,
    b1: Array | None = None,
    b2: Array | None = None,
    activation: Activation = "swiglu",
    *,
    out: A | None = None,
) -> A:
    """The weighted sum of each token's experts, whose matrices are w1 [E, 2I, H], or [E, I, H] for silu, and w2."""
    return _fused_moe(out, input, topk_ids, topk_weights, w1, w2, b1, b2, _number_of(activation))


def fused_moe_mxfp4(
    input: A,
    topk_ids: Array,
    topk_weights: Array,
    w13: Array,
    w13_scales: Array,
    w2: Array,
    w2_scales: Array,
    activation: Activation = "swiglu",
    *,
    out: A | None = None,
) -> A:
    """fused_moe on weights as mxfp4_dequantize takes them."""
    return _fused_moe_mxfp4(out, input, topk_ids, topk_weights, w13, w13_scales, w2, w2_scales, _number_of(activation))


def moe_fused_dense(
    input: A,
    w13: Array,
    w2: Array,
    topk_weights: Array,
    topk_ids: Array,
    tables: tuple[Array, Array, Array],
    *,
    out: A | None = None,
) -> A:
    """fused_moe, with the experts that the result of moe_align gives the routes."""
    return _moe_fused_dense(out, input, w13, w2, topk_weights, topk_ids, *tables)


@planned()
def _deepseek_moe(plan: Plan, x: View, ids: View, weights: View, pointers: View, inner: int) -> None:
    require_shape(
        pointers.dtype == "int64" and pointers.rank == 2 and pointers.shape[0] == 3 and pointers.strides[1] == 1,
        f"pointers is {pointers.dtype} {list(pointers.shape)}; need int64 [3, E] with dense rows",
    )
    tables = (pointers.narrow(0, i, 1) for i in range(3))
    plan.call(
        "DeepseekMoeWithDevicePtrs",
        plan.like(x),
        x,
        ids,
        weights,
        *tables,
        create=[inner, pointers.shape[1]],
        undescribed=(4, 5, 6),
    )


def deepseek_moe(
    input: A, topk_ids: Array, topk_weights: Array, pointers: Array, intermediate_size: int, *, out: A | None = None
) -> A:
    """fused_moe on separate matrices. pointers has the addresses of the experts' gates, ups and downs, unchecked."""
    return _deepseek_moe(out, input, topk_ids, topk_weights, pointers, intermediate_size)


@planned()
def _moe_sum(plan: Plan, x: View) -> None:
    plan.call("MoeSum", plan.output(x.shape[::2], x.dtype), x)


def moe_sum(input: A, *, out: A | None = None) -> A:
    """The sum of [T, K, H] over K."""
    return _moe_sum(out, input)


@planned(outputs=3)
def _moe_align(plan: Plan, ids: View, experts: int, block: int, expert_map: View | None) -> None:
    require_shape(ids.rank == 2 and experts > 0 and block > 0, "need topk_ids of rank 2, and positive sizes")
    if expert_map and (expert_map.dtype, expert_map.strides) != ("int32", (1,)):
        raise Error("expert_map must be a dense vector of int32", "BAD_TENSOR_DTYPE")
    routes = ids.shape[0] * ids.shape[1]
    blocks = routes if routes <= experts else -(-(routes + (experts + 1) * (block - 1)) // block)
    tables = [plan.output((size,), "int32", i) for i, size in enumerate((blocks * block, blocks, 1))]
    plan.call("Fill", tables[1], run=[-1])  # For the blocks that are not in use.
    sizes = [experts, block, expert_map.shape[0] if expert_map else 0]
    plan.call("MoeAlignMapped", *tables, ids, expert_map, create=sizes, run=[1], undescribed=(4,))


def moe_align(topk_ids: A, num_experts: int, block_size: int = 16, expert_map: Array | None = None) -> tuple[A, A, A]:
    """The routes sorted into padded blocks of one expert, each block's expert, and the length that is in use."""
    return _moe_align(None, None, None, topk_ids, num_experts, block_size, expert_map)


@planned(outputs=6)
def _prepare_moe_input(plan: Plan, ids: View, experts: int, n: int, k: int) -> None:
    require_shape(ids.rank == 2 and experts > 0, "need topk_ids of rank 2, and 1 expert or more")
    shapes = [(experts + 1,)] * 2 + [(experts, 3)] * 2 + [(ids.shape[0] * ids.shape[1],)] * 2
    tables = [plan.output(shape, "int32", i) for i, shape in enumerate(shapes)]
    for permutation in tables[4:]:  # Routes without an expert leave entries unwritten.
        plan.call("Fill", permutation, run=[0])
    plan.call("PrepareMoeInput", *tables, ids, create=[experts, n, k])


def prepare_moe_input(topk_ids: A, num_experts: int, intermediate_size: int, hidden_size: int) -> tuple[A, ...]:
    """The six tables of two grouped products: two of offsets, two of sizes, and the two permutations."""
    return _prepare_moe_input(None, None, None, None, None, None, topk_ids, num_experts, intermediate_size, hidden_size)


@planned(outputs=2)
def _route(plan: Plan, logits: View, operator: str, k: int, bias: View | None, *settings: Any) -> None:
    require_shape(k > 0, f"k is {k}; need 1 or more")
    outputs = [plan.output((*logits.shape[:1], k), dtype, i) for i, dtype in enumerate(("float32", "int32"))]
    if operator.startswith("Moe"):
        plan.call(operator, *outputs, logits, bias, create=settings)
    else:
        plan.call(operator, *outputs, logits, *[bias] * (operator == "Topkrouter"), run=settings, undescribed=(0, 1))


def moe_topk_softmax(
    logits: A, k: int, bias: Array | None = None, renormalize: bool = False, softcap: float = 0
) -> tuple[A, A]:
    """The weights and the indices of each token's k experts with the greatest softmax plus bias."""
    return _route(None, None, logits, "MoeTopkSoftmax", k, bias, renormalize, softcap)


def moe_topk_sigmoid(logits: A, k: int, bias: Array | None = None, renormalize: bool = False) -> tuple[A, A]:
    """The weights and the indices of each token's k experts with the greatest sigmoid plus bias."""
    return _route(None, None, logits, "MoeTopkSigmoid", k, bias, renormalize)


def moe_fused_gate(
    logits: A,
    k: int,
    bias: Array,
    num_expert_group: int,
    topk_group: int,
    num_shared_experts: int = 0,
    scaling_factor: float = 1,
    apply_scaling_factor: bool = False,
) -> tuple[A, A]:
    """moe_topk_sigmoid within the best groups, normalised. k includes the shared experts."""
    return _route(
        None,
        None,
        logits,
        "MoeFusedGate",
        k,
        bias,
        num_expert_group,
        topk_group,
        num_shared_experts,
        scaling_factor,
        apply_scaling_factor,
    )


def topkrouter(logits: A, k: int, bias: Array, scaling_factor: float = 1) -> tuple[A, A]:
    """The weights and the indices of DeepSeek-V3's router, for 256 experts."""
    return _route(None, None, logits, "Topkrouter", k, bias, scaling_factor, k)


def topksoftmax(logits: A, k: int, norm: bool = False) -> tuple[A, A]:
    """The k greatest elements of each row's softmax, and their indices."""
    return _route(None, None, logits, "Topksoftmax", k, None, k, norm)
