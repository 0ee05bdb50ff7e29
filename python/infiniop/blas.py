"""Level-1 BLAS on vectors, with its order of arguments. A scalar is an array of one element on the vectors' device.

The functions that return nothing work in place. Element i of a vector is x[i], whatever the sign of its stride.
"""

from dataclasses import replace
from functools import partial

from infiniop._arrays import A, Array
from infiniop._plan import Plan, in_place, planned
from infiniop._reduction import dot
from infiniop._views import View

__all__ = ["amax", "amin", "asum", "axpy", "copy", "dot", "nrm2", "rot", "rotg", "rotm", "rotmg", "scal", "swap"]


def _from_lowest_address(vector: View) -> View:
    reach = sum(
        min(stride, 0) * max(extent - 1, 0) for extent, stride in zip(vector.shape, vector.strides, strict=True)
    )
    return replace(vector, offset=vector.offset + reach)


def _measure(operator: str, dtype: str | None, plan: Plan, x: View) -> None:
    plan.call(operator, _from_lowest_address(x) if operator == "Nrm2" else x, plan.output((), dtype or x.dtype))


def _rotate(operator: str, plan: Plan, x: View, y: View, *scalars: View) -> None:
    plan.call(operator, _from_lowest_address(x), _from_lowest_address(y), *scalars)


_asum, _nrm2 = (planned()(partial(_measure, name, None)) for name in ("Asum", "Nrm2"))
_amax, _amin = (planned()(partial(_measure, name, "int32")) for name in ("BlasAmax", "BlasAmin"))
_rot, _rotm = (planned(outputs=0)(partial(_rotate, name)) for name in ("Rot", "Rotm"))
_axpy, _copy, _rotg, _rotmg, _scal, _swap = map(in_place, ("Axpy", "BlasCopy", "Rotg", "Rotmg", "Scal", "Swap"))


def asum(x: A, *, out: A | None = None) -> A:
    """sum(|x|)"""
    return _asum(out, x)


def nrm2(x: A, *, out: A | None = None) -> A:
    """sqrt(sum(x^2)), in which the squares neither overflow nor underflow."""
    return _nrm2(out, x)


def amax(x: A, *, out: A | None = None) -> A:
    """The first position of the largest |x| as int32, counting from 1; 0 if x is empty or has a stride of 0."""
    return _amax(out, x)


def amin(x: A, *, out: A | None = None) -> A:
    """As amax(), for the smallest |x|."""
    return _amin(out, x)


def axpy(alpha: Array, x: Array, y: Array) -> None:
    """y = alpha * x + y"""
    _axpy(alpha, x, y)


def scal(alpha: Array, x: Array) -> None:
    """x = alpha * x"""
    _scal(alpha, x)


def copy(x: Array, y: Array) -> None:
    """y = x"""
    _copy(x, y)


def swap(x: Array, y: Array) -> None:
    """x, y = y, x"""
    _swap(x, y)


def rot(x: Array, y: Array, c: Array, s: Array) -> None:
    """x, y = c * x + s * y, c * y - s * x"""
    _rot(x, y, c, s)


def rotg(x: Array, y: Array, c: Array, s: Array) -> None:
    """Makes the c and s that rotate the scalars (x, y) to (r, 0). x receives r, and y a code of the rotation."""
    _rotg(x, y, c, s)


def rotm(x: Array, y: Array, param: Array) -> None:
    """x, y = h11 * x + h12 * y, h21 * x + h22 * y, for param = [flag, h11, h21, h12, h22]; the flag implies some."""
    _rotm(x, y, param)


def rotmg(d1: Array, d2: Array, x1: Array, y1: Array, param: Array) -> None:
    """Makes the param of rotm() that zeroes y1 under the weights d1 and d2, and updates d1, d2 and x1."""
    _rotmg(d1, d2, x1, y1, param)
