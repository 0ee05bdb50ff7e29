"""What a row of the benchmark is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Random = Callable[..., Tensor]  # From a shape to normal random data of the device and dtype under test


@dataclass
class Work:
    """One call of ours, and the same in PyTorch."""

    name: str  # In the C interface
    tensors: Sequence[Tensor | None]
    peer: Callable[..., Any]
    peer_inputs: Sequence[Tensor]
    create: Sequence[Any] = ()
    run: Sequence[Any] = ()
    bytes: int = 0  # By default, every distinct element once
    flops: int = 0
    reference: Callable[..., Tensor] | None = None  # For the check, if the peer does not take F32
    tolerance: float | None = None  # Absolute, where 16-bit results are sums of rounded terms
    compiles: bool = True  # Whether torch.compile is a peer
    checked: int = 0  # Which of the tensors is the output that is checked
    # For an operator whose arguments are unusual: from this and a handle to a run, whose result it has checked
    prepare: Callable[..., Callable[[], None]] | None = None

    def __post_init__(self) -> None:
        self.bytes = self.bytes or sum(t.untyped_storage().nbytes() for t in self.tensors if t is not None)


def check(work: Work) -> None:
    got = work.tensors[work.checked]
    assert got is not None
    want = (work.reference or work.peer)(*(t.float() if t.is_floating_point() else t for t in work.peer_inputs))
    want = want[0] if isinstance(want, tuple) else want
    # PyTorch's own F32 sums over millions of elements are no better than this.
    tolerance = 1e-3 if got.dtype == torch.float32 else 1e-2
    absolute = work.tolerance if got.itemsize == 2 and work.tolerance else tolerance * want.float().abs().mean().item()
    torch.testing.assert_close(
        got.to(want.dtype), want, rtol=tolerance * got.is_floating_point(), atol=absolute * got.is_floating_point()
    )


@dataclass(frozen=True)
class Case:
    operator: str
    variant: str
    shape: tuple[int, ...]
    build: Callable[[Random, tuple[int, ...]], Work]
    devices: tuple[str, ...] = ("cpu", "cuda")
    dtypes: tuple[str, ...] = ("F32", "BF16", "F16")
    times_peer: bool = True  # False where PyTorch has no kernel for the job, and the peer serves only as the check

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.operator, self.variant, "x".join(map(str, self.shape)))))
