"""Matrix products and table lookups."""

from infiniop._arrays import A, Array
from infiniop._dtypes import FLOATS, INDICES, require_dtype, require_same_dtype
from infiniop._error import refuse, require, require_shape
from infiniop._expressions import assign
from infiniop._plan import Plan, planned
from infiniop._views import View, broadcast_shapes


def _multiply_doubles(plan: Plan, c: View, a: View, b: View) -> None:
    """Of batches of matrices. Gemm does not take F64, and Inner has no batch of its own."""
    if b.strides[0] == 0 and b.shape[0]:
        plan.call("Inner", c, a, next(b.items(2)).transposed())
        return
    with plan.piecewise_output(c, c.shape[0]) as y:
        for matrices in zip(y.items(2), a.items(2), b.transposed().items(2), strict=True):
            plan.call("Inner", *matrices)


def _multiply(plan: Plan, a: View, b: View, bias: View | None = None) -> None:
    require_dtype(FLOATS, a)
    require_same_dtype(a, b, bias)
    shapes = f"{list(a.shape)} and {list(b.shape)}"
    require_shape(a.rank and b.rank and a.shape[-1] == b.shape[max(b.rank - 2, 0)], f"{shapes} cannot be multiplied")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    out = plan.output(batch + a.shape[-2:-1] + b.shape[1:][-1:], a.dtype)

    # Gemm writes matrices that are evenly spaced and have dense rows.
    def as_matrices(result: View) -> View | None:
        result = result.unsqueeze(len(batch)) if a.rank == 1 else result
        return (result.unsqueeze(result.rank) if b.rank == 1 else result).merged(2)

    usable = as_matrices(out) and all(stride > 0 for stride in out.strides) and out.strides[-1:] in ((), (1,))
    result = out if usable else plan.temporary(out.shape, out.dtype)
    left, right = a.unsqueeze(0) if a.rank == 1 else a, b.unsqueeze(1) if b.rank == 1 else b
    left, right = (plan.merged(matrix.expand(batch + matrix.shape[-2:]), 2) for matrix in (left, right))
    if a.dtype == "float64":
        product = plan.temporary(out.shape, out.dtype) if bias else result
        _multiply_doubles(plan, plan.reshaped(product, as_matrices), left, right)
        if bias:
            assign(plan, out, "product + bias", product=product, bias=bias.expand(out.shape))
        elif not usable:
            plan.copy(out, result)
        return
    if bias:
        plan.call("Rearrange", result, bias.expand(result.shape))
    plan.call("Gemm", as_matrices(result), left, right, run=[1, 1 if bias else 0])
    if not usable:
        plan.call("Rearrange", out, result)


@planned()
def _matmul(plan: Plan, input: View, other: View) -> None:
    _multiply(plan, input, other)


def matmul(input: A, other: Array, *, out: A | None = None) -> A:
    """The matrix product, with PyTorch's rules for vectors and for broadcasting batches. F32 never uses TF32."""
    return _matmul(out, input, other)


@planned()
def _linear(plan: Plan, input: View, weight: View, bias: View | None) -> None:
    require_shape(weight.rank in (1, 2), f"weight is {list(weight.shape)}; need rank 1 or 2")
    _multiply(plan, input, weight.transposed(), bias)


def linear(input: A, weight: Array, bias: Array | None = None, *, out: A | None = None) -> A:
    """input @ weight.T + bias"""
    return _linear(out, input, weight, bias)


@planned()
def _embedding(plan: Plan, weight: View, input: View, padding_idx: int | None) -> None:
    require_dtype(INDICES, input)
    require_shape(weight.rank == 2, f"{weight}; need rank 2")
    refuse(weight.dtype == "complex128", "a weight of complex128")
    rows = weight.shape[0]
    require(not padding_idx or -rows <= padding_idx < rows, f"padding_idx is {padding_idx}, but {weight}")
    plan.call("Embedding", plan.output(input.shape + weight.shape[1:], weight.dtype), input, weight)


def embedding(
    input: Array,
    weight: A,
    padding_idx: int | None = None,
    max_norm: None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
    *,
    out: A | None = None,
) -> A:
    """weight[input]. max_norm is not supported, and the other options concern only gradients."""
    refuse(max_norm is not None, "max_norm")
    return _embedding(out, weight, input, padding_idx)
