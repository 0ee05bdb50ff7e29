"""Which dtypes each operator takes, found by asking the library to create it."""

from typing import Any

from infiniop import _core
from infiniop._error import Error
from infiniop._operator import parameters_of
from infiniop._plan import Step
from infiniop._views import Shape, View, dense_strides

ROWS, HEADS, CACHE = (4, 32), (2, 4, 32), (2, 2, 8, 32)


class Indices(tuple[int, ...]):
    """The shape of a tensor of I32."""


PAGED = [HEADS, HEADS, CACHE, CACHE, Indices((2, 1)), Indices((2,))]

# Valid shapes, and then scalars. An operator that is missing here has tensors of one shape, and no scalar.
SAMPLES: dict[str, list[Any]] = {
    "AddRMSNorm": [*[ROWS] * 4, (32,), 1e-5],
    "Attention": [*[(2, 2, 32)] * 4, *[(2, 8, 32)] * 2, 0],
    "Embedding": [ROWS, Indices((4,)), ROWS],
    "FlashAttention": [*[CACHE] * 4, Indices((2,)), 1.0, 1],
    "FusedFFN": [ROWS, ROWS, None, (32,), (16, 32), (32, 8), 1e-5],
    "Gemm": [ROWS, ROWS, (32, 32)],
    "KVCaching": [*[CACHE] * 4, Indices((2,))],
    "LayerNorm": [ROWS, None, None, ROWS, None, None, 1e-5],
    "LayerNormFromAxis": [ROWS, None, None, ROWS, None, None, 0, 1e-5],
    "LogSoftmax": [ROWS, ROWS, -1],
    "MRoPE": [*[ROWS] * 4, *[(4, 16)] * 2, Indices((4,)), 32, 32, 4, 6, 6, False],
    "PagedAttention": [*PAGED, None, 1.0],
    "PagedAttentionPrefill": [*PAGED, Indices((3,)), None, 1.0],
    "PagedCaching": [CACHE, CACHE, (4, 2, 32), (4, 2, 32), Indices((4,))],
    "RMSNorm": [ROWS, ROWS, (32,), 1e-5],
    "RandomSample": [Indices(), (32,)],
    "RandomSampleBatch": [Indices((4,)), ROWS],
    "RoPE": [HEADS, HEADS, Indices((2,)), (4, 16), (4, 16), 0],
    "SelectLastTokenHidden": [(1, 4, 32), HEADS, Indices((5,))],
    "SiluAndMul": [(4, 16), ROWS],
    "Softmax": [ROWS, ROWS, -1],
}

GROUPS = {
    "F16": ["float16"],
    "BF16": ["bfloat16"],
    "F32": ["float32"],
    "F64": ["float64"],
    "I32, I64": ["int32", "int64"],
    "Other integers": ["bool", "int8", "int16", "uint8", "uint16", "uint32", "uint64"],
}


def sample(name: str, dtype: str) -> Step:
    def view(shape: Shape) -> View:
        return View(0, "int32" if isinstance(shape, Indices) else dtype, tuple(shape), dense_strides(shape))

    count = len(parameters_of(name)[0])
    arguments = SAMPLES.get(name, [ROWS] * count)
    return Step(name, [None if shape is None else view(shape) for shape in arguments[:count]], arguments[count:])


def supports(name: str, dtype: str, target: str) -> bool:
    """`target` is a device, or an architecture such as "sm_90"."""
    try:
        _core.validate(sample(name, dtype), target)
    except Error as error:
        if error.status != "BAD_TENSOR_DTYPE":
            raise
        return False
    return True


def table(target: str = "cpu") -> str:
    """In Markdown."""
    rows = [["Operator", *GROUPS], ["---"] * (1 + len(GROUPS))]
    for name in sorted(_core.DECLARATIONS):
        rows.append(
            [name, *("yes" * all(supports(name, dtype, target) for dtype in group) for group in GROUPS.values())]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)
