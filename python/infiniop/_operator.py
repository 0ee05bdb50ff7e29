"""Any C operator, by the names in its header."""

import inspect
import keyword
import re
from functools import cache, partial
from typing import Any

from infiniop import _core
from infiniop._error import Error
from infiniop._plan import Plan, Scalar, planned

# A run of these takes arrays whose sizes the library cannot check. Each has a function that does.
UNCHECKED = ("DeepseekMoe", "MoeAlign", "MoeAlignMapped", "Topkrouter", "Topksoftmax")


@cache
def parameters_of(name: str) -> tuple[list[str], list[str], list[str]]:
    """The names of an operator's tensors, of its other parameters at create, and of those at run."""
    if name not in _core.DECLARATIONS:
        raise Error(f"there is no operator {name}; there are {', '.join(_core.DECLARATIONS)}")
    create, run = _core.DECLARATIONS[name]
    count = create.count("infiniopTensorDescriptor_t")
    settings = re.sub(r"infiniopTensorDescriptor_t \*?\w+", "", create)
    created, given = (re.findall(r"(\w+)\s*(?:,|$)", text) for text in (settings, run))
    given = [word for word in given[1:-1] if word not in ("workspace", "workspace_size", "value_dtype")]
    return given[:count], created[2:], given[count:]


def _signature(names: list[str]) -> inspect.Signature:
    # "in" is a parameter in C, and a keyword in Python.
    spelled = (f"{name}_" if keyword.iskeyword(name) else name for name in names)
    return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in spelled])


def _call(name: str, settings: tuple[Any, ...], count: int, plan: Plan, *arguments: Any) -> None:
    if not all(isinstance(scalar, Scalar) for scalar in arguments[count:]):
        raise TypeError(f"the scalars of {name} must be numbers or lists")
    plan.call(name, *arguments[:count], create=settings, run=arguments[count:])


class Operator:
    """A C operator, such as Operator("RMSNorm", epsilon=1e-5), which is then called as operator(y, x, w).

    The constructor takes the scalars of the create function. A call takes the tensors, outputs included and None for
    an absent one, and then the scalars of the run. Both go by position, or by their names in the header.
    """

    def __init__(self, name: str, /, *settings: Any, **named_settings: Any) -> None:
        if name in UNCHECKED:
            raise Error(f"{name} takes arrays without descriptors; use its function", "NOT_IMPLEMENTED")
        tensors, create, run = parameters_of(name)
        settings = _signature(create).bind(*settings, **named_settings).args
        if create[-1:] == ["num_inputs"]:  # The last tensor stands for that many.
            tensors = [*tensors[:-1], *(f"{tensors[-1]}{i}" for i in range(settings[-1]))]
        self.name = name
        self.__signature__ = _signature(tensors + run)
        self._count = len(tensors + run)
        self._function = planned(0, len(run))(partial(_call, name, settings, len(tensors)))

    @staticmethod
    def names() -> list[str]:
        """Every operator, and every further form of one."""
        return sorted(set(_core.DECLARATIONS) - set(UNCHECKED))

    def __call__(self, /, *arguments: Any, **named_arguments: Any) -> None:
        if named_arguments or len(arguments) != self._count:
            arguments = self.__signature__.bind(*arguments, **named_arguments).args
        self._function(*arguments)

    def __repr__(self) -> str:
        return f"<infiniop.Operator {self.name}{self.__signature__}>"
