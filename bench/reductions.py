"""Reductions, losses, distances and level-1 BLAS."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.work import Case, Random, Work
from scripts import capi

Shape = tuple[int, ...]
Peer = Callable[..., Any]
REDUCTIONS = {"none": 0, "mean": 1}


def in_f64(peer: Peer) -> Peer:
    """PyTorch's own F32 sums of so many terms are too rough to check against."""
    return lambda *inputs: peer(*(x.double() if x.is_floating_point() else x for x in inputs))


def over_axes(name: str, peer: Peer, axes: Sequence[int], random: Random, shape: Shape) -> Work:
    x = random(shape) > -4 if name == "All" else random(shape) + 1
    outputs = [x.new_empty([n for d, n in enumerate(shape) if d not in axes]) for _ in range(1 + (name == "VarMean"))]
    if len(axes) == len(shape) and name == "Sum":
        x *= 2**-12  # So that F16 holds the sum.
    settings = [capi.array(ctypes.c_size_t, axes), len(axes), *[True] * name.startswith("Var"), False]
    return Work(name, [*outputs, x], lambda x: peer(x, tuple(axes)), [x], settings, settings)


def reduce(operation: str, peer: Peer, axis: int, random: Random, shape: Shape) -> Work:
    """An operation that starts with "arg" gives the indices alone."""
    x = random(shape) + 1
    y = torch.empty_like(peer(x, axis, True))
    outputs = [None, y] if operation.startswith("arg") else [y, None]
    create = [operation.removeprefix("arg").encode()]
    return Work("Reduce", [*outputs, x], lambda x: peer(x, axis, True), [x], create, checked=int(outputs[0] is None))


def channel_norm(name: str, random: Random, shape: Shape) -> Work:
    x, *parameters = random(shape), *(random(shape[1:2]).abs() + 1 for _ in range(4))
    if name == "GroupNorm":
        inputs = [x, *parameters[:2]]
        return Work(name, [random(shape), *inputs], lambda x, w, b: F.group_norm(x, 32, w, b), inputs, [32, 1e-5])
    inputs = [x, *parameters]
    return Work(name, [random(shape), *inputs], lambda x, w, b, m, v: F.batch_norm(x, m, v, w, b), inputs, [1e-5])


def cumsum(axis: int, random: Random, shape: Shape) -> Work:
    x = random(shape).abs()
    return Work("CumSum", [random(shape), x], lambda x: x.cumsum(axis), [x], [axis])


def lp_norm(axis: int, random: Random, shape: Shape) -> Work:
    x = random(shape)
    return Work("LPNorm", [random(shape), x], lambda x: F.normalize(x, 2, axis), [x], [axis, 2, 1e-12])


def to_scalar(name: str, peer: Peer, count: int, create: Sequence[Any], random: Random, shape: Shape) -> Work:
    inputs = [random(shape).abs() * 2**-10 for _ in range(count)]
    return Work(name, [random(()), *inputs], peer, inputs, create, reference=in_f64(peer))


def element_loss(
    name: str, peer: Peer, count: int, create: Sequence[Any], reduction: str, random: Random, shape: Shape
) -> Work:
    inputs = [random(shape), *(random(shape).sigmoid() for _ in range(count - 1))]
    absent = [None, None] if name == "BCEWithLogits" else []
    tensors = [random(shape if reduction == "none" else ()), *inputs, *absent]
    return Work(name, tensors, partial(peer, reduction=reduction), inputs, [*create, REDUCTIONS[reduction]])


def class_loss(name: str, peer: Peer, random: Random, shape: Shape) -> Work:
    x = random(shape)
    target = torch.randint(shape[1], (shape[0], *shape[2:]), device=x.device)
    tensors, create = ([x.movedim(1, -1), target], []) if name == "CrossEntropy" else ([x, target, None], [1, 1, 0])
    return Work(name, [random(target.shape), *tensors], partial(peer, reduction="none"), [x, target], create)


def triplet_loss(name: str, peer: Peer, create: Sequence[Any], random: Random, shape: Shape) -> Work:
    inputs = [random(shape) for _ in range(3)]
    return Work(name, [random(()), *inputs], peer, inputs, create)


def cdist(p: float, random: Random, shape: Shape) -> Work:
    m, n, depth = shape
    inputs = [random((m, depth)), random((n, depth))]

    def peer(a: Tensor, b: Tensor) -> Tensor:
        # PyTorch takes 16-bit types only by way of a matrix product.
        return torch.cdist(a, b) if p == 2 else torch.cdist(a.float(), b.float(), p).to(a.dtype)

    return Work("Cdist", [random((m, n)), *inputs], peer, inputs, [p], flops=3 * m * n * depth)


def measure_vectors(name: str, peer: Peer, count: int, random: Random, shape: Shape) -> Work:
    inputs = [random(shape).abs() * 2**-10 for _ in range(count)]
    result = random(()).int() if name.startswith("BlasAm") else random(())
    return Work(name, [*inputs, result], peer, inputs, reference=in_f64(peer), checked=count)


def in_place(name: str, tensors: Sequence[Tensor], peer: Peer, checked: int, traffic: int) -> Work:
    """The peer works on copies and returns the tensor that is checked. `traffic` counts passes over a vector."""
    copies = [tensor.clone() for tensor in tensors]
    return Work(name, tensors, peer, copies, bytes=traffic * tensors[checked].nbytes, checked=checked)


def update_vectors(name: str, random: Random, shape: Shape) -> Work:
    x, y = random(shape), random(shape)

    def swap(x: Tensor, y: Tensor) -> Tensor:
        old = x.clone()
        x.copy_(y)
        y.copy_(old)
        return x

    def rotate(x: Tensor, y: Tensor, *_: Tensor) -> Tensor:
        old = x.clone()
        x.mul_(0.6).add_(y, alpha=0.8)
        y.mul_(0.6).sub_(old, alpha=0.8)
        return x

    rows: dict[str, tuple[Sequence[Tensor], Peer, int, int]] = {
        "Axpy": ([x.new_tensor(0.5), x, y], lambda _, x, y: y.add_(x, alpha=0.5), 2, 3),
        "Scal": ([x.new_tensor(-1), x], lambda _, x: x.mul_(-1), 1, 2),
        "BlasCopy": ([x, y], lambda x, y: y.copy_(x), 1, 2),
        "Swap": ([x, y], swap, 0, 4),
        "Rot": ([x, y, x.new_tensor(0.6), x.new_tensor(0.8)], rotate, 0, 4),
        "Rotm": ([x, y, x.new_tensor([-1, 0.6, -0.8, 0.8, 0.6])], rotate, 0, 4),
    }
    return in_place(name, *rows[name])


def rotg(random: Random, shape: Shape) -> Work:
    def peer(x: Tensor, y: Tensor, c: Tensor, s: Tensor) -> Tensor:
        x_leads = x.abs() > y.abs()
        r = torch.hypot(x, y).copysign(torch.where(x_leads, x, y))
        y.copy_(torch.where(x_leads, torch.div(y, r, out=s), 1 / torch.div(x, r, out=c)))
        return x.copy_(r)

    return in_place("Rotg", [random(shape) for _ in range(4)], peer, 0, 6)


def rotmg(random: Random, shape: Shape) -> Work:
    def peer(d1: Tensor, d2: Tensor, x1: Tensor, y1: Tensor, param: Tensor) -> Tensor:
        """Only the case that these values take."""
        param[2:4] = torch.cat([-y1 / x1, d2 * y1 / (d1 * x1)])
        u = 1 - param[2] * param[3]
        x1.mul_(u)
        d2.div_(u)
        return d1.div_(u)

    scalars = [random(shape).fill_(value) for value in (2, 1, 3, 1)]
    return in_place("Rotmg", [*scalars, random((5,))], peer, 0, 10)


def reduction_cases() -> Iterator[Case]:
    yield Case("batch_norm", "", (16, 64, 112, 112), partial(channel_norm, "BatchNorm"))
    yield Case("group_norm", "32 groups", (8, 320, 64, 64), partial(channel_norm, "GroupNorm"))
    for axis in (0, 1):
        yield Case("cumsum", f"axis {axis}", (4000, 4000), partial(cumsum, axis))
        for operation, function in (("mean", torch.mean), ("max", torch.amax), ("argmax", torch.argmax)):
            yield Case("reduce", f"{operation}, axis {axis}", (4000, 4000), partial(reduce, operation, function, axis))
    even, odd = (16384, 4096), (16383, 4099)
    walks = [
        (even, [1]),
        (even, [0]),
        (even, [0, 1]),
        (odd, [1]),
        (odd, [0]),
        ((16, 1 << 22), [1]),
        ((1 << 19, 128), [1]),
    ]
    for operator, name, peer, count in (
        ("sum", "Sum", torch.sum, 7),
        ("var", "Var", torch.var, 7),
        ("var_mean", "VarMean", torch.var_mean, 2),
        ("all", "All", torch.all, 2),
    ):
        for shape, axes in walks[:count]:
            dtypes = ("F32",) if name == "All" else Case.dtypes  # It reads BOOL in any case.
            variant = f"axes {' '.join(map(str, axes))}"
            yield Case(operator, variant, shape, partial(over_axes, name, peer, axes), dtypes=dtypes)
    yield from (Case("lp_norm", f"axis {axis}", even, partial(lp_norm, axis)) for axis in (1, 0))
    yield from (
        Case("dist", f"p {p}", even, partial(to_scalar, "Dist", partial(torch.dist, p=p), 2, [p])) for p in (2, 3)
    )


def loss_cases() -> Iterator[Case]:
    element_losses: list[tuple[str, Peer, int, Sequence[Any]]] = [
        ("BCEWithLogits", F.binary_cross_entropy_with_logits, 2, []),
        ("GaussianNllLoss", F.gaussian_nll_loss, 3, [0, 1e-6]),
        ("HingeEmbeddingLoss", F.hinge_embedding_loss, 2, [1]),
        ("HuberLoss", F.huber_loss, 2, [1]),
        ("SmoothL1Loss", F.smooth_l1_loss, 2, [1]),
    ]
    for name, peer, count, create in element_losses:
        for reduction in REDUCTIONS:
            yield Case(
                peer.__name__, reduction, (8192, 4096), partial(element_loss, name, peer, count, create, reduction)
            )
    for shape in ((2048, 32000), (1024, 50257), (16, 64, 65536)):
        yield Case("cross_entropy", "", shape, partial(class_loss, "CrossEntropy", F.cross_entropy))
    yield Case(
        "multi_margin_loss",
        "",
        (16384, 4096),
        partial(class_loss, "MultiMarginLoss", F.multi_margin_loss),
        dtypes=("F32",),
    )
    for name, peer, create in (
        ("TripletMarginLoss", F.triplet_margin_loss, [1, 2, 1e-6, 0, 1]),
        ("TripletMarginWithDistanceLoss", F.triplet_margin_with_distance_loss, [1, 0, 1]),
    ):
        yield Case(peer.__name__, "", (32768, 768), partial(triplet_loss, name, peer, create))


def blas_cases() -> Iterator[Case]:
    vector = (1 << 26,)
    yield Case("dot", "", vector, partial(to_scalar, "Dot", torch.dot, 2, []))
    yield from (Case("cdist", f"p {p}", (2048, 2048, 128), partial(cdist, p)) for p in (2, 1))

    measures: list[tuple[str, str, Peer, int]] = [
        ("asum", "Asum", lambda x: torch.linalg.vector_norm(x, 1), 1),
        ("nrm2", "Nrm2", torch.linalg.vector_norm, 1),
        ("blas_amax", "BlasAmax", lambda x: x.abs().argmax() + 1, 1),
        ("blas_amin", "BlasAmin", lambda x: x.abs().argmin() + 1, 1),
        ("blas_dot", "BlasDot", torch.dot, 2),
    ]
    for operator, name, peer, count in measures:
        yield Case(operator, "", vector, partial(measure_vectors, name, peer, count))
    for name in ("Axpy", "Scal", "BlasCopy", "Swap", "Rot", "Rotm"):
        yield Case(name.lower().replace("blas", "blas_"), "", (1 << 25,), partial(update_vectors, name))
    yield Case("rotg", "", (1,), rotg)
    yield Case("rotmg", "", (1,), rotmg)
