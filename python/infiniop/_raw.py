"""Users' own CUDA kernels."""

import math
import struct
from collections.abc import Mapping, Sequence

from infiniop import _core

ATTRIBUTES = ("registers", "local_bytes", "static_shared_bytes", "max_dynamic_shared_bytes", "max_block_threads")

warmed_architecture: str | None = None  # Set by `infiniop cache warm`.


def half_bits(dtype: str, value: float) -> int | None:
    """Rounds once, to nearest even. None if a finite value would become infinite."""
    try:
        if dtype == "float16":
            return int.from_bytes(struct.pack("<e", value), "little")
        if math.isfinite(value):
            unit = 2.0 ** max(math.frexp(value)[1] - 8, -133)
            value = math.copysign(round(value / unit) * unit, value)
        return int.from_bytes(struct.pack("<f", value)[2:], "little")
    except OverflowError:
        return None


class RawKernel(_core.Kernel):
    """A __global__ function of CUDA C++ source, compiled on first use. `name` may have template arguments.

    `kernel(grid, block, args, shared_mem=0, *, cluster=None, stream=None, device=0)` launches it on the arrays' GPU,
    or with no arrays on `device`. The stream is the current one of the first array's library, unless `stream` gives
    the address of another.

    Arguments are checked against the parameters' real types. A number is converted to its parameter's type, or
    refused if that cannot hold it. An array must have the dtype that its parameter points to, and be dense unless
    the parameter is an infiniop::TensorView. None is a null pointer, and a struct is given as bytes.
    """

    def __init__(
        self,
        source: str,
        name: str,
        options: Sequence[str] = (),
        *,
        defines: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        if isinstance(options, str):
            raise TypeError(f"options is the string {options!r}; need a sequence of strings")
        flags = [
            *options,
            *(
                f"-D{macro}={int(value) if isinstance(value, bool) else value}"
                for macro, value in (defines or {}).items()
            ),
        ]
        self.name = name
        super().__init__(source, flags, list((headers or {}).items()), name)
        if warmed_architecture:
            self.compile(warmed_architecture)

    def compile(self, architecture: str) -> None:
        """Compiles for an architecture such as "sm_90" into the disk cache. This needs no GPU."""
        self._compile_for(architecture)

    def attributes(self, device: int = 0) -> dict[str, int]:
        """Registers and spilled bytes for each thread, shared memory, and the largest block."""
        return {name: self._attribute(which, device) for which, name in enumerate(ATTRIBUTES)}
