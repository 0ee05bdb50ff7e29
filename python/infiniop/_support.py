"""Which dtypes each operator takes, found by asking the library to create it."""

from infiniop import _core
from infiniop._error import Error
from infiniop._operator import parameters_of
from infiniop._plan import Step
from infiniop._samples import FIXED_DTYPES, ROWS, SAMPLES
from infiniop._views import Shape, View, dense_strides

COLUMNS = {"F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64", "I32": "int32", "I64": "int64"}
OTHERS = {"BOOL": "bool", "I8": "int8", "I16": "int16"} | {f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)}


def sample(name: str, dtype: str) -> Step:
    def view(shape: Shape) -> View:
        return View(0, FIXED_DTYPES.get(type(shape), dtype), tuple(shape), dense_strides(shape))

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
    rows = [["Operator", *COLUMNS, "BOOL and other integers"], ["---"] * (2 + len(COLUMNS))]
    for name in sorted(_core.DECLARATIONS):
        others = [short for short, dtype in OTHERS.items() if supports(name, dtype, target)]
        summary = {(*OTHERS,): "yes", (*OTHERS,)[1:]: "all but BOOL"}.get((*others,), " ".join(others))
        rows.append([name, *("yes" * supports(name, dtype, target) for dtype in COLUMNS.values()), summary])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)
