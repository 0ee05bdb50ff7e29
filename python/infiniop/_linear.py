"""Matrix products and table lookups."""

from infiniop._arrays import A, Array
from infiniop._error import require_shape
from infiniop._plan import Plan, planned
from infiniop._views import View, broadcast_shapes


def _multiply(plan: Plan, a: View, b: View, bias: View | None = None) -> None:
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
    if bias:
        plan.call("Rearrange", result, bias.expand(result.shape))
    plan.call("Gemm", as_matrices(result), left, right, run=[1, 1 if bias else 0])
    if not usable:
        plan.call("Rearrange", out, result)


_matmul = planned()(_multiply)


def matmul(input: A, other: Array, *, out: A | None = None) -> A:
    """The matrix product, with PyTorch's rules for vectors and for broadcasting batches. F32 never uses TF32."""
    return _matmul(out, input, other)


@planned()
def _linear(plan: Plan, x: View, weight: View, bias: View | None) -> None:
    require_shape(weight.rank in (1, 2), f"weight is {list(weight.shape)}; need rank 1 or 2")
    _multiply(plan, x, weight.transposed(), bias)


def linear(input: A, weight: Array, bias: Array | None = None, *, out: A | None = None) -> A:
    """input @ weight.T + bias"""
    return _linear(out, input, weight, bias)


@planned()
def _embedding(plan: Plan, weight: View, indices: View) -> None:
    plan.call("Embedding", plan.output(indices.shape + weight.shape[1:], weight.dtype), indices, weight)


def embedding(input: Array, weight: A, *, out: A | None = None) -> A:
    """weight[input]"""
    return _embedding(out, weight, input)
