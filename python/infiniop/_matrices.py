"""Products and functions of matrices, beyond matmul."""

from itertools import zip_longest

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View

_matrix_power = like_input("MatrixPower")


@planned()
def _addbmm(plan: Plan, x: View, batch1: View, batch2: View, alpha: float, beta: float) -> None:
    shapes = f"batch1 is {list(batch1.shape)} and batch2 is {list(batch2.shape)}"
    require_shape(batch1.rank == batch2.rank == 3, f"{shapes}; need rank 3")
    out = plan.output((batch1.shape[1], batch2.shape[2]), x.dtype)
    plan.call("Addbmm", out, x.expand(out.shape), batch1, batch2, create=[alpha, beta])


def addbmm(input: A, batch1: Array, batch2: Array, *, beta: float = 1, alpha: float = 1, out: A | None = None) -> A:
    """beta * input + alpha * (batch1 @ batch2).sum(0), rounded once."""
    return _addbmm(out, input, batch1, batch2, alpha, beta)


@planned()
def _addr(plan: Plan, x: View, vec1: View, vec2: View, beta: float, alpha: float) -> None:
    out = plan.output(vec1.shape + vec2.shape, x.dtype)
    plan.call("Addr", out, x.expand(out.shape), vec1, vec2, create=[beta, alpha])


def addr(input: A, vec1: Array, vec2: Array, *, beta: float = 1, alpha: float = 1, out: A | None = None) -> A:
    """beta * input + alpha * outer(vec1, vec2)"""
    return _addr(out, input, vec1, vec2, beta, alpha)


@planned()
def _inner(plan: Plan, a: View, b: View) -> None:
    if not (a.rank and b.rank):
        a, b = a.unsqueeze(a.rank), b.unsqueeze(b.rank)
    plan.call("Inner", plan.output(a.shape[:-1] + b.shape[:-1], a.dtype), a, b)


def inner(input: A, other: Array, *, out: A | None = None) -> A:
    """The sums of products over the last dimensions of both. A scalar multiplies the other array."""
    return _inner(out, input, other)


@planned()
def _kron(plan: Plan, a: View, b: View) -> None:
    shape = tuple(m * n for m, n in zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1))[::-1]
    padded = (x.expand((1,) * (len(shape) - x.rank) + x.shape) for x in (a, b))
    plan.call("Kron", plan.output(shape, a.dtype), *padded)


def kron(input: A, other: Array, *, out: A | None = None) -> A:
    """The Kronecker product."""
    return _kron(out, input, other)


@planned()
def _logdet(plan: Plan, x: View) -> None:
    plan.call("Logdet", plan.output((), x.dtype), x)


def logdet(input: A, *, out: A | None = None) -> A:
    """The logarithm of the determinant of one matrix: NaN if that is negative, and -inf if it is 0."""
    return _logdet(out, input)


def matrix_power(input: A, n: int, *, out: A | None = None) -> A:
    """The product of n >= 0 copies of one square matrix."""
    return _matrix_power(out, input, n)


@planned()
def _vander(plan: Plan, x: View, columns: int | None, increasing: bool) -> None:
    require_shape(x.rank == 1, f"x is {list(x.shape)}; need rank 1")
    if columns is not None and columns < 0:
        raise Error(f"N is {columns}; need 0 or more")
    out = plan.output((*x.shape, x.shape[0] if columns is None else columns), x.dtype)
    if columns != 0:
        plan.call("Vander", out, x, create=[out.shape[1], increasing])


def vander(x: A, N: int | None = None, increasing: bool = False, *, out: A | None = None) -> A:
    """The matrix whose rows hold the powers N - 1 down to 0 of each element, or 0 up to N - 1."""
    return _vander(out, x, N, increasing)
