"""Products and functions of matrices, beyond matmul."""

import math
from itertools import zip_longest

from infiniop._arrays import A, Array
from infiniop._dtypes import FLOATS, REALS, narrows, promoted, require_dtype, require_same_dtype, result_type
from infiniop._elementwise import require_factor
from infiniop._error import refuse, require, require_rank, require_shape
from infiniop._expressions import assign, evaluate
from infiniop._plan import Plan, planned
from infiniop._views import View
from infiniop._windows import batched


def _scale_and_add(plan: Plan, out: View, text: str, input: View, beta: float, **operands: View | float) -> None:
    """With beta = 0, even NaN in input is ignored."""
    x = input.expand(out.shape)
    assign(plan, out, f"{text} + beta * x" if beta else text, x=x if beta else None, beta=beta, **operands)


@planned()
def _addbmm(plan: Plan, input: View, batch1: View, batch2: View, alpha: float, beta: float) -> None:
    require_dtype(FLOATS, input)
    require_same_dtype(input, batch1, batch2)
    fits = batch1.rank == batch2.rank == 3 and batch1.shape[::2] == batch2.shape[:2]
    require_shape(fits, f"{batch1} and {batch2}; need [B, N, M] and [B, M, P]")
    out = plan.output((batch1.shape[1], batch2.shape[2]), input.dtype)
    if narrows(input.dtype, alpha, beta):
        product = plan.temporary(out.shape, out.dtype)
        plan.call("Addbmm", product, input.expand(out.shape), batch1, batch2, create=[1, 0])
        _scale_and_add(plan, out, "alpha * product", input, beta, alpha=alpha, product=product)
    else:
        plan.call("Addbmm", out, input.expand(out.shape), batch1, batch2, create=[alpha, beta])


def addbmm(input: A, batch1: Array, batch2: Array, *, beta: float = 1, alpha: float = 1, out: A | None = None) -> A:
    """beta * input + alpha * (batch1 @ batch2).sum(0), rounded once."""
    return _addbmm(out, input, batch1, batch2, alpha, beta)


@planned()
def _addr(plan: Plan, input: View, vec1: View, vec2: View, beta: float, alpha: float) -> None:
    require_dtype(REALS, input, vec1, vec2)
    require_rank(1, vec1=vec1, vec2=vec2)
    out = plan.output(vec1.shape + vec2.shape, promoted(input, vec1, vec2))
    require_factor("beta", beta, out.dtype)
    require_factor("alpha", alpha, out.dtype)
    column = plan.converted(vec1, out.dtype).unsqueeze(1)
    _scale_and_add(plan, out, "alpha * column * row", input, beta, alpha=alpha, column=column, row=vec2)


def addr(input: A, vec1: Array, vec2: Array, *, beta: float = 1, alpha: float = 1, out: A | None = None) -> A:
    """beta * input + alpha * outer(vec1, vec2)"""
    return _addr(out, input, vec1, vec2, beta, alpha)


@planned()
def _inner(plan: Plan, input: View, other: View) -> None:
    if not (input.rank and other.rank):
        evaluate(plan, "a * b", result_type(input, other), a=input, b=other)
        return
    require_dtype(FLOATS, input)
    require_same_dtype(input, other)
    require_shape(input.shape[-1] == other.shape[-1], f"{input} and {other}; need one last extent")
    plan.call("Inner", plan.output(input.shape[:-1] + other.shape[:-1], input.dtype), input, other)


def inner(input: A, other: Array, *, out: A | None = None) -> A:
    """The sums of products over the last dimensions of both. A scalar multiplies the other array."""
    return _inner(out, input, other)


@planned()
def _kron(plan: Plan, input: View, other: View) -> None:
    require_dtype(REALS, input, other)
    shape = tuple(m * n for m, n in zip_longest(input.shape[::-1], other.shape[::-1], fillvalue=1))[::-1]
    a, b = batched(input, len(shape)), batched(other, len(shape))
    y = plan.output(shape, promoted(a, b))
    if a.dtype == b.dtype in FLOATS:
        plan.call("Kron", y, a, b)
    elif math.prod(shape):
        for d in reversed(range(len(shape))):
            y, a, b = y.split(d, b.shape[d]), a.unsqueeze(d + 1), b.unsqueeze(d)
        assign(plan, y, "a * b", a=a, b=b)


def kron(input: A, other: Array, *, out: A | None = None) -> A:
    """The Kronecker product."""
    return _kron(out, input, other)


def _require_squares(input: View) -> None:
    require_shape(input.rank >= 2 and input.shape[-1] == input.shape[-2], f"{input}; need square matrices")


@planned()
def _logdet(plan: Plan, input: View) -> None:
    require_dtype(("float32", "float64"), input)
    _require_squares(input)
    with plan.piecewise_output(plan.output(input.shape[:-2], input.dtype), math.prod(input.shape[:-2])) as y:
        for result, matrix in zip(y.unsqueeze(y.rank).items(1), input.items(2), strict=True):
            plan.call("Logdet", result, matrix)


def logdet(input: A, *, out: A | None = None) -> A:
    """The logarithm of each matrix's determinant: NaN if that is negative, and -inf if it is 0."""
    return _logdet(out, input)


@planned()
def _matrix_power(plan: Plan, input: View, n: int) -> None:
    require_dtype(FLOATS, input)
    _require_squares(input)
    refuse(not 0 <= n < 1 << 31, f"n={n}, which is negative or above 31 bits,")
    with plan.piecewise_output(plan.like(input), math.prod(input.shape[:-2])) as y:
        for matrices in zip(y.items(2), input.items(2), strict=True):
            plan.call("MatrixPower", *matrices, create=[n])


def matrix_power(input: A, n: int, *, out: A | None = None) -> A:
    """The product of n >= 0 copies of each square matrix."""
    return _matrix_power(out, input, n)


@planned()
def _vander(plan: Plan, x: View, N: int | None, increasing: bool) -> None:
    require_dtype(FLOATS, x)
    require_rank(1, x=x)
    require(N is None or 0 <= N < 1 << 31, f"N is {N}; need 0 to 2^31 - 1")
    out = plan.output((*x.shape, x.shape[0] if N is None else N), x.dtype)
    if N != 0:
        plan.call("Vander", out, x, create=[out.shape[1], increasing])


def vander(x: A, N: int | None = None, increasing: bool = False, *, out: A | None = None) -> A:
    """The matrix whose rows hold the powers N - 1 down to 0 of each element, or 0 up to N - 1."""
    return _vander(out, x, N, increasing)
