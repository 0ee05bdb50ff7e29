"""The complex arithmetic of RoPE in some models. The value of a complex tensor has a last dimension for its parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from infiniop._compile.ir import Value
from infiniop._compile.lowering import LOWERINGS, Builder, aten
from infiniop._compile.pointwise import apply
from infiniop._error import require


@dataclass(frozen=True)
class Complex:
    pairs: Value

    @property
    def parts(self) -> list[Value]:
        """The real one, and the imaginary one."""
        halves = self.pairs.narrow(-1, 0, 1), self.pairs.narrow(-1, 1, 1)
        return [replace(x, shape=x.shape[:-1], strides=x.strides[:-1]) for x in halves]


def _polar(builder: Builder, out: Complex, length: Value, angle: Value) -> None:
    for part, function in zip(out.parts, ("cos", "sin"), strict=True):
        apply(builder, part, f"{{0}} * {function}({{1}})", length, angle)


def _complex(builder: Builder, out: Complex, *parts: Value) -> None:
    for part, given in zip(out.parts, parts, strict=True):
        builder.copy(part, given)


def _mul(builder: Builder, out: Complex, a: Any, b: Any) -> None:
    a, b = (a, b) if isinstance(a, Complex) else (b, a)
    require(isinstance(a, Complex), "a real tensor by a complex number")
    texts = "{0} * {2} - {1} * {3}", "{0} * {3} + {1} * {2}"
    for part, own, text in zip(out.parts, a.parts, texts, strict=True):
        if isinstance(b, Complex):
            apply(builder, part, text, *a.parts, *b.parts)
        else:
            apply(builder, part, "{0} * {1}", own, b)


def _cat(builder: Builder, out: Complex, pieces: Sequence[Any], dim: int) -> None:
    require(all(isinstance(x, Complex) for x in pieces), "real pieces among complex ones")
    LOWERINGS[aten.cat.default](builder, out.pairs, [x.pairs for x in pieces], dim % (out.pairs.rank - 1))


# Of the operators whose result is complex.
COMPLEX_LOWERINGS: dict[Any, Callable[..., None]] = {
    aten.polar.default: _polar,
    aten.complex.default: _complex,
    aten.mul.Tensor: _mul,
    aten.cat.default: _cat,
    aten.clone.default: lambda builder, out, x, _format: builder.copy(out.pairs, x.pairs),
}
