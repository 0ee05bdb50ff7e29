"""The rows of the general elementwise operators."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.work import Case, Random, Work

Shape = tuple[int, ...]
Peer = Callable[..., Tensor]
Domain = Callable[[Tensor], Tensor]  # From normal random data to an operator's inputs


def positive(x: Tensor) -> Tensor:
    return x.abs() + 0.01


def below_one(x: Tensor) -> Tensor:
    return (x * 0.5**0.5).erf() * 0.99


# The operator, its peer, the domain of each input, and the scalars of create.
ALIKE: list[tuple[str, Peer, list[Domain | None], list[float]]] = [
    ("Acos", torch.acos, [below_one], []),
    ("Addcmul", partial(torch.addcmul, value=0.5), [None] * 3, [0.5]),
    ("Asin", torch.asin, [below_one], []),
    ("Asinh", torch.asinh, [None], []),
    ("Atanh", torch.atanh, [below_one], []),
    ("Digamma", torch.digamma, [positive], []),
    ("Erf", torch.erf, [None], []),
    ("Erfc", torch.erfc, [None], []),
    ("Erfinv", torch.erfinv, [below_one], []),
    ("Floor", torch.floor, [None], []),
    ("Fmin", torch.fmin, [None] * 2, []),
    ("Fmod", torch.fmod, [None, positive], []),
    ("HardSwish", F.hardswish, [None], []),
    ("HardTanh", F.hardtanh, [None], [-1, 1]),
    ("Hypot", torch.hypot, [None] * 2, []),
    ("Lerp", torch.lerp, [None] * 3, [0]),
    ("Log10", torch.log10, [positive], []),
    ("Log1p", torch.log1p, [positive], []),
    ("LogAddExp", torch.logaddexp, [None] * 2, []),
    ("LogAddExp2", torch.logaddexp2, [None] * 2, []),
    ("QuickGelu", lambda x: x * torch.sigmoid(1.702 * x), [None], []),
    ("Reciprocal", torch.reciprocal, [positive], []),
    ("Relu", torch.relu, [None], []),
    ("Relu6", F.relu6, [None], []),
    ("Selu", F.selu, [None], []),
    ("Sigmoid", torch.sigmoid, [None], []),
    ("Sinh", torch.sinh, [None], []),
    ("Softplus", F.softplus, [None], [1, 20]),
    ("Softsign", F.softsign, [None], []),
    ("Tan", torch.tan, [None], []),
    ("Tanhshrink", F.tanhshrink, [None], []),
]


def alike(
    name: str, peer: Peer, domains: list[Domain | None], create: list[float], random: Random, shape: Shape
) -> Work:
    inputs = [domain(random(shape)) if domain else random(shape) for domain in domains]
    return Work(name, [torch.empty_like(inputs[0]), *inputs], peer, inputs, create)


def bitwise_right_shift(random: Random, shape: Shape) -> Work:
    """In the integer type that is as wide as the float under test."""
    x = random(shape)
    x = x.view(torch.int32 if x.itemsize == 4 else torch.int16)
    inputs = [x, x & 15]
    return Work("BitwiseRightShift", [torch.empty_like(x), *inputs], torch.bitwise_right_shift, inputs)


def clip(random: Random, shape: Shape) -> Work:
    x = random(shape)
    bounds = [x.new_tensor(bound).expand(shape) for bound in (-0.5, 1)]
    return Work("Clip", [torch.empty_like(x), x, *bounds], lambda x: x.clamp(-0.5, 1), [x])


def equal(random: Random, shape: Shape) -> Work:
    inputs = [random(shape).round(), random(shape).round()]
    return Work("Equal", [torch.empty_like(inputs[0], dtype=torch.bool), *inputs], torch.eq, inputs)


def float_power(random: Random, shape: Shape) -> Work:
    x = positive(random(shape))
    y = torch.empty_like(x, dtype=torch.float64)
    return Work("FloatPower", [y, x, None], lambda x: x.float_power(2.5), [x], [2.5])


def floor_divide(random: Random, shape: Shape) -> Work:
    inputs = [random(shape), positive(random(shape))]
    tensors = [torch.empty_like(inputs[0]), *inputs]
    return Work("FloorDivide", tensors, torch.floor_divide, inputs)


def ldexp(random: Random, shape: Shape) -> Work:
    inputs = [random(shape), random(shape[-1:]).int()]
    return Work("Ldexp", [torch.empty_like(inputs[0]), *inputs], torch.ldexp, inputs)


def mul_scalar(random: Random, shape: Shape) -> Work:
    x = random(shape)
    return Work("MulScalar", [torch.empty_like(x), x], lambda x: x * 0.3, [x], run=[0.3])


def prelu(random: Random, shape: Shape) -> Work:
    inputs = [random(shape), random(shape[1:2])]
    return Work("Prelu", [torch.empty_like(inputs[0]), *inputs], F.prelu, inputs)


def elementwise_cases() -> Iterator[Case]:
    shape = (8192, 4096)
    yield from (Case(row[0].lower(), "", shape, partial(alike, *row)) for row in ALIKE)
    for build in (bitwise_right_shift, clip, equal, float_power, floor_divide, ldexp, mul_scalar):
        yield Case(build.__name__, "", shape, build)
    yield Case("prelu", "", (64, 128, 64, 64), prelu)
